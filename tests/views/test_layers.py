import sys
from contextlib import nullcontext
from itertools import combinations
from unittest import mock

import pytest
from hypothesis import given, strategies as st

from npuviz.views.layers import BOX_HEIGHT, BOX_WIDTH, place

BOXES = 40
links = st.sets(st.tuples(st.integers(0, BOXES - 1), st.integers(0, BOXES - 1)), max_size=70).map(
    lambda pairs: tuple(sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}))
)


@pytest.mark.parametrize("missing", [{}, {"fast_sugiyama": None}], ids=["layered", "plain"])
@given(links)
def test_boxes_never_overlap_and_edges_join_them(missing, links):
    with mock.patch.dict(sys.modules, missing) if missing else nullcontext():
        placement = place.__wrapped__(BOXES, links)
    for (x0, y0), (x1, y1) in combinations(placement.centres, 2):
        assert abs(x0 - x1) >= BOX_WIDTH or abs(y0 - y1) >= BOX_HEIGHT
    assert set(placement.routes) == set(links)
    for (source, sink), route in placement.routes.items():
        (x0, y0), (x1, y1) = placement.centres[source], placement.centres[sink]
        assert (route[0], route[-1]) == ((x0, y0 + BOX_HEIGHT / 2), (x1, y1 - BOX_HEIGHT / 2))
        assert all(0 <= x <= placement.width and 0 <= y <= placement.height for x, y in route)


@pytest.mark.parametrize("count", [30, 300, 3000])
def test_a_long_chain_wraps_to_the_shape_of_a_screen(count):
    placement = place(count, tuple((box, box + 1) for box in range(count - 1)))
    assert 1 < placement.width / placement.height < 3


def test_a_cycle_and_an_empty_graph_are_still_placed():
    assert len(place(3, ((0, 1), (1, 2), (2, 0))).routes) == 3
    assert place(0, ()).centres == ()


def test_nested_skips_take_few_points_each():
    count = 2000
    chain = [(box, box + 1) for box in range(count - 1)]
    skips = [(box, count - 1 - box) for box in range(count // 2 - 1)]
    placement = place(count, (*chain, *skips))
    assert max(map(len, placement.routes.values())) < 80
    assert 1 < placement.width / placement.height < 3
