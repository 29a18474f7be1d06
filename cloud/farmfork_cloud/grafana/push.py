"""Brings a running Grafana's data source, folder and dashboards up to date. Safe to repeat."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from farmfork_cloud.grafana.client import Grafana, Json, reason_in
from farmfork_cloud.grafana.dashboards import all_dashboards
from farmfork_cloud.grafana.panels import UID
from farmfork_cloud.grafana.provisioning import data_source
from farmfork_cloud.stores.influx_http import server_address
from farmfork_cloud.stores.opening import InfluxSettings
from farmfork_protocols.errors import InputError, Unavailable

Change = Literal["created", "updated", "unchanged", "provisioned"]  # the last is left to Grafana's own files
_SOURCE = f"datasources/uid/{UID}"
_LOGIN = ("basicAuth", "basicAuthUser", "secureJsonData")


class Login(NamedTuple):
    username: str
    password: str


class Outcome(NamedTuple):
    what: str
    uid: str
    change: Change
    warning: str = ""


def push(
    grafana: Grafana, influxdb: InfluxSettings, url: str | None = None, login: Login | None = None
) -> Iterator[Outcome]:
    """`url` and `login` are those that Grafana should use for InfluxDB. Once given, later pushes keep them."""
    yield _push_data_source(grafana, influxdb, url, login)
    if grafana.find(f"folders/{UID}"):
        yield Outcome("folder", UID, "unchanged")
    else:
        grafana.call("POST", "folders", {"uid": UID, "title": UID})
        yield Outcome("folder", UID, "created")
    for dashboard in all_dashboards():
        yield Outcome("dashboard", dashboard["uid"], _push_dashboard(grafana, dashboard))
    status, answer = grafana.call("GET", f"{_SOURCE}/health", allow=400)
    if status != 200:
        raise Unavailable(
            f"The dashboards are in place, but Grafana cannot read InfluxDB ({reason_in(answer)})."
            " Check the login, and give --influxdb-url if Grafana reaches it at another address."
        )


def _push_data_source(grafana: Grafana, own: InfluxSettings, url: str | None, login: Login | None) -> Outcome:
    server_address(url or own.url, "InfluxDB")
    stored = grafana.find(_SOURCE) or {}
    given = {"url": url or stored.get("url") or own.url, **(login._asdict() if login else {})}
    wanted, warning = data_source(own.model_copy(update=given)), ""
    if stored and stored.get("type") != wanted["type"]:
        raise InputError(f"Grafana has another kind of data source with the uid {UID}. Remove it first.")
    if stored.get("readOnly"):
        return Outcome("data source", UID, "provisioned")
    if not login and stored.get("basicAuthUser", "") not in ("", own.username):
        wanted = {key: value for key, value in wanted.items() if key not in _LOGIN}
    elif not login:
        warning = (
            "Grafana has farmfork's own access to InfluxDB, so any of its users can delete readings."
            " Give it a read-only login with --influxdb-user."
        )
    if not stored:
        grafana.call("POST", "datasources", wanted)
        return Outcome("data source", UID, "created", warning)
    # An update replaces the whole, and an administrator may have added to it, such as a certificate.
    merged = (
        stored
        | wanted
        | {"name": stored["name"], "jsonData": (stored.get("jsonData") or {}) | wanted["jsonData"]}
    )
    # Grafana never shows a password, so one cannot be compared and is always sent.
    if not merged.get("secureJsonData", {}).get("basicAuthPassword"):
        merged.pop("secureJsonData", None)
    if merged == stored:
        return Outcome("data source", UID, "unchanged", warning)
    grafana.call("PUT", _SOURCE, merged)
    return Outcome("data source", UID, "updated", warning)


def _push_dashboard(grafana: Grafana, dashboard: Json) -> Change:
    folder, found = UID, grafana.find(f"dashboards/uid/{dashboard['uid']}")
    if found:
        stored, meta = found["dashboard"], found["meta"]
        if meta.get("provisioned"):
            return "provisioned"
        # Naming the version, in place of `overwrite`, can never replace another dashboard of the same title.
        dashboard = dashboard | {key: stored[key] for key in ("id", "version") if key in stored}
        if dashboard == stored:
            return "unchanged"
        folder = meta.get("folderUid", "")  # someone may have moved it
    body = {
        "dashboard": dashboard,
        "folderUid": folder,
        "overwrite": False,
        "message": "farmfork grafana push",
    }
    grafana.call("POST", "dashboards/db", body)
    return "updated" if found else "created"
