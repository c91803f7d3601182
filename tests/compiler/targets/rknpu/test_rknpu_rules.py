"""Both sides of Rockchip's published limits."""

import pytest

import npuviz as nv
from npuviz.compiler import ops
from tests.single_operators import constant, data, failed_rules, integers, judged, layer, model, node

FIRST, SECOND = ("rk1808", "rv1109", "rv1126"), ("rk3566", "rk3588", "rk3576", "rv1106")


def _pool(window):
    return node(ops.MaxPool2D(window=(window, window), stride=(2, 2), padding="VALID"), data())


def _average(padding):
    return node(ops.AveragePool2D(window=(3, 3), padding=padding), data())


def _resize(side, **flags):
    return node(ops.ResizeBilinear(**flags), data(), integers(side, side))


def _root(dtype):
    return node(ops.Sqrt(), data(dtype=dtype))


def _swap(length):
    return node(ops.Transpose(), data((1, 8, length)), integers(0, 2, 1))


# The chips, the rule, an operator at its limit, and one past it.
LIMITS = [
    (FIRST, "kind-of-quantisation", layer(ops.Conv2D()), layer(ops.Conv2D(), scale=[0.5] * 8)),
    (FIRST, "kernel", layer(ops.Conv2D(), (10, 10)), layer(ops.Conv2D(), (11, 10))),
    (FIRST, "kernel", layer(ops.Conv2D(stride=(2, 2)), (21, 1)), layer(ops.Conv2D(stride=(2, 2)), (22, 1))),
    (FIRST, "dilation", layer(ops.Conv2D(dilation=(1, 3))), layer(ops.Conv2D(dilation=(2, 3)))),
    (FIRST, "input-rank", node(ops.Softmax(), data((1, 8))), node(ops.Softmax(), data((8,)))),
    (FIRST, "pair-of-input-shapes", node(ops.Div(), data(), data()), node(ops.Div(), data(), constant((8,)))),
    (SECOND, "pool-window", _pool(8), _pool(9)),
    (SECOND, "resize-factor", _resize(32), _resize(24)),
    (SECOND, "aligned-corners", _resize(31, align_corners=True), _resize(32, align_corners=True)),
    (SECOND, "activation-type", node(ops.Relu(), data()), node(ops.Relu(), data(dtype="int32"))),
    (("rk3566", "rk3588"), "activation-type", _root("float16"), _root("int8")),
    (("rk3566", "rk3588", "rv1106"), "uncounted-padding", _average("VALID"), _average("SAME")),
    (("rk3588", "rv1106"), "softmax-length", *(node(ops.Softmax(), data((1, n))) for n in (8192, 8193))),
    (("rk3588", "rv1106"), "transposed-length", _swap(8191), _swap(8192)),
    (("rk3566",), "transpose", _swap(16), _swap(20)),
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


def test_softmax_is_on_the_cpu_only_on_the_rk3566():
    placements = [judged(chip, node(ops.Softmax(), data())).placement for chip in SECOND]
    assert placements == ["cpu", "npu", "npu", "npu"]


@pytest.mark.parametrize(
    ("chip", "operator"),
    [("rk1808", layer(ops.Conv2D())), ("rk3588", node(ops.ResizeNearest(), data(), integers(24, 24)))],
)
def test_an_unpublished_limit_is_called_unverified(chip, operator):
    assert judged(chip, operator).warnings[0].startswith("Unverified:")


def test_the_first_generation_says_when_it_converts_symmetric_weights():
    def converts(dtype):
        warnings = judged("rk1808", layer(ops.Conv2D(), image=data(dtype=dtype), dtype=dtype)).warnings
        return any("asymmetric uint8" in warning for warning in warnings)

    assert converts("int8") and not converts("uint8")


@pytest.mark.parametrize(("classes", "on_cpu"), [(12, ["rk3566", "rk3588"]), (1000, ["rk3588"]), (32, [])])
def test_the_reshape_that_ends_a_classifier_needs_full_blocks_on_the_older_chips(classes, on_cpu):
    flatten = node(ops.Reshape(), data((1, 1, 1, classes)), integers(1, classes))
    assert [chip for chip in SECOND if judged(chip, flatten).placement == "cpu"] == on_cpu


def test_a_large_dilation_stays_on_the_rv1106s_npu():
    wide, wider = (judged("rv1106", layer(ops.Conv2D(dilation=(step, step)))) for step in (24, 36))
    assert (wide.placement, wide.warnings, wider.placement) == ("npu", (), "npu")
    assert any("gathers" in warning for warning in wider.warnings)


def test_a_pad_after_the_transpose_of_an_nchw_input_does_not_load_on_the_rv1106():
    builder = nv.GraphBuilder()
    image = builder.pad(builder.transpose(builder.input((1, 16, 20, 20)), (0, 2, 3, 1)), 1)
    support = nv.check(builder.build(builder.conv2d(image, 16, 3, padding="valid")), "rv1106")
    assert [each.placement for each in support.operators] == ["npu", "cpu", "npu"]
    assert support.load_failures


def test_a_quantised_pad_needs_full_blocks_unless_a_convolution_takes_it_in():
    pad = node(ops.Pad(), data((1, 8, 8, 12)), integers([0, 0], [1, 1], [1, 1], [0, 0]))
    assert failed_rules(judged("rk3588", pad)) == ["padded-channels"]
    support = nv.check(model(pad, layer(ops.Conv2D(), image=pad.output)), "rk3588")
    assert [operator.placement for operator in support.operators] == ["npu", "npu"]
