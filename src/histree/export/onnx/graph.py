"""Write an ONNX graph as one writes NumPy. This is the only module that touches the package."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from histree.version import __version__
from histree_kernels.records import Array

_ML_DOMAIN = "ai.onnx.ml"
# The first in which LabelEncoder takes doubles, and the release that came with it.
_OPSETS = {"": 18, _ML_DOMAIN: 4}
_IR_VERSION = 9
_ROWS = "rows"  # the name of the first dimension of every input and output


class Value(NamedTuple):
    """A tensor in the graph."""

    name: str  # by which nodes refer to it


# What is no Value becomes a constant. Python's numbers become int64 or double, and text is objects.
Operand = Value | Array | np.generic | float | list[int]


class Graph:
    """Builds a ModelProto in place, since protobuf copies a message that is put into another."""

    def __init__(self, input_names: Sequence[str]) -> None:
        try:
            import onnx
        except ImportError as error:
            raise ImportError(
                "export_onnx needs the package onnx. Install it with the extra histree[onnx]."
            ) from error
        self._onnx = onnx
        self.proto = onnx.ModelProto(
            ir_version=_IR_VERSION,
            opset_import=[onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            producer_name="histree",
            producer_version=__version__,
        )
        self.proto.graph.name = "histree"
        self._scope = self.proto.graph  # takes the next node: the model's graph, or a loop's body
        taken = set(input_names)
        self._names = (name for i in count() if (name := f"_{i}") not in taken)

    def input(self, name: str, dtype: DTypeLike, doc: str) -> Value:
        """Declare an input that has a value for each row."""
        self.proto.graph.input.append(self._typed(name, dtype, [_ROWS], doc))
        return Value(name)

    def output(self, name: str, value: Value, dtype: DTypeLike, *widths: int) -> None:
        """Declare an output whose first dimension is the rows."""
        self._scope.node.add(op_type="Identity", input=[value.name], output=[name])
        self.proto.graph.output.append(self._typed(name, dtype, [_ROWS, *widths]))

    def annotate(self, metadata: Mapping[str, str]) -> None:
        """Store texts that a runtime hands to whoever loads the model."""
        self._onnx.helper.set_model_props(self.proto, dict(metadata))

    def constant(self, values: Operand) -> Value:
        """Store a tensor, once however often the Value is used."""
        if isinstance(values, Value):
            return values
        tensor = self.proto.graph.initializer.add(name=next(self._names))
        self._fill(tensor, np.asarray(values))
        return Value(tensor.name)

    def op(self, kind: str, *operands: Operand, **attributes: int | str | list[int]) -> Value:
        """Apply an operator that has one result."""
        node = self._add_node(kind, operands, 1)
        node.attribute.extend(
            self._onnx.helper.make_attribute(*item) for item in attributes.items()
        )
        return Value(node.output[0])

    def take(self, vector: Operand, positions: Value) -> Value:
        """Return ``vector[positions]`` for a vector of positions. Gather would be much slower."""
        return self.op("GatherElements", vector, positions)

    def cast(self, value: Value, dtype: DTypeLike) -> Value:
        """Return ``value.astype(dtype)``."""
        return self.op("Cast", value, to=self._element_type(dtype))

    def length(self, value: Value) -> Value:
        """Return ``len(value)``."""
        return self.op("Squeeze", self.op("Shape", value, end=1))

    def nonzero(self, mask: Value) -> Value:
        """Return the positions at which a vector is true."""
        return self.op("Squeeze", self.op("NonZero", mask), [0])

    def look_up(self, value: Value, keys: Array, found: Array, default: float) -> Value:
        """Return, for each element, what is found beside the key that it equals."""
        node = self._add_node("LabelEncoder", [value], 1)
        node.domain = _ML_DOMAIN
        tensors = {"keys": keys, "values": found, "default": np.array([default], found.dtype)}
        for name, array in tensors.items():
            kind = self._onnx.AttributeProto.TENSOR
            self._fill(node.attribute.add(name=f"{name}_tensor", type=kind).t, array)
        return Value(node.output[0])

    def repeat_while_any(
        self, body: Callable[..., Sequence[Value]], *state: Value
    ) -> Sequence[Value]:
        """Replace the state by ``body(*state)`` until its first tensor is empty, and return it."""

        def has_any(value: Value) -> Value:
            return self.op("Greater", self.op("Size", value), 0)

        def turn(_: Value, *state: Value) -> Sequence[Value]:
            following = body(*state)
            return has_any(following[0]), *following

        return self._loop(turn, Value(""), has_any(state[0]), state, len(state))

    def stack(self, body: Callable[[Value], Value], n_times: Value) -> Value:
        """Return ``np.stack([body(i) for i in range(n_times)])``."""

        def turn(i: Value) -> Sequence[Value]:
            return self.op("Identity", np.True_), body(i)

        return self._loop(turn, n_times, self.constant(np.True_), [], 1)[0]

    def _loop(
        self,
        turn: Callable[..., Sequence[Value]],
        most_turns: Value,
        starts: Value,
        state: Sequence[Value],
        n_results: int,
    ) -> Sequence[Value]:
        """Add a Loop. `turn` maps its count and the state to whether to go on, and the results."""
        node = self._add_node("Loop", [most_turns, starts, *state], n_results)
        body = node.attribute.add(name="body", type=self._onnx.AttributeProto.GRAPH).g
        body.name = next(self._names)
        counter = Value(next(self._names))
        body.input.append(self._typed(counter.name, np.int64, []))
        body.input.append(self._typed(next(self._names), np.bool_, []))
        carried = [Value(body.input.add(name=next(self._names)).name) for _ in state]
        outer = self._scope
        self._scope = body
        for result in turn(counter, *carried):
            body.output.add(name=result.name)
        self._scope = outer
        return list(map(Value, node.output))

    def _add_node(self, kind: str, operands: Sequence[Operand], n_results: int) -> Any:
        inputs = [self.constant(operand).name for operand in operands]
        outputs = [next(self._names) for _ in range(n_results)]
        return self._scope.node.add(op_type=kind, input=inputs, output=outputs)

    def _fill(self, tensor: Any, array: Array) -> None:
        tensor.data_type = self._element_type(array.dtype)
        tensor.dims.extend(array.shape)
        if array.dtype == object:
            tensor.string_data.extend(text.encode() for text in array.flat)
        else:
            tensor.raw_data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()

    def _typed(self, name: str, dtype: DTypeLike, shape: list[int | str], doc: str = "") -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._element_type(dtype), shape, doc)

    def _element_type(self, dtype: DTypeLike) -> int:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype).newbyteorder("="))
