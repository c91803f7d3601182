"""What the hardware computes for one operation, on plain arrays of (height, width, depth).

The emulator and the planner's simulator both come here, so the two cannot disagree.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.operation import (
    ELEMENTWISE,
    RESIZES,
    UNARY,
    Arithmetic,
    OperandScale,
    OperationKind as Kind,
    ResizeAxis,
    Window,
)
from npuviz.compiler.targets.ethos_u.output_unit import TYPE_RANGES, activate, rescale

# Rows are computed in bands of about this many values, so that the temporaries stay in the cache.
_BAND_ELEMENTS = 1 << 15
_EXACT_IN_FLOAT32 = 1 << 24
_ALL = slice(None)
_ACCUMULATE: dict[Kind, np.ufunc] = {Kind.MAX_POOL: np.maximum, Kind.MIN_POOL: np.minimum}


class ScaleRecords(NamedTuple):
    """For each output channel, in int64: (sum + bias) * multiplier / 2**shift."""

    bias: Array
    multiplier: Array
    shift: Array


class Filters:
    """Weights made ready once for many operations.

    They are (output channel, row, column, input channel) with the zero point removed; a depthwise
    convolution's have one input channel.
    """

    def __init__(self, weights: Array) -> None:
        self.shape = weights.shape
        self._matrix = weights.reshape(len(weights), -1).astype(np.float32)
        self._gain = float(np.abs(self._matrix).sum(axis=1, dtype=np.float64).max())

    def matrix(self, largest_input: int, channels: slice) -> Array:
        """A row for each channel, in the narrowest float type in which every partial sum is exact."""
        exact = self._gain * largest_input < _EXACT_IN_FLOAT32
        return self._matrix[channels] if exact else self._matrix[channels].astype(np.float64)


def compute(
    arithmetic: Arithmetic,
    dtype: str,
    ifm: Array,
    ifm2: Array | None = None,
    *,
    filters: Filters | None = None,
    records: ScaleRecords | None = None,
    table: Array | None = None,
    size: tuple[int, int] | None = None,
    channels: slice = _ALL,
    sums: Array | None = None,
) -> Array:
    """The output, of type `dtype`.

    `table` has 256 entries of the output's type, or for a 16-bit index 512 pairs of int16: base and slope.
    `size` is the output's height and width, by default all that the padded input gives.
    `channels` picks some of the filters and records. `sums` is what the accumulators start with, and is
    also what comes back, as int64, from an operation that keeps its sums.
    """
    if arithmetic.takes_records and not arithmetic.keeps_sums:
        assert records is not None
        records = ScaleRecords(*(column[channels] for column in records))
    else:
        records = None
    if arithmetic.kind in ELEMENTWISE:
        return _elementwise(arithmetic, dtype, ifm, ifm2, table)
    if arithmetic.kind in RESIZES:
        assert size is not None
        values = _resize(arithmetic, _centred(ifm, arithmetic.input_zero_point), size)
    elif arithmetic.kind is Kind.MATMUL:
        assert ifm2 is not None
        right = _centred(ifm2, arithmetic.input2_zero_point, np.float64)
        values = _centred(ifm, arithmetic.input_zero_point, np.float64) @ right.swapaxes(1, 2)
    elif arithmetic.kind is Kind.NULL_POOL:
        assert sums is not None
        values, sums = sums, None
    elif filters is not None:
        values = _convolve(arithmetic, ifm, filters, channels, size)
    else:
        values = _pool(arithmetic, ifm, size)
    if sums is not None:
        values = _ACCUMULATE.get(arithmetic.kind, np.add)(values.astype(np.int64), sums)
    if arithmetic.keeps_sums:
        return values.astype(np.int64)

    output = np.empty(values.shape, dtype)
    flat_values, flat_output = values.reshape(-1, values.shape[2]), output.reshape(-1, values.shape[2])
    band = _BAND_ELEMENTS // values.shape[2] + 1
    for start in range(0, len(flat_values), band):
        part = flat_values[start : start + band].astype(np.int64)
        if records is not None:
            part += records.bias
            part = rescale(part, records.multiplier, records.shift, arithmetic.rounding)
        elif arithmetic.scale is not None and not arithmetic.divides:
            part = rescale(part, *arithmetic.scale, arithmetic.rounding)
        flat_output[start : start + band] = activate(arithmetic, dtype, part, table)
    return output


def _centred(values: Array, zero_point: int, dtype: type | np.dtype = np.int64) -> Array:
    centred = values.astype(dtype)
    if zero_point:
        centred -= zero_point
    return centred


def _windows(window: Window, values: Array, size: tuple[int, int] | None, fill: int = 0) -> Array:
    """A view of (row, column, tap row, tap column, channel)."""
    top, bottom, left, right = window.padding
    factor = 2 if window.upscale else 1
    height, width, depth = values.shape[0] * factor, values.shape[1] * factor, values.shape[2]
    (down, across), (tall, wide) = window.stride, window.extent
    rows, columns = size or (
        (height + top + bottom - tall) // down + 1,
        (width + left + right - wide) // across + 1,
    )
    needed = (rows - 1) * down + tall, (columns - 1) * across + wide
    if factor > 1 or top or left or bottom or right or needed[0] > height or needed[1] > width:
        padded = np.full(
            (max(needed[0], top + height), max(needed[1], left + width), depth), fill, values.dtype
        )
        inner = padded[top : top + height, left : left + width]
        if window.upscale == "nearest":
            inner[...] = values.repeat(2, axis=0).repeat(2, axis=1)
        else:
            inner[::factor, ::factor] = values
        # Upscaling gives an even size, so its last row or column may lie in the padding.
        padded[needed[0] - bottom :] = padded[:, needed[1] - right :] = fill
        values = padded
    row, pixel, channel = values.strides
    strides = (row * down, pixel * across, row * window.dilation[0], pixel * window.dilation[1], channel)
    return as_strided(values, (rows, columns, *window.size, depth), strides, writeable=False)


def _convolve(
    arithmetic: Arithmetic, ifm: Array, filters: Filters, channels: slice, size: tuple[int, int] | None
) -> Array:
    zero_point, (low, high) = arithmetic.input_zero_point, TYPE_RANGES[ifm.dtype.name]
    matrix = filters.matrix(max(high - zero_point, zero_point - low), channels)
    windows = _windows(arithmetic.window, _centred(ifm, zero_point, matrix.dtype), size)
    if arithmetic.kind is Kind.DEPTHWISE:
        taps = np.ascontiguousarray(matrix.T).reshape(windows.shape[2:])
        return np.einsum("hwijc,ijc->hwc", windows, taps)
    rows, columns = windows.shape[:2]
    sums = np.empty((rows, columns, len(matrix)), matrix.dtype)
    band = 32 * _BAND_ELEMENTS // (columns * matrix.shape[1]) + 1
    for top in range(0, rows, band):
        patches = windows[top : top + band].reshape(-1, matrix.shape[1])
        np.matmul(patches, matrix.T, out=sums[top : top + band].reshape(len(patches), -1))
    return sums


def _pool(arithmetic: Arithmetic, ifm: Array, size: tuple[int, int] | None) -> Array:
    kind, window = arithmetic.kind, arithmetic.window
    values = _centred(ifm, arithmetic.input_zero_point, np.int32 if ifm.itemsize < 4 else np.int64)
    limits = np.iinfo(values.dtype)
    if kind is Kind.MAX_POOL:
        return _reduce(np.maximum, _windows(window, values, size, limits.min))
    if kind is Kind.MIN_POOL:
        return _reduce(np.minimum, _windows(window, values, size, limits.max))
    if kind in (Kind.ARGMAX_X, Kind.ARGMAX_Y):
        windows = _windows(window, values, size, limits.min)
        # The accumulator holds the position above the low 16 bits, which hold the value.
        axis = 3 if kind is Kind.ARGMAX_X else 2
        return windows.max(axis=5 - axis).argmax(axis=2) << 16
    if kind is Kind.DEPTH_SUM:
        values = values.sum(axis=2, keepdims=True, dtype=np.int64)
    sums = _reduce(np.add, _windows(window, values.astype(np.int64, copy=False), size))
    if arithmetic.divides:
        ones = np.ones((*ifm.shape[:2], 1), np.int64)
        counts = np.maximum(_reduce(np.add, _windows(window, ones, size)), 1)
        return np.sign(sums) * ((np.abs(sums) + counts // 2) // counts)
    return sums


def _reduce(function: np.ufunc, windows: Array) -> Array:
    rows, columns, tall, wide, _ = windows.shape
    if tall * wide > rows * columns:
        return function.reduce(windows, axis=(2, 3))
    result = windows[:, :, 0, 0].copy()
    for tap in range(1, tall * wide):
        function(result, windows[:, :, tap // wide, tap % wide], out=result)
    return result


def _resize(arithmetic: Arithmetic, values: Array, size: tuple[int, int]) -> Array:
    assert arithmetic.resize is not None
    for axis in (0, 1):
        values = _resample(arithmetic.kind, values, axis, arithmetic.resize[axis], size[axis])
    # The result stands above the low 16 bits of the accumulator.
    return values << 16


def _resample(kind: Kind, values: Array, axis: int, sampling: ResizeAxis, count: int) -> Array:
    before, fraction = np.divmod(np.arange(count) * sampling.step + sampling.offset, sampling.unit)
    if kind is not Kind.RESIZE_BILINEAR:
        nearest = before + (2 * fraction >= sampling.unit) * (kind is Kind.RESIZE_NEAREST)
        return values.take(nearest, axis, mode="clip")
    weight = fraction.reshape(-1, *(1,) * (2 - axis))
    first, second = values.take(before, axis, mode="clip"), values.take(before + 1, axis, mode="clip")
    return first * (sampling.unit - weight) + second * weight


def _elementwise(
    arithmetic: Arithmetic, dtype: str, ifm: Array, ifm2: Array | None, table: Array | None
) -> Array:
    if arithmetic.scalar is not None:
        ifm2 = np.full((1, 1, 1), arithmetic.scalar, np.int64)
    if arithmetic.kind in UNARY and ifm2 is not None:
        ifm, ifm2 = ifm2, None
    shape = ifm.shape if ifm2 is None else np.broadcast_shapes(ifm.shape, ifm2.shape)
    if ifm.itemsize == 1 and ifm.size > 1024 and (ifm2 is None or ifm2.size == 1):
        # There are only 256 results, however large the input is.
        every = np.arange(256, dtype=np.uint8).view(ifm.dtype).reshape(1, 1, -1)
        return _elementwise(arithmetic, dtype, every, ifm2, table).ravel().take(ifm.view(np.uint8))
    wide = ifm.itemsize >= 4 or (np.dtype(dtype).itemsize >= 4 and not arithmetic.u85)
    output = np.empty(shape, dtype)
    band = _BAND_ELEMENTS // (shape[1] * shape[2]) + 1
    for top in range(0, shape[0], band):
        rows = slice(top, top + band)
        a = _centred(ifm[rows] if len(ifm) > 1 else ifm, arithmetic.input_zero_point)
        if ifm2 is None:
            values = _unary(arithmetic, a)
        else:
            b = _centred(ifm2[rows] if len(ifm2) > 1 else ifm2, arithmetic.input2_zero_point)
            values = _binary(arithmetic, *((b, a) if arithmetic.swapped else (a, b)), wide=wide)
        output[rows] = activate(arithmetic, dtype, values, table)
    return output


def _scaled_operand(values: Array, scale: OperandScale) -> Array:
    return rescale(values, *scale)


def _unary(arithmetic: Arithmetic, a: Array) -> Array:
    kind, scale, rounding = arithmetic.kind, arithmetic.scale or (1, 0), arithmetic.rounding
    if kind is Kind.LEAKY_RELU:
        if not arithmetic.u85:
            return np.where(a < 0, rescale(a.copy(), *scale, rounding), a)
        below, above = (_scaled_operand(a.copy(), each) for each in (arithmetic.b_scale, arithmetic.a_scale))
        a = np.where(a < 0, below, above)
    elif kind is Kind.CLZ:
        return 32 - np.frexp(a & 0xFFFFFFFF)[1].astype(np.int64)
    else:
        a = _scaled_operand(a, arithmetic.a_scale)
        a = np.abs(a) if kind is Kind.ABS else ~a
    return rescale(a, *scale, rounding)


_BINARY: dict[Kind, Callable[[Array, Array], Array]] = {
    Kind.MUL: np.multiply,
    Kind.ADD: np.add,
    Kind.SUB: np.subtract,
    Kind.MIN: np.minimum,
    Kind.MAX: np.maximum,
    Kind.SHL: lambda a, b: a << (b & 31),
    Kind.LSR: lambda a, b: (a & 0xFFFFFFFF) >> (b & 31),
    Kind.DIV: lambda a, b: np.sign(a) * np.sign(b) * (np.abs(a) // np.maximum(np.abs(b), 1)),
    # True is all ones.
    Kind.EQUAL: lambda a, b: np.where(a == b, -1, 0),
    Kind.NOT_EQUAL: lambda a, b: np.where(a != b, -1, 0),
    Kind.GREATER_EQUAL: lambda a, b: np.where(a >= b, -1, 0),
    Kind.GREATER: lambda a, b: np.where(a > b, -1, 0),
    Kind.AND: np.bitwise_and,
    Kind.OR: np.bitwise_or,
    Kind.XOR: np.bitwise_xor,
    Kind.AND_NOT: lambda a, b: a & ~b,
}


def _binary(arithmetic: Arithmetic, a: Array, b: Array, wide: bool) -> Array:
    kind = arithmetic.kind
    shift_only = wide and (kind is Kind.MUL or not arithmetic.u85)
    if not shift_only:
        a, b = _scaled_operand(a, arithmetic.a_scale), _scaled_operand(b, arithmetic.b_scale)
    if kind is Kind.SHR:
        return rescale(a + np.zeros_like(b), 1, b & 63, arithmetic.rounding)
    values = _BINARY[kind](a, b)
    if arithmetic.scale is None or not (arithmetic.u85 or kind in (Kind.MUL, Kind.ADD, Kind.SUB)):
        return values
    multiplier, shift = arithmetic.scale
    return rescale(values, 1 if shift_only else multiplier, shift, arithmetic.rounding)
