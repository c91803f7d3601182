"""Exponentials, reciprocals and roots in fixed point, step for step as gemmlowp approximates them.

A value of `bits` bits has a sign, `integer_bits` and a fraction. Results have no integer bits.
"""

import math

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.ops.arithmetic.fixed_point import (
    Multiplier,
    bit_length,
    fraction_product,
    rounding_shift,
    saturating_shift,
)

_SMALLEST_EXPONENT = -32


def _constant(real: float, bits: int, integer_bits: int = 0) -> int:
    return round(real * 2 ** (bits - 1 - integer_bits))


def _almost_one(bits: int) -> int:
    return (1 << bits - 1) - 1


def _exp_of_last_quarter(values: Array, bits: int) -> Array:
    """exp on [-1/4, 0), from four terms of its series around -1/8."""
    x = values + _constant(1 / 8, bits)
    square = fraction_product(x, x, bits)
    higher = rounding_shift(fraction_product(square, square, bits), 2) + fraction_product(square, x, bits)
    series = x + rounding_shift(fraction_product(higher, _constant(1 / 3, bits), bits) + square, 1)
    centre = _constant(math.exp(-1 / 8), bits)
    return np.minimum(centre + fraction_product(series, centre, bits), _almost_one(bits))


def exp_of_negative(values: Array, integer_bits: int, bits: int = 32) -> Array:
    fraction_bits = bits - 1 - integer_bits
    quarter = 1 << fraction_bits - 2
    last_quarter = (values & quarter - 1) - quarter
    result = _exp_of_last_quarter(last_quarter << integer_bits, bits)
    quarters = last_quarter - values
    for power in range(-2, min(integer_bits, 5)):
        scaled = fraction_product(result, _constant(math.exp(-(2**power)), bits), bits)
        result = np.where(quarters & 1 << fraction_bits + power, scaled, result)
    result = np.where(values < _SMALLEST_EXPONENT << fraction_bits, 0, result)
    return np.where(values == 0, _almost_one(bits), result)


def _two_over_one_plus(values: Array, bits: int) -> Array:
    """2 / (1 + x) on [0, 1] by Newton's method. The result has two integer bits."""
    half_divisor = (values + _almost_one(bits) + 1) >> 1
    guess = _constant(48 / 17, bits, 2) + fraction_product(half_divisor, _constant(-32 / 17, bits, 2), bits)
    for _ in range(3):
        error = _constant(1, bits, 2) - fraction_product(half_divisor, guess, bits)
        guess = guess + saturating_shift(fraction_product(guess, error, bits), 2, bits)
    return guess


def logistic(values: Array, integer_bits: int, bits: int) -> Array:
    decay = exp_of_negative(-np.abs(values), integer_bits, bits)
    upper = saturating_shift(_two_over_one_plus(decay, bits), 1, bits)
    return np.select([values > 0, values < 0], [upper, _almost_one(bits) - upper], _constant(0.5, bits))


def tanh(values: Array, integer_bits: int, bits: int) -> Array:
    decay = exp_of_negative(-np.abs(values), integer_bits + 1, bits)
    return np.sign(values) * saturating_shift(
        _two_over_one_plus(decay, bits) - _constant(1, bits, 2), 2, bits
    )


def reciprocal(values: Array) -> Multiplier:
    """1 / x for positive integers."""
    length = bit_length(values)
    above_one = (values << 32 - length) - (1 << 31)
    return Multiplier(saturating_shift(_two_over_one_plus(above_one, 32), 1), 1 - length)


def inverse_square_root(values: Array) -> Multiplier:
    """1 / sqrt(x) for integers, by Newton's method. Anything below 2 gives almost 1."""
    pairs = (29 - bit_length(np.maximum(values, 2))) >> 1
    normalised = np.maximum(values, 2) << np.maximum(2 * pairs, 0) >> np.maximum(-2 * pairs, 0)
    half = rounding_shift(normalised >> 1, 1)
    guess = np.full_like(half, _constant(1, 32, 3))
    for _ in range(5):
        cube = saturating_shift(fraction_product(fraction_product(guess, guess), guess), 6)
        guess = saturating_shift(
            fraction_product(guess, _constant(1.5, 32, 3)) - fraction_product(half, cube), 3
        )
    mantissa = fraction_product(guess, _constant(math.sqrt(0.5), 32)) << np.maximum(pairs - 11, 0)
    return Multiplier(
        np.where(values > 1, mantissa, _almost_one(32)), np.where(values > 1, np.minimum(pairs - 11, 0), 0)
    )
