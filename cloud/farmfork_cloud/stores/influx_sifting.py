"""Finding the values that InfluxDB rejects, since it says how many there were but not which.

A type conflict belongs to one field, within whole shards of time, and retention cuts at one time. So once
values are taken a field at a time and sorted by time, the bad ones lie in a few runs. Halving finds the ends
of the runs, and the server's count settles everything between them at once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from farmfork_cloud.stores import line_protocol
from farmfork_cloud.stores.influx_http import Rejection
from farmfork_cloud.stores.series import Refusal
from farmfork_protocols.series import Block

# A line with one value is under 300 bytes.
_MAX_LINES = 20_000

Write = Callable[[bytes], Rejection | None]


class _Value(NamedTuple):
    device: str
    model: str
    time_ms: int
    value: float
    line: bytes


def sift(blocks: Sequence[Block], write: Write) -> list[Refusal]:
    """Write every value that can be written, and return the rest."""
    refusals: dict[tuple[str, str, int], Refusal] = {}
    for (_, name), values in _by_field(blocks).items():
        # The sort is stable, so the last of two values for one point still wins.
        values.sort(key=attrgetter("time_ms"))
        for start in range(0, len(values), _MAX_LINES):
            for bad, reason in _rejected(values[start : start + _MAX_LINES], write):
                point = (bad.device, bad.model, bad.time_ms)
                refusal = refusals.setdefault(point, Refusal(bad.device, bad.time_ms, reason, {}))
                refusal.values[name] = bad.value
    return [refusals[point] for point in sorted(refusals)]


def _by_field(blocks: Sequence[Block]) -> dict[tuple[str, str], list[_Value]]:
    fields: dict[tuple[str, str], list[_Value]] = defaultdict(list)
    for device, times_ms, columns, model in blocks:
        for name, column in columns.items():
            lines = line_protocol.encode(Block(device, times_ms, {name: column}, model)).splitlines(True)
            fields[line_protocol.measurement(model), name] += [
                _Value(device, model, time_ms, value, line)
                for time_ms, value, line in zip(times_ms, column, lines, strict=True)
                if value is not None
            ]
    return fields


def _rejected(values: list[_Value], write: Write) -> Iterator[tuple[_Value, str]]:
    rejection = write(b"".join(value.line for value in values))
    if rejection is None:
        return
    # Version 3 gives no count, but there a column has one type for all time.
    if len(values) in (1, rejection.dropped) or "invalid column type" in rejection.reason:
        yield from ((value, rejection.reason) for value in values)
    else:
        yield from _rejected(values[: len(values) // 2], write)
        yield from _rejected(values[len(values) // 2 :], write)
