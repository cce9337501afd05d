"""Writing an ONNX graph as one writes NumPy."""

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
OPSETS, IR_VERSION = {"": 20, ML: 3}, 9
"""Those of onnxruntime 1.17, the first that can match and split text."""
Exporter = TypeVar("Exporter")


def exporter(table: Mapping[str, Exporter], kind: str, what: str) -> Exporter:
    if kind not in table:
        raise UserError(f"The {what} {kind!r} cannot be exported to ONNX. Those that can are {listed([*table])}.")
    return table[kind]


class Graph:
    def __init__(self, input_names: Sequence[str]) -> None:
        self._proto = helper.make_model(
            onnx.GraphProto(name="evoensemble"),
            opset_imports=[helper.make_opsetid(*pair) for pair in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="evoensemble",
            producer_version=version("evoensemble"),
        )
        self._names = set(input_names)  # inputs, outputs and all that lies between share one set of names
        self._constants: dict[tuple, Tensor] = {}

    def _fresh(self, dtype: Any) -> "Tensor":
        name = f"_{len(self._names)}"
        while name in self._names:
            name += "_"
        self._names.add(name)
        return Tensor(self, name, np.dtype(dtype))

    def input(self, name: str, dtype: Any, width: int, about: str) -> "Tensor":
        self._proto.graph.input.append(helper.make_tensor_value_info(name, _code(dtype), ["rows", width], about))
        return Tensor(self, name, np.dtype(dtype))

    def output(self, name: str, value: "Tensor", *shape: int) -> None:
        if name in self._names:
            raise UserError(f"Column {name!r} has the name of an output of the ONNX file. Rename it, and fit again.")
        self._proto.graph.node.append(helper.make_node("Identity", [value.name], [name]))
        self._proto.graph.output.append(helper.make_tensor_value_info(name, _code(value.dtype), ["rows", *shape]))

    def note(self, key: str, text: str) -> None:
        self._proto.metadata_props.add(key=key, value=text)

    def constant(self, values: Any, dtype: Any = None) -> "Tensor":
        array = np.asarray(values, dtype)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self._constants or array.dtype == object:
            self._constants[key] = self._fresh(array.dtype)
            self._proto.graph.initializer.append(numpy_helper.from_array(array, self._constants[key].name))
        return self._constants[key]

    def node(
        self, operator: str, inputs: Sequence["Tensor"], dtype: Any, results: int = 1, result: int = 0, **given: Any
    ) -> "Tensor":
        """One of the operator's `results`."""
        outputs = [self._fresh(dtype) for _ in range(results)]
        names = [tensor.name for tensor in inputs], [tensor.name for tensor in outputs]
        self._proto.graph.node.append(helper.make_node(operator, *names, **given))
        return outputs[result]

    def save(self, path: PathLike) -> None:
        graph = self._proto.graph
        needed = {output.name for output in graph.output}
        for place in reversed(range(len(graph.node))):
            if needed.isdisjoint(graph.node[place].output):
                del graph.node[place]
            else:
                needed.update(graph.node[place].input)
        for place in reversed(range(len(graph.initializer))):
            if graph.initializer[place].name not in needed:  # onnxruntime would warn of it
                del graph.initializer[place]
        with atomic(path) as partial:
            partial.write_bytes(self._proto.SerializeToString())


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Numbers and arrays that meet it take its type."""

    graph: Graph
    name: str
    dtype: np.dtype
    __array_ufunc__ = None  # so that `array * tensor` comes here

    def like(self, other: Any) -> "Tensor":
        return other if isinstance(other, Tensor) else self.graph.constant(other, self.dtype)

    def apply(self, operator: str, *others: Any, dtype: Any = None, **attributes: Any) -> "Tensor":
        return self.graph.node(operator, [self, *map(self.like, others)], dtype or self.dtype, **attributes)

    def _reflected(self, operator: str, other: Any) -> "Tensor":
        return self.like(other).apply(operator, self)

    __add__, __radd__ = partialmethod(apply, "Add"), partialmethod(_reflected, "Add")
    __sub__, __rsub__ = partialmethod(apply, "Sub"), partialmethod(_reflected, "Sub")
    __mul__, __rmul__ = partialmethod(apply, "Mul"), partialmethod(_reflected, "Mul")
    __truediv__, __rtruediv__ = partialmethod(apply, "Div"), partialmethod(_reflected, "Div")
    __floordiv__, __mod__ = partialmethod(apply, "Div"), partialmethod(apply, "Mod")  # for whole numbers from 0 up
    __gt__, __ge__ = partialmethod(apply, "Greater", dtype=bool), partialmethod(apply, "GreaterOrEqual", dtype=bool)
    __lt__ = partialmethod(apply, "Less", dtype=bool)
    __and__, __or__ = partialmethod(apply, "And"), partialmethod(apply, "Or")
    __matmul__ = partialmethod(apply, "MatMul")
    equals, is_nan = partialmethod(apply, "Equal", dtype=bool), partialmethod(apply, "IsNaN", dtype=bool)
    at_least, at_most = partialmethod(apply, "Max"), partialmethod(apply, "Min")
    abs, exp, log = partialmethod(apply, "Abs"), partialmethod(apply, "Exp"), partialmethod(apply, "Log")
    sin, sqrt, round = partialmethod(apply, "Sin"), partialmethod(apply, "Sqrt"), partialmethod(apply, "Round")
    softmax = partialmethod(apply, "Softmax", axis=-1)
    argmax = partialmethod(apply, "ArgMax", dtype=np.int64, axis=-1, keepdims=0)

    def clip(self, low: Any, high: Any) -> "Tensor":
        return self.at_least(low).at_most(high)

    def astype(self, dtype: Any) -> "Tensor":
        return self if self.dtype == dtype else self.apply("Cast", dtype=dtype, to=_code(dtype))

    def replaced(self, where: "Tensor", other: Any) -> "Tensor":
        return self.graph.node("Where", [where, self.like(other), self], self.dtype)

    def take(self, places: Any, axis: int = 1, **attributes: Any) -> "Tensor":
        return self.apply("Gather", self._whole(places), axis=axis, **attributes)

    def look_up(self, table: Any, dtype: Any = None) -> "Tensor":
        """`table[self]`"""
        return self.graph.constant(table, dtype).take(self, axis=0)

    def reshape(self, *shape: int) -> "Tensor":
        """`shape` is that of each row."""
        return self.apply("Reshape", self._whole([0, *shape]))

    def sum(self, axis: int) -> "Tensor":
        return self.apply("ReduceSum", self._whole([axis]), keepdims=0)

    def sum_in_order(self, axis: int) -> "Tensor":
        """Rounded as a loop rounds it."""
        return self.apply("CumSum", self._whole(axis)).take(-1, axis)

    def smallest(self, count: int) -> "Tensor":
        """The places of each row's smallest values, in order, and of equals the first."""
        return self.apply("TopK", self._whole([count]), dtype=np.int64, results=2, result=1, largest=0)

    def _whole(self, numbers: Any) -> "Tensor":
        return numbers if isinstance(numbers, Tensor) else self.graph.constant(numbers, np.int64)


def beside(parts: Sequence[Tensor], dtype: Any = np.float32) -> Tensor:
    """Joined along axis 1."""
    first, *rest = (part.astype(dtype) for part in parts)
    return first.apply("Concat", *rest, axis=1) if rest else first


def search_sorted(values: Tensor, tables: np.ndarray) -> Tensor:
    """For each of `values` (rows, columns), the flat place in `tables` of the last entry up to it, or of the first.

    `tables` is (columns, a power of 2), and each of its rows rises.
    """
    count, length = tables.shape
    places = values.graph.constant(np.arange(count) * length, np.int64)
    while length := length // 2:
        further = places + length
        places = places.replaced(values >= further.look_up(tables.ravel(), values.dtype), further)
    return places


def _code(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
