import numpy as np
import pytest

import npuviz as nv


@pytest.fixture(scope="module")
def result():
    b = nv.GraphBuilder()
    x = b.conv2d(b.conv2d(b.input((1, 32, 32, 2)), 48, 3), 48, 3)
    return nv.compile(b.build(b.conv2d(x, 2, 3)), "ethos-u55-128", optimise="size")


@pytest.mark.parametrize("buffering", ["rolling", " Recompute"])
@pytest.mark.parametrize("shape", [(1, 1, 32, 2), (1, 5, 32, 2), (1, 7, 10, 2), (1, 32, 32, 2)])
def test_a_fixed_cascade_has_the_asked_stripes_and_the_same_values(result, shape, buffering):
    fixed = result.with_stripes(0, shape, buffering)
    cascade = fixed.cascades[0]
    assert (cascade.stripe_shape, cascade.buffering) == (shape, buffering.strip().lower())
    assert cascade.stripes == -(-32 // shape[1]) * -(-32 // shape[2])
    run = fixed.simulate(check=True)
    assert np.array_equal(run.outputs[0], result.simulate().outputs[0])
    assert (run.arena_bytes, run.npu_cycles, fixed.point) == (fixed.sram_bytes, fixed.npu_cycles, None)


def test_taller_stripes_cost_memory_and_recomputing_costs_time(result):
    low, tall = (result.with_stripes(0, (1, rows, 32, 2)) for rows in (2, 8))
    assert low.sram_bytes < tall.sram_bytes
    assert low.with_stripes(0, buffering="recompute").npu_cycles > low.npu_cycles * 1.3
    streamed, buffered = (low.with_stripes(0, weights=mode) for mode in ("streamed", "single"))
    assert buffered.sram_bytes > streamed.sram_bytes


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((7,), "cascade"),
        ((0, (4, 4)), "4 positive sizes"),
        ((0, 0), "positive sizes"),
        ((0, (1, 4, 4, 1)), "not in both"),
        ((0, 4, "roling"), "rolling"),
        ((0, 4, None, "double"), "not double"),
    ],
)
def test_impossible_stripes_are_refused(result, arguments, complaint):
    with pytest.raises(nv.NpuvizError, match=complaint):
        result.with_stripes(*arguments)
