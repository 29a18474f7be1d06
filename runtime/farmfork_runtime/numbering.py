"""A device's side of the promise that no reading is lost: number, keep, and resend until confirmed."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from pydantic_core import to_json

from farmfork_protocols.base import to_iso
from farmfork_protocols.errors import InputError
from farmfork_protocols.readings import MAX_MESSAGE_BYTES, MAX_READINGS_PER_MESSAGE, Confirmation

_WINDOW = 2 * MAX_READINGS_PER_MESSAGE


class _Kept(NamedTuple):
    fields: dict[str, object]
    taken_s: float


class NumberedReadings:
    """No I/O. Times named `_s` are the device's monotonic clock."""

    def __init__(self, boot: str, *, capacity: int = 100_000, resend_s: float = 5) -> None:
        self.boot = boot
        self.capacity = capacity
        self.taken = 0
        self.dropped = 0
        self._resend_s = resend_s
        self._kept: dict[int, _Kept] = {}
        self._sent_s: dict[int, float] = {}

    def __len__(self) -> int:
        return len(self._kept)

    def add(self, values: Mapping[str, float | None], now_s: float, time_ms: int | None = None) -> int:
        """When full, the oldest reading goes; the gateway then reports the gap in the numbers."""
        try:
            fields: dict[str, object] = {
                name: None if value is None else float(value) for name, value in values.items()
            }
        except (TypeError, ValueError) as error:
            raise InputError(f"A reading's values must be numbers or None: {error}") from error
        if len(self._kept) >= self.capacity:
            self._forget(next(iter(self._kept)))
            self.dropped += 1
        seq = self.taken
        self.taken += 1
        fields |= {"boot": self.boot, "seq": seq}
        if time_ms is not None:
            fields["time"] = to_iso(time_ms)
        self._kept[seq] = _Kept(fields, now_s)
        return seq

    def due(self, now_s: float) -> list[bytes]:
        """The messages to publish now, oldest readings first."""
        items = []
        for seq, kept in islice(self._kept.items(), _WINDOW):
            if now_s - self._sent_s.get(seq, -math.inf) >= self._resend_s:
                self._sent_s[seq] = now_s
                items.append({**kept.fields, "age_s": round(now_s - kept.taken_s, 3)})
        return _messages(items) if items else []

    def confirm(self, confirmation: Confirmation) -> None:
        if confirmation.boot == self.boot:
            for first, last in confirmation.seqs:
                for seq in [seq for seq in self._sent_s if first <= seq <= last]:
                    self._forget(seq)

    def resend_all(self) -> None:
        self._sent_s = dict.fromkeys(self._sent_s, -math.inf)

    def _forget(self, seq: int) -> None:
        del self._kept[seq]
        self._sent_s.pop(seq, None)


def _messages(items: list[dict[str, object]]) -> list[bytes]:
    payload = to_json(items)
    if len(items) == 1 or (len(items) <= MAX_READINGS_PER_MESSAGE and len(payload) <= MAX_MESSAGE_BYTES):
        return [payload]
    half = len(items) // 2
    return _messages(items[:half]) + _messages(items[half:])
