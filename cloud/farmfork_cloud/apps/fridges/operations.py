"""Starting, stopping and reading shed events."""

from pydantic import BaseModel, ConfigDict, Field

from farmfork_cloud.apps.fridges.records import Shed, reported_fridges
from farmfork_cloud.operations.session import Session
from farmfork_cloud.records import Device, StoredEvent
from farmfork_cloud.stores.records import scan, update
from farmfork_protocols.apps.fridges import FridgeState, ShedChange
from farmfork_protocols.errors import InputError

# Gateways date their events by their own estimate of the time.
_CLOCK_SLACK_MS = 60_000


class ShedRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    kw: float = Field(gt=0, le=1e7)
    minutes: float = Field(gt=0, le=24 * 60)


class ShedStep(ShedChange):
    time_ms: int
    device: str


class ShedDetail(Shed):
    steps: list[ShedStep]


def start_shed(session: Session, request: ShedRequest) -> Shed:
    session.require("operator")
    if not any(
        device.device_kind == "fridge" and device.settings for device in scan(session.records, Device)
    ):
        raise InputError("No fridge is enrolled. Enrol one with `farmfork fridge enrol NAME --limit C`.")
    now_ms = session.now_ms()
    shed = Shed(
        id=session.new_id(), time_ms=now_ms, kw=request.kw, end_ms=now_ms + round(request.minutes * 60_000)
    )
    session.audit("shed.start", shed=shed.id, **request.model_dump())
    session.records.insert(shed)
    return shed


def stop_shed(session: Session, shed_id: str) -> Shed:
    session.require("operator")

    def cancel(shed: Shed) -> None:
        if shed.state == "active":
            shed.state, shed.cancelled_ms = "stopping", session.now_ms()

    shed = update(session.records, Shed, shed_id, cancel)
    session.audit("shed.stop", shed=shed_id)
    return shed


def stop_all_sheds(session: Session) -> list[Shed]:
    session.require("operator")
    return [stop_shed(session, shed.id) for shed in list(scan(session.records, Shed, {"state": "active"}))]


def shed_detail(session: Session, shed_id: str) -> ShedDetail:
    shed = session.need(Shed, shed_id)
    # An end is reported when the agent next runs, which may be long after.
    events = scan(
        session.records, StoredEvent, {"type": ShedChange.type}, start_ms=shed.time_ms - _CLOCK_SLACK_MS
    )
    steps = [
        ShedStep.model_validate({**event.data, "time_ms": event.time_ms, "device": event.device})
        for event in events
        if event.data.get("shed") == shed_id
    ]
    return ShedDetail(**dict(shed), steps=steps)


def fridge_states(session: Session) -> dict[str, FridgeState]:
    return {
        device: state
        for site in reported_fridges(session.records).values()
        for device, state in site.fridges.items()
    }
