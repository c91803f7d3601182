"""Both sides of Rockchip's published limits."""

import pytest

from npuviz.compiler import ops
from tests.single_operators import constant, data, failed_rules, integers, judged, layer, node

FIRST, SECOND = ("rk1808", "rv1126"), ("rk3566", "rk3588")


def _pool(window, side=16):
    return node(ops.MaxPool2D(window=(window, window), padding="VALID"), data((1, side, side, 8)))


def _joined(first_channels):
    return node(ops.Concatenation(3), data((1, 4, 4, first_channels)), data((1, 4, 4, 3)))


def _resize(side):
    return node(ops.ResizeNearest(), data(), integers(side, side))


def _product(rows):
    return node(ops.BatchMatMul(), data((1, rows, 32)), data((1, 32, 8)))


# The chips, the rule, an operator at its limit, and one past it.
LIMITS = [
    (FIRST, "kind-of-quantisation", layer(ops.Conv2D()), layer(ops.Conv2D(), scale=[0.5] * 8)),
    (FIRST, "kernel", layer(ops.Conv2D(), (10, 10)), layer(ops.Conv2D(), (11, 10))),
    (FIRST, "kernel", layer(ops.Conv2D(stride=(2, 2)), (21, 1)), layer(ops.Conv2D(stride=(2, 2)), (22, 1))),
    (FIRST, "dilation", layer(ops.Conv2D(dilation=(1, 3))), layer(ops.Conv2D(dilation=(2, 3)))),
    (FIRST, "input-rank", node(ops.Softmax(), data((1, 8))), node(ops.Softmax(), data((8,)))),
    (FIRST, "pair-of-input-shapes", node(ops.Div(), data(), data()), node(ops.Div(), data(), constant((8,)))),
    (
        SECOND,
        "kernel",
        layer(ops.Conv2D(), (31, 31)),
        layer(ops.Conv2D(padding="VALID"), (32, 1), data((1, 32, 1, 8))),
    ),
    (SECOND, "kernel", layer(ops.DepthwiseConv2D(), (8, 8)), layer(ops.DepthwiseConv2D(), (9, 9))),
    (SECOND, "stride", layer(ops.Conv2D(stride=(7, 7))), layer(ops.Conv2D(stride=(8, 7)))),
    (SECOND, "pool-window", _pool(7), _pool(8)),
    (SECOND, "input-size-of-a-global-pool", _pool(343, side=343), _pool(344, side=344)),
    (SECOND, "channel-boundary", _joined(8), _joined(4)),
    (SECOND, "resize-factor", _resize(128), _resize(144)),
    (SECOND, "resize-factor", _resize(16), _resize(24)),
    (SECOND, "operand-shape", node(ops.Sub(), data(), data((8,))), node(ops.Sub(), data(), data((16, 1)))),
    (
        SECOND,
        "activation-type",
        node(ops.Relu(), data(dtype="float16")),
        node(ops.Relu(), data(dtype="int16")),
    ),
    (("rk3588",), "number-of-rows", _product(16), _product(17)),
    (
        ("rk3588",),
        "length-of-the-softmax-axis",
        node(ops.Softmax(), data((1, 8192))),
        node(ops.Softmax(), data((1, 8193))),
    ),
]


@pytest.mark.parametrize(("chips", "rule", "within", "past"), LIMITS, ids=[limit[1] for limit in LIMITS])
def test_a_limit(chips, rule, within, past):
    for chip in chips:
        assert judged(chip, within).supported
        assert failed_rules(judged(chip, past)) == [rule]


@pytest.mark.parametrize("chip", SECOND)
def test_the_second_generation_takes_per_channel_weights_and_knows_a_convolutions_limits(chip):
    operator = judged(chip, layer(ops.Conv2D(), scale=[0.5] * 8))
    assert (operator.supported, operator.warnings) == (True, ())


@pytest.mark.parametrize("operator", [node(ops.Softmax(), data()), _product(16)], ids=lambda each: each.type)
def test_what_only_the_rk3588_runs(operator):
    assert [judged(chip, operator).placement for chip in SECOND] == ["cpu", "npu"]


@pytest.mark.parametrize(
    ("chip", "operator"),
    [("rk1808", layer(ops.Conv2D())), ("rk3588", node(ops.Transpose(), data(), integers(0, 2, 1, 3)))],
)
def test_an_unpublished_limit_is_called_unverified(chip, operator):
    assert judged(chip, operator).warnings[0].startswith("Unverified:")


def test_the_first_generation_says_when_it_converts_symmetric_weights():
    def converts(dtype):
        warnings = judged("rk1808", layer(ops.Conv2D(), image=data(dtype=dtype), dtype=dtype)).warnings
        return any("asymmetric uint8" in warning for warning in warnings)

    assert converts("int8") and not converts("uint8")
