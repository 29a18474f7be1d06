"""The ONNX graphs of fridge models. All take `features` and `slot`, and give `seconds`."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import HEADROOM, WIDTH
from farmfork_models.apps.fridges.training.curves import Curves
from farmfork_models.training.export import build_graph, regressor_nodes


def fridge_graph(body: str, **constants: NDArray[Any]) -> onnx.GraphProto:
    """`body` may also use `headroom`, a column."""
    text = f"""
        fridge (float[N, {WIDTH}] features, int64[N] slot) => (float[N, 1] seconds) {{
            headroom = Gather <axis = 1> (features, headroom_column)
            {body}
        }}"""
    singles = {name: value.astype(np.float32) for name, value in constants.items()}
    return build_graph(text, {"headroom_column": np.array([HEADROOM], dtype=np.int64), **singles})


def rate_graph(s_per_k: NDArray[np.float64]) -> onnx.GraphProto:
    """The headroom times each slot's seconds per kelvin."""
    body = """
        rate = Gather (rates, slot)
        seconds = Mul (headroom, rate)"""
    return fridge_graph(body, rates=s_per_k[:, None])


def constant_graph(seconds: NDArray[np.float64]) -> onnx.GraphProto:
    return fridge_graph("seconds = Gather (table, slot)", table=seconds[:, None])


def curve_graph(curves: Curves, trees: Any = None) -> onnx.GraphProto:
    """`trees`, if given, is a scikit-learn regressor whose answer is added to the curve's log seconds."""
    body = f"""
        slot_low = Gather (low, slot)
        slot_high = Gather (high, slot)
        slot_slopes = Gather (slopes, slot)
        intercept = Gather (intercepts, slot)
        raised = Max (features, slot_low)
        held = Min (raised, slot_high)
        terms = Mul (held, slot_slopes)
        across = Constant <value_ints = [1]> ()
        total = ReduceSum (terms, across)
        log_seconds = Sum (total, intercept {"" if trees is None else ", correction"})
        seconds = Exp (log_seconds)"""
    graph = fridge_graph(
        body, slopes=curves.slopes, intercepts=curves.intercepts[:, None], low=curves.low, high=curves.high
    )
    if trees is not None:
        for place, node in enumerate(regressor_nodes(trees, "features", "correction")):
            graph.node.insert(place, node)
    return graph
