"""The ONNX graphs of fridge models. All take `features` and `slot`, and give `seconds`."""

from collections.abc import Mapping, Sequence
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
    constants["headroom_column"] = np.array([HEADROOM])
    types = {name: np.float32 if value.dtype.kind == "f" else np.int64 for name, value in constants.items()}
    return build_graph(text, {name: value.astype(types[name]) for name, value in constants.items()})


def rate_graph(s_per_k: NDArray[np.float64]) -> onnx.GraphProto:
    """The headroom times each slot's seconds per kelvin."""
    body = """
        rate = Gather (rates, slot)
        seconds = Mul (headroom, rate)"""
    return fridge_graph(body, rates=s_per_k[:, None])


def constant_graph(seconds: NDArray[np.float64]) -> onnx.GraphProto:
    return fridge_graph("seconds = Gather (table, slot)", table=seconds[:, None])


def nest(outer: onnx.GraphProto, inner: Mapping[str, onnx.GraphProto]) -> onnx.GraphProto:
    """Lets `outer` read each inner graph's answer as NAME_seconds."""
    for name, graph in inner.items():
        renamed = onnx.compose.add_prefix_graph(graph, f"{name}_")
        feeds = [onnx.helper.make_node("Identity", [fed.name], [f"{name}_{fed.name}"]) for fed in graph.input]
        insert_nodes(outer, 0, [*feeds, *renamed.node])
        outer.initializer.extend(renamed.initializer)
    return outer


def insert_nodes(graph: onnx.GraphProto, place: int, nodes: Sequence[onnx.NodeProto]) -> None:
    for node in reversed(nodes):
        graph.node.insert(place, node)
