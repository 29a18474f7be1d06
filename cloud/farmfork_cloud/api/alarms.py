"""Routes for alarms, their rules and the channels that hear of them."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict

from farmfork_cloud.alarms import operations
from farmfork_cloud.alarms.operations import ChannelView, NewChannel
from farmfork_cloud.alarms.records import Alarm, Timing, read_timing
from farmfork_cloud.api.common import Body, Caller, Listing, Paging, Period, listing
from farmfork_cloud.operations.devices import find_device
from farmfork_cloud.records import Device
from farmfork_protocols.alarms import AlarmSettings

router = APIRouter(tags=["alarms"])


class Acknowledgement(Body):
    note: str


class Snooze(Body):
    minutes: float


class OwnRules(AlarmSettings):
    model_config = ConfigDict(defer_build=False)  # or FastAPI warns when it is first used as a body


class DeviceRules(BaseModel):
    own: AlarmSettings
    effective: AlarmSettings  # with those that follow from its enrolment


def _rules(device: Device) -> DeviceRules:
    return DeviceRules(own=device.alarms, effective=operations.effective_rules(device))


@router.get("/alarms")
def list_alarms(
    session: Caller,
    paging: Paging,
    period: Period,
    state: Literal["open", "closed"] | None = None,
    site: str | None = None,
    device: str | None = None,
) -> Listing[Alarm]:
    """Newest first. An alarm is open until it has both cleared and been acknowledged."""
    return listing(
        session,
        Alarm,
        paging,
        operations.alarm_filter(session, state, site, device),
        period,
        newest_first=True,
    )


@router.get("/alarms/{alarm}")
def get_alarm(session: Caller, alarm: str) -> Alarm:
    return session.need(Alarm, alarm)


@router.post("/alarms/{alarm}/acknowledge")
def acknowledge(session: Caller, alarm: str, body: Acknowledgement) -> Alarm:
    """The note, which says what was done about it, is required."""
    return operations.acknowledge(session, alarm, body.note)


@router.post("/alarms/{alarm}/snooze")
def snooze(session: Caller, alarm: str, body: Snooze) -> Alarm:
    """Holds reminders and escalation, for at most a day."""
    return operations.snooze(session, alarm, body.minutes)


@router.get("/devices/{device}/alarm-rules")
def get_rules(session: Caller, device: str) -> DeviceRules:
    return _rules(find_device(session, device))


@router.put("/devices/{device}/alarm-rules")
def set_rules(session: Caller, device: str, settings: OwnRules) -> DeviceRules:
    return _rules(operations.set_rules(session, device, settings))


@router.get("/alarm-timing")
def get_timing(session: Caller) -> Timing:
    return read_timing(session.records)


@router.put("/alarm-timing")
def set_timing(session: Caller, timing: Timing) -> Timing:
    return operations.set_timing(session, timing)


@router.get("/channels")
def list_channels(session: Caller) -> list[ChannelView]:
    return operations.list_channels(session)


@router.post("/channels", status_code=201)
def add_channel(session: Caller, channel: NewChannel) -> ChannelView:
    return operations.add_channel(session, channel)


@router.delete("/channels/{channel:path}", status_code=204)
def remove_channel(session: Caller, channel: str) -> None:
    operations.remove_channel(session, channel)


@router.post("/channels/{channel:path}/test", status_code=204)
def send_test(session: Caller, channel: str) -> None:
    """Answers 503, with the cause, if the message does not get through."""
    operations.send_test(session, channel)
