"""Time. Nodes never read a clock; the runner hands them both kinds."""

import sys
import time
from typing import NamedTuple

from pydantic import Field

from farmfork_runtime.settings import Settings


class Now(NamedTuple):
    wall_s: float  # may be wrong, and may jump
    mono_s: float  # only differences within one run mean anything

    @property
    def wall_ms(self) -> int:
        return round(self.wall_s * 1000)


def _monotonic_s() -> float:
    # Linux's plain monotonic clock stops during suspend, which would make old readings look fresh.
    return time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()


class Clock(Settings):
    """The machine's clock. Simulated estates run it faster: processes given the same fields agree."""

    speed: float = Field(default=1, gt=0)
    origin_s: float = 0  # the real time at which it read `origin_s + offset_s`
    offset_s: float = 0

    def now(self) -> Now:
        wall_s = self.origin_s + self.offset_s + (time.time() - self.origin_s) * self.speed
        return Now(wall_s, _monotonic_s() * self.speed)
