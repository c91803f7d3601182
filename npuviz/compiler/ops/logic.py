"""Operators that give or take truth values."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.arithmetic.encoding import centred, is_quantised, scale_of
from npuviz.compiler.ops.arithmetic.fixed_point import rescale
from npuviz.compiler.ops.base import Inferred, Kernel
from npuviz.compiler.ops.checks import Inputs, broadcast_shape, check_same_type, operand, unsuitable
from npuviz.compiler.ops.pointwise import Binary, Pointwise, Unary
from npuviz.compiler.ops.reads import Reads
from npuviz.compiler.stripes import Region

# LiteRT compares quantised values as real numbers with this many fractional bits.
_COMPARED_BITS = 8


class _Predicate(Binary):
    test: ClassVar[np.ufunc]

    def infer(self, inputs: Inputs) -> list[Inferred]:
        return [Inferred(super().infer(inputs)[0].shape, "bool")]

    def kernel(self, node: Node) -> Kernel:
        # LiteRT orders int16 by the stored values, whatever their scales.
        as_stored = node.input().dtype == "int16" and self.test not in (np.equal, np.not_equal)

        def compare(inputs: Sequence[Array], region: Region) -> list[Array]:
            left, right = (
                rescale(centred(values, tensor) << _COMPARED_BITS, scale_of(tensor))
                if is_quantised(tensor) and not as_stored
                else values
                for values, tensor in zip(inputs, map(node.input, (0, 1)), strict=True)
            )
            return [self.test(left, right)]

        return compare


class Equal(_Predicate):
    TYPE = "EQUAL"
    test = np.equal


class NotEqual(_Predicate):
    TYPE = "NOT_EQUAL"
    test = np.not_equal


class Less(_Predicate):
    TYPE = "LESS"
    test = np.less


class LessEqual(_Predicate):
    TYPE = "LESS_EQUAL"
    test = np.less_equal


class Greater(_Predicate):
    TYPE = "GREATER"
    test = np.greater


class GreaterEqual(_Predicate):
    TYPE = "GREATER_EQUAL"
    test = np.greater_equal


class LogicalAnd(_Predicate):
    TYPE = "LOGICAL_AND"
    test = np.logical_and


class LogicalOr(_Predicate):
    TYPE = "LOGICAL_OR"
    test = np.logical_or


class LogicalNot(Unary):
    TYPE = "LOGICAL_NOT"

    def real(self, values: Array) -> Array:
        return np.logical_not(values)


def _select(condition: Array, chosen: Array, other: Array) -> Array:
    return np.where(condition, chosen, other)


class SelectV2(Pointwise):
    """Ports: condition, values where it holds, values elsewhere. They broadcast as in NumPy."""

    TYPE = "SELECT_V2"
    required_inputs = 3

    def _condition_shape(self, inputs: Inputs) -> tuple[int, ...]:
        return operand(self, inputs).shape

    def infer(self, inputs: Inputs) -> list[Inferred]:
        condition, chosen, other = (operand(self, inputs, port) for port in range(3))
        if condition.dtype != "bool":
            raise unsuitable(self, condition, "a condition of type bool")
        check_same_type(self, chosen, other)
        shape = broadcast_shape(self, other, chosen.shape, other.shape)
        shape = broadcast_shape(self, condition, shape, self._condition_shape(inputs))
        return [Inferred(shape, chosen.dtype, chosen.quantisation)]

    def kernel(self, node: Node) -> Kernel:
        return lambda inputs, region: [_select(*inputs)]


class Select(SelectV2):
    """As `SelectV2`, except that a condition of rank 1 chooses along the first axis."""

    TYPE = "SELECT"

    def _condition_shape(self, inputs: Inputs) -> tuple[int, ...]:
        shape = operand(self, inputs).shape
        return (*shape, *[1] * (operand(self, inputs, 1).rank - len(shape)))

    def propagators(self, node: Node) -> Reads | None:
        return super().propagators(node) if node.input().rank == node.output.rank else None

    def kernel(self, node: Node) -> Kernel:
        new_axes = (..., *[None] * (node.output.rank - node.input().rank))
        return lambda inputs, region: [_select(inputs[0][new_axes], *inputs[1:])]
