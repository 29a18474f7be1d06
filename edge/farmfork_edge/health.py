"""Health reports. Their receipts also prove that the cloud is there, and tell its time."""

import math
from collections.abc import Callable, Mapping, Sequence

from farmfork_edge.cloud_clock import CloudClock
from farmfork_edge.messages import CLOUD, DEVICES, ClockSynced, HealthChanged, Question, Report
from farmfork_edge.settings import UplinkSettings
from farmfork_protocols.events import Loss
from farmfork_protocols.uplink import Batch, Health
from farmfork_runtime.clock import Now
from farmfork_runtime.node import LinkState, Step


class Heartbeat:
    name = "health"
    accepts = (LinkState, HealthChanged, ClockSynced)

    def __init__(
        self,
        describe: Callable[[Now], Health],
        clock: CloudClock,
        settings: UplinkSettings,
        state: Mapping[str, bytes],
    ) -> None:
        self._describe = describe
        self._clock = clock
        self._settings = settings
        self.links_up = {DEVICES: False, CLOUD: False}
        self._sent_s = self._due_s = -math.inf
        self._listening_ms = int(state.get("listening_ms", 0))  # when devices were last known to be heard
        self._resumed_s: float | None = None

    def step(self, now: Now, messages: Sequence[LinkState | HealthChanged | ClockSynced]) -> Step:
        step = Step()
        for message in messages:
            self._due_s = min(self._due_s, self._sent_s + self._settings.linger_s)
            if isinstance(message, LinkState):
                self.links_up[message.link] = message.up
                if message == (DEVICES, True):
                    self._resumed_s = now.mono_s
        if now.mono_s >= self._due_s:
            self._sent_s, self._due_s = now.mono_s, now.mono_s + self._settings.health_s
            if self.links_up[CLOUD]:
                health = self._describe(now)
                step.messages.append(Question(Batch(health=health)))
                if not health.cloud_reachable:
                    self._due_s = now.mono_s + self._settings.health_s / 5
            if self.links_up[DEVICES] and self._clock.is_trusted(now):
                self._note_listening(now, step)
        step.wake_s = self._due_s
        return step

    def _note_listening(self, now: Now, step: Step) -> None:
        """A device that does not resend may have lost readings while the agent or its broker was down."""
        now_ms = self._clock.best_ms(now)
        if self._resumed_s is not None and self._listening_ms:
            resumed_ms = now_ms - round((now.mono_s - self._resumed_s) * 1000)
            gap = Loss(cause="not_listening", count=0, first_ms=self._listening_ms, last_ms=resumed_ms)
            step.messages.append(Report(gap))
        self._resumed_s, self._listening_ms = None, now_ms
        step.keep["listening_ms"] = b"%d" % now_ms
