"""Commands for the connection to an OpenADR 3 VTN."""

import os
import sys
from typing import Annotated

import typer

from farmfork.cli.common import DEFAULT_DATA, Data, Json, estate, group, say, show, show_rows

SECRET_VARIABLE = "FARMFORK_OPENADR_SECRET"

app = group()
openadr = group("Take demand-response events from an OpenADR 3 server (a VTN).")
app.add_typer(openadr, name="openadr")


def _secret() -> str:
    """Never an option, which the shell's history and the process list would show."""
    from farmfork_protocols.errors import InputError

    if secret := os.environ.get(SECRET_VARIABLE):
        return secret
    if not sys.stdin.isatty():
        raise InputError(
            f"Put the client secret in {SECRET_VARIABLE}, or run this at a terminal to be asked."
        )
    return str(typer.prompt("Client secret", hide_input=True, err=True))


@openadr.command()
def connect(
    url: Annotated[str, typer.Argument(help="The VTN's address, without /events.")],
    client_id: Annotated[str, typer.Option(metavar="ID", help="As the VTN's operator gave it.")],
    levels: Annotated[
        list[str] | None,
        typer.Option("--level", metavar="LEVEL=KW", help="The load to drop at a SIMPLE level, such as 1=20."),
    ] = None,
    targets: Annotated[
        list[str] | None,
        typer.Option(
            "--target",
            metavar="TARGET[=SITE]",
            help="A site that a target means; repeat for more. Alone: all.",
        ),
    ] = None,
    program: Annotated[str | None, typer.Option(metavar="ID", help="Only this programme's events.")] = None,
    poll: Annotated[float, typer.Option(metavar="SECONDS", help="Time between polls.")] = 30,
    units: Annotated[str | None, typer.Option(help="For limits that state none, such as KW.")] = None,
    ven_name: Annotated[str, typer.Option(metavar="NAME", help="The clientName in reports.")] = "farmfork",
    token_url: Annotated[str | None, typer.Option(metavar="URL", help="Default: ask the VTN.")] = None,
    scope: Annotated[str | None, typer.Option(help="The OAuth scope to ask for.")] = None,
    check: Annotated[bool, typer.Option(help="Log in and list events before saving anything.")] = True,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Connect to a VTN, or replace every setting. The secret is FARMFORK_OPENADR_SECRET, or is asked for."""
    from farmfork_cloud.apps.fridges.openadr import operations
    from farmfork_cloud.apps.fridges.openadr.settings import ConnectRequest

    sites: dict[str, list[str]] = {}
    for target, equals, site in (pair.partition("=") for pair in targets or []):
        sites.setdefault(target, []).extend([site] if equals else [])
    with estate(data) as session:
        request = ConnectRequest(
            url=url,
            client_id=client_id,
            client_secret=_secret(),
            token_url=token_url,
            scope=scope,
            ven_name=ven_name,
            program=program,
            targets=sites,
            levels_kw={level: kw for level, _, kw in (pair.partition("=") for pair in levels or [])},
            units=units and units.upper(),
            poll_s=poll,
            check=check,
        )
        settings = operations.connect(session, request)
    if not settings.levels_kw:
        say("With no --level, SIMPLE events shed nothing.")
    show(settings.model_dump(mode="json"), as_json)


@openadr.command()
def status(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """Show the latest poll, what became of each event, and why anything was not understood."""
    from farmfork_cloud.apps.fridges.openadr import operations

    with estate(data) as session:
        ven = operations.status(session)
    if as_json:
        show(ven.model_dump(mode="json"), as_json)
        return
    if not ven.settings:
        print("Not connected. `farmfork openadr connect URL --client-id ID` connects.")
        return
    fields = ven.settings.model_dump(mode="json") | {"last_poll": ven.last_poll or "never"}
    fields |= ven.model_dump(include={"last_success", "error", "nameless"})
    show({name: value for name, value in fields.items() if value}, as_json)
    tables = {
        "Events": [one.model_dump(exclude={"sheds", "notes", "problems"}) for one in ven.events],
        "Sheds": [{"event": one.id} | shed.model_dump() for one in ven.events for shed in one.sheds],
        "Problems": [{"event": one.id, "reason": text} for one in ven.events for text in one.problems],
        "Notes": [{"event": one.id, "note": text} for one in ven.events for text in one.notes],
    }
    for title, rows in tables.items():
        if rows:
            print(f"\n{title}")
            show_rows(rows, as_json)


@openadr.command()
def disconnect(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """Forget the VTN and its secret, and stop the sheds that it asked for."""
    from farmfork_cloud.apps.fridges.openadr import operations

    with estate(data) as session:
        show({"disconnected": operations.disconnect(session)}, as_json)
