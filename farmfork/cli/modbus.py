"""Commands for choosing a Modbus profile and checking it against a device."""

from typing import Annotated

import typer

from farmfork.cli.common import Json, UnusedData, group, say, show, show_rows

app = group()
modbus = group("Profiles of fridge controllers and power meters, and a trial read.")
app.add_typer(modbus, name="modbus")


@modbus.command()
def profiles(_data: UnusedData = None, as_json: Json = False) -> None:
    """List the built-in profiles, and whether each is confirmed on hardware."""
    from farmfork_protocols.modbus.profile import built_in, profile_names

    rows = (
        {
            "name": one.name,
            "title": one.title,
            "confirmed": one.confirmed,
            "setpoint_range_c": one.setpoint_range_c,
            "quantities": list(one.registers),
        }
        for one in map(built_in, profile_names())
    )
    show_rows(rows, as_json)


@modbus.command("profile")
def print_profile(name: str, _data: UnusedData = None, as_json: Json = False) -> None:
    """Print a built-in profile as TOML, to save and edit."""
    from farmfork_protocols.modbus.profile import built_in, built_in_text

    profile = built_in(name)
    if as_json:
        show(profile.model_dump(mode="json"), as_json)
    else:
        # TOML is UTF-8, whatever the terminal is.
        typer.echo(built_in_text(name).encode(), nl=False)
    if profile.caution:
        say(profile.caution)


@modbus.command()
def read(
    target: Annotated[str, typer.Argument(help="Such as 192.168.1.9:502 or /dev/ttyUSB0,9600,8E1.")],
    profile: Annotated[str, typer.Option(metavar="NAME|FILE.toml", help="The register map.")],
    unit: Annotated[int, typer.Option(help="The device's address on its bus.")] = 1,
    _data: UnusedData = None,
    as_json: Json = False,
) -> None:
    """Read a device once, to compare with its display. Writes nothing; exits with 1 if a value is at fault."""
    from farmfork_edge.modbus.reader import read_once
    from farmfork_runtime.modbus_profiles import modbus_source, name_or_text

    source = modbus_source(target, name_or_text(profile), unit)
    if source.profile.caution:
        say(source.profile.caution)
    reading, troubles = read_once(source)
    for trouble in troubles:
        say(trouble)
    if as_json:
        fields = {"readings": reading.values, "faults": reading.faults, "confirmed": source.profile.confirmed}
        show(fields, as_json)
    else:
        rows = (
            {
                "quantity": quantity,
                "register": register.place,
                "value": reading.values.get(quantity),
                "fault": reading.faults.get(quantity),
            }
            for quantity, register in source.profile.registers.items()
        )
        show_rows(rows, as_json)
    if reading.faults:
        raise typer.Exit(1)
