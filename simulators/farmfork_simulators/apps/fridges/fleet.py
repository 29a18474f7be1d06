"""A fleet of fridges, stepped together. It does no I/O and reads no clock."""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Self

import numpy as np

from farmfork_protocols.apps.fridges import Limits
from farmfork_protocols.errors import InputError
from farmfork_simulators.apps.fridges import designs, physics
from farmfork_simulators.apps.fridges.commissioning import commission
from farmfork_simulators.apps.fridges.controller import Controller, SwitchLog
from farmfork_simulators.apps.fridges.physics import (
    AIR,
    AIR_W,
    COOLING,
    FOOD,
    HEATER_W,
    PROBE,
    STEP_S,
    Flags,
    Floats,
    Indices,
    whole_steps,
)
from farmfork_simulators.apps.fridges.probes import Fault, Probes
from farmfork_simulators.apps.fridges.shop import PAGE_STEPS, Conditions, Shop, Stream, daylight

__all__ = ["Conditions", "Fleet", "Index"]

Index = int | Sequence[int] | Indices | Flags

MAX_FRIDGES = 20_000
MAX_SHIFT_K = 10
PRODUCT_PROBE_EVERY = 3
_SETTLE_STEPS = whole_steps(1800)
_USUAL = Conditions()


class Fleet:
    """Arrays hold one value for each fridge, in the order of `names`, and are the caller's to keep."""

    def __init__(
        self,
        count: int,
        seed: int,
        *,
        start_s: float = 0.0,
        conditions: Conditions = _USUAL,
        freezer_share: float = 0.25,
    ) -> None:
        if not 1 <= count <= MAX_FRIDGES:
            raise InputError(f"A fleet has 1 to {MAX_FRIDGES:,} fridges; got {count}.")
        if not 0 <= freezer_share <= 1:
            raise InputError(f"freezer_share must be from 0 to 1; got {freezer_share}.")
        if seed < 0:
            raise InputError(f"The seed must be zero or more; got {seed}.")
        check_seconds("start_s", start_s)
        self.seed, self.start_s, self.conditions = seed, start_s, conditions
        self.kinds = designs.interleave(count, freezer_share)
        self.names = [
            f"{'freezer' if kind == 'freezer' else 'chiller'}-{number:02}"
            for number, kind in enumerate(self.kinds, 1)
        ]
        self.build = designs.varied(self.kinds, Stream.BUILD.rng(seed))
        self.matrices = physics.transition(self.build)
        self.probes = Probes(count, seed, conditions)
        self.step = 0
        self._elapsed_s = 0.0
        self._indices = np.arange(count)
        self._has_product_probe = self._indices % PRODUCT_PROBE_EVERY == 0
        self._held_until_s = np.full(count, -np.inf)
        self._shop = Shop(self.build, seed, start_s, conditions)
        self._switches = SwitchLog(count)
        self._cut: Flags | None = None
        self._settle()

    def _settle(self) -> None:
        """Runs in from scattered phases. Food would take a day, so it is set to the air's mean."""
        place, calling = Stream.PHASES.rng(self.seed).random((2, len(self.names)))
        build = self.build
        middle_c = (build.cut_out_c + build.cut_in_c) / 2
        self.state = physics.steady_state(build, middle_c, float(daylight(self.start_s)))
        self.state[[AIR, PROBE]] = build.cut_out_c + place * (build.cut_in_c - build.cut_out_c)
        self.controller = Controller(build, calling < 0.5)
        may_cool = np.ones(len(self.names), bool)
        total_c = np.zeros(len(self.names))
        for step in range(-3 * _SETTLE_STEPS, 0):
            if step == -_SETTLE_STEPS:
                self.state[FOOD] = total_c / (2 * _SETTLE_STEPS)
            self._run(step, may_cool)
            total_c += self.state[AIR]

    def copy(self) -> Self:
        return deepcopy(self)

    @property
    def time_s(self) -> float:
        return self.start_s + self._elapsed_s

    def advance(self, seconds: float) -> None:
        for _ in self.steps(seconds):
            pass

    def steps(self, seconds: float) -> Iterator[None]:
        """Advances as it is iterated, pausing after each step."""
        check_seconds("The time to advance", seconds)
        end_s = self._elapsed_s + seconds
        shop = self._shop
        for step in range(self.step, whole_steps(end_s)):
            row = step % PAGE_STEPS
            self.state[AIR_W:] = shop.heat_w[row]
            if self.conditions.power_cuts:
                self._cut = shop.cut[row]
            if self.conditions.probe_faults:
                self.probes.fail_those_due(step, self.state[PROBE])
            self._run(step, shop.may_cool[row])
            self.step = step + 1
            self._elapsed_s = self.step * STEP_S
            if row == PAGE_STEPS - 1:
                shop.turn_to(self.step // PAGE_STEPS)
                self.probes.turn_to(self.step // PAGE_STEPS)
            yield
        self._elapsed_s = end_s

    def _run(self, step: int, may_cool: Flags) -> None:
        controller, now = self.controller, float(step)
        if controller.decide(now, self.state[PROBE], may_cool, self._cut):
            self._switches.note(step * STEP_S, controller.running, self._cut)
        self.state[COOLING] = controller.cooling_from <= now
        physics.step(self.matrices, self.state)

    @property
    def air_c(self) -> Floats:
        return np.array(self.state[AIR])

    @property
    def food_c(self) -> Floats:
        return np.array(self.state[FOOD])

    @property
    def limit_c(self) -> Floats:
        return self.build.limit_c.copy()

    @property
    def compressor(self) -> Flags:
        return self.controller.running.copy()

    @property
    def defrosting(self) -> Flags:
        return np.array(self._shop.defrosting[self.step % PAGE_STEPS])

    @property
    def door_open(self) -> Flags:
        return np.array(self._shop.door_open[self.step % PAGE_STEPS])

    @property
    def held(self) -> Flags:
        return self._held_until_s > self.time_s

    @property
    def power_w(self) -> Floats:
        build = self.build
        power_w: Floats = self.controller.running * build.cooling_w / build.cop + build.fan_w
        power_w += self.state[HEATER_W]
        return power_w if self._cut is None else power_w * ~self._cut

    @property
    def timer_violations(self) -> int:
        return self._switches.violations

    def read_columns(self) -> dict[str, Floats]:
        """What the controllers would publish now, with NaN for what they would not."""
        temperature_c = self.probes.read_c(self.step, self.state[PROBE])
        columns = {
            "temperature_c": temperature_c,
            "product_temperature_c": np.where(self._has_product_probe, self.state[FOOD].round(1), np.nan),
            "compressor": self.controller.running,
            "defrost": self.defrosting,
            "door_open": self.door_open,
            "shed": self.held,
            "power_w": self.power_w.round(),
        }
        table = np.array(list(columns.values()), float)
        table[:, np.isnan(temperature_c)] = np.nan
        return dict(zip(columns, table, strict=True))

    def read(self) -> list[dict[str, float] | None]:
        """One reading for each fridge, or None if its controller is silent."""
        columns = self.read_columns()
        return [
            {name: value for name, value in zip(columns, row, strict=True) if not math.isnan(value)} or None
            for row in np.transpose(list(columns.values())).tolist()
        ]

    def hold(self, index: Index, until_s: float) -> None:
        """Keeps cooling off until `until_s`, on the clock of `time_s`. This replaces any earlier lease."""
        if not math.isfinite(until_s):
            raise InputError(f"A lease needs an end; got {until_s}.")
        which = self._pick(index)
        self._held_until_s[which] = until_s
        self.controller.leased_until[which] = whole_steps(until_s - self.start_s)

    def release(self, index: Index) -> None:
        self.hold(index, self.time_s)

    def shift_setpoint(self, index: Index, kelvin: float) -> None:
        """Puts the thermostat's band this far above its usual place; zero restores it."""
        if not abs(kelvin) <= MAX_SHIFT_K:
            raise InputError(f"A set point shifts by at most {MAX_SHIFT_K} K; got {kelvin}.")
        which = self._pick(index)
        self.controller.cut_in_c[which] = self.build.cut_in_c[which] + kelvin

    def open_door(self, index: Index, seconds: float) -> None:
        check_seconds("The time that a door is open", seconds)
        self._shop.open_door(self._pick(index), self.step, seconds)

    def restock(self, index: Index) -> None:
        self._shop.restock(self._pick(index), self.step)

    def fail_compressor(self, index: Index, seconds: float) -> None:
        check_seconds("The length of a fault", seconds)
        self.controller.broken_until[self._pick(index)] = self.step + whole_steps(seconds)

    def stick_defrost(self, index: Index, seconds: float) -> None:
        """Keeps a defrost going from now, heater and all."""
        check_seconds("The length of a fault", seconds)
        self._shop.stick_defrost(self._pick(index), self.step, seconds)

    def fail_probe(self, index: Index, kind: Fault, seconds: float) -> None:
        check_seconds("The length of a fault", seconds)
        self.probes.fail(self._pick(index), kind, seconds, self.step, self.state[PROBE])

    def limits(self, index: int) -> Limits:
        """What an installer would enrol this fridge with."""
        return self._limits[self._pick(index).item()]

    @cached_property
    def _limits(self) -> list[Limits]:
        return commission(self.build, self.matrices)

    def _pick(self, index: Index) -> Indices:
        try:
            return np.atleast_1d(self._indices[index])
        except IndexError as error:
            raise InputError(f"No such fridge in a fleet of {len(self.names)}: {error}.") from error


def check_seconds(what: str, seconds: float) -> None:
    if not 0 <= seconds < math.inf:
        raise InputError(f"{what} must be zero or more seconds; got {seconds}.")
