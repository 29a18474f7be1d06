"""Limits on how fast each sender may send, so that one cannot keep the agent from the others."""

from dataclasses import dataclass, field

_MAX_SENDERS = 50_000


@dataclass(slots=True)
class Allowance:
    """A sender may get ahead of `per_s` by `burst`. A message costs 1, and 1 more for each whole KiB."""

    per_s: float
    burst: float
    _even_s: dict[str, float] = field(default_factory=dict)  # when each sender will have its whole burst back

    def admits(self, sender: str, now_s: float, size: int = 0) -> bool:
        even_s = self._even_s.get(sender)
        if even_s is None and len(self._even_s) >= _MAX_SENDERS:
            self._even_s.clear()
        if even_s is None or even_s < now_s:
            even_s = now_s
        elif (even_s - now_s) * self.per_s > self.burst - 0.5:
            return False
        self._even_s[sender] = even_s + (1 + (size >> 10)) / self.per_s
        return True

    def __str__(self) -> str:
        return f"the limit is {self.per_s:g} messages or KiB a second, after a burst of {self.burst:g}"
