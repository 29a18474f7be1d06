"""The ONNX graphs of fridge models. All take `features` and `slot`, and give `seconds`."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import HEADROOM, WIDTH
from farmfork_models.training.export import build_graph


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
