"""Commands that put the dashboards into Grafana."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from farmfork.cli.common import DEFAULT_DATA, Data, Json, UnusedData, group, say, show, show_rows

# Secrets are never options, which the shell's history and the process list would show.
TOKEN_VARIABLE = "FARMFORK_GRAFANA_TOKEN"
PASSWORD_VARIABLE = "FARMFORK_INFLUXDB_PASSWORD"

app = group()
grafana = group("Dashboards for Grafana, which reads them from InfluxDB.")
app.add_typer(grafana, name="grafana")


@grafana.command()
def write(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Grafana's provisioning folder, or a copy.")],
    installed_at: Annotated[
        str, typer.Option(metavar="DIR", help="That folder as Grafana sees it.")
    ] = "/etc/grafana/provisioning",
    _data: UnusedData = None,
    as_json: Json = False,
) -> None:
    """Write provisioning files: the data source and the dashboards. They hold no secrets."""
    from farmfork_cloud.grafana.provisioning import write_files

    show_rows(({"file": str(path)} for path in write_files(folder, installed_at)), as_json)


@grafana.command()
def push(
    url: Annotated[str, typer.Argument(help="Grafana's address.")],
    token_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"Holds the token, in place of {TOKEN_VARIABLE}.")
    ] = None,
    influxdb_url: Annotated[
        str | None, typer.Option(metavar="URL", help="InfluxDB as Grafana sees it; default as in cloud.toml.")
    ] = None,
    influxdb_user: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"A read-only login, whose password is {PASSWORD_VARIABLE}."),
    ] = None,
    plain: Annotated[bool, typer.Option("--plain", help="Allow http to another machine.")] = False,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Create or update the data source, folder and dashboards in a running Grafana. Safe to repeat."""
    from farmfork.config import settings_file
    from farmfork.estate import read_cloud_file
    from farmfork_cloud.grafana import push as pushing
    from farmfork_cloud.grafana.client import Grafana
    from farmfork_protocols.errors import InputError

    if not (influxdb := read_cloud_file(data).influxdb):
        raise InputError(
            f"Grafana reads InfluxDB, and {settings_file(data, 'cloud')} names none. Add an [influxdb] table."
        )
    token = token_file.read_text(errors="replace") if token_file else os.environ.get(TOKEN_VARIABLE, "")
    if not token.strip():
        raise InputError(f"Put a Grafana service account's token in {TOKEN_VARIABLE}, or give --token-file.")
    if influxdb_user and not os.environ.get(PASSWORD_VARIABLE):
        raise InputError(f"Put that user's password or token in {PASSWORD_VARIABLE}.")
    login = pushing.Login(influxdb_user, os.environ[PASSWORD_VARIABLE]) if influxdb_user else None
    with closing(Grafana(url, token.strip(), plain=plain)) as server:
        for what, uid, change, warning in pushing.push(server, influxdb, influxdb_url, login):
            show(
                {"what": what, "uid": uid, "change": change} if as_json else {f"{what} {uid}:": change},
                as_json,
            )
            if warning:
                say(warning)
