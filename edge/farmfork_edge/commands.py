"""The gate for commands: each is used once, in time, from the current dispatcher, and recorded first."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from pydantic import ValidationError

from farmfork_edge.cloud_clock import CloudClock
from farmfork_edge.messages import ClockSynced, Instruction, Report
from farmfork_protocols.downlink import Command, Order
from farmfork_protocols.events import CommandOutcome
from farmfork_runtime.clock import Now
from farmfork_runtime.node import Step

_MAX_WAITING = 1000
# An id outlives its command by this long, so that a repeat is silent rather than reported as expired.
_REMEMBER_MS = 3600 * 1000


class CommandGate:
    name = "commands"
    accepts = (Command, ClockSynced)

    def __init__(self, orders: Iterable[type[Order]], clock: CloudClock, state: Mapping[str, bytes]) -> None:
        self._orders = {order.type: order for order in orders}
        self._clock = clock
        self._epoch = int(state.get("epoch", 0))
        self._used = {key[5:]: int(value) for key, value in state.items() if key.startswith("used/")}
        self._waiting = {
            key[8:]: Command.model_validate_json(value)
            for key, value in state.items()
            if key.startswith("waiting/")
        }

    def step(self, now: Now, messages: Sequence[Command | ClockSynced]) -> Step:
        step = Step()
        commands = [
            *self._waiting.values(),
            *(message for message in messages if isinstance(message, Command)),
        ]
        latest_ms = self._clock.latest_s(now) * 1000
        # Safe orders go first, and then the newest dispatcher's, so that order of arrival decides nothing.
        for command in sorted(commands, key=lambda command: (not self._is_safe(command), -command.epoch)):
            if command.id in self._used:
                continue
            if self._clock.synced or self._is_safe(command):
                self._decide(command, latest_ms, step)
            elif command.id not in self._waiting and len(self._waiting) < _MAX_WAITING:
                # Its expiry cannot be judged by this gateway's own clock.
                self._waiting[command.id] = command
                step.keep[f"waiting/{command.id}"] = command.model_dump_json().encode()
        if self._clock.synced:
            for key in [
                key for key, expires_ms in self._used.items() if expires_ms + _REMEMBER_MS < latest_ms
            ]:
                del self._used[key]
                step.keep[f"used/{key}"] = None
        return step

    def _is_safe(self, command: Command) -> bool:
        return self._orders.get(command.type, Order).always_safe

    def _decide(self, command: Command, latest_ms: float, step: Step) -> None:
        if self._waiting.pop(command.id, None):
            step.keep[f"waiting/{command.id}"] = None
        self._used[command.id] = command.expires_ms
        step.keep[f"used/{command.id}"] = b"%d" % command.expires_ms
        if command.epoch > self._epoch:
            self._epoch = command.epoch
            step.keep["epoch"] = b"%d" % command.epoch

        outcome: Literal["accepted", "expired", "superseded", "unknown_type"]
        if latest_ms >= command.expires_ms and not self._is_safe(command):
            outcome = "expired"
        elif command.epoch < self._epoch and not self._is_safe(command):
            outcome = "superseded"
        else:
            try:
                order = self._orders[command.type].model_validate(command.order)
            except (KeyError, ValidationError):
                outcome = "unknown_type"
            else:
                outcome = "accepted"
                step.messages.append(Instruction(order))
        step.messages.append(Report(CommandOutcome(command=command.id, outcome=outcome)))
