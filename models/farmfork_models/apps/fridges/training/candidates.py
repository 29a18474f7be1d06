"""The models that compete. To add one, write a function from Examples to Fitted and list it below."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import HEADROOM
from farmfork_models.apps.fridges.training import graphs
from farmfork_models.apps.fridges.training.curves import fit_curves
from farmfork_models.apps.fridges.training.questions import Examples
from farmfork_models.apps.fridges.training.slots import Layout

RECENT_EPISODES = 10
# Trees gain little from more rows than this, and the cost of a fit stays bounded.
MAX_TREE_ROWS = 10_000


class Fitted(NamedTuple):
    predict: Callable[[Examples], NDArray[np.float64]]
    graph: Callable[[], onnx.GraphProto]


Candidate = Callable[[Examples, Layout, int], Fitted]  # the last is the seed


def unit_median(train: Examples, layout: Layout, seed: int) -> Fitted:
    table = _medians(train, layout, train.seconds)
    return Fitted(lambda rows: table[rows.slot], lambda: graphs.constant_graph(table))


def unit_rate(train: Examples, layout: Layout, seed: int, last: int = 0) -> Fitted:
    table = _medians(train, layout, train.seconds / train.features[:, HEADROOM], last)
    return Fitted(
        lambda rows: table[rows.slot] * rows.features[:, HEADROOM], lambda: graphs.rate_graph(table)
    )


def curve(train: Examples, layout: Layout, seed: int, *, shrinkage: float) -> Fitted:
    curves = fit_curves(train, layout, shrinkage)
    return Fitted(lambda rows: np.exp(curves.log_seconds(rows)), lambda: graphs.curve_graph(curves))


def forest_curve(train: Examples, layout: Layout, seed: int) -> Fitted:
    """Trees, shared by the fleet, correct each fridge's curve."""
    from sklearn.ensemble import ExtraTreesRegressor

    curves = fit_curves(train, layout, shrinkage=0.5)
    residual = np.log(np.maximum(train.seconds, 1)) - curves.log_seconds(train)
    telling = np.flatnonzero(train.reached | (residual > 0))
    chosen = np.random.default_rng(seed).permutation(telling)[:MAX_TREE_ROWS]
    trees = ExtraTreesRegressor(
        20, max_leaf_nodes=64, min_samples_leaf=10, max_features=0.5, random_state=seed
    )
    trees.fit(train.features[chosen], residual[chosen].clip(-0.7, 0.7))
    return Fitted(
        lambda rows: np.exp(curves.log_seconds(rows) + trees.predict(rows.features)),
        lambda: graphs.curve_graph(curves, trees),
    )


BASELINES: dict[str, Candidate] = {"unit_median": unit_median, "unit_rate": unit_rate}
CANDIDATES: dict[str, Candidate] = {
    **BASELINES,
    "recent_rate": partial(unit_rate, last=RECENT_EPISODES),
    "fleet_curve": partial(curve, shrinkage=10),
    "unit_curve": partial(curve, shrinkage=0.5),
    "forest_curve": forest_curve,
}


def _medians(
    train: Examples, layout: Layout, values: NDArray[np.float64], last: int = 0
) -> NDArray[np.float64]:
    """For each slot: over episodes that reached the limit or, failing any, over the rises that were seen."""

    def median(rows: NDArray[np.intp]) -> float:
        seen = rows[train.reached[rows]]
        chosen = next(some for some in (seen[train.at_limit[seen]], seen, rows) if len(some))
        recent = np.isin(train.episode[chosen], np.unique(train.episode[chosen])[-last:])
        return float(np.median(values[chosen[recent]]))

    return np.array([median(rows) for rows in layout.rows(train)])
