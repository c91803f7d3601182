"""What Vela's streams cannot show. The rest is tested through them, in `tests/backends/`."""

import math
from fractions import Fraction

import numpy as np
import pytest

from npuviz.compiler.targets.ethos_u.arithmetic import Filters, ScaleRecords, compute
from npuviz.compiler.targets.ethos_u.operation import Arithmetic, OperationKind as Kind, Rounding, Scale
from npuviz.compiler.targets.ethos_u.output_unit import rescale

HALF = Fraction(1, 2)


def upwards(value):
    return math.floor(value + HALF)


def away(value):
    return upwards(value) if value >= 0 else -upwards(-value)


def twice(second):
    return lambda value, shift: (
        upwards(value)
        if shift <= 31
        else second(Fraction(upwards(value * 2 ** (shift - 31)), 2 ** (shift - 31)))
    )


ROUNDINGS = {
    Rounding.DOUBLE: twice(away),
    Rounding.DOUBLE_UPWARDS: twice(upwards),
    Rounding.NATURAL: lambda value, _: upwards(value),
    Rounding.AWAY_FROM_ZERO: lambda value, _: away(value),
    Rounding.TRUNCATE: lambda value, _: math.trunc(value),
    Rounding.FLOOR: lambda value, _: math.floor(value),
}


@pytest.mark.parametrize("rounding", Rounding)
def test_rounding_against_fractions(rounding):
    values = np.arange(-40, 41)
    for multiplier, shift in (
        (1, 0),
        (1, 1),
        (3, 3),
        (1 << 30, 31),
        (1 << 30, 33),
        (1518500250, 34),
        (7, 62),
    ):
        expected = [
            ROUNDINGS[rounding](Fraction(value * multiplier, 2**shift), shift) for value in values.tolist()
        ]
        assert rescale(values.copy(), multiplier, shift, rounding).tolist() == expected
        for_each = np.full(len(values), multiplier), np.full(len(values), shift)
        assert rescale(values.copy(), *for_each, rounding).tolist() == expected


def test_sums_too_large_for_float32_are_exact():
    numbers = np.random.default_rng(0)
    weights, data = numbers.integers(200, 256, (4, 1, 1, 3000)), numbers.integers(200, 256, (1, 2, 3000))
    records = ScaleRecords(np.arange(4), np.ones(4, int), np.zeros(4, int))
    given = {"filters": Filters(weights), "records": records, "channels": slice(1, 3)}
    found = compute(Arithmetic(Kind.CONVOLUTION), "int32", data.astype(np.uint8), **given)
    assert np.array_equal(found, data @ weights[1:3, 0, 0].T + [1, 2])


@pytest.mark.parametrize(
    ("input_type", "output_type", "fields", "expected"),
    [
        ("int16", "int16", {}, 50),
        ("int32", "int16", {}, 35),  # The multiplier is ignored.
        ("int16", "int32", {"clamp": (0, 9)}, 30),  # So are the zero point and the clamp,
        ("int16", "int32", {"clamp": (0, 33), "forced_range": "int16"}, 33),  # unless the range is forced.
        ("int16", "int32", {"clamp": None, "u85": True}, 95),
    ],
)
def test_32_bit_data(input_type, output_type, fields, expected):
    fields = {"scale": Scale(3, 1), "scalar": 6, "output_zero_point": 5, "clamp": (0, 50)} | fields
    assert (
        compute(Arithmetic(Kind.MUL, **fields), output_type, np.full((1, 1, 1), 10, input_type)) == expected
    )
