"""Tells which messages a broker held for us while we were away. MQTT 3.1.1 does not mark them."""

import math

# After a shorter outage, a message's arrival is still near enough to its time.
_SHORT_OUTAGE_S = 30
# A backlog comes first and flat out, so it lasts until a second brings fewer messages than this.
_FLAT_OUT_PER_S = 200


class Backlog:
    def __init__(self) -> None:
        self._left_s = self._until_s = -math.inf
        self._count = 0

    def disconnected(self, now_s: float) -> None:
        # Leaving in the middle of a backlog does not make the rest of it new.
        self._left_s = now_s if now_s >= self._until_s else self._left_s

    def resumed(self, now_s: float) -> None:
        if now_s - self._left_s > _SHORT_OUTAGE_S:
            self._until_s, self._count = now_s + 1, 0

    def includes(self, now_s: float) -> bool:
        """Call it for each message that the broker could have kept."""
        if now_s >= self._until_s and self._count >= _FLAT_OUT_PER_S:
            self._until_s, self._count = now_s + 1, 0
        self._count += now_s < self._until_s
        return now_s < self._until_s
