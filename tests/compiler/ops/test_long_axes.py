"""Operators that trace each output index to its input, on axes too long for a table."""

import tracemalloc

import numpy as np
import pytest

from npuviz.compiler import ops
from npuviz.compiler.ops.reads import LONGEST_TRACED_AXIS
from npuviz.text.units import MIB
from tests.single_operators import data, integers, node

# Each takes a row of some width to one at least as wide.
CASES = {
    "tile": (ops.Tile(), lambda width: (1, 1, 2, 1), lambda row: np.tile(row, 2)),
    "reverse": (ops.ReverseV2(), lambda width: (2,), np.flip),
    "mirror": (
        ops.MirrorPad(),
        lambda width: ((0, 0), (0, 0), (1, 1), (0, 0)),
        lambda row: np.pad(row, 1, "reflect"),
    ),
    "resize": (ops.ResizeNearest(), lambda width: (1, 2 * width), lambda row: row.repeat(2)),
}


def on_a_row(name, width):
    op, parameter, _ = CASES[name]
    return node(op, data((1, 1, width, 1)), integers(*parameter(width)))


@pytest.mark.parametrize("name", CASES)
def test_planning_takes_no_memory_for_the_length_of_an_axis(name):
    long = on_a_row(name, 20 * LONGEST_TRACED_AXIS)
    tracemalloc.start()
    long.op.propagators(long)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < MIB


@pytest.mark.parametrize("name", CASES)
def test_the_results_are_still_right(name):
    long = on_a_row(name, LONGEST_TRACED_AXIS + 1)
    values = np.random.default_rng(0).integers(-128, 128, long.input().shape, np.int8)
    [result] = ops.run_node(long, [values, long.input(1).values])
    assert np.array_equal(result.ravel(), CASES[name][2](values.ravel()))
