"""Activation operators."""

import math
from typing import ClassVar

import numpy as np

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import (
    Bounds,
    centred,
    scale_of,
    scale_ratio,
    stored_bounds,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.fixed_point import (
    Multiplier,
    divide_towards_zero,
    fraction_product,
    rescale,
    rounding_shift,
    saturating_shift,
)
from npuviz.compiler.ops.arithmetic.misreadings import reading_bytes, with_per_tensor_slope
from npuviz.compiler.ops.arithmetic.tables import correctly_rounded, logistic_int16, tanh_int16
from npuviz.compiler.ops.base import Kernel
from npuviz.compiler.ops.pointwise import MINUS_ONE_TO_ONE, ZERO_TO_ONE, Binary, Operation, Unary, scales_of
from npuviz.frozen import frozen


class _Clamp(Unary):
    carries_quantisation = True
    bounds: ClassVar[Bounds]

    def real(self, values: Array) -> Array:
        return np.clip(values, *self.bounds)

    def quantised(self, values: Array, data: Tensor, output: Tensor) -> Array:
        steps = rescale(centred(values, data), scale_ratio(data, output))
        return np.clip(steps + zero_point_of(output), *stored_bounds(output, self.bounds))


class Relu(_Clamp):
    TYPE = "RELU"
    bounds = (0, math.inf)


class Relu6(_Clamp):
    TYPE = "RELU6"
    bounds = (0, 6)


class ReluN1To1(_Clamp):
    TYPE = "RELU_N1_TO_1"
    bounds = (-1, 1)


class Relu0To1(_Clamp):
    TYPE = "RELU_0_TO_1"
    bounds = (0, 1)


class Logistic(Unary):
    TYPE = "LOGISTIC"
    work_kind = "lookup"
    fixed_quantisation = ZERO_TO_ONE

    def real(self, values: Array) -> Array:
        return 1 / (1 + correctly_rounded(np.exp, -values))

    def quantised(self, values: Array, data: Tensor, output: Tensor) -> Array:
        if data.dtype == "int16" and output.quantisation == self.fixed_quantisation["int16"]:
            return logistic_int16(centred(values, data), float(scale_of(data)))
        return super().quantised(values, data, output)


class Tanh(Unary):
    TYPE = "TANH"
    work_kind = "lookup"
    fixed_quantisation = MINUS_ONE_TO_ONE

    def real(self, values: Array) -> Array:
        return correctly_rounded(np.tanh, values)

    def quantised(self, values: Array, data: Tensor, output: Tensor) -> Array:
        if data.dtype == "int16" and output.quantisation == self.fixed_quantisation["int16"]:
            return tanh_int16(centred(values, data), float(scale_of(data)))
        return super().quantised(values, data, output)


class HardSwish(Unary):
    TYPE = "HARD_SWISH"
    work_kind = "lookup"

    def real(self, values: Array) -> Array:
        return values * np.clip(values + 3, 0, 6) / 6

    def quantised(self, values: Array, data: Tensor, output: Tensor) -> Array:
        if data.itemsize > 1:
            return super().quantised(values, data, output)
        # LiteRT works in 16 bits, with seven more fractional bits than the input has.
        fine, fine_scale = centred(values, data) << 7, scale_of(data) / 128
        to_output = Multiplier.of(fine_scale / scale_of(output))
        product = self._gate(fine, fine_scale) * fraction_product(fine, to_output.short_mantissa, bits=16)
        unshifted, exponent = divide_towards_zero(product, 1 << 15), int(to_output.exponent)
        return rounding_shift(unshifted << max(exponent, 0), max(-exponent, 0)) + zero_point_of(output)

    def _gate(self, values: Array, scale: np.float32) -> Array:
        """relu6(x + 3) / 6 with 15 fractional bits."""
        to_thirds = Multiplier.of(scale / np.float32(3 / 32768))
        exponent = int(to_thirds.exponent)
        thirds = saturating_shift(values, max(exponent - 1, 0), bits=16)
        thirds = fraction_product(thirds, to_thirds.short_mantissa, bits=16)
        thirds = saturating_shift(thirds, 1, bits=16) if exponent > 0 else rounding_shift(thirds, -exponent)
        return (thirds + (1 << 15)) >> 1


@frozen
class LeakyRelu(Unary):
    TYPE = "LEAKY_RELU"

    alpha: float = 0.2

    def real(self, values: Array) -> Array:
        return np.where(values > 0, values, values * self.alpha)

    def quantised(self, values: Array, data: Tensor, output: Tensor) -> Array:
        steps = centred(values, data)
        above = rescale(steps, scale_ratio(data, output))
        below = rescale(steps, scale_ratio(data, output) * float(np.float32(abs(self.alpha))))
        return np.where(steps >= 0, above, below if self.alpha >= 0 else -below) + zero_point_of(output)


class Elu(Unary):
    TYPE = "ELU"
    work_kind = "lookup"

    def real(self, values: Array) -> Array:
        return np.where(values < 0, np.expm1(values), values)


@frozen
class Gelu(Unary):
    TYPE = "GELU"
    work_kind = "lookup"

    approximate: bool = False

    def real(self, values: Array) -> Array:
        if self.approximate:
            cubic = values + 0.044715 * values * values * values
            return 0.5 * values * (1 + correctly_rounded(np.tanh, math.sqrt(2 / math.pi) * cubic))
        return 0.5 * values * np.vectorize(math.erfc, [values.dtype])(values * -math.sqrt(0.5))


class Prelu(Binary):
    """Ports: input, slope."""

    TYPE = "PRELU"
    mixed_types = (("int16", "int8"),)

    def real(self, left: Array, right: Array) -> Array:
        return np.where(left >= 0, left, left * right)

    def quantised(self, node: Node) -> Operation:
        data_scale, slope_scale, output_scale = map(float, scales_of(node))
        above = Multiplier.of(data_scale / output_scale)
        below = Multiplier.of(data_scale * slope_scale / output_scale)
        return lambda data, slope: np.where(data >= 0, above.apply(data), below.apply(data * slope))

    def kernel(self, node: Node) -> Kernel:
        return reading_bytes(node, super().kernel(with_per_tensor_slope(node)))
