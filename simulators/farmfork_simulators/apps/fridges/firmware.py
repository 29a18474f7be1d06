"""The fridge's side of the shed lease, exactly as docs/protocol.md asks of firmware."""

import math
from collections.abc import Mapping
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from farmfork_protocols.apps.fridges import Lease, Precool
from farmfork_protocols.quantities import QUANTITIES

_READINGS_REMEMBERED = 16
_COMMANDS: TypeAdapter[Lease | Precool] = TypeAdapter(Annotated[Lease | Precool, Field(discriminator="type")])


class LeaseTimer:
    """Times are the device's own monotonic clock. Cooling is off while it is before `until_s`."""

    def __init__(self, boot: str) -> None:
        self._boot = boot
        self._taken_s: dict[int, float] = {}
        self._released_seq = -1
        self._watched = ("temperature_c", math.inf)
        self.until_s = -math.inf
        self._precool: tuple[int, float, float] = (-1, 0, 0)  # its reading, its end and its size

    def lowered_k(self, now_s: float) -> float:
        _, until_s, by_k = self._precool
        return by_k if now_s < until_s else 0

    def note_reading(self, seq: int, now_s: float) -> None:
        self._taken_s[seq] = now_s
        if len(self._taken_s) > _READINGS_REMEMBERED:
            del self._taken_s[next(iter(self._taken_s))]

    def interlock(self, values: Mapping[str, float], now_s: float) -> None:
        """A door, a defrost, or a probe that is too warm or has failed ends the lease, without the gateway."""
        probe, below_c = self._watched
        healthy = probe in values and not QUANTITIES[probe].fault(values[probe])
        if values.get("door_open") or values.get("defrost") or not healthy or values[probe] >= below_c:
            self._released_seq, self.until_s = max(self._taken_s, default=-1), min(self.until_s, now_s)

    def obey(self, payload: bytes, now_s: float) -> None:
        try:
            lease = _COMMANDS.validate_json(payload)
        except ValidationError:
            return
        if lease.boot != self._boot:
            return
        if isinstance(lease, Precool):
            if lease.seq >= self._precool[0] and lease.seq in self._taken_s:
                self._precool = (lease.seq, self._taken_s[lease.seq] + lease.for_s, lease.by_k)
            return
        if lease.seq <= self._released_seq:
            return
        if lease.for_s == 0:
            self._released_seq, self.until_s = lease.seq, min(self.until_s, now_s)
        elif (taken_s := self._taken_s.get(lease.seq)) is not None and (
            now_s < self.until_s or now_s < taken_s + lease.start_within_s
        ):
            self.until_s = max(self.until_s, taken_s + lease.for_s)
            self._watched = (lease.probe, math.inf if lease.below_c is None else lease.below_c)
