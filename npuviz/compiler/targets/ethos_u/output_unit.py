"""The last steps of every operation: scaling and rounding, then zero point, clamp and table."""

from typing import Any

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.ops.arithmetic.tables import logistic_at, tanh_at
from npuviz.compiler.targets.ethos_u.operation import (
    Arithmetic,
    Rounding,
)
from npuviz.errors import NpuvizError

TYPE_RANGES = {
    name: (int(np.iinfo(name).min), min(int(np.iinfo(name).max), (1 << 63) - 1))
    for name in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
}


def rescale(
    values: Array, multiplier: Array | int, shift: Array | int, rounding: Rounding, first_bit: int = 31
) -> Array:
    """values * multiplier / 2**shift, rounded. `values` are int64, and are overwritten."""
    if not isinstance(multiplier, int) or multiplier != 1:
        values *= multiplier
    if isinstance(shift, int) and shift == 0:
        return values
    half: Any = (shift > 0) * (1 << (shift - 1) % 64)
    above: Any
    below: Any
    # What is added before the shift, to a value that is not negative and to one that is.
    if rounding is Rounding.DOUBLE or rounding is Rounding.DOUBLE_UPWARDS:
        nudge = (shift > first_bit) * (1 << first_bit >> 1)
        above, below = half + nudge, half - nudge if rounding is Rounding.DOUBLE else None
    elif rounding is Rounding.NATURAL:
        above, below = half, None
    elif rounding is Rounding.AWAY_FROM_ZERO:
        above, below = half, half - (shift > 0)
    else:
        above, below = 0, half - (shift > 0) + half if rounding is Rounding.TRUNCATE else None
    if below is not None:
        negative = values >> 63
        negative &= below - above
        values += negative
    values += above
    values >>= shift
    return values


def activate(arithmetic: Arithmetic, dtype: str, values: Array, table: Array | None) -> Array:
    """The steps after scaling. `values` are int64, and are overwritten."""
    if arithmetic.function:
        values = _curve(arithmetic, dtype, values, table)
        return values.clip(*arithmetic.clamp or TYPE_RANGES[dtype])
    low, high = first, _ = TYPE_RANGES[arithmetic.forced_range or dtype]
    entries = high - low + 1
    if entries <= 1 << 16 or arithmetic.u85:
        if arithmetic.output_zero_point:
            values += arithmetic.output_zero_point
        if arithmetic.clamp:
            low, high = max(low, arithmetic.clamp[0]), min(high, arithmetic.clamp[1])
    np.minimum(np.maximum(values, low, out=values), high, out=values)
    if arithmetic.table is None:
        return values
    assert table is not None
    if entries > 1 << 16:
        raise NpuvizError(f"a table cannot be looked up by {dtype} values unless their range is forced")
    values -= first
    if entries == 256:
        return table.take(values)
    pairs = table.reshape(-1, 2).astype(np.int64).take(values >> 7, axis=0)
    fine = (pairs[..., 0] << 7) + pairs[..., 1] * (values & 127)
    return fine if dtype == "int32" else ((fine + 64) >> 7).clip(*TYPE_RANGES[dtype])


def _curve(arithmetic: Arithmetic, dtype: str, values: Array, table: Array | None) -> Array:
    """Tanh or sigmoid, of values in steps of 1 / (3 * 4096).

    The curves that are built into the U55 and U65 are not published. Vela feeds them just as TensorFlow
    Lite's int16 kernels feed theirs, and gives the U85 those kernels' table, so they are taken to be equal.
    """
    is_tanh = arithmetic.function == "tanh"
    if dtype != "int16" or arithmetic.output_zero_point:
        raise NpuvizError(f"the NPU's built-in {arithmetic.function} to {dtype} cannot be emulated exactly")
    if table is None:
        return tanh_at(values) if is_tanh else logistic_at(values)
    bits = 8 if is_tanh else 9
    values = values.clip(1 - (256 << bits), (256 << bits) - 1)
    pairs = table.reshape(-1, 2).astype(np.int64).take((values >> bits) + 256, axis=0)
    fine = (pairs[..., 0] << bits) + pairs[..., 1] * (values & (1 << bits) - 1) - (values < 0)
    return (fine + (1 << 7)) >> 8 if is_tanh else (fine + (1 << 24) + (1 << 9)) >> 10
