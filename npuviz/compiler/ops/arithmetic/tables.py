"""Functions of 8-bit and 16-bit integers, computed once for every input and then looked up."""

from collections.abc import Callable

import numpy as np

from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.ops.arithmetic.encoding import dequantise, scale_of, zero_point_of
from npuviz.compiler.ops.arithmetic.fixed_point import power_of_two, round_half_away

Function = Callable[[Array], Array]
Encoding = tuple[np.floating, int]
"""A scale, whose type is the precision to work in, and a zero point."""

_INT16_ENDS = np.array([-32768, 32767])
_SEGMENTS = 512
# TFLite's 16-bit logistic curve is 65536 / (1 + exp(-i / 24)), rounded, plus 1 where bit i is set here.
_RAISED_LOGISTIC_ENTRIES = 0x800000000000000000000000000000800011009020440005C0467BAEFA7BD110


def every_value(tensor: Tensor) -> Array:
    """All values of the tensor's type, in the order of their bit patterns."""
    return np.arange(256**tensor.itemsize, dtype=f"u{tensor.itemsize}").view(tensor.numpy_dtype)


def tabulated(function: Function, tensor: Tensor) -> Function:
    with np.errstate(all="ignore"):
        table = function(every_value(tensor))
    # A negative index counts from the table's end, which is where its bit pattern puts it.
    return table.take


def tabulated_pairs(
    function: Callable[[Array, Array], Array], left: Tensor, right: Tensor
) -> Callable[..., Array]:
    """For two 8-bit tensors."""
    table = function(every_value(left)[:, None], every_value(right)).ravel()
    return lambda row, column: table.take(row.view(np.uint8) * np.uint16(256) + column.view(np.uint8))


def correctly_rounded(function: Function, values: Array) -> Array:
    """NumPy's float32 functions can be a bit or two off C's, which is enough to change a table's entry."""
    return function(values.astype(np.float64)).astype(values.dtype)


def through_reals(function: Function, values: Array, data: Tensor, output: Tensor) -> Array:
    """A real function of quantised values, not yet saturated. LiteRT interpolates it for int16."""
    if data.dtype == output.dtype == "int16":
        curve = sampled_curve(function, (scale_of(data), zero_point_of(data)), (scale_of(output), 0))
        return interpolate(curve, values.astype(np.int64)) + zero_point_of(output)
    steps = round_half_away(function(dequantise(values, data)) * (1 / scale_of(output)))
    return np.nan_to_num(steps) + zero_point_of(output)


def sampled_curve(function: Function, data: Encoding, output: Encoding) -> Array:
    """The ends of 512 straight segments over int16, each moved to halve the error at its middle."""
    (first, last), (low, high) = (
        scale * (_INT16_ENDS - zero_point).astype(scale.dtype) for scale, zero_point in (data, output)
    )
    step, gain = (last - first) / _SEGMENTS, 65536 / (high - low)
    edges = first + np.arange(_SEGMENTS + 1, dtype=step.dtype) * step

    def sample(points: Array) -> Array:
        return np.clip(np.nan_to_num(function(points) * gain), -(2**30), 2**30)

    starts, middles = round_half_away(sample(edges[:-1])), round_half_away(sample(edges[:-1] + step / 2))
    error = round_half_away((sample(edges[1:]) + starts) / 2) - middles
    points = np.append(starts - round_half_away(error / 2), round_half_away(sample(np.array([last]))))
    return np.clip(points, *_INT16_ENDS).astype(np.int64)


def interpolate(curve: Array, values: Array) -> Array:
    segment = (values >> 7) + _SEGMENTS // 2
    start = curve[segment]
    return start + (((curve[segment + 1] - start) * (values & 127) + 64) >> 7)


def logistic_int16(values: Array, scale: float) -> Array:
    return logistic_at(_curve_positions(values, scale, exact_exponents=(-12,)))


def logistic_at(positions: Array) -> Array:
    """Of values in steps of 1 / (3 * 4096)."""
    upper = _logistic_curve(np.abs(positions), fraction_bits=9, ceiling=0x7FFF << 10)
    return (np.where(positions >= 0, upper, (1 << 25) - upper - 1) + (1 << 9)) >> 10


def tanh_int16(values: Array, scale: float) -> Array:
    return tanh_at(_curve_positions(values, scale, exact_exponents=(-12, -11)))


def tanh_at(positions: Array) -> Array:
    """From tanh(x) = 2 * logistic(2 * x) - 1."""
    upper = _logistic_curve(np.abs(positions), fraction_bits=8, ceiling=0xFFFF << 8) - (1 << 23)
    return (np.where(positions >= 0, upper, -upper - 1) + (1 << 7)) >> 8


def _curve_positions(values: Array, scale: float, exact_exponents: tuple[int, ...]) -> Array:
    """The values in steps of 1 / (3 * 4096), by a multiplier of 15 bits."""
    if (exponent := power_of_two(scale)) in exact_exponents:
        scale = 2.0**exponent
    multiplier, shift = scale * 4096 * 3, 0
    while multiplier <= 32767 / 2 and shift <= 30:
        multiplier, shift = multiplier * 2, shift + 1
    return (values * int(multiplier) + (1 << shift >> 1)) >> shift


def _logistic_curve(positions: Array, fraction_bits: int, ceiling: int) -> Array:
    raised = [_RAISED_LOGISTIC_ENTRIES >> index & 1 for index in range(256)]
    curve = np.rint(65536 / (1 + np.exp(np.arange(256) / -24))).astype(np.int64) + raised
    segment, along = np.divmod(positions, 1 << fraction_bits)
    start, end = curve.take(segment, mode="clip"), curve.take(segment + 1, mode="clip")
    return np.where(segment >= 255, ceiling, (start << fraction_bits) + along * (end - start))
