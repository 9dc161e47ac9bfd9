"""Writes an ONNX graph a node at a time, with its weights in a file beside it."""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

WEIGHTS_FILE = "weights.bin"

_OPSET = 20
_IR_VERSION = 9
_PAGE = 4096


class Graph:
    """Each method returns the name of the value that it added.

    Weights go straight to disk and the runtime maps them from there, so no process holds them all at once.
    """

    def __init__(self, weights: BinaryIO) -> None:
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._tensors: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def integers(self, *values: int) -> str:
        name = f"integers_{len(self._tensors)}"
        self._tensors.append(numpy_helper.from_array(np.array(values, np.int64), name))
        return name

    def weight(self, array: NDArray[Any]) -> str:
        self._weights.write(bytes(-self._weights.tell() % _PAGE))
        tensor = TensorProto(
            name=f"weight_{len(self._tensors)}",
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        for key, value in {"location": WEIGHTS_FILE, "offset": self._weights.tell(), "length": array.nbytes}.items():
            tensor.external_data.add(key=key, value=str(value))
        self._weights.write(np.ascontiguousarray(array).data)
        self._tensors.append(tensor)
        return tensor.name

    def constant(self, value: np.generic) -> str:
        name = f"constant_{len(self._tensors)}"
        self._tensors.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def finish(self, inputs: list[str], output: str) -> ModelProto:
        """The model whose inputs each have a number for every token of one unpadded sequence."""
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [output], ["logits"])],
            "classifier",
            [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in inputs],
            [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)],
            self._tensors,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
