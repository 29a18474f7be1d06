"""Commands that move readings between files and the system."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from farmfork.cli.common import (
    DEFAULT_DATA,
    Data,
    DateOrder,
    Json,
    Mappings,
    TimeColumn,
    UnusedData,
    Zone,
    estate,
    group,
    parse_time,
    read_log,
    say,
    show,
    show_rows,
)

app = group()

Device = Annotated[str, typer.Option(metavar="NAME")]


@app.command("import")
def import_file(
    file: Path,
    device: Device,
    time: TimeColumn = None,
    mappings: Mappings = None,
    zone: Zone = None,
    order: DateOrder = None,
    kind: Annotated[
        str, typer.Option(help="For a new device. Retraining learns from those of kind fridge.")
    ] = "sensor",
    replace: Annotated[
        bool, typer.Option("--replace", help="Let the file overwrite different stored values.")
    ] = False,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Put a logger's file (CSV, TSV, xlsx) into the store."""
    from farmfork_cloud.operations.readings import import_readings
    from farmfork_protocols.base import to_iso

    log = read_log(file, time, mappings, zone, order)
    with estate(data, create=True) as session:
        result = import_readings(session, device, kind, log.blocks(""), replace=replace)
    if result.is_new:
        say(f"{device!r} is a new device, of kind {kind}.")
    if result.conflicts:
        outcome = "were replaced" if replace else "were kept; --replace takes the file's"
        say(f"{result.conflicts:,} values differ from those stored for the same time, which {outcome}.")
    for reason, count in result.refused.most_common(5):
        say(f"The store refused {count:,} rows: {reason}")
    summary = {
        "device": device,
        "rows": result.rows,
        "quantities": list(log.columns),
        "first": to_iso(int(log.time_ms[0])),
        "last": to_iso(int(log.time_ms[-1])),
        "left_out": sum(part.count for part in log.left_out),
        "conflicts": result.conflicts,
    }
    show(summary, as_json)
    raise typer.Exit(bool(result.refused))


@app.command()
def export(
    device: Device,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="ISO 8601; UTC if it has no offset.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Up to, and not including.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Print a device's readings as CSV."""
    from farmfork_cloud.operations.devices import find_device
    from farmfork_cloud.operations.readings import export_csv
    from farmfork_cloud.stores.series import pages
    from farmfork_protocols.base import to_iso, to_ms

    start_ms, end_ms = (to_ms(parse_time(text)) if text else None for text in (start, end))
    if start_ms is not None and end_ms is not None and end_ms <= start_ms:
        raise typer.BadParameter("it must be after --from.", param_hint="--to")
    with estate(data) as session:
        if not as_json:
            sys.stdout.writelines(export_csv(session, device, start_ms, end_ms))
            return
        blocks = pages(
            session.stores.series, find_device(session, device).id, start_ms=start_ms, end_ms=end_ms
        )
        show_rows(
            ({"time": to_iso(time_ms), **row} for block in blocks for time_ms, row in block.rows()), as_json
        )


@app.command()
def replay(
    file: Path,
    login: Annotated[Path, typer.Option(help="A file with the output of `device add --json`.")],
    speed: Annotated[
        float | None, typer.Option(min=0.001, help="Times the recorded pace; default flat out.")
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="As if measured now, at the recorded pace unless --speed.")
    ] = False,
    time: TimeColumn = None,
    mappings: Mappings = None,
    zone: Zone = None,
    order: DateOrder = None,
    _data: UnusedData = None,
    as_json: Json = False,
) -> None:
    """Publish a logger's file over MQTT, as that device."""
    import asyncio

    from farmfork.logins import connection_of
    from farmfork_cloud.operations.devices import DeviceAccess
    from farmfork_runtime.device import DeviceClient
    from farmfork_simulators import replay

    try:
        access = DeviceAccess.model_validate_json(login.read_bytes())
    except ValueError:
        raise typer.BadParameter(
            f"{login} is not the output of `device add --json`.", param_hint="--login"
        ) from None
    log = read_log(file, time, mappings, zone, order)

    async def publish() -> int:
        async with DeviceClient(connection_of(access), access.topic, flush_timeout_s=15) as client:
            return await replay.replay(
                client, log.blocks(access.device), speed or (1 if live else None), live=live
            )

    show({"device": access.device, "confirmed": asyncio.run(publish())}, as_json)
