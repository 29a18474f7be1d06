"""The fridge's side of the shed lease, exactly as docs/protocol.md asks of firmware."""

import math

from pydantic import ValidationError

from farmfork_protocols.apps.fridges import Lease

_READINGS_REMEMBERED = 16


class LeaseTimer:
    """Times are the device's own monotonic clock. Cooling is off while it is before `until_s`."""

    def __init__(self, boot: str) -> None:
        self._boot = boot
        self._taken_s: dict[int, float] = {}
        self._released_seq = -1
        self.until_s = -math.inf

    def note_reading(self, seq: int, now_s: float) -> None:
        self._taken_s[seq] = now_s
        if len(self._taken_s) > _READINGS_REMEMBERED:
            del self._taken_s[next(iter(self._taken_s))]

    def obey(self, payload: bytes, now_s: float) -> None:
        try:
            lease = Lease.model_validate_json(payload)
        except ValidationError:
            return
        if lease.boot != self._boot or lease.seq <= self._released_seq:
            return
        if lease.for_s == 0:
            self._released_seq, self.until_s = lease.seq, min(self.until_s, now_s)
        elif (taken_s := self._taken_s.get(lease.seq)) is not None and (
            now_s < self.until_s or now_s < taken_s + lease.start_within_s
        ):
            self.until_s = max(self.until_s, taken_s + lease.for_s)
