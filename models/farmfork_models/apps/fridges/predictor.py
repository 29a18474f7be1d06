"""Runs a fridge bundle: seconds until the limit, and a lower bound that is too long 5% of the time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, JsonValue, TypeAdapter

from farmfork_models.apps.fridges.bound import PEAKS, Bound
from farmfork_models.apps.fridges.inputs import (
    DEFROST,
    FLEET_SLOTS,
    WINDOW_S,
    Case,
    find_slots,
    number_slots,
    prepare,
    with_headroom,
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
        if self._bound:
            # Reshaping refuses a table that lacks a row for some slot.
            self._peaks_c = bundle.array(PEAKS).reshape(FLEET_SLOTS + len(self.settings.known), 2)

    def predict(self, cases: Sequence[Case]) -> list[Forecast]:
        if not cases:
            return []
        features, slots = prepare(cases), find_slots(cases, self._slots)
        now_c, limit_c = np.array([(case.temperature_c[-1], case.limit_c) for case in cases], np.float64).T
        headroom_k = np.maximum(limit_c - now_c, 0)
        if self._bound is None:
            seconds = self._run(features, slots) * (headroom_k > 0)
            return [Forecast(estimate, None) for estimate in seconds.tolist()]
        usual_c, highest_c = self._peaks_c[slots].T
        usual_k = (usual_c - now_c).clip(0, headroom_k)
        both = self._run(np.vstack([features, with_headroom(features, usual_k)]), np.tile(slots, 2))
        seconds, usual_s = both.reshape(2, -1) * (headroom_k > 0)
        rare_s = seconds * ((usual_c < limit_c) & (limit_c <= highest_c))
        lower_s = self._bound.lower_s(
            features[:, DEFROST] == 1, usual_k, usual_s, headroom_k - usual_k, rare_s
        )
        return list(map(Forecast, seconds.tolist(), np.minimum(lower_s, seconds).tolist()))

    def answer_sample(self, inputs: list[JsonValue]) -> list[JsonValue]:
        rows = TypeAdapter(list[tuple[str, list[int], list[float], float, bool]]).validate_python(inputs)
        cases = [Case(*row) for row in rows]
        return [list(forecast) for forecast in self.predict(cases)]

    def _run(self, features: NDArray[np.float32], slots: NDArray[np.int64]) -> NDArray[np.float64]:
        (output,) = self._session.run(["seconds"], {"features": features, "slot": slots})
        seconds = np.asarray(output, dtype=np.float64).reshape(len(slots))
        if not np.isfinite(seconds).all():
            raise InputError("The model's answer is not finite.")
        return seconds.clip(0, HORIZON_S)
