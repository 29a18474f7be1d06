"""Many devices silent at once have one cause, such as a switch or the broker, and so get one alarm."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from farmfork_edge.alarms.conditions import Condition

MANY = 5
BROKER_DOWN_S = 60
_STRAGGLE_S = 300
_NAMED = 3


@dataclass(slots=True)
class Outage:
    members: dict[str, None] = field(default_factory=dict)  # an ordered set
    since_s: float = 0
    raised_s: float = 0
    thinned_s: float | None = None  # when fewer than `MANY` were left
    broker_down_s: float | None = None

    @property
    def ends_s(self) -> float:
        return math.inf if self.thinned_s is None else self.thinned_s + _STRAGGLE_S

    def admit(
        self, now_s: float, fallen: Mapping[str, float], late: Callable[[], Mapping[str, float]]
    ) -> None:
        """Both give when each device was last heard: those just found silent, and those that soon will be."""
        if self.members:
            # A slow device takes longer to be missed. One that failed later is news, and is not hidden here.
            self.members |= {device: None for device, heard_s in fallen.items() if heard_s <= self.raised_s}
        if fallen.keys() - self.members.keys():
            wave = {
                name: heard_s for name, heard_s in {**fallen, **late()}.items() if name not in self.members
            }
            if len(wave) >= MANY:
                self.members |= dict.fromkeys(wave)
                self.since_s, self.raised_s, self.thinned_s = min(wave.values()), now_s, None

    def thin(self, now_s: float) -> Collection[str]:
        """Devices come back one by one, so the last few get time. Returns those that stayed away."""
        if len(self.members) >= MANY or not self.members:
            self.thinned_s = None
        elif self.thinned_s is None:
            self.thinned_s = now_s
        if now_s < self.ends_s:
            return ()
        left, self.members, self.thinned_s = self.members, {}, None
        return left

    def conditions(self) -> list[Condition]:
        if self.members:
            named = ", ".join(sorted(self.members)[:_NAMED])
            detail = f"{len(self.members):,} of them, among them {named}"
            return [Condition("silent_devices", self.since_s, detail=detail)]
        if self.broker_down_s is not None:
            detail = "the gateway cannot reach their broker"
            return [Condition("silent_devices", self.broker_down_s, detail=detail)]
        return []
