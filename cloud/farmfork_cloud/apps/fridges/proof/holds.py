"""When a fridge's cooling was held off, from its gateway's events."""

from collections.abc import Iterable

from farmfork_cloud.apps.fridges.sheds import ShedStep

Period = tuple[int, int]


def hold_periods(steps: Iterable[ShedStep], longest_s: float, now_ms: int) -> list[Period]:
    """From one fridge's steps, in order. A hold whose length was not reported gets the longest possible."""
    periods: list[Period] = []
    is_open = False
    for step in steps:
        if step.state == "started":
            periods.append((step.time_ms, min(now_ms, step.time_ms + round(longest_s * 1000))))
            is_open = True
        elif step.state == "ended":
            off_ms = round(step.off_s * 1000)
            start_ms, latest_ms = periods.pop() if is_open else (step.time_ms - off_ms, step.time_ms)
            periods.append((start_ms, start_ms + off_ms if off_ms else min(step.time_ms, latest_ms)))
            is_open = False
    return periods


def merged(periods: Iterable[Period]) -> list[Period]:
    """In order, with any that touch made one."""
    result: list[Period] = []
    for start_ms, end_ms in sorted(periods):
        if result and start_ms <= result[-1][1]:
            result[-1] = (result[-1][0], max(result[-1][1], end_ms))
        else:
            result.append((start_ms, end_ms))
    return result
