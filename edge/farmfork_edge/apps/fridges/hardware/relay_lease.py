"""Keeps a guard's lease on a relay whose timer starts when a command arrives. No I/O.

The guard allows cooling to be off until some time. The relay is given a timer that is shorter by the transit
allowance, so it is on again by then even if the command takes all of that allowance and the agent dies.

- One off is in flight at a time. One that is not answered within the allowance ends the lease, and is never
  repeated: a slow link must not pile up timers.
- A renewal goes only while the last answered timer is sure to outlast its transit, so it cannot stop a
  compressor that has just started.
- Cutting the power overrides the fridge's own timers, so the first off lasts for the minimum off time, and
  no release cuts that short.
- From the first off the relay is *owed* an on. That is on disk before the off leaves, and lasts until the
  relay says that it is on after the last of our timers must have ended. At other times it is only asked
  questions: someone may have switched it off to work on the fridge.
"""

import math
from typing import NamedTuple

from farmfork_edge.apps.fridges.hardware.relays import LEAST_OFF_S, Answer, relay_for, whole_seconds
from farmfork_protocols.apps.fridges import LEASE_TRANSIT_S, Limits
from farmfork_protocols.base import Message
from farmfork_protocols.sources import Source
from farmfork_runtime.node import Publish

_ASK_EVERY_S = 30
SILENT_S = 100  # three rounds of questions
_INSIST_EVERY_S = 3
_TIMER_ERROR_S = 2


class Debt(Message):
    """What a restarted agent needs in order to see a relay back on."""

    source: Source
    min_off_s: float
    longest_s: float  # that one of our timers can have left


class _Off(NamedTuple):
    sent_s: float
    for_s: int


class RelayLease:
    def __init__(self, source: Source, now_s: float, debt: Debt | None = None) -> None:
        self.source, self.relay, self.debt = source, relay_for(source), debt
        self.on: bool | None = None
        self.until_s = -math.inf  # what the guard allows
        self.sure_s = -math.inf  # the last answered timer runs at least to here
        self.has_lapsed = False  # whether it failed to keep the latest lease
        self.was_forced = False  # whether it had to be told to come back on
        self._unanswered: _Off | None = None
        self._settings: dict[str, tuple[float, str]] = {}
        self._heard_s = self._asked_s = self._insisted_s = -math.inf
        self._on_since_s = now_s
        # How long it has been off is not known after a restart, so the compressor's rest starts again.
        self._rest_s = now_s + debt.min_off_s if debt else -math.inf
        self.latest_s = now_s + debt.longest_s if debt else -math.inf  # no timer of ours runs past this

    @property
    def is_off_for_us(self) -> bool:
        return self.debt is not None and self.on is False

    def is_held(self, now_s: float) -> bool:
        """Also in a lease's last seconds, when the relay is back on early through a quick transit."""
        return self.is_off_for_us or (now_s < self.until_s and self.sure_s > -math.inf)

    def trouble(self, now_s: float) -> tuple[str, str]:
        """Why the relay cannot be relied on, and what to change."""
        answers = [self._settings.get(name, (-math.inf, "")) for name in self.relay.settings]
        if fixes := [fix for _, fix in answers if fix]:
            return "relay_misconfigured", " ".join(fixes)
        if now_s - min(at_s for at_s, _ in answers) >= SILENT_S:
            return "relay_silent", "It does not answer: check its power, its network and its MQTT topic."
        if self.debt is None and self.on is False:
            return "relay_off", "Something else has switched it off, so the fridge has no power."
        return "", ""

    def veto(self, now_s: float, limits: Limits) -> str:
        if reason := self.trouble(now_s)[0] or ("not_obeyed" if self.has_lapsed and self.debt else ""):
            return reason
        if now_s < self.until_s:
            return ""
        rested = now_s >= self._on_since_s + limits.restart_delay_s + limits.min_on_s
        return "" if self.debt is None and self.on and rested else "resting"

    def grant(self, now_s: float, until_s: float, limits: Limits) -> None:
        if self.veto(now_s, limits):
            return
        if self.debt:
            self.until_s = max(self.until_s, until_s)
            return
        rest_s = now_s + LEASE_TRANSIT_S + limits.min_off_s
        until_s = max(until_s, rest_s)
        self.debt = Debt(
            source=self.source,
            min_off_s=limits.min_off_s,
            longest_s=max(until_s - now_s, limits.commitment_s),
        )
        self.until_s, self._rest_s, self.sure_s, self.latest_s = until_s, rest_s, -math.inf, now_s
        self.has_lapsed = self.was_forced = False

    def release(self) -> None:
        self.until_s = -math.inf

    def hear(self, now_s: float, answer: Answer) -> None:
        self._settings |= {name: (now_s, fix) for name, fix in answer.settings.items()}
        self._note_lateness(now_s)
        is_first = self.sure_s == -math.inf
        if answer.on is None or (answer.on and self._unanswered and is_first):
            return  # that was said before our off arrived
        if answer.on and not self.on:
            self._on_since_s = now_s
        self.on, self._heard_s = answer.on, now_s
        if answer.on and now_s < min(self.until_s, self.sure_s - _TIMER_ERROR_S):
            self._give_up()
        elif not answer.on and self._unanswered and self.debt:
            self.sure_s, self._unanswered = sum(self._unanswered), None
            self._rest_s = min(self._rest_s, now_s + self.debt.min_off_s)

    def _note_lateness(self, now_s: float) -> None:
        if self._unanswered and now_s >= self._unanswered.sent_s + LEASE_TRANSIT_S:
            self._unanswered = None
            self._give_up()

    def _give_up(self) -> None:
        self.has_lapsed = True
        self.release()

    def step(self, now_s: float) -> list[Publish]:
        """Call after `grant`, `release` and `hear`, and at `wake_s`."""
        self._note_lateness(now_s)
        out = self._settle(now_s) if self.debt and not self._unanswered else []
        if now_s >= self._asked_s + _ASK_EVERY_S:
            self._asked_s = now_s
            # Under a lease, a Tasmota's answer about its state would pass for the answer to an off.
            out += self.relay.ask_settings() + ([] if self.debt else [self.relay.ask_state()])
        return out

    def _settle(self, now_s: float) -> list[Publish]:
        is_first = self.sure_s == -math.inf
        may_switch = is_first or (self.on is False and now_s + LEASE_TRANSIT_S < self.sure_s)
        if may_switch and self.until_s - self.latest_s >= LEAST_OFF_S:
            for_s = whole_seconds(self.until_s - now_s - LEASE_TRANSIT_S)
            if for_s >= LEAST_OFF_S:
                self._unanswered, self.latest_s = _Off(now_s, for_s), now_s + for_s + LEASE_TRANSIT_S
                self.on = None if is_first else self.on
                return [self.relay.off_for(for_s)]
        if self.on and self._heard_s >= self.latest_s and now_s >= self.until_s:
            self.debt = None
        elif now_s >= self._insist_s:
            self._insisted_s = now_s
            if self.on or now_s < self._due_s:
                return [self.relay.ask_state()]
            self.was_forced = True
            return [self.relay.on()]
        return []

    @property
    def _due_s(self) -> float:
        """When it must be on."""
        return max(self.until_s, self._rest_s)

    @property
    def _insist_s(self) -> float:
        again_s = max(min(self.sure_s, self.until_s), self._insisted_s + _INSIST_EVERY_S)
        return min(again_s, self._due_s) if self._due_s > self._insisted_s else again_s

    @property
    def wake_s(self) -> float:
        asks_s = self._asked_s + _ASK_EVERY_S
        if self._unanswered:
            return min(asks_s, self._unanswered.sent_s + LEASE_TRANSIT_S)
        return min(asks_s, self._insist_s) if self.debt else asks_s
