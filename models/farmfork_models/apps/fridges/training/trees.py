"""Trees, shared by the fleet, that correct another model's answer by a factor."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import CLOCK, HEADROOM, TEMPERATURE
from farmfork_models.apps.fridges.training.graphs import fridge_graph, insert_nodes, nest
from farmfork_models.apps.fridges.training.questions import Examples
from farmfork_models.apps.fridges.training.slots import Candidate, Fitted, Lesson
from farmfork_models.training.export import regressor_nodes

# Trees gain little from more rows than these, and the cost of a fit stays bounded.
MAX_FOREST_ROWS = 10_000
MAX_BOOSTED_ROWS = 60_000
MAX_LOG_ERROR = 0.7

_BODY = """
    own = Gather <axis = 1> (features, columns)
    now = Gather <axis = 1> (features, temperature_column)
    level = Add (now, headroom)
    usual = Gather (traits, slot)
    rate = Div (base_seconds, headroom)
    inputs = Concat <axis = 1> (own, level, usual, rate)
    factor = Exp (correction)
    seconds = Mul (base_seconds, factor)"""
_NODES_AFTER_TREES = 2

Floats = NDArray[np.float64]


def forest(lesson: Lesson, *, base: Candidate) -> Fitted:
    from sklearn.ensemble import ExtraTreesRegressor

    trees = ExtraTreesRegressor(
        20, max_leaf_nodes=64, min_samples_leaf=10, max_features=0.5, random_state=lesson.seed
    )
    return _learn_errors(lesson, lesson.fit(base), trees, MAX_FOREST_ROWS)


def boosted(lesson: Lesson, *, base: Candidate) -> Fitted:
    trees = booster(lesson.seed, max_iter=60, learning_rate=0.2)
    return _learn_errors(lesson, lesson.fit(base), trees, MAX_BOOSTED_ROWS)


def booster(seed: int, **options: float | str) -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor

    return HistGradientBoostingRegressor(
        min_samples_leaf=100, max_bins=127, early_stopping=False, random_state=seed, **options
    )


def tree_inputs(
    rows: Examples, traits: NDArray[np.float32], base_s: Floats, width: int
) -> NDArray[np.float32]:
    """`width` is how many of the features the trees may see."""
    headroom_k = rows.features[:, HEADROOM]
    level_c = rows.features[:, TEMPERATURE] + headroom_k
    columns = [rows.features[:, :width], level_c, traits[rows.slot], (base_s / headroom_k).astype(np.float32)]
    return np.column_stack(columns)


def corrected(base: Fitted, trees: Any, traits: NDArray[np.float32], width: int) -> Fitted:
    """`trees` were fitted on `tree_inputs`, and give the logarithm of the factor."""

    def predict(rows: Examples) -> Floats:
        base_s = base.predict(rows)
        return np.asarray(base_s * np.exp(trees.predict(tree_inputs(rows, traits, base_s, width))))

    def graph() -> onnx.GraphProto:
        outer = fridge_graph(
            _BODY, columns=np.arange(width), temperature_column=np.array([TEMPERATURE]), traits=traits
        )
        place = len(outer.node) - _NODES_AFTER_TREES
        insert_nodes(outer, place, regressor_nodes(trees, "inputs", "correction"))
        return nest(outer, {"base": base.graph()})

    return Fitted(predict, graph)


def _learn_errors(lesson: Lesson, base: Fitted, trees: Any, most_rows: int) -> Fitted:
    """Rows are drawn by importance. A censored one counts only where the base falls short of it."""
    train = lesson.train
    draws = np.random.default_rng(lesson.seed).exponential(size=len(train.slot)) / train.importance()
    rows = train[np.argsort(draws)[:most_rows]]
    base_s = base.predict(rows)
    error = (rows.log_seconds - np.log(base_s)).clip(-MAX_LOG_ERROR, MAX_LOG_ERROR)
    telling = rows.reached | (error > 0)
    telling |= not telling.any()
    trees.fit(tree_inputs(rows, lesson.traits, base_s, CLOCK.stop)[telling], error[telling])
    return corrected(base, trees, lesson.traits, CLOCK.stop)
