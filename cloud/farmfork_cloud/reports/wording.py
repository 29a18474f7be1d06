"""Times, lengths and numbers as reports write them."""

from datetime import datetime, timedelta, tzinfo

from farmfork_protocols.base import EPOCH


def to_local(time_ms: int, zone: tzinfo) -> datetime:
    return (EPOCH + timedelta(milliseconds=time_ms)).astimezone(zone)


def local_time(time_ms: int, zone: tzinfo) -> str:
    """With the zone's abbreviation, which tells apart the two passes of a repeated hour."""
    return f"{to_local(time_ms, zone):%Y-%m-%d %H:%M %Z}"


def local_iso(time_ms: int, zone: tzinfo) -> str:
    return to_local(time_ms, zone).isoformat(timespec="milliseconds" if time_ms % 1000 else "seconds")


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    return " ".join(
        f"{count} {unit}" for count, unit in ((days, "d"), (hours, "h"), (minutes, "min")) if count
    )


def amount(value: float | None, unit: str = "", places: int = 1) -> str:
    return "unknown" if value is None else f"{value:z,.{places}f} {unit}".rstrip()


def reading(value: float | None, unit: str = "") -> str:
    """With hundredths if it has any, so that 8.04 does not look equal to a limit of 8."""
    return amount(value, unit, 1 if value is None or round(value, 1) == round(value, 2) else 2)


def share(part: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(part * 1000 + 1e-9) / 10:g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
