"""Collects ONNX nodes and constants, in nested scopes for the bodies of loops and branches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

try:
    import onnx
    from onnx import helper, numpy_helper
except ImportError:
    raise ImportError(
        "exporting needs onnx, which is the extra bnnmc[onnx]: pip install onnx"
    ) from None

# The first with RegexFullMatch. onnxruntime has run it since 1.17.
OPSET, IR_VERSION = 20, 9

# A name, a dtype and a shape, in which text stands for a length that is not known.
Port = tuple[str, DTypeLike, Sequence[int | str]]


def element_type(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Graph:
    """One scope. Those within it share its numbering, since a name may occur only once."""

    def __init__(self, prefix: str, numbers: Iterator[int] | None = None) -> None:
        self._prefix, self._numbers = prefix, numbers or count()
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[object, onnx.TensorProto] = {}

    def inner(self) -> "Graph":
        return Graph(self._prefix, self._numbers)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Within this, operations on tensors add their nodes here."""
        token = ACTIVE.set(self)
        try:
            yield
        finally:
            ACTIVE.reset(token)

    def new_name(self) -> str:
        return f"{self._prefix}{next(self._numbers)}"

    def add(self, op: str, inputs: Sequence[str], outputs: Sequence[str], **settings: Any) -> None:
        # Older runtimes fail to merge nodes that have no names.
        self._nodes.append(helper.make_node(op, inputs, outputs, outputs[0], **settings))

    def constant(self, values: NDArray[Any]) -> str:
        content = tuple(values.flat) if values.dtype == object else values.tobytes()
        if (key := (values.dtype, values.shape, content)) not in self._constants:
            self._constants[key] = numpy_helper.from_array(values, self.new_name())
        return str(self._constants[key].name)

    def finished(self, inputs: Sequence[Port], outputs: Sequence[Port]) -> onnx.GraphProto:
        ports = (
            [helper.make_tensor_value_info(name, element_type(t), shape) for name, t, shape in own]
            for own in (inputs, outputs)
        )
        graph = helper.make_graph(self._nodes, self.new_name(), next(ports), next(ports))
        graph.initializer.extend(self._constants.values())
        return graph


ACTIVE: ContextVar[Graph] = ContextVar("graph")


def serialized(graph: onnx.GraphProto, version: str, about: str, metadata: dict[str, str]) -> bytes:
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="bnnmc",
        producer_version=version,
        doc_string=about,
    )
    helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())
