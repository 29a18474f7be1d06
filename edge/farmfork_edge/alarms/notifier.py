"""Tells people of alarms straight from the gateway. What is not yet sent is on disk, and is tried until it is."""

import logging
import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from pydantic import TypeAdapter

from farmfork_edge.alarms.courier import Delivered, Errand, deliver
from farmfork_edge.alarms.letters import Notice, compose, notice_of
from farmfork_edge.cloud_clock import CloudClock
from farmfork_edge.messages import Report
from farmfork_edge.outbox.node import Outbox
from farmfork_protocols.alarms import AlarmChange, GatewayChannel
from farmfork_protocols.downlink import DesiredState
from farmfork_runtime.clock import Now
from farmfork_runtime.node import Step

log = logging.getLogger(__name__)

MAX_WAITING = 200
RECEIPT_S = 5
_FIRST_RETRY_S = 2
_LONGEST_RETRY_S = 120
_LETTERS_PER_MINUTE = 3


@dataclass(slots=True)
class _Queue:
    """One channel's."""

    sending: list[Notice] = field(default_factory=list)
    waiting: list[Notice] = field(default_factory=list)
    unreceipted: list[Notice] = field(default_factory=list)  # the cloud may yet take these over
    dropped: int = 0

    def trim(self) -> None:
        """The oldest clearings go first."""
        for notices in (self.waiting, self.unreceipted):
            if (excess := len(notices) - MAX_WAITING) > 0:
                kept = sorted(sorted(range(len(notices)), key=lambda place: notices[place].raised)[excess:])
                notices[:] = [notices[place] for place in kept]
                self.dropped += excess


@dataclass(slots=True)
class _Line:
    channel: GatewayChannel
    queue: _Queue
    decide_s: float = -math.inf  # when to stop waiting for the cloud's receipt
    retry_s: float = -math.inf
    pause_s: float = _FIRST_RETRY_S
    told_dropped: int = 0
    sent_s: deque[float] = field(default_factory=lambda: deque([-math.inf] * _LETTERS_PER_MINUTE))
    trouble: str = ""


_QUEUE = TypeAdapter(_Queue)


class Notifier:
    name = "notifier"
    accepts = (Report, DesiredState, Delivered)

    def __init__(self, gateway: str, clock: CloudClock, outbox: Outbox, state: Mapping[str, bytes]) -> None:
        self._gateway, self._clock, self._outbox = gateway, clock, outbox
        self._stored = dict(state)
        self._desired = DesiredState()
        self._lines: dict[str, _Line] = {}
        self.deliver: Callable[[str, str, str, str], Delivered] = deliver  # simulations put an inbox here

    def troubles(self) -> dict[str, str]:
        return {name: line.trouble for name, line in self._lines.items() if line.trouble}

    def step(self, now: Now, messages: Sequence[Report | DesiredState | Delivered]) -> Step:
        step, notices, changed = Step(), [], set()
        for message in messages:
            if isinstance(message, DesiredState):
                self._configure(message, step)
            elif isinstance(message, Delivered):
                if (line := self._lines.get(message.channel)) and line.queue.sending:
                    self._settle(now, line, message.trouble)
                    changed.add(message.channel)
            elif self._lines and isinstance(message.data, AlarmChange):
                time_ms = self._clock.best_ms(now) if self._clock.synced else None
                notices.append(notice_of(message.data, message.device, self._desired, time_ms))
        for name, line in self._lines.items():
            if self._sort(now, line, notices) or name in changed:
                line.queue.trim()
                step.keep[name] = _QUEUE.dump_json(line.queue)
            self._send(now, line, step)
        return step

    def _configure(self, desired: DesiredState, step: Step) -> None:
        self._desired, channels = desired, {channel.name: channel for channel in desired.channels}
        for name in (self._lines.keys() | self._stored.keys()) - channels.keys():
            self._lines.pop(name, None)
            step.keep[name] = None
        for name, channel in channels.items():
            if (line := self._lines.get(name)) is None:
                kept = _QUEUE.validate_json(self._stored.get(name, b"{}"))
                kept.sending, kept.waiting = [], kept.sending + kept.waiting
                self._lines[name] = _Line(channel, kept)
            elif line.channel != channel:
                line.channel, line.retry_s = channel, -math.inf
        self._stored = {}

    def _sort(self, now: Now, line: _Line, notices: Sequence[Notice]) -> bool:
        """Decides which notices are this channel's to send, and says whether its queue changed."""
        queue = line.queue
        if not notices and not queue.unreceipted:
            return False
        if notices and not queue.unreceipted:
            line.decide_s = now.mono_s + RECEIPT_S
        queue.unreceipted += notices
        waits = line.channel.when == "offline" and self._outbox.is_reachable(now)
        if waits and now.mono_s < line.decide_s:
            return bool(notices)
        left = queue.unreceipted if line.channel.when == "always" else self._unreceipted(queue.unreceipted)
        # Those that joined late in the wait have not had their chance, and get another.
        late_ms = self._clock.best_ms(now) - RECEIPT_S * 1000 / 2 if waits else math.inf
        queue.waiting += [notice for notice in left if (notice.time_ms or 0) <= late_ms]
        queue.unreceipted = [notice for notice in left if (notice.time_ms or 0) > late_ms]
        line.decide_s = now.mono_s + RECEIPT_S
        if not (left or queue.waiting or queue.sending):
            queue.dropped = 0  # the cloud has them all
        return True

    def _unreceipted(self, notices: Sequence[Notice]) -> list[Notice]:
        if (oldest_ms := self._outbox.oldest_urgent_ms()) is None:
            return []
        return [notice for notice in notices if notice.time_ms is None or notice.time_ms >= oldest_ms]

    def _send(self, now: Now, line: _Line, step: Step) -> None:
        queue = line.queue
        if queue.unreceipted:
            step.wake_s = min(step.wake_s, line.decide_s)
        if queue.sending or not queue.waiting:
            return
        if (due_s := max(line.retry_s, line.sent_s[0] + 60)) > now.mono_s:
            step.wake_s = min(step.wake_s, due_s)
            return
        queue.sending, queue.waiting, line.told_dropped = queue.waiting, [], queue.dropped
        title, body = compose(queue.sending, queue.dropped, self._gateway, self._desired)
        step.messages.append(Errand(partial(self.deliver, line.channel.name, line.channel.url, title, body)))

    def _settle(self, now: Now, line: _Line, trouble: str) -> None:
        queue = line.queue
        if trouble:
            if trouble != line.trouble:
                log.warning("Channel %r will be tried again. %s", line.channel.name, trouble)
            queue.waiting[:0] = queue.sending
            line.retry_s, line.pause_s = now.mono_s + line.pause_s, min(2 * line.pause_s, _LONGEST_RETRY_S)
        else:
            queue.dropped -= line.told_dropped
            line.pause_s = _FIRST_RETRY_S
            line.sent_s.popleft()
            line.sent_s.append(now.mono_s)
        queue.sending, line.trouble = [], trouble
