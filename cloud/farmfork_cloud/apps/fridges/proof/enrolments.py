"""The limits that were in force at a past time, so that changing one rewrites no record."""

from collections import defaultdict
from typing import NamedTuple

from farmfork_cloud.operations.session import Session
from farmfork_cloud.records import AuditEntry, Device
from farmfork_cloud.stores.records import scan
from farmfork_protocols.apps.fridges import Limits


class Enrolment(NamedTuple):
    time_ms: int
    limits: Limits
    withdrawn: bool = False  # the limits are then its last


def enrolments(session: Session, devices: list[Device]) -> dict[str, list[Enrolment]]:
    """Oldest first, for each fridge that has ever been enrolled."""
    fridges = {device.id: device for device in devices if device.device_kind == "fridge"}
    found: dict[str, list[Enrolment]] = defaultdict(list)
    for entry in scan(session.records, AuditEntry):
        device = str(entry.details.get("device"))
        if entry.action not in ("device.enrol", "device.retire") or device not in fridges:
            continue
        if settings := entry.details.get("settings"):
            found[device].append(Enrolment(entry.time_ms, Limits.model_validate(settings)))
        elif device in found:
            found[device].append(Enrolment(entry.time_ms, found[device][-1].limits, withdrawn=True))
    for fridge in fridges.values():
        # Entries of one millisecond are in no order; the device's own record settles the last.
        if fridge.settings:
            since_ms = found[fridge.id][-1].time_ms if fridge.id in found else fridge.time_ms
            found[fridge.id].append(Enrolment(since_ms, Limits.model_validate(fridge.settings)))
    return dict(found)


def limits_at(history: list[Enrolment], time_ms: int) -> Limits:
    """The first limits also stand for the time before them."""
    return [one for one in history if one.time_ms <= max(time_ms, history[0].time_ms)][-1].limits


def was_enrolled(history: list[Enrolment], start_ms: int, end_ms: int) -> bool:
    """At any time in the period."""
    at_start = [one for one in history if one.time_ms <= start_ms][-1:]
    later = [one for one in history if start_ms < one.time_ms < end_ms]
    return any(not one.withdrawn for one in at_start + later)
