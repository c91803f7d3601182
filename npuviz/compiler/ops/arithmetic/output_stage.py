"""From a layer's sums of products to its output: bias, scale, rounding and the fused activation."""

from collections.abc import Callable

import numpy as np

from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.ops.arithmetic.encoding import Bounds, saturator, stored_bounds, zero_point_of
from npuviz.compiler.ops.arithmetic.fixed_point import Multiplier, round_half_away

Stage = Callable[[Array], Array]


def rounded_twice(scales: Array, bias: Array, output: Tensor, bounds: Bounds) -> Stage:
    """`Multiplier.apply`, with both roundings folded into one addition and one shift.

    Most of a simulation's time is spent here, so every step is in place.
    """
    multiplier, narrow = Multiplier.of(scales), _narrowing(output, bounds)
    factor, shift = multiplier.mantissa, -multiplier.exponent
    if shift.min(initial=0) < 0:
        return lambda sums: narrow(multiplier.apply(sums.astype(np.int64) + bias))
    rounding = (1 << 30) + ((1 << shift) >> 1 << 31)
    # Negative halves round down, unless the activation discards every negative value anyway.
    keeps_negatives = stored_bounds(output, bounds)[0] < zero_point_of(output)
    downwards = np.where(shift > 0, -1 << 31, 0)
    scaled_bias, total_shift = bias * factor, shift + 31
    rounded_bias = scaled_bias + rounding

    def finish(sums: Array) -> Array:
        values = sums.astype(np.int32).astype(np.int64)  # Twice as quick as the direct cast.
        values *= factor
        if keeps_negatives:
            values += scaled_bias
            values += ((values >> 63) & downwards) + rounding
        else:
            values += rounded_bias
        values >>= total_shift
        return narrow(values)

    return finish


def rounded_once(scales: Array, bias: Array, output: Tensor, bounds: Bounds) -> Stage:
    """For sums of 64 bits."""
    multiplier, narrow = Multiplier.of(scales), _narrowing(output, bounds)
    return lambda sums: narrow(multiplier.apply_wide(sums.astype(np.int64) + bias))


def rounded_in_float(scales: Array, bias: Array, output: Tensor, bounds: Bounds) -> Stage:
    narrow = _narrowing(output, bounds)
    return lambda sums: narrow(round_half_away((sums.astype(np.float64) + bias) * scales).astype(np.int64))


def unrounded(bias: Array, output: Tensor, bounds: Bounds) -> Stage:
    saturate = saturator(output, bounds)
    return lambda sums: saturate(sums + bias)


def _narrowing(output: Tensor, bounds: Bounds) -> Stage:
    dtype, zero_point = output.numpy_dtype, zero_point_of(output)
    low, high = (np.int64(bound - zero_point) for bound in stored_bounds(output, bounds))
    offset = np.array(zero_point).astype(dtype)

    def narrow(values: Array) -> Array:
        # Adding the zero point in the narrow type is quicker. It wraps back whatever the cast wrapped.
        stored = values.clip(low, high, out=values).astype(dtype)
        stored += offset
        return stored

    return narrow
