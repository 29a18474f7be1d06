"""The words of a gateway's notification."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from farmfork_protocols.alarm_wording import describe
from farmfork_protocols.alarms import AlarmChange
from farmfork_protocols.downlink import DesiredState

_LISTED = 20


class Notice(NamedTuple):
    text: str
    raised: bool
    time_ms: int | None  # None if the gateway had not learned the date


def notice_of(change: AlarmChange, device: str, desired: DesiredState, time_ms: int | None) -> Notice:
    name = (desired.devices[device].name if device in desired.devices else "") or device
    text = f"{name}: {describe(change)}" if name else describe(change)
    return Notice(text, change.state == "raised", time_ms)


def compose(notices: Sequence[Notice], dropped: int, gateway: str, desired: DesiredState) -> tuple[str, str]:
    """The title and the body. If there are too many to list, clearings are left out first."""
    raised = sum(notice.raised for notice in notices)
    if len(notices) == 1:
        summary = _line(notices[0])
    else:
        counts = {"raised": raised, "cleared": len(notices) - raised}
        summary = "Alarms: " + ", ".join(f"{count} {state}" for state, count in counts.items() if count)
    listed = sorted(sorted(range(len(notices)), key=lambda place: not notices[place].raised)[:_LISTED])
    lines = [_when(notices[place], desired.zone) + _line(notices[place]) for place in listed]
    if unlisted := len(notices) - len(listed) + dropped:
        lines.append(f"And {unlisted:,} more.")
    return f"{desired.site_name or gateway}: {summary}", "\n".join(
        [*lines, "", f"Sent by gateway {gateway}."]
    )


def _line(notice: Notice) -> str:
    return notice.text if notice.raised else f"Cleared: {notice.text}"


def _when(notice: Notice, zone: str) -> str:
    if notice.time_ms is None:
        return ""
    return f"{datetime.fromtimestamp(notice.time_ms / 1000, ZoneInfo(zone)):%d %b %H:%M %Z}  "
