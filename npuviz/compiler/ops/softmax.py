"""Softmax and its logarithm."""

import math
from typing import ClassVar

import numpy as np

from npuviz.compiler.ir import Array, Quantisation, Tensor
from npuviz.compiler.ops.arithmetic.encoding import scale_of, stored_bounds
from npuviz.compiler.ops.arithmetic.fixed_point import Multiplier, bit_length, rounding_shift
from npuviz.compiler.ops.arithmetic.tables import Function, interpolate, sampled_curve
from npuviz.compiler.ops.arithmetic.transcendental import exp_of_negative, reciprocal
from npuviz.compiler.ops.normalisation import AcrossChannels
from npuviz.compiler.ops.pointwise import ZERO_TO_ONE
from npuviz.frozen import frozen

# A gap is how far a value lies below the largest of its row.
_GAP_INTEGER_BITS = 5
_GAP_FRACTION_BITS = 31 - _GAP_INTEGER_BITS
SUM_INTEGER_BITS = 12
_INT16_UNIT = np.float64(1 / 65535)
EXP_CURVE_STEP = 10 / 65535


@frozen
class Softmax(AcrossChannels):
    TYPE = "SOFTMAX"
    fixed_quantisation = ZERO_TO_ONE

    beta: float = 1.0

    def real(self, values: Array) -> Array:
        powers = np.exp((values - values.max(axis=-1, keepdims=True)) * self.beta, dtype=np.float64)
        return powers / powers.sum(axis=-1, keepdims=True)

    def quantised(self, data: Tensor, output: Tensor) -> Function:
        if data.itemsize == 2:
            return self._int16(data)
        # LiteRT assumes an output that spans 0 to 1. ONNX models need not keep to that.
        if output.itemsize == 2 or math.isclose(scale_of(output), 1 / 256, rel_tol=1e-3):
            return self._eight_bit(data, output)
        return super().quantised(data, output)

    def _eight_bit(self, data: Tensor, output: Tensor) -> Function:
        _, powers = gap_tables(self.beta * float(scale_of(data)))
        summands, lowest = rounding_shift(powers, SUM_INTEGER_BITS), stored_bounds(output)[0]

        def softmax(values: Array) -> Array:
            gaps = _gaps(values)
            inverse = reciprocal(summands[gaps].sum(axis=-1, keepdims=True))
            return inverse.shifted(8 * output.itemsize - SUM_INTEGER_BITS).apply(powers[gaps]) + lowest

        return softmax

    def _int16(self, data: Tensor) -> Function:
        exponentials, inverses = exp_curve(), inverse_curve()
        to_curve = Multiplier.of(float(scale_of(data)) * self.beta / EXP_CURVE_STEP)

        def softmax(values: Array) -> Array:
            powers = interpolate(exponentials, np.maximum(to_curve.apply(-_gaps(values)) + 32767, -32768))
            total = powers.sum(axis=-1, keepdims=True)
            length = bit_length(total)
            above_one = rounding_shift(total << 31 - length, 14) - (1 << 16)
            inverse = interpolate(inverses, np.minimum(above_one - 32768, 32767))
            return rounding_shift(powers * inverse, length - 1)

        return softmax


class LogSoftmax(AcrossChannels):
    TYPE = "LOG_SOFTMAX"
    fixed_quantisation: ClassVar = {
        "int8": Quantisation.per_tensor(1 / 16, 127),
        "uint8": Quantisation.per_tensor(1 / 16, 255),
    }

    def real(self, values: Array) -> Array:
        below = values.astype(np.float64) - values.max(axis=-1, keepdims=True)
        return below - np.log(np.exp(below).sum(axis=-1, keepdims=True))

    def quantised(self, data: Tensor, output: Tensor) -> Function:
        if output.quantisation != self.fixed_quantisation.get(data.dtype):
            return super().quantised(data, output)
        exponents, powers = gap_tables(float(scale_of(data)))
        summands, (lowest, highest) = rounding_shift(powers, SUM_INTEGER_BITS), stored_bounds(output)

        def log_softmax(values: Array) -> Array:
            gaps = _gaps(values)
            total = summands[gaps].sum(axis=-1, keepdims=True) / 2 ** (31 - SUM_INTEGER_BITS)
            logarithm = np.rint(np.log(total) * 2**_GAP_FRACTION_BITS).astype(np.int64)
            sixteenths = rounding_shift(exponents[gaps] - logarithm, _GAP_FRACTION_BITS - 4)
            return np.where(powers[gaps] > 0, sixteenths + highest, lowest)

        return log_softmax


def exp_curve() -> Array:
    """From -10 to 0, over the range of int16."""
    return sampled_curve(np.exp, (10 * _INT16_UNIT, 32767), (2 * _INT16_UNIT, 0))


def inverse_curve() -> Array:
    """1 / x from 1 to 2, over the range of int16."""
    return sampled_curve(lambda x: 1 / (1 + x), (_INT16_UNIT, -32768), (2 * _INT16_UNIT, 0))


def _gaps(values: Array) -> Array:
    return values.max(axis=-1, keepdims=True).astype(np.int64) - values


def gap_tables(scale: float) -> tuple[Array, Array]:
    """For each gap between 8-bit values, its exponent and power. A gap too wide to hold has the power 0."""
    multiplier = Multiplier.of(min(scale * 2**_GAP_FRACTION_BITS, 2**31 - 1))
    widest = ((1 << _GAP_INTEGER_BITS) - 1 << _GAP_FRACTION_BITS) >> max(int(multiplier.exponent), 0)
    gaps = np.arange(256)
    exponents = multiplier.apply(-np.minimum(gaps, widest))
    return exponents, exp_of_negative(exponents, _GAP_INTEGER_BITS) * (gaps <= widest)
