"""Arithmetic on pairs of elements."""

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.arithmetic.encoding import Bounds, activation_bounds, is_quantised
from npuviz.compiler.ops.arithmetic.fixed_point import (
    Multiplier,
    bit_length,
    divide_towards_zero,
    fraction_product,
    power_of_two,
    rounding_shift,
)
from npuviz.compiler.ops.arithmetic.transcendental import reciprocal
from npuviz.compiler.ops.base import Activation, Inferred, Kernel
from npuviz.compiler.ops.checks import Inputs, all_operands, unsuitable
from npuviz.compiler.ops.pointwise import Binary, Operation, Pointwise, quiet_kernel, scales_of
from npuviz.frozen import frozen


@frozen
class _Activated(Binary):
    activation: Activation = "NONE"

    def bounds(self) -> Bounds:
        return activation_bounds(self.activation)


@frozen
class _Additive(_Activated):
    shift_int16: bool = True
    """Whether int16 inputs are only shifted to the output's scale, where all three are powers of two."""

    def quantised(self, node: Node) -> Operation:
        if self.shift_int16 and (shifts := shifts_to_output(node)):
            return lambda left, right: self.real(*map(rounding_shift, (left, right), shifts))
        return _on_common_scale(node, extra_bits=20 if node.input().itemsize == 1 else 15)


class Add(_Additive):
    TYPE = "ADD"

    def real(self, left: Array, right: Array) -> Array:
        return left + right


class Sub(_Additive):
    TYPE = "SUB"

    def real(self, left: Array, right: Array) -> Array:
        return left - right


class SquaredDifference(Binary):
    TYPE = "SQUARED_DIFFERENCE"

    def real(self, left: Array, right: Array) -> Array:
        return (left - right) ** 2

    def quantised(self, node: Node) -> Operation:
        return _on_common_scale(node, extra_bits=7 if node.input().itemsize == 1 else 0, degree=2)


def shifts_to_output(node: Node) -> tuple[int, int] | None:
    """LiteRT's shifting kernel needs one input at the output's scale, and the other no coarser."""
    left, right, output = (power_of_two(float(scale)) for scale in scales_of(node))
    if node.output.dtype != "int16" or left is None or right is None or output != max(left, right):
        return None
    return max(right - left, 0), max(left - right, 0)


def _on_common_scale(node: Node, extra_bits: int, degree: int = 1) -> Operation:
    """Brings both inputs to one finer scale. The result has that scale to the power of `degree`."""
    left_scale, right_scale, output_scale = map(float, scales_of(node))
    common = 2 * max(left_scale, right_scale)
    to_left, to_right = Multiplier.of(left_scale / common), Multiplier.of(right_scale / common)
    to_output = Multiplier.of((common / 2**extra_bits) ** degree / output_scale)
    return lambda left, right: to_output.apply(
        node.op.real(to_left.apply(left << extra_bits), to_right.apply(right << extra_bits))
    )


class Mul(_Activated):
    TYPE = "MUL"

    def real(self, left: Array, right: Array) -> Array:
        return left * right

    def quantised(self, node: Node) -> Operation:
        left_scale, right_scale, output_scale = map(float, scales_of(node))
        multiplier = Multiplier.of(left_scale * right_scale / output_scale)
        return lambda left, right: multiplier.apply(left * right)


class Div(_Activated):
    """Integer quotients go towards zero."""

    TYPE = "DIV"

    def real(self, left: Array, right: Array) -> Array:
        return left / right if left.dtype.kind == "f" else divide_towards_zero(left, right)

    def quantised(self, node: Node) -> Operation:
        left_scale, right_scale, output_scale = map(float, scales_of(node))
        multiplier = Multiplier.of(left_scale / (right_scale * output_scale))

        def divide(left: Array, right: Array) -> Array:
            dividend, inverse = np.where(right < 0, -left, left), reciprocal(np.maximum(abs(right), 1))
            headroom = 31 - bit_length(np.where(dividend < 0, ~dividend, dividend))
            quotient = fraction_product(dividend << headroom, inverse.mantissa)
            to_output = multiplier.shifted(inverse.exponent - headroom)
            # For the smallest quotients LiteRT shifts by 32 bits or more, and the count wraps.
            product, shift = fraction_product(quotient, to_output.mantissa), -to_output.exponent
            return np.where(shift < 32, to_output.apply(quotient), (product >> shift % 32) + (product >= 0))

        return divide


class FloorDiv(Binary):
    TYPE = "FLOOR_DIV"

    def real(self, left: Array, right: Array) -> Array:
        return np.floor(left.astype(np.float64) / right)


class FloorMod(Binary):
    TYPE = "FLOOR_MOD"

    def real(self, left: Array, right: Array) -> Array:
        return left % right


class Pow(Binary):
    TYPE = "POW"

    def real(self, left: Array, right: Array) -> Array:
        return np.float_power(left, right)


class _Choice(Binary):
    """Compares stored values: LiteRT takes for granted that all three tensors have one quantisation."""

    def kernel(self, node: Node) -> Kernel:
        return lambda inputs, region: [self.real(*inputs)]


class Maximum(_Choice):
    TYPE = "MAXIMUM"

    def real(self, left: Array, right: Array) -> Array:
        return np.maximum(left, right)


class Minimum(_Choice):
    TYPE = "MINIMUM"

    def real(self, left: Array, right: Array) -> Array:
        return np.minimum(left, right)


class AddN(Pointwise):
    """Ports: any number of inputs, of one shape and not quantised."""

    TYPE = "ADD_N"

    def infer(self, inputs: Inputs) -> list[Inferred]:
        first, *_ = terms = all_operands(self, inputs)
        for term in terms:
            if (term.shape, term.dtype) != (first.shape, first.dtype) or is_quantised(term):
                raise unsuitable(self, term, f"unquantised inputs like {first.name!r}, {list(first.shape)}")
        return [Inferred(first.shape, first.dtype)]

    def kernel(self, node: Node) -> Kernel:
        return quiet_kernel(lambda first, *others: sum(others, first))
