"""Runs a fridge bundle: seconds until the limit, and a lower bound that is too long 5% of the time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, JsonValue, TypeAdapter

from farmfork_models.apps.fridges.bound import SPANS, WARY, Bound
from farmfork_models.apps.fridges.inputs import (
    FLEET_SLOTS,
    HEADROOM,
    LEAD_S,
    TEMPERATURE,
    WINDOW_S,
    Case,
    find_slot,
    kind_of,
    number_slots,
    prepare,
    with_headroom,
)
from farmfork_models.bundle import Bundle
from farmfork_protocols.base import Message
from farmfork_protocols.errors import InputError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

__all__ = ["HORIZON_S", "LEAD_S", "SHIPPED", "WINDOW_S", "Case", "Forecast", "FridgePredictor"]

# The longest that an operator may let a fridge stay off.
HORIZON_S = 4 * 3600.0
SHIPPED = "shipped"
# An LSTM holds its state at every step for the whole batch.
BATCH_ROWS = 1024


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
        self.slots = number_slots(self.settings.known)
        self._bound = self.settings.bound if graph == SHIPPED else None
        self._session = bundle.session(graph)
        if self._bound:
            self._wary = bundle.session(WARY)
            # Reshaping refuses a table that lacks a row for some slot.
            self._spans_c = bundle.array(SPANS).reshape(FLEET_SLOTS + 2 * len(self.slots), 2)

    def predict(self, cases: Sequence[Case]) -> list[Forecast]:
        if not cases:
            return []
        slots = [find_slot(self.slots, case.device, case.defrost) + (case.lead_s > 0) for case in cases]
        seconds, lower_s = self.forecast(prepare(cases), np.array(slots, dtype=np.int64))
        below = np.array([case.temperature_c[-1] < case.limit_c for case in cases])
        bounds = [None] * len(cases) if lower_s is None else (lower_s * below).tolist()
        return list(map(Forecast, (seconds * below).tolist(), bounds))

    def forecast(
        self, features: NDArray[np.float32], slots: NDArray[np.int64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
        """Estimates and bounds for prepared rows."""
        seconds = _run(self._session, features, slots)
        if self._bound is None:
            return seconds, None
        now_c, headroom_k = features[:, [TEMPERATURE, HEADROOM]].T.astype(np.float64)
        coldest_c, warmest_c = self._spans_c[slots].T
        from_c = np.maximum(now_c, coldest_c)
        seen_k = np.maximum(np.minimum(now_c + headroom_k, warmest_c) - from_c, 0)
        seen = with_headroom(features, seen_k)
        seen[:, TEMPERATURE] = from_c
        wary_s = _run(self._wary, seen, slots)
        lower_s = self._bound.lower_s(kind_of(features), seen_k, wary_s, headroom_k - seen_k)
        return seconds, np.minimum(lower_s, seconds)

    def answer_sample(self, inputs: list[JsonValue]) -> list[JsonValue]:
        rows = TypeAdapter(list[tuple[str, list[int], list[float], float, bool]]).validate_python(inputs)
        cases = [Case(*row) for row in rows]
        return [list(forecast) for forecast in self.predict(cases)]


def _run(
    session: "InferenceSession", features: NDArray[np.float32], slots: NDArray[np.int64]
) -> NDArray[np.float64]:
    seconds = np.empty(len(slots))
    for start in range(0, len(slots), BATCH_ROWS):
        rows = slice(start, start + BATCH_ROWS)
        (output,) = session.run(["seconds"], {"features": features[rows], "slot": slots[rows]})
        seconds[rows] = np.reshape(output, len(slots[rows]))
    if not np.isfinite(seconds).all():
        raise InputError("The model's answer is not finite.")
    return seconds.clip(0, HORIZON_S)
