"""Softmax."""

import math
from dataclasses import dataclass

import numpy as np

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import (
    dequantise,
    quantised_steps,
    saturator,
    scale_of,
    stored_bounds,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.fixed_point import (
    Multiplier,
    bit_length,
    rounding_shift,
)
from npuviz.compiler.ops.arithmetic.tables import (
    Function,
    interpolate,
    sampled_curve,
)
from npuviz.compiler.ops.arithmetic.transcendental import exp_of_negative, reciprocal
from npuviz.compiler.ops.base import Inferred, Kernel, Op, Work
from npuviz.compiler.ops.checks import Inputs, checked_axis, operand
from npuviz.compiler.ops.pointwise import ZERO_TO_ONE
from npuviz.compiler.ops.reads import Reads, data_reads
from npuviz.compiler.stripes import AxisMap

_GAP_INTEGER_BITS = 5
_SUM_INTEGER_BITS = 12


@dataclass(frozen=True)
class Softmax(Op):
    """Ports: input; it works along the last axis."""

    TYPE = "SOFTMAX"

    beta: float = 1.0

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        checked_axis(self, data, -1)
        return [Inferred(data.shape, data.dtype, ZERO_TO_ONE.get(data.dtype))]

    def propagators(self, node: Node) -> Reads:
        *outer, length = node.input().shape
        return data_reads(node, [*map(AxisMap, range(len(outer))), AxisMap.all_of(length)])

    def work(self, node: Node) -> Work:
        return Work("lookup")

    def kernel(self, node: Node) -> Kernel:
        data, output = node.input(), node.output
        if data.is_float:
            softmax = self._real
        elif not _has_standard_scale(output):
            softmax = self._through_reals(data, output)
        else:
            softmax = self._int16(data) if data.itemsize == 2 else self._eight_bit(data, output)
        saturate = saturator(output)
        return lambda inputs, region: [saturate(softmax(inputs[0])[..., region[-1].start : region[-1].stop])]

    def _real(self, values: Array) -> Array:
        powers = np.exp((values - values.max(axis=-1, keepdims=True)) * self.beta, dtype=np.float64)
        return powers / powers.sum(axis=-1, keepdims=True)

    def _through_reals(self, data: Tensor, output: Tensor) -> Function:
        scale, zero_point = scale_of(output), zero_point_of(output)
        return lambda values: quantised_steps(self._real(dequantise(values, data)), scale) + zero_point

    def _eight_bit(self, data: Tensor, output: Tensor) -> Function:
        fraction_bits = 31 - _GAP_INTEGER_BITS
        multiplier = Multiplier.of(min(self.beta * float(scale_of(data)) * 2**fraction_bits, 2**31 - 1))
        widest_gap = ((1 << _GAP_INTEGER_BITS) - 1 << fraction_bits) >> max(int(multiplier.exponent), 0)
        gaps = np.arange(256)
        exponents = multiplier.apply(-np.minimum(gaps, widest_gap))
        power_of_gap = exp_of_negative(exponents, _GAP_INTEGER_BITS) * (gaps <= widest_gap)
        summand_of_gap, lowest = rounding_shift(power_of_gap, _SUM_INTEGER_BITS), stored_bounds(output)[0]

        def softmax(values: Array) -> Array:
            gap = _below_maximum(values)
            inverse = reciprocal(summand_of_gap[gap].sum(axis=-1, keepdims=True))
            return inverse.shifted(8 * output.itemsize - _SUM_INTEGER_BITS).apply(power_of_gap[gap]) + lowest

        return softmax

    def _int16(self, data: Tensor) -> Function:
        unit = np.float64(1 / 65535)
        exp_curve = sampled_curve(np.exp, (10 * unit, 32767), (2 * unit, 0))
        inverse_curve = sampled_curve(lambda x: 1 / (1 + x), (unit, -32768), (2 * unit, 0))
        to_curve = Multiplier.of(float(scale_of(data) * np.float32(self.beta)) / (10 / 65535))

        def softmax(values: Array) -> Array:
            powers = interpolate(
                exp_curve, np.maximum(to_curve.apply(-_below_maximum(values)) + 32767, -32768)
            )
            total = powers.sum(axis=-1, keepdims=True)
            length = bit_length(total)
            above_one = rounding_shift(total << 31 - length, 14) - (1 << 16)
            inverse = interpolate(inverse_curve, np.minimum(above_one - 32768, 32767))
            return rounding_shift(powers * inverse, length - 1)

        return softmax


def _below_maximum(values: Array) -> Array:
    return values.max(axis=-1, keepdims=True).astype(np.int64) - values


def _has_standard_scale(output: Tensor) -> bool:
    """LiteRT's kernels assume an output that spans 0 to 1. ONNX models need not keep to that."""
    return output.itemsize == 2 or math.isclose(scale_of(output), 1 / 256, rel_tol=1e-3)
