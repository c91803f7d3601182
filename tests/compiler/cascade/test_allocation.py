import itertools

import pytest
from hypothesis import given, strategies as st

from npuviz.compiler.cascade.allocation import LiveRange, PackingEffort, allocate, step_loads

EFFORT = PackingEffort(attempts=12, tolerance=0)
lives = st.tuples(st.integers(1, 50), st.integers(0, 20), st.integers(0, 15))


@pytest.mark.parametrize("crowd", [0, 301])
@given(st.lists(lives, max_size=25))
def test_blocks_that_live_together_never_overlap(crowd, drawn):
    drawn = [*drawn, *[(1, 10, 1)] * crowd]
    blocks = [LiveRange(0, 16 * size, first, first + steps) for size, first, steps in drawn]
    groups = [[block] for block in blocks]
    size, addresses = allocate(groups, EFFORT)
    placed = list(zip(addresses, blocks, strict=True))
    assert max(step_loads(groups), default=0) <= size == max((at + b.size for at, b in placed), default=0)
    for (low, a), (high, b) in itertools.combinations(sorted(placed), 2):
        assert low + a.size <= high or a.last_step < b.first_step or b.last_step < a.first_step


def test_a_chain_wastes_nothing():
    sizes = [30, 100, 20, 90, 60, 70, 10]
    groups = [[LiveRange(0, size, step, step + 1)] for step, size in enumerate(sizes)]
    assert allocate(groups, EFFORT).size == 150


def test_a_crowd_reuses_the_bytes_of_the_crowd_before_it():
    groups = [[LiveRange(0, 16, 0, 0)]] * 5000 + [[LiveRange(0, 32, 1, 1)]] * 2500
    assert allocate(groups, EFFORT).size == 80_000


def test_a_group_keeps_its_blocks_at_their_offsets():
    overwritten = [LiveRange(10, 90, 0, 0), LiveRange(0, 100, 1, 1), LiveRange(0, 40, 2, 2)]
    assert allocate([overwritten, [LiveRange(0, 10, 0, 0)], [LiveRange(0, 60, 2, 2)]], EFFORT) == (
        100,
        [0, 0, 40],
    )
