"""Writing ONNX graphs that ONNX Runtime loads."""

from collections.abc import Mapping
from typing import Any

import onnx
import onnx.parser
from numpy.typing import NDArray

# Left to itself, onnx writes versions newer than ONNX Runtime reads. IR 8 came with opset 17.
OPSETS = {"": 17, "ai.onnx.ml": 3}
IR_VERSION = 8


def build_graph(text: str, constants: Mapping[str, NDArray[Any]]) -> onnx.GraphProto:
    """A graph in ONNX's text syntax, which may use the constants by name."""
    graph = onnx.parser.parse_graph(text)
    graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in constants.items())
    return graph


def export(graph: onnx.GraphProto) -> bytes:
    opsets = [onnx.helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    onnx.checker.check_model(model, full_check=True)
    data: bytes = model.SerializeToString(deterministic=True)
    return data


def regressor_nodes(regressor: Any, source: str, target: str) -> list[onnx.NodeProto]:
    """A scikit-learn tree ensemble, as nodes that read the matrix `source` and write the column `target`."""
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType

    model = convert_sklearn(
        regressor,
        initial_types=[(source, FloatTensorType([None, regressor.n_features_in_]))],
        final_types=[(target, FloatTensorType([None, 1]))],
        target_opset=OPSETS,
    )
    return list(model.graph.node)
