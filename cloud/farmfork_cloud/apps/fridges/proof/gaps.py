"""Why a device's readings are missing, as far as events say."""

from bisect import bisect_left, bisect_right
from collections import Counter
from typing import NamedTuple

from farmfork_cloud.apps.fridges.proof.holds import Period
from farmfork_cloud.operations.session import Session
from farmfork_cloud.records import Device, StoredEvent
from farmfork_cloud.reports.wording import duration
from farmfork_cloud.stores.records import scan
from farmfork_protocols.events import Loss, Rejected

_REJECTED = "Values from the device were rejected."
_LOSSES = {
    "not_listening": "The gateway was not listening.",
    "outbox_full": "The gateway's disk was full, and it dropped readings.",
    "sequence_gap": "The device took readings that never reached the gateway.",
    "time_estimated": "The gateway's clock was unset, so some times are estimates.",
    "reject_flood": _REJECTED,
}


class Gap(NamedTuple):
    period: Period
    cause: str


def _in_words(gap: Period, covered_ms: Counter[str]) -> str:
    """A short loss must not seem to excuse a long gap."""
    causes = [
        f"For {duration(length_ms / 1000)} of it: {cause}"
        if 0 < length_ms < 0.9 * (gap[1] - gap[0])
        else cause
        for cause, length_ms in covered_ms.most_common()
    ]
    return " ".join(causes) or "No cause was recorded."


def explain_gaps(session: Session, device: Device, gaps: list[Period]) -> list[Gap]:
    if not gaps:
        return []
    clues: list[tuple[int, int, str]] = []
    # A loss is reported once it is noticed, which may be long after.
    where = {"type": Loss.type, "gateway": device.gateway}
    for event in scan(session.records, StoredEvent, where, start_ms=gaps[0][0]):
        loss = Loss.model_validate(event.data)
        if event.device in ("", device.id) and loss.cause in _LOSSES:
            clues.append((loss.first_ms, loss.last_ms, _LOSSES[loss.cause]))
    where = {"type": Rejected.type, "device": device.id}
    for event in scan(session.records, StoredEvent, where, start_ms=gaps[0][0], end_ms=gaps[-1][1]):
        clues.append((event.time_ms, event.time_ms, _REJECTED))
    starts_ms, ends_ms = zip(*gaps, strict=True)
    covered_ms: list[Counter[str]] = [Counter() for _ in gaps]
    for first_ms, last_ms, cause in clues:
        for place in range(bisect_right(ends_ms, first_ms), bisect_left(starts_ms, last_ms)):
            covered_ms[place][cause] += min(last_ms, ends_ms[place]) - max(first_ms, starts_ms[place])
    return [Gap(gap, _in_words(gap, found)) for gap, found in zip(gaps, covered_ms, strict=True)]
