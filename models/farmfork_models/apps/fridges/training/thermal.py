"""Newton's law for each slot: after a delay, the air closes on a resting temperature with one time constant.

    seconds = tau ln((resting - now) / (resting - level)) + delay headroom / (headroom + 1 K)

The delay, which is the cold left in the coil, fades as the headroom goes. For a given resting temperature
the rest is linear, so a few of them are tried. Only answers that were reached are fitted.
"""

import numpy as np
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import HEADROOM, TEMPERATURE
from farmfork_models.apps.fridges.training.graphs import fridge_graph
from farmfork_models.apps.fridges.training.questions import Examples
from farmfork_models.apps.fridges.training.slots import Fitted, Lesson

# How far the resting temperature may lie above the warmest level that the slot reached.
ABOVE_K = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 64.0)
# A level nearer to it than this, or past it, counts as this near, so that the answer stays finite.
MIN_GAP_K = 0.25
MIN_TAU_S = 1.0

Floats = NDArray[np.float64]

_BODY = """
    resting = Gather (resting_c, slot)
    tau = Gather (tau_s, slot)
    delay = Gather (delay_s, slot)
    now = Gather <axis = 1> (features, temperature_column)
    level = Add (now, headroom)
    distance = Sub (resting, level)
    gap = Max (distance, min_gap)
    opening = Add (gap, headroom)
    ratio = Div (opening, gap)
    constants = Log (ratio)
    warming = Mul (tau, constants)
    widened = Add (headroom, one)
    fade = Div (headroom, widened)
    waiting = Mul (delay, fade)
    seconds = Add (warming, waiting)"""


def thermal(lesson: Lesson) -> Fitted:
    train, rows = lesson.train, np.concatenate(lesson.members)
    sizes = [len(members) for members in lesson.members]
    starts = np.cumsum(sizes) - sizes
    headroom_k, level_c = (column[rows] for column in _headroom_and_level(train))
    seconds, reached = train.seconds[rows], train.reached[rows]
    # Errors grow with the time. Censored rows matter only to a slot that has nothing else.
    weights = train.importance()[rows] * np.where(reached, 1, 1e-6) / (seconds + 60)
    warmest_c = np.maximum.reduceat(np.where(reached, level_c, level_c - headroom_k), starts)
    fade = headroom_k / (headroom_k + 1)

    def total(values: Floats) -> Floats:
        return np.add.reduceat(weights * values, starts)

    fits, losses = [], []
    for above_k in ABOVE_K:
        x = _time_constants(np.repeat(warmest_c + above_k, sizes), headroom_k, level_c)
        xx, xf, ff, xs, fs = map(total, (x * x, x * fade, fade * fade, x * seconds, fade * seconds))
        delay_s = ((xx * fs - xf * xs) / (xx * ff * (1 + 1e-6) - xf**2)).clip(0, fs / ff)
        tau_s = np.maximum((xs - delay_s * xf) / xx, MIN_TAU_S)
        fits.append((warmest_c + above_k, tau_s, delay_s))
        losses.append(total((np.repeat(tau_s, sizes) * x + np.repeat(delay_s, sizes) * fade - seconds) ** 2))
    resting_c, tau_s, delay_s = np.array(fits)[np.argmin(losses, axis=0), :, np.arange(len(sizes))].T

    def predict(asked: Examples) -> Floats:
        headroom_k, level_c = _headroom_and_level(asked)
        warming_s = tau_s[asked.slot] * _time_constants(resting_c[asked.slot], headroom_k, level_c)
        return np.asarray(warming_s + delay_s[asked.slot] * headroom_k / (headroom_k + 1))

    return Fitted(
        predict,
        lambda: fridge_graph(
            _BODY,
            resting_c=resting_c[:, None],
            tau_s=tau_s[:, None],
            delay_s=delay_s[:, None],
            temperature_column=np.array([TEMPERATURE]),
            min_gap=np.array(MIN_GAP_K),
            one=np.array(1.0),
        ),
    )


def _headroom_and_level(rows: Examples) -> tuple[Floats, Floats]:
    headroom_k = rows.features[:, HEADROOM].astype(np.float64)
    return headroom_k, rows.features[:, TEMPERATURE] + headroom_k


def _time_constants(resting_c: Floats, headroom_k: Floats, level_c: Floats) -> Floats:
    return np.log1p(headroom_k / np.maximum(resting_c - level_c, MIN_GAP_K))
