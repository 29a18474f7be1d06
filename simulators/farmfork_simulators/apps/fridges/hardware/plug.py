"""What any smart plug has: a relay, a timer that is lost at a restart, and a record of its switching."""

import math
from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

Message = tuple[str, bytes]  # topic and payload
Cause = Literal["command", "timer", "start", "button"]


class Switching(NamedTuple):
    time_s: float
    on: bool
    cause: Cause


class Plug(ABC):
    """What it publishes collects in `sent`."""

    commands: str  # the topic filter that it subscribes to

    def __init__(self) -> None:
        self.on = True
        self.timer_works = True
        self.switchings: list[Switching] = []
        self.sent: list[Message] = []
        self._timer_s, self._timer_on = math.inf, True

    def switch(self, now_s: float, on: bool, cause: Cause) -> None:
        if on != self.on:
            self.switchings.append(Switching(now_s, on, cause))
        self.on = on
        self._announce(now_s)

    def advance_to(self, now_s: float, load_w: float) -> None:
        if now_s >= self._timer_s and self.timer_works:
            ended_s, self._timer_s = self._timer_s, math.inf
            self.switch(ended_s, self._timer_on, "timer")
        self._meter(now_s, load_w if self.on else 0)

    def restart(self, now_s: float, *, cold: bool) -> None:
        """`cold` is after a power cut; otherwise it is a crash or a reboot."""
        self._timer_s = math.inf
        self.switch(now_s, self._starts_on(cold), "start")

    @abstractmethod
    def receive(self, now_s: float, topic: str, payload: bytes) -> None: ...

    @abstractmethod
    def _starts_on(self, cold: bool) -> bool: ...

    @abstractmethod
    def _announce(self, now_s: float) -> None: ...

    @abstractmethod
    def _meter(self, now_s: float, power_w: float) -> None: ...
