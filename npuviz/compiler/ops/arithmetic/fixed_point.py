"""Integer multiplication by real numbers. Values are held in int64, so that products cannot overflow."""

import math
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from npuviz.compiler.ir import Array

Integers = Array | int


def round_half_away(values: npt.ArrayLike) -> Array:
    """C's `round`. NumPy's own sends halves to the even neighbour."""
    fraction, whole = np.modf(values)
    return whole + np.trunc(2 * fraction)


def divide_towards_zero(dividend: Array, divisor: Integers) -> Array:
    """C's integer division."""
    return (dividend - np.fmod(dividend, divisor)) // divisor


def rounding_shift(values: Array, shift: Integers) -> Array:
    """Divides by 2 ** shift; halves go away from zero."""
    half = (1 << shift) >> 1
    return (values + half - ((values < 0) & (half > 0))) >> shift


def saturating_shift(values: Array, shift: int, bits: int = 32) -> Array:
    return np.clip(values << shift, -(1 << bits - 1), (1 << bits - 1) - 1)


def fraction_product(left: Array, right: Integers, bits: int = 32) -> Array:
    """The product of two fractions of `bits` bits; halves go up."""
    product: Array = left * right
    return (product + (1 << bits - 2)) >> bits - 1


def power_of_two(scale: float) -> int | None:
    """The exponent, if the scale is as near to a power of two as LiteRT asks."""
    exponent = math.log2(scale)
    return round(exponent) if abs(exponent - round(exponent)) < 1e-3 else None


def bit_length(values: Array) -> Array:
    return np.frexp(values)[1].astype(np.int64)


class Multiplier(NamedTuple):
    """Real numbers as mantissa * 2 ** (exponent - 31): 0.375 is (0.75 * 2 ** 31, -1)."""

    mantissa: Array
    exponent: Array

    @classmethod
    def of(cls, real: npt.ArrayLike) -> "Multiplier":
        fraction, exponent = np.frexp(np.asarray(real, np.float64))
        mantissa = round_half_away(fraction * 2**31).astype(np.int64)
        carry = (mantissa == 1 << 31).astype(np.int64)
        in_range = exponent + carry >= -31
        return cls((mantissa >> carry) * in_range, (exponent + carry) * in_range)

    @property
    def short_mantissa(self) -> Array:
        """The mantissa rounded to 16 bits."""
        return np.minimum((self.mantissa + (1 << 15)) >> 16, 0x7FFF)

    def shifted(self, bits: Integers) -> "Multiplier":
        """This multiplier times 2 ** bits."""
        return Multiplier(self.mantissa, self.exponent + bits)

    def apply(self, values: Array) -> Array:
        """Rounds twice: after the mantissa's product, and again after the shift."""
        if (self.exponent > 0).any():
            values = _wrapping_shift(values, np.maximum(self.exponent, 0))
        return rounding_shift(fraction_product(values, self.mantissa), np.maximum(-self.exponent, 0))

    def apply_wide(self, values: Array) -> Array:
        """For values of up to 48 bits, which leave room for a mantissa of only 16. Rounds once."""
        shift = 15 - self.exponent
        return (values * self.short_mantissa + (1 << shift - 1)) >> shift


def _wrapping_shift(values: Array, shift: Array) -> Array:
    """In a 32-bit register, as in LiteRT. It shows where calibration gave a dead tensor a tiny scale."""
    return np.asarray(values << shift % 32).astype(np.int32).astype(np.int64)


def rescale(values: Array, real: npt.ArrayLike) -> Array:
    return Multiplier.of(real).apply(values)
