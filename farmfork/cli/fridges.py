"""Commands for fridges and shed events."""

from typing import Annotated

import typer

from farmfork.cli.common import DEFAULT_DATA, Data, Json, estate, group, say, show, show_rows

app = group()
fridges, sheds = group("Enrol fridges for demand response."), group("Start, stop and inspect shed events.")
app.add_typer(fridges, name="fridge")
app.add_typer(sheds, name="shed")


@fridges.command()
def enrol(
    name: str,
    limit: Annotated[
        float | None, typer.Option(metavar="C", help="The probe must stay below this; needed at first.")
    ] = None,
    warming: Annotated[
        float | None, typer.Option(help="Its fastest warming with cooling off, in K a minute.")
    ] = None,
    rated_kw: Annotated[float | None, typer.Option(help="Needed if it reports no power_w.")] = None,
    more: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Another limit, such as max_off_s=900."),
    ] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Allow a fridge to be shed, within these limits. Limits not given keep their values."""
    from farmfork_cloud.operations.devices import enrol_device, find_device

    named = {"limit_c": limit, "warming_c_per_min": warming, "rated_kw": rated_kw}
    given = {key: value for key, value in named.items() if value is not None}
    others = {key: value for key, _, value in (pair.partition("=") for pair in more or [])}
    with estate(data) as session:
        device = enrol_device(
            session, name, {**(find_device(session, name).settings or {}), **others, **given}
        )
    show(device.settings or {}, as_json)


@fridges.command()
def withdraw(name: str, data: Data = DEFAULT_DATA) -> None:
    """Never shed this fridge again."""
    from farmfork_cloud.operations.devices import enrol_device

    with estate(data) as session:
        enrol_device(session, name, None)


@fridges.command("list")
def list_fridges(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """List enrolled fridges, and why any could not be shed now."""
    from farmfork_cloud.apps.fridges.operations import fridge_states

    with estate(data) as session:
        show_rows(
            ({"device": device} | state.model_dump() for device, state in fridge_states(session).items()),
            as_json,
        )


@sheds.command()
def start(
    kw: Annotated[float, typer.Option(help="How much load to drop.")],
    minutes: Annotated[float, typer.Option(help="For how long.")],
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Shed load now, with as many fridges as their guards allow."""
    from farmfork.config import is_running
    from farmfork_cloud.apps.fridges.operations import ShedRequest, fridge_states, start_shed

    if not is_running(data, "cloud"):
        say("The cloud is not running on this folder. Nothing is shed unless it runs somewhere.")
    with estate(data) as session:
        ready_kw = sum(fridge.mean_kw for fridge in fridge_states(session).values() if not fridge.blocked)
        shed = start_shed(session, ShedRequest(kw=kw, minutes=minutes))
    if ready_kw < kw:
        say(f"Only {ready_kw:.1f} kW can be shed just now. `farmfork fridge list` says why.")
    show({"id": shed.id, "kw": shed.kw, "minutes": minutes}, as_json)


@sheds.command()
def stop(
    shed: Annotated[str | None, typer.Argument(help="Its id; default every active shed.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Bring cooling back, as soon as compressor timers allow."""
    from farmfork_cloud.apps.fridges.operations import stop_all_sheds, stop_shed

    with estate(data) as session:
        stopped = [stop_shed(session, shed)] if shed else stop_all_sheds(session)
    show_rows((one.model_dump(include={"id", "state"}) for one in stopped), as_json)


@sheds.command("list")
def list_sheds(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """List shed events, newest first."""
    from farmfork_cloud.apps.fridges.records import Shed
    from farmfork_cloud.stores.records import scan
    from farmfork_protocols.base import to_iso

    with estate(data) as session:
        rows = (
            {"id": shed.id, "start": to_iso(shed.time_ms), "end": to_iso(shed.end_ms)}
            | shed.model_dump(include={"kw", "state", "held_kw", "peak_held_kw"})
            for shed in scan(session.records, Shed, newest_first=True)
        )
        show_rows(rows, as_json)


@sheds.command("show")
def show_shed(shed: str, data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """List what each fridge did in a shed, and why."""
    from farmfork_cloud.apps.fridges.operations import shed_detail
    from farmfork_protocols.base import to_iso

    with estate(data) as session:
        steps = shed_detail(session, shed).steps
    rows = (
        {"time": to_iso(step.time_ms), "device": step.device} | step.model_dump(exclude={"time_ms", "shed"})
        for step in steps
    )
    show_rows(rows, as_json)
