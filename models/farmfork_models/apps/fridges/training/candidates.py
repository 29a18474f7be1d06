"""The models that compete. To add one, write a function from Lesson to Fitted and list it below."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from statistics import median

import numpy as np
import onnx
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import HEADROOM
from farmfork_models.apps.fridges.training import graphs
from farmfork_models.apps.fridges.training.curves import curve
from farmfork_models.apps.fridges.training.slots import Candidate, Fitted, Lesson
from farmfork_models.apps.fridges.training.thermal import thermal
from farmfork_models.apps.fridges.training.trees import boosted, forest

RECENT_EPISODES = 10
NEURAL = ("lstm", "gan_lstm", "lstm_blend")


def unit_median(lesson: Lesson) -> Fitted:
    table = _medians(lesson, lesson.train.seconds)
    return Fitted(lambda rows: table[rows.slot], lambda: graphs.constant_graph(table))


def unit_rate(lesson: Lesson, last: int = 0) -> Fitted:
    table = _medians(lesson, lesson.train.seconds / lesson.train.features[:, HEADROOM], last)
    return Fitted(
        lambda rows: table[rows.slot] * rows.features[:, HEADROOM], lambda: graphs.rate_graph(table)
    )


def blend(lesson: Lesson, *, of: Sequence[Candidate]) -> Fitted:
    parts = {f"part{place}": lesson.fit(candidate) for place, candidate in enumerate(of)}

    def graph() -> onnx.GraphProto:
        outer = graphs.fridge_graph(f"seconds = Mean ({', '.join(f'{name}_seconds' for name in parts)})")
        return graphs.nest(outer, {name: part.graph() for name, part in parts.items()})

    return Fitted(lambda rows: np.mean([part.predict(rows) for part in parts.values()], axis=0), graph)


_recent_rate = partial(unit_rate, last=RECENT_EPISODES)
_fleet_curve, _unit_curve = partial(curve, shrinkage=10), partial(curve, shrinkage=0.5)
_forest_curve = partial(forest, base=_unit_curve)

BASELINES: dict[str, Candidate] = {"unit_median": unit_median, "unit_rate": unit_rate}
QUICK: dict[str, Candidate] = {
    **BASELINES,
    "recent_rate": _recent_rate,
    "thermal": thermal,
    "fleet_curve": _fleet_curve,
    "unit_curve": _unit_curve,
    "forest_curve": _forest_curve,
    "boosted_curve": partial(boosted, base=_fleet_curve),
    "blend": partial(blend, of=(_recent_rate, _fleet_curve, _forest_curve)),
}


def entrants(quick: bool) -> tuple[dict[str, Candidate], str]:
    """The candidates, and a remark on any that are left out."""
    if quick or not find_spec("torch"):
        why = "training was quick" if quick else "torch, the train extra, is not installed"
        return QUICK, f"The neural candidates ({', '.join(NEURAL)}) were left out: {why}."
    from farmfork_models.apps.fridges.training.lstm import lstm

    neural = lstm, partial(lstm, augmented=True), partial(blend, of=(_recent_rate, _forest_curve, lstm))
    return QUICK | dict(zip(NEURAL, neural, strict=True)), ""


def _medians(lesson: Lesson, values: NDArray[np.float64], last: int = 0) -> NDArray[np.float64]:
    """For each slot: over episodes that reached the limit or, failing any, over the rises that were seen."""
    train, main = lesson.train, lesson.train.main

    def typical(rows: NDArray[np.intp]) -> float:
        seen = rows[train.reached[rows]]
        chosen = next(some for some in (seen[main[seen]], seen, rows) if len(some))
        episode = train.episode[chosen]
        since = sorted(set(episode.tolist()))[-last:][0]
        return float(median(values[chosen[episode >= since]].tolist()))

    return np.array([typical(rows) for rows in lesson.members])
