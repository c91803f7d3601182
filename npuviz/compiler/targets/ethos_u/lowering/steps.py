"""Writes down the nodes that one source operator takes."""

from dataclasses import replace
from typing import Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import constant
from npuviz.compiler.ir import Array, Node, Shape, Tensor
from npuviz.compiler.ops.arithmetic.encoding import activation_bounds, stored_bounds
from npuviz.compiler.targets.ethos_u.accelerators import LONGEST_SIDE
from npuviz.compiler.targets.ethos_u.lowering.primitives import (
    DepthMaximum,
    LookupTable,
    PixelOp,
    Unwritable,
)
from npuviz.compiler.targets.ethos_u.operation import (
    Arithmetic,
    OperationKind as Kind,
    Rounding,
    Scale,
    Window,
)
from npuviz.compiler.targets.lowering.nodes import derived, reshape, temporary

NARROW_TYPES = ("int8", "uint8", "int16")
_COMMUTATIVE = (Kind.MUL, Kind.MIN, Kind.MAX)
_SCALED = (Kind.MUL, Kind.ADD, Kind.SUB)
_NAMES = {
    Kind.MIN: "MINIMUM",
    Kind.MAX: "MAXIMUM",
    Kind.DEPTH_SUM: "REDUCE_SUM",
    Kind.AVERAGE_POOL: "RESCALE",
}

Destination = Tensor | str
"""The tensor to write, or the type of a new temporary."""


def require_types(allowed: tuple[str, ...], *tensors: Tensor) -> None:
    for tensor in tensors:
        if tensor.dtype not in allowed:
            raise Unwritable(f"The NPU has no such operation on {tensor.dtype}.")


def fused_clamp(node: Node) -> tuple[int, int] | None:
    if node.op.activation == "NONE":
        return None
    if node.output.itemsize > 2:
        raise Unwritable(f"The NPU cannot clamp {node.output.dtype}.")
    return stored_bounds(node.output, activation_bounds(node.op.activation))


def zero_points(first: int, second: int, output: int) -> dict[str, Any]:
    return {"input_zero_point": first, "input2_zero_point": second, "output_zero_point": output}


class Steps:
    """Methods that add an operation return its output. Their keywords are the fields of `Arithmetic`."""

    def __init__(self, source: Node) -> None:
        self.source = source
        self._nodes: list[Node] = []
        self._result: Tensor | None = None

    def finish(self) -> list[Node]:
        """A lone operation is named after its source."""
        source, nodes = self.source, self._nodes
        if self._result:
            nodes.append(reshape(source, self._result, source.output))
        working = [node for node in nodes if not node.op.only_reshapes]
        if len(working) == 1 and getattr(working[0].op, "name", source.type) != source.type:
            nodes[nodes.index(working[0])] = replace(working[0], op=replace(working[0].op, name=source.type))
        return nodes

    def result(self, shape: Shape) -> Tensor:
        """The source's output in this shape."""
        if shape != self.source.output.shape:
            self._result = temporary(self.source.output, "result", shape)
        return self._result or self.source.output

    def tensor(self, label: str, shape: Shape, dtype: str) -> Tensor:
        return Tensor(self._name(label), shape, dtype)

    def constant(self, label: str, values: Array) -> Tensor:
        return constant(self._name(label), values)

    def _name(self, label: str) -> str:
        return f"{self.source.output.name}/{len(self._nodes)}_{label.lower()}"

    def add(self, op: ops.Op, inputs: list[Tensor | None], into: Destination, shape: Shape = ()) -> Tensor:
        output = self.tensor(op.type, shape, into) if isinstance(into, str) else into
        self._nodes.append(derived(self.source, op, inputs, [output]))
        return output

    def store(self, value: Tensor, state: Tensor) -> None:
        self._nodes.append(
            derived(self.source, ops.StoreState(), [self.reshaped(value, state.shape), state], [])
        )

    def reshaped(self, tensor: Tensor, shape: Shape) -> Tensor:
        if tensor.shape == shape:
            return tensor
        if tensor.is_constant:
            return replace(
                tensor, name=self._name("reshaped"), shape=shape, data=tensor.values.reshape(shape)
            )
        return self.add(ops.Reshape(shape), [tensor], temporary(tensor, "reshaped", shape))

    def moved(self, op: ops.Op, tensor: Tensor, *parameters: Array) -> Tensor:
        """Adds a transpose or a padding."""
        inputs: list[Tensor | None] = [tensor, *(self.constant("parameter", each) for each in parameters)]
        return self.add(op, inputs, temporary(tensor, op.type.lower(), op.infer(inputs)[0].shape))

    def transposed(self, tensor: Tensor, order: list[int]) -> Tensor:
        if order == sorted(order):
            return tensor
        return self.moved(ops.Transpose(), tensor, np.array(order, np.int32))

    def unary(
        self, kind: Kind, data: Tensor, into: Destination, lookup: LookupTable | None = None, **fields: Any
    ) -> Tensor:
        shape = (*data.shape[:-1], 1) if kind is Kind.DEPTH_SUM else data.shape
        arithmetic = Arithmetic(kind, table=0 if lookup else None, **fields)
        name = "LUT" if lookup else _NAMES.get(kind, kind.name)
        return self.add(PixelOp(name, arithmetic, lookup), [data], into, shape)

    def rescaled(
        self, data: Tensor, into: Destination, lookup: LookupTable | None = None, **fields: Any
    ) -> Tensor:
        """The output stage alone, which is a pool of one pixel."""
        return self.unary(Kind.AVERAGE_POOL, data, into, lookup, **{"scale": Scale(), **fields})

    def depth_maximum(self, data: Tensor, into: Destination, lookup: LookupTable | None = None) -> Tensor:
        if data.shape[-1] > LONGEST_SIDE:
            raise Unwritable(f"The NPU cannot compare more than {LONGEST_SIDE:,} channels.")
        window, table = Window((1, data.shape[-1])), 0 if lookup else None
        arithmetic = Arithmetic(Kind.MAX_POOL, window, scale=Scale(), rounding=Rounding.NATURAL, table=table)
        return self.add(DepthMaximum("MAX_POOL", arithmetic, lookup), [data], into, (*data.shape[:-1], 1))

    def binary(
        self,
        kind: Kind,
        a: Tensor | int,
        b: Tensor | int,
        into: Destination = "int32",
        lookup: LookupTable | None = None,
        **fields: Any,
    ) -> Tensor:
        """A number has the other operand's type. Zero points are given in the order of `a` and `b`."""
        dtype = next(each.dtype for each in (a, b) if isinstance(each, Tensor))
        first, second = (
            each if isinstance(each, Tensor) else self.constant("scalar", np.array([each], dtype))
            for each in (a, b)
        )
        fields = {"scale": Scale() if kind in _SCALED else None, "table": 0 if lookup else None, **fields}
        if _rank_as_ifm(second) > _rank_as_ifm(first):
            first, second = second, first
            points = (fields.get(f"{port}_zero_point", 0) for port in ("input2", "input", "output"))
            fields |= {"swapped": kind not in _COMMUTATIVE, **zero_points(*points)}
        inputs: list[Tensor | None] = [first, second]
        if second.is_constant and second.size == 1 and second.itemsize <= 2:
            inputs, fields["scalar"] = [first], second.values.item()
        shape = first.shape if second.size == 1 else np.broadcast_shapes(first.shape, second.shape)
        return self.add(
            PixelOp(_NAMES.get(kind, kind.name), Arithmetic(kind, **fields), lookup), inputs, into, shape
        )

    def product(
        self, a: Tensor, b: Tensor | int, shift: int, into: Destination = "int32", **fields: Any
    ) -> Tensor:
        """On 32 bits the hardware takes no multiplier, so a scale's must be the second operand."""
        return self.binary(Kind.MUL, a, b, into, scale=Scale(1, shift), **fields)


def _rank_as_ifm(tensor: Tensor) -> tuple[int, int, bool]:
    """Only the second input can be broadcast or be a scalar. Failing that, channels must not be cut apart."""
    return tensor.shape[-1] if tensor.shape else 1, tensor.size, not tensor.is_constant
