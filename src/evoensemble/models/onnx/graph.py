"""Writing an ONNX graph as one writes NumPy: each operation on a `Tensor` adds a node to its `Graph`.

The first axis of a tensor is that of the rows, whose number is unknown until the graph is run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partialmethod
from importlib.metadata import version
from typing import Any, TypeVar

import numpy as np
import onnx
from onnx import helper, numpy_helper

from evoensemble.utils.errors import UserError, listed
from evoensemble.utils.files import PathLike, atomic

ML = "ai.onnx.ml"
"""The domain of the operators for trees."""
OPSETS = {"": 20, ML: 3}
IR_VERSION = 9
"""These versions are those of onnxruntime 1.17, the first that can match and split text."""
Exporter = TypeVar("Exporter")


def exporter(table: Mapping[str, Exporter], kind: str, what: str) -> Exporter:
    """`table[kind]`, or a `UserError` that calls the kind a `what`, and lists those that can be exported."""
    if kind not in table:
        raise UserError(f"The {what} {kind!r} cannot be exported to ONNX. Those that can are {listed([*table])}.")
    return table[kind]


class Graph:
    """An ONNX model under construction.

    Parameters
    ----------
    input_names : sequence of str
        Those of all the inputs to come. They are reserved, since inputs and inner values share one set of names.
    """

    def __init__(self, input_names: Sequence[str]) -> None:
        self._proto = helper.make_model(
            onnx.GraphProto(name="evoensemble"),
            opset_imports=[helper.make_opsetid(domain, number) for domain, number in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="evoensemble",
            producer_version=version("evoensemble"),
        )
        self._names = set(input_names)
        self._constants: dict[tuple, Tensor] = {}

    def _new_tensor(self, dtype: Any) -> "Tensor":
        name = f"_{len(self._names)}"
        while name in self._names:  # a user's column may be called so
            name += "_"
        self._names.add(name)
        return Tensor(self, name, np.dtype(dtype))

    def input(self, name: str, dtype: Any, width: int, about: str) -> "Tensor":
        """Declare an input of shape (rows, width), with `about` as its documentation."""
        declared = helper.make_tensor_value_info(name, _onnx_type(dtype), ["rows", width], about)
        self._proto.graph.input.append(declared)
        return Tensor(self, name, np.dtype(dtype))

    def output(self, name: str, value: "Tensor", *shape: int) -> None:
        """Declare `value` as an output of shape (rows, *shape)."""
        if name in self._names:
            raise UserError(f"Column {name!r} has the name of an output of the ONNX file. Rename it, and fit again.")
        self._proto.graph.node.append(helper.make_node("Identity", [value.name], [name]))
        self._proto.graph.output.append(helper.make_tensor_value_info(name, _onnx_type(value.dtype), ["rows", *shape]))

    def note(self, key: str, text: str) -> None:
        """Add an entry to the file's metadata."""
        self._proto.metadata_props.add(key=key, value=text)

    def constant(self, values: Any, dtype: Any = None) -> "Tensor":
        """A tensor of fixed `values`. Equal arrays of numbers are stored once."""
        array = np.asarray(values, dtype)
        key = (array.dtype, array.shape, array.tobytes())
        if key not in self._constants or array.dtype == object:  # the bytes of texts are only their addresses
            tensor = self._new_tensor(array.dtype)
            self._proto.graph.initializer.append(numpy_helper.from_array(array, tensor.name))
            self._constants[key] = tensor
        return self._constants[key]

    def node(
        self,
        operator: str,
        inputs: Sequence["Tensor"],
        dtype: Any,
        results: int = 1,
        result: int = 0,
        **attributes: Any,
    ) -> "Tensor":
        """Add an `operator` that has so many `results`, and return the one at the position `result`, of `dtype`."""
        outputs = [self._new_tensor(dtype) for _ in range(results)]
        input_names = [tensor.name for tensor in inputs]
        output_names = [tensor.name for tensor in outputs]
        self._proto.graph.node.append(helper.make_node(operator, input_names, output_names, **attributes))
        return outputs[result]

    def save(self, path: PathLike) -> None:
        """Write the file, with only what the outputs need."""
        self._drop_unused()
        with atomic(path) as partial:
            partial.write_bytes(self._proto.SerializeToString())

    def _drop_unused(self) -> None:
        """onnxruntime would warn of each unused constant."""
        graph = self._proto.graph
        needed = {output.name for output in graph.output}
        for position in reversed(range(len(graph.node))):  # a node only reads those before it
            if needed.isdisjoint(graph.node[position].output):
                del graph.node[position]
            else:
                needed.update(graph.node[position].input)
        for position in reversed(range(len(graph.initializer))):
            if graph.initializer[position].name not in needed:
                del graph.initializer[position]


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Numbers and arrays that meet it in an operation take its type."""

    graph: Graph
    name: str
    dtype: np.dtype
    __array_ufunc__ = None  # so that `array * tensor` comes here

    def like(self, other: Any) -> "Tensor":
        """`other` if it is a tensor, or else a constant of this one's type."""
        return other if isinstance(other, Tensor) else self.graph.constant(other, self.dtype)

    def apply(self, operator: str, *others: Any, dtype: Any = None, **attributes: Any) -> "Tensor":
        """Any ONNX `operator` on this tensor and the `others`. The result has this one's type, or `dtype`."""
        return self.graph.node(operator, [self, *map(self.like, others)], dtype or self.dtype, **attributes)

    def _reflected(self, operator: str, other: Any) -> "Tensor":
        return self.like(other).apply(operator, self)

    # Arithmetic. `//` and `%` are right only for whole numbers from 0 up.
    __add__ = partialmethod(apply, "Add")
    __sub__ = partialmethod(apply, "Sub")
    __mul__ = partialmethod(apply, "Mul")
    __truediv__ = partialmethod(apply, "Div")
    __floordiv__ = partialmethod(apply, "Div")
    __mod__ = partialmethod(apply, "Mod")
    __matmul__ = partialmethod(apply, "MatMul")
    __radd__ = partialmethod(_reflected, "Add")
    __rsub__ = partialmethod(_reflected, "Sub")
    __rmul__ = partialmethod(_reflected, "Mul")
    __rtruediv__ = partialmethod(_reflected, "Div")

    # Comparisons and logic
    __gt__ = partialmethod(apply, "Greater", dtype=bool)
    __ge__ = partialmethod(apply, "GreaterOrEqual", dtype=bool)
    __lt__ = partialmethod(apply, "Less", dtype=bool)
    equals = partialmethod(apply, "Equal", dtype=bool)
    is_nan = partialmethod(apply, "IsNaN", dtype=bool)
    __and__ = partialmethod(apply, "And")
    __or__ = partialmethod(apply, "Or")

    # Functions of each element
    at_least = partialmethod(apply, "Max")
    at_most = partialmethod(apply, "Min")
    abs = partialmethod(apply, "Abs")
    exp = partialmethod(apply, "Exp")
    log = partialmethod(apply, "Log")
    sin = partialmethod(apply, "Sin")
    sqrt = partialmethod(apply, "Sqrt")
    round = partialmethod(apply, "Round")

    # Functions along the last axis
    softmax = partialmethod(apply, "Softmax", axis=-1)
    argmax = partialmethod(apply, "ArgMax", dtype=np.int64, axis=-1, keepdims=0)

    def clip(self, low: Any, high: Any) -> "Tensor":
        return self.at_least(low).at_most(high)

    def astype(self, dtype: Any) -> "Tensor":
        return self if self.dtype == dtype else self.apply("Cast", dtype=dtype, to=_onnx_type(dtype))

    def replaced(self, where: "Tensor", other: Any) -> "Tensor":
        """`np.where(where, other, self)`."""
        return self.graph.node("Where", [where, self.like(other), self], self.dtype)

    def take(self, positions: Any, axis: int = 1, **attributes: Any) -> "Tensor":
        """`np.take(self, positions, axis)`."""
        return self.apply("Gather", self._integers(positions), axis=axis, **attributes)

    def look_up(self, table: Any, dtype: Any = None) -> "Tensor":
        """`table[self]`."""
        return self.graph.constant(table, dtype).take(self, axis=0)

    def reshape(self, *shape: int) -> "Tensor":
        """To (rows, *shape)."""
        return self.apply("Reshape", self._integers([0, *shape]))  # 0 keeps an axis as it is

    def sum(self, axis: int) -> "Tensor":
        return self.apply("ReduceSum", self._integers([axis]), keepdims=0)

    def sum_in_order(self, axis: int) -> "Tensor":
        """A sum that is rounded as a loop rounds it."""
        return self.apply("CumSum", self._integers(axis)).take(-1, axis)

    def smallest(self, count: int) -> "Tensor":
        """(rows, count) the positions of each row's smallest values, in order. Of equal ones, the earlier is first."""
        return self.apply("TopK", self._integers([count]), dtype=np.int64, results=2, result=1, largest=0)

    def _integers(self, numbers: Any) -> "Tensor":
        return numbers if isinstance(numbers, Tensor) else self.graph.constant(numbers, np.int64)


def beside(parts: Sequence[Tensor], dtype: Any = np.float32) -> Tensor:
    """The `parts` as `dtype`, joined along axis 1."""
    converted = [part.astype(dtype) for part in parts]
    if len(converted) == 1:
        return converted[0]
    return converted[0].apply("Concat", *converted[1:], axis=1)


def search_sorted(values: Tensor, tables: np.ndarray) -> Tensor:
    """A binary search, unrolled into the graph, since ONNX has no such operator.

    Parameters
    ----------
    values : Tensor of shape (rows, columns)
    tables : ndarray of shape (columns, a power of 2)
        A rising table for each column.

    Returns
    -------
    Tensor of shape (rows, columns)
        The position in `tables.ravel()` of the column's last entry up to the value, or else of its first entry.
    """
    column_count, length = tables.shape
    positions = values.graph.constant(np.arange(column_count) * length, np.int64)
    stride = length // 2
    while stride:
        further = positions + stride
        positions = positions.replaced(values >= further.look_up(tables.ravel(), values.dtype), further)
        stride //= 2
    return positions


def _onnx_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
