"""Real factors as the hardware's multipliers and shifts."""

import math

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.ops.arithmetic.fixed_point import Multiplier
from npuviz.compiler.targets.ethos_u.lowering.primitives import Unwritable
from npuviz.compiler.targets.ethos_u.operation import Scale

LARGEST_FACTOR = 2.0**30
_LONGEST_SHIFT = 62


def scale_for(factor: float) -> Scale:
    """With double rounding, it multiplies as TensorFlow Lite does. This is `Multiplier.of` without NumPy."""
    if not 0 <= factor < LARGEST_FACTOR:
        raise Unwritable(f"Its scales need a factor of {factor:g}, which the NPU cannot apply.")
    fraction, exponent = math.frexp(factor)
    multiplier, shift = int(fraction * 2**31 + 0.5), 31 - exponent
    if multiplier == 1 << 31:
        multiplier, shift = 1 << 30, shift - 1
    return Scale(multiplier, shift) if shift <= _LONGEST_SHIFT else Scale(0, 31)


def divisor(count: int) -> Scale:
    """With natural rounding, it divides and sends halves away from zero, because it is slightly too large."""
    if count == 1:
        return Scale()
    bits = (count - 1).bit_length()
    return Scale(((1 << 31 + bits) + (1 << bits)) // count, 31 + bits)


def full_scales(factors: Array) -> tuple[Array, Array]:
    """`scale_for`, for each channel."""
    mantissa, exponent = Multiplier.of(factors)
    return mantissa, 31 - exponent


def short_scales(factors: Array) -> tuple[Array, Array]:
    """Multipliers of 16 bits, for sums of more than 32."""
    multiplier = Multiplier.of(factors)
    return multiplier.short_mantissa, 15 - multiplier.exponent


def tie_breaking_scales(factors: Array) -> tuple[Array, Array]:
    """With natural rounding, as near as can be to a product in floating point with halves away from zero.

    Only a factor that the multiplier holds exactly gives halves. It is raised by one step to break them.
    """
    multiplier, shift = full_scales(factors)
    is_exact = np.ldexp(multiplier, -shift) == factors
    return np.minimum(multiplier + is_exact, (1 << 31) - 1), shift
