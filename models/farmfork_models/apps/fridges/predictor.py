"""Runs a fridge bundle: seconds until the limit, and a lower bound that is too long 5% of the time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field, JsonValue, TypeAdapter

from farmfork_models.apps.fridges.inputs import (
    DEFROST,
    FLEET_SLOTS,
    HEADROOM,
    WINDOW_S,
    Case,
    find_slots,
    number_slots,
    prepare,
)
from farmfork_models.bundle import Bundle
from farmfork_protocols.base import Message
from farmfork_protocols.errors import InputError

__all__ = ["HORIZON_S", "SHIPPED", "WINDOW_S", "Case", "Forecast", "FridgePredictor"]

# The longest that an operator may let a fridge stay off.
HORIZON_S = 4 * 3600.0
SHIPPED = "shipped"


class Forecast(NamedTuple):
    """Both are 0 at or over the limit, and at most HORIZON_S."""

    seconds: float
    lower_s: float | None  # None if the model offers no bound


class Margin(Message):
    """For one kind of warming: the bound as a share of the estimate, at each of some headrooms."""

    defrost: bool
    headroom_k: list[float]
    share: list[float]


class Bound(Message):
    margins: list[Margin]
    # What stands in for a kind of warming with no margin, and for a fridge not seen warming in that way.
    cautious_s_per_k: float = Field(gt=0)


class Settings(Message):
    """The manifest's `settings`."""

    known: list[tuple[str, bool]] = Field(
        default_factory=list
    )  # (device, defrost), in the order of their slots
    bound: Bound | None = None
    baselines: list[str] = Field(default_factory=list)  # further graphs, for comparison only
    trained_until_ms: dict[str, int] = Field(default_factory=dict)


class FridgePredictor:
    def __init__(self, bundle: Bundle, graph: str = SHIPPED) -> None:
        self.bundle = bundle
        self.settings = Settings.model_validate(bundle.manifest.settings)
        self._slots = number_slots(self.settings.known)
        self._bound = self.settings.bound if graph == SHIPPED else None
        self._session = bundle.session(graph)

    def predict(self, cases: Sequence[Case]) -> list[Forecast]:
        if not cases:
            return []
        features, slots = prepare(cases), find_slots(cases, self._slots)
        (output,) = self._session.run(["seconds"], {"features": features, "slot": slots})
        if not np.isfinite(output).all():
            raise InputError("The model's answer is not finite.")
        below = [case.temperature_c[-1] < case.limit_c for case in cases]
        seconds = np.clip(output.reshape(len(cases)).astype(np.float64), 0, HORIZON_S) * below
        if self._bound is None:
            return [Forecast(estimate, None) for estimate in seconds.tolist()]
        headroom_k = features[:, HEADROOM].astype(np.float64)
        lower_s = headroom_k * self._bound.cautious_s_per_k
        for margin in self._bound.margins:
            rows = (slots >= FLEET_SLOTS) & (features[:, DEFROST] == margin.defrost)
            lower_s[rows] = seconds[rows] * np.interp(headroom_k[rows], margin.headroom_k, margin.share)
        return list(map(Forecast, seconds.tolist(), np.minimum(lower_s, seconds).tolist()))

    def answer_sample(self, inputs: list[JsonValue]) -> list[JsonValue]:
        rows = TypeAdapter(list[tuple[str, list[int], list[float], float, bool]]).validate_python(inputs)
        cases = [Case(*row) for row in rows]
        return [list(forecast) for forecast in self.predict(cases)]
