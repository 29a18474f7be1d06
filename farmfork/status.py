"""What is wrong, and what to do about it."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from farmfork.config import is_running, settings_file
from farmfork.edge import describe
from farmfork.estate import LOCAL_GATEWAY, has_estate, open_estate
from farmfork_cloud.alarms import checks
from farmfork_cloud.apps import device_kinds, parts
from farmfork_cloud.operations.session import Session
from farmfork_cloud.operations.sites import gateway_view
from farmfork_cloud.records import CloudAddress, Credential, Device, Gateway, StoredEvent, TrainingJob
from farmfork_cloud.stores.records import scan
from farmfork_edge.cloud_clock import is_plausible
from farmfork_edge.local_status import LocalStatus
from farmfork_protocols.base import to_iso
from farmfork_protocols.errors import Unavailable
from farmfork_protocols.events import Loss, Rejected
from farmfork_protocols.uplink import Health
from farmfork_runtime.settings import LOOPBACK

_GATEWAY_SILENT_MS = 90_000
_DEVICE_SILENT_MS = 3_600_000
_DAY_MS = 86_400_000
_CLOCK_ERROR_S = 30
_NAMES_SHOWN = 5
_LOSSES = {
    "outbox_full": (
        "readings were dropped from a full outbox",
        "Raise outbox_mb, or free the gateway's disk.",
    ),
    "events_dropped": (
        "events were dropped from a full outbox",
        "Raise outbox_mb, or free the gateway's disk.",
    ),
    "sequence_gap": ("numbered readings never arrived", "Give the device a larger buffer, or a better link."),
    "time_estimated": ("readings have estimated times", "Give the gateway a real-time clock."),
    "reject_flood": ("refused messages were counted but not kept", "Fix the device that sends them."),
}


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    what: str
    do: str = ""


def diagnose(data: Path) -> Iterator[Finding]:
    is_gateway = (data / "edge").exists() or settings_file(data, "edge").exists()
    if not is_gateway and not has_estate(data):
        yield Finding("problem", f"There is nothing in {data}.", "Start with `farmfork up`, or give --data.")
    local = LocalStatus.read(data / "edge") if is_running(data, "edge") else None
    if local:
        for link, trouble in local.troubles.items():
            yield Finding(
                "problem", f"The {link} link: {trouble}.", "Check the address, login and keys in edge.toml."
            )
        yield from _health(local.gateway, local.health)
    elif is_gateway:
        yield Finding(
            "problem", "The agent is not running.", "Start `farmfork up`, or on a gateway `farmfork edge`."
        )
    if not has_estate(data):
        return
    if not is_plausible(time.time()):
        yield Finding("problem", "This machine's clock is not set, so readings wait undated.", "Set it.")
    if is_running(data, "cloud"):
        yield Finding("ok", "The cloud is running.")
    else:
        yield Finding(
            "problem", "The cloud is not running on this folder.", "Start `farmfork up` or `farmfork cloud`."
        )
    try:
        with open_estate(data) as session:
            yield from _gateways(session, local.gateway if local else LOCAL_GATEWAY if is_gateway else None)
            yield from (Finding("problem", *problem) for problem in checks.problems(session))
            yield from (Finding("warning", *warning) for warning in checks.warnings(session))
            yield from _recent_events(session)
            session.stores.series.ping()
            yield from _devices(session)
            yield from (
                Finding("warning", *problem) for check in parts("checks") for problem in check(session)
            )
    except Unavailable as error:
        yield Finding(
            "problem",
            str(error),
            "Start that server, or correct cloud.toml. Gateways keep their data meanwhile.",
        )


def _plain_mqtt(subject: str, host: str, tls: bool) -> Iterator[Finding]:
    if not tls and host not in LOOPBACK:
        yield Finding(
            "warning",
            f"{subject} takes plain MQTT from the network.",
            "Drop --plain once its clients can use TLS.",
        )


def _health(gateway: str, health: Health) -> Iterator[Finding]:
    subject, backlog = f"Gateway {gateway}", health.backlog
    if broker := health.device_broker:
        if health.devices_reachable:
            yield Finding(
                "ok",
                f"{subject} takes devices at {describe(broker)}; {health.counts.get('readings', 0):,} readings so far.",
            )
        yield from _plain_mqtt(subject, broker.host, broker.tls)
    if not health.devices_reachable:
        yield Finding(
            "problem",
            f"{subject} cannot reach its devices' broker.",
            "See broker/broker.log in its state folder.",
        )
    room = "" if backlog.room_hours is None else f", with room for {backlog.room_hours:,.1f} more hours"
    waiting = f"{backlog.readings:,} readings wait on its disk{room}"
    if health.cloud_reachable:
        yield Finding("ok", f"{subject} reaches the cloud; {waiting}.")
    else:
        yield Finding(
            "problem",
            f"{subject} gets no answer from the cloud; {waiting}.",
            "Check the network, and that the cloud runs.",
        )
    if backlog.dropped:
        yield Finding(
            "problem",
            f"{subject}: {backlog.dropped:,} {_LOSSES['outbox_full'][0]}.",
            _LOSSES["outbox_full"][1],
        )
    if abs(health.clock_error_s or 0) > _CLOCK_ERROR_S:
        yield Finding(
            "warning",
            f"{subject}'s clock is {health.clock_error_s:+,.0f} s out; it uses the cloud's.",
            "Turn on NTP.",
        )
    for slot in health.slots:
        if slot.current:
            yield Finding(
                "ok",
                f"{subject} runs {slot.app} model {slot.current[:12]}{slot.target and f' for {slot.target}'}.",
            )
        for model, reason in slot.refused.items():
            yield Finding(
                "problem",
                f"{subject} refused model {model[:12]}: {reason}",
                f"Run `farmfork model rollback {slot.app}`.",
            )


def _gateways(session: Session, described: str | None) -> Iterator[Finding]:
    if not described and (address := session.records.get(CloudAddress, "cloud")):
        yield from _plain_mqtt("The cloud", address.host, address.tls)
    for gateway in scan(session.records, Gateway):
        view = gateway_view(session, gateway)
        if gateway.id == described:
            continue
        if view.reported is None or view.reported_ms is None:
            yield Finding("warning", f"Gateway {gateway.id} has never reported.", "Start its agent.")
        elif session.now_ms() - view.reported_ms > _GATEWAY_SILENT_MS:
            yield Finding(
                "problem",
                f"Gateway {gateway.id} was last heard at {to_iso(view.reported_ms)}.",
                "Run `farmfork status` on it.",
            )
        else:
            yield from _health(gateway.id, view.reported)


def _recent_events(session: Session) -> Iterator[Finding]:
    records, since_ms = session.records, session.now_ms() - _DAY_MS
    if rejected := records.count(StoredEvent, {"type": Rejected.type}, start_ms=since_ms):
        latest = records.find(StoredEvent, {"type": Rejected.type}, limit=1, newest_first=True).items[0]
        cause = f"the latest from {latest.device or latest.gateway}: {latest.data['reason']}, {latest.data['detail']!r}"
        yield Finding(
            "warning",
            f"{rejected:,} messages were refused in the last day; {cause}.",
            "See `farmfork events --type rejected`.",
        )
    lost: Counter[str] = Counter()
    for event in scan(records, StoredEvent, {"type": Loss.type}, start_ms=since_ms):
        loss = Loss.model_validate(event.data)
        lost[loss.cause] += loss.count
    for cause, count in (+lost).items():
        what, do = _LOSSES[cause]
        yield Finding(
            "warning",
            f"{count:,} {what} in the last day.",
            f"{do} `farmfork events --type loss` gives the times.",
        )
    for job in records.find(TrainingJob, limit=1, newest_first=True).items:
        if job.state == "failed":
            yield Finding(
                "warning",
                f"The latest training failed: {job.message}",
                f"Then run `farmfork model retrain {job.app}`.",
            )


def _devices(session: Session) -> Iterator[Finding]:
    active = {login.device for login in scan(session.records, Credential)}
    devices = [device for device in scan(session.records, Device) if device.id in active]
    if not devices:
        yield Finding("warning", "There is no device yet.", "Run `farmfork device add NAME --kind fridge`.")
        return
    series, since_ms = session.stores.series, session.now_ms() - _DEVICE_SILENT_MS
    silent = [device for device in devices if not series.read(device.id, start_ms=since_ms, limit=1).time_ms]
    if heard := len(devices) - len(silent):
        yield Finding("ok", f"{heard} of {len(devices)} devices have a reading from the last hour.")
    if silent:
        yield Finding(
            "warning",
            f"No recent reading from {_names(silent)}.",
            "Check each one's power, login, topic and clock.",
        )
    kinds = device_kinds()
    if unenrolled := [
        device for device in devices if kinds.get(device.device_kind) and device.settings is None
    ]:
        do = f"Run `farmfork {unenrolled[0].device_kind} enrol NAME`."
        yield Finding("warning", f"Not enrolled, so neither scored nor controlled: {_names(unenrolled)}.", do)


def _names(devices: list[Device]) -> str:
    more = f" and {len(devices) - _NAMES_SHOWN} more" if len(devices) > _NAMES_SHOWN else ""
    return ", ".join(device.name for device in devices[:_NAMES_SHOWN]) + more
