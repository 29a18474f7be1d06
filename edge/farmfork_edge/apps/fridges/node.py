"""Connects enrolled fridges' readings, models and orders to their guards."""

import logging
import math
from collections.abc import Sequence

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from farmfork_edge.apps import AppContext
from farmfork_edge.apps.fridges.guard import Effects, Guard, Observation
from farmfork_edge.apps.fridges.scoring import Scorer
from farmfork_edge.messages import DEVICES, HealthChanged, Instruction, Reading, Report
from farmfork_protocols.apps.fridges import (
    APP,
    FridgeReport,
    FridgeState,
    Lease,
    Limits,
    ShedChange,
    ShedOrder,
    StopOrder,
)
from farmfork_protocols.downlink import DesiredState
from farmfork_protocols.errors import explain
from farmfork_protocols.topics import device_topic
from farmfork_runtime.clock import Now
from farmfork_runtime.node import Publish, Step

log = logging.getLogger(__name__)

_MEAN_POWER_S = 1800
_STOPS_REMEMBERED = 100


class _MeanPower:
    """A running mean that forgets over about half an hour, which spans a few thermostat cycles."""

    def __init__(self) -> None:
        self.kw = self._weight = 0.0
        self._at_s = -math.inf

    def add(self, at_s: float, kw: float) -> None:
        self._weight = self._weight * math.exp(-max(at_s - self._at_s, 0) / _MEAN_POWER_S) + 1
        self.kw += (kw - self.kw) / self._weight
        self._at_s = at_s


class FridgeNode:
    name = APP
    accepts = (Reading, DesiredState, Instruction)
    orders = (ShedOrder, StopOrder)

    def __init__(self, context: AppContext) -> None:
        self._gateway = context.gateway
        self._clock = context.clock
        self._scorer = Scorer(context.slots)
        self._limits: dict[str, Limits] = {}
        # A guard outlives its fridge's enrolment, so that enrolling again cannot cut a rest short.
        self._guards: dict[str, Guard] = {}
        self._power: dict[str, _MeanPower] = {}
        self._shedding: set[str] = set()
        self._interrupted = {
            key[5:]: shed.decode() for key, shed in context.state.items() if key.startswith("shed/")
        }
        self._stopped: list[str] = from_json(context.state.get("stopped", b"[]"))

    def step(self, now: Now, messages: Sequence[Reading | DesiredState | Instruction]) -> Step:
        step = Step()
        for device, shed in self._interrupted.items():
            self._apply(device, [ShedChange(shed=shed, state="ended", reason="agent_restarted")], step)
        self._interrupted = {}
        for message in messages:
            if isinstance(message, DesiredState):
                self._enrol(now, message)
        self._observe(now, [m for m in messages if isinstance(m, Reading) and m.device in self._limits], step)
        orders = [message.order for message in messages if isinstance(message, Instruction)]
        for order in orders:
            if isinstance(order, StopOrder):
                self._stop(order, step)
        for device in sorted(self._shedding):
            self._apply(device, self._guards[device].decide(now.mono_s), step)
        for order in orders:
            if isinstance(order, ShedOrder):
                self._start(now, order, step)
        step.wake_s = min(
            (self._guards[device].wake_s(now.mono_s) for device in self._shedding), default=math.inf
        )
        return step

    def _enrol(self, now: Now, desired: DesiredState) -> None:
        self._limits = {}
        for device, wanted in desired.devices.items():
            if wanted.kind == "fridge" and wanted.settings is not None:
                try:
                    limits = self._limits[device] = Limits.model_validate(wanted.settings)
                except ValidationError as error:
                    log.error(
                        "%s will not be shed: this agent cannot follow its limits (%s).",
                        device,
                        explain(error),
                    )
                    continue
                self._guards.setdefault(device, Guard(limits, now.mono_s)).set_limits(limits)
                self._power.setdefault(device, _MeanPower())
        for device in self._shedding - self._limits.keys():
            self._guards[device].stop("not_enrolled")

    def _observe(self, now: Now, readings: list[Reading], step: Step) -> None:
        predictions, bounds_s = self._scorer.score(readings, self._limits)
        step.messages += predictions
        for place, (device, _, values, age_s, number, doubt_s) in enumerate(readings):
            if math.isinf(age_s):
                continue
            running, held = (
                bool(values[name]) if name in values else None for name in ("compressor", "shed")
            )
            disturbance = next((name for name in ("defrost", "door_open") if values.get(name)), "")
            taken_s = now.mono_s - age_s
            seen = Observation(
                taken_s,
                values.get("temperature_c"),
                number,
                running,
                held,
                disturbance,
                bounds_s.get(place),
                doubt_s,
            )
            self._guards[device].observe(seen)
            if device not in self._shedding and not values.get("defrost"):
                rated_kw = (self._limits[device].rated_kw or 0) * (running is not False)
                self._power[device].add(
                    taken_s, values["power_w"] / 1000 if "power_w" in values else rated_kw
                )

    def _stop(self, order: StopOrder, step: Step) -> None:
        if order.shed not in self._stopped:
            self._stopped = [*self._stopped, order.shed][-_STOPS_REMEMBERED:]
            step.keep["stopped"] = to_json(self._stopped)
        for device in self._shedding:
            if order.shed == self._guards[device].shed_id:
                self._guards[device].stop("stopped")

    def _start(self, now: Now, order: ShedOrder, step: Step) -> None:
        stopped = order.shed in self._stopped
        until_s = now.mono_s + order.until_ms / 1000 - self._clock.latest_s(now)
        for device in order.devices:
            if stopped or device not in self._limits:
                refusal = ShedChange(
                    shed=order.shed, state="refused", reason="stopped" if stopped else "not_enrolled"
                )
                self._apply(device, [refusal], step)
            else:
                self._apply(device, self._guards[device].start(now.mono_s, order.shed, until_s), step)

    def _apply(self, device: str, effects: Effects, step: Step) -> None:
        for effect in effects:
            if isinstance(effect, Lease):
                topic = device_topic(self._gateway, device, "command")
                step.messages.append(Publish(DEVICES, topic, effect.model_dump_json().encode()))
                continue
            step.messages += [Report(effect, device), HealthChanged()]
            if effect.state == "started":
                self._shedding.add(device)
                step.keep[f"shed/{device}"] = effect.shed.encode()
            elif effect.state == "ended":
                self._shedding.discard(device)
                step.keep[f"shed/{device}"] = None

    def report(self, now: Now) -> FridgeReport:
        fridges = {}
        for device in self._limits:
            guard = self._guards[device]
            fridges[device] = FridgeState(
                temperature_c=guard.last.temperature_c if guard.last else None,
                mean_kw=round(self._power[device].kw, 2),
                running=bool(guard.last and guard.last.running is not False),
                spare_s=round(max(guard.spare_s(now.mono_s), 0)),
                blocked=guard.blocked(now.mono_s),
                shed=guard.shed_id,
            )
        return FridgeReport(fridges=fridges)
