from fractions import Fraction

import pytest

import npuviz as nv
from npuviz.compiler.stripes import AxisMap


def config(shape, extent, strides, order, stripes, offset):
    return nv.StripeConfig(
        shape=shape, extent=extent, strides=strides, order=order, stripes=stripes, offset=offset
    )


def test_a_strided_window_grows_its_stripes_and_reads_all_channels():
    propagator = nv.Propagator([[2, 0, 0, 4], [0, 1, 0, 2], [0, 0, 0, 8], [0, 0, 0, 1]], [-2, -1, 0])
    output = config([4, 6, 32], [48, 60, 64], [4, 6, 32], [1, 2, 3], [12, 10, 2], [0, 0, 0])
    expected = config([12, 8, 8], [100, 62, 8], [8, 6, 0], [1, 2, 0], [12, 10, 1], [-2, -1, 0])
    assert propagator.propagate(output) == expected


def test_upsampling_gives_fractional_strides():
    propagator = nv.Propagator([[0.5, 0, 0], [0, 0.5, 0], [0, 0, 1]], [0, 0])
    output = config([3, 5], [27, 50], [3, 5], [1, 2], [9, 10], [0, 0])
    assert propagator.propagate(output) == config([2, 3], [14, 25], [1.5, 2.5], [1, 2], [9, 10], [0, 0])


@pytest.mark.parametrize("seventh", [1 / 7, 0.14285714924335480, Fraction(1, 7)])
def test_a_float_weight_does_not_round_up_too_far(seventh):
    stripes = nv.Propagator([[seventh, 0], [0, 1]], [0]).propagate(config([21], [42], [21], [1], [2], [0]))
    assert (stripes.shape, stripes.extent) == ((3,), (6,))


def test_counting_clips_stripes_to_the_extent():
    stripes = config([5, 5], [8, 8], [5, 5], [1, 2], [2, 2], [0, 0])
    assert stripes.count_stripes() == {(5, 5): 1, (3, 5): 1, (5, 3): 1, (3, 3): 1}


def test_a_sliding_window_counts_only_new_elements():
    stripes = config([4, 4], [16, 16], [2, 2], [1, 2], [7, 7], [0, 0])
    assert stripes.count_stripes(sliding_window=True) == {(4, 4): 1, (2, 4): 6, (4, 2): 6, (2, 2): 36}


def test_regions_scale_positions_through_two_strided_padded_windows():
    window = nv.Propagator.from_axes(1, [AxisMap(0, scale=2, grow=1, shift=-1)])
    middle = window.region((range(3, 4),), (16,))
    assert middle == (range(5, 8),)
    assert window.region(middle, (32,)) == (range(9, 16),)
    assert window.region((range(1),), (16,)) == (range(2),)


@pytest.mark.parametrize(
    ("transform", "offset", "cause"),
    [
        ([], [], "at least one row"),
        ([[1, 0], [1]], [0], "same length"),
        ([[1, 0], [0, 1]], [0, 0], "offset of 1"),
        ([[float("nan"), 0], [0, 1]], [0], "finite"),
    ],
)
def test_a_malformed_propagator_is_refused(transform, offset, cause):
    with pytest.raises(nv.NpuvizError, match=cause):
        nv.Propagator(transform, offset)


def test_fields_of_different_lengths_are_refused():
    with pytest.raises(nv.NpuvizError, match="extent has 1"):
        config([4, 4], [16], [4, 4], [1, 2], [4, 4], [0, 0])
