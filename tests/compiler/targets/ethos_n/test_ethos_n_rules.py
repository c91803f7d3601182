"""A query for every operator of the support library, at each level that it can answer."""

import pytest

import npuviz as nv
from npuviz.compiler import ops
from tests.single_operators import constant, data, failed_rules, integers, judged, layer, node

N78 = "ethos-n78"
YES, ESTIMATE, NO = "supported", "estimate_only", "unsupported"


def _pool(kind, window, stride, padding="VALID", side=16):
    return node(
        kind(window=(window, window), stride=(stride, stride), padding=padding), data((1, side, side, 8))
    )


def _dense(rows=1, **weight_options):
    weights = constant((2, 8), **weight_options)
    return node(ops.FullyConnected(), data((rows, 8)), weights, constant((2,), "int32"))


def _pad(amount):
    return node(ops.Pad(), data(), integers((0, 0), (amount, 0), (0, 0), (0, 0)))


QUERIES = [
    (layer(ops.Conv2D(), (9, 1)), YES, None),
    (layer(ops.Conv2D(), (4, 4)), ESTIMATE, "kernel"),
    (layer(ops.Conv2D(stride=(1, 2))), ESTIMATE, "stride"),
    (layer(ops.Conv2D(stride=(2, 2)), (9, 9)), ESTIMATE, "stride-of-a-kernel-longer-than-7"),
    (layer(ops.Conv2D(padding=ops.Pads(8, 0, 0, 0))), ESTIMATE, "explicit-padding"),
    (layer(ops.Conv2D(dilation=(2, 2))), NO, "dilation"),
    (layer(ops.DepthwiseConv2D(stride=(2, 2)), (9, 9)), YES, None),
    (layer(ops.DepthwiseConv2D(), (3, 5)), ESTIMATE, "depthwise-kernel"),
    (layer(ops.DepthwiseConv2D(), image=data((1, 8, 8, 1)), scale=[0.5] * 8), NO, "number-of-weight-scales"),
    (layer(ops.TransposeConv(stride=(2, 2), padding="SAME")), YES, None),
    (layer(ops.TransposeConv(stride=(1, 1), padding="SAME")), ESTIMATE, "stride"),
    (_dense(), YES, None),
    (_dense(rows=2), NO, "number-of-input-rows"),
    (_dense(scale=[0.5, 0.25]), NO, "quantisation-of-weights"),
    (_pool(ops.MaxPool2D, 3, 2, side=15), YES, None),
    (_pool(ops.MaxPool2D, 3, 2, side=16), ESTIMATE, "max-pool-at-stride-2"),
    (_pool(ops.MaxPool2D, 17, 1, "SAME", side=20), YES, None),
    (_pool(ops.MaxPool2D, 10, 1), ESTIMATE, "max-pool-at-stride-1"),
    (_pool(ops.AveragePool2D, 3, 1, "SAME"), YES, None),
    (_pool(ops.AveragePool2D, 7, 2, side=7), YES, None),
    (_pool(ops.AveragePool2D, 2, 2), ESTIMATE, "average-pool"),
    (node(ops.Mean(True), data((1, 8, 8, 4)), integers(1, 2)), YES, None),
    (node(ops.Mean(True), data((1, 9, 9, 4)), integers(1, 2)), NO, "input-size"),
    (node(ops.Add(), data(), data()), YES, None),
    (node(ops.Add(), data(), data((1, 1, 1, 8))), ESTIMATE, "pair-of-input-shapes"),
    (node(ops.Mul(), data(), data()), YES, None),
    (node(ops.Concatenation(3), data(), data(scale=63.5)), YES, None),
    (node(ops.Concatenation(3), data(), data(scale=64)), ESTIMATE, "input-scale-output-scale"),
    (node(ops.Split(2), data(), constant((), "int32", 3)), YES, None),
    (node(ops.Relu6(), data()), YES, None),
    (node(ops.Relu(), data((2, 4, 4, 8))), NO, "batch-the-first-axis-at-any-rank"),
    (node(ops.LeakyRelu(0.1), data()), YES, None),
    (node(ops.LeakyRelu(1.0), data()), ESTIMATE, "alpha"),
    (node(ops.Logistic(), data()), YES, None),
    (node(ops.Tanh(), data()), YES, None),
    (node(ops.Tanh(), data(), scale=0.5), NO, "output-quantisation"),
    (node(ops.Quantize("uint8"), data()), YES, None),
    (node(ops.Quantize(), data(), scale=1 / 256), ESTIMATE, "input-scale-output-scale"),
    (node(ops.Reshape(), data(), integers(1, 2048)), YES, None),
    (node(ops.ResizeBilinear(), data(), integers(31, 31)), YES, None),
    (node(ops.ResizeNearest(), data(), integers(48, 48)), NO, "change-of-side"),
    (_pad(7), YES, None),
    (_pad(8), NO, "padding-of-height-or-width"),
    (node(ops.DepthToSpace(2), data()), YES, None),
    (node(ops.DepthToSpace(4), data((1, 4, 4, 16))), ESTIMATE, "block-size"),
    (node(ops.SpaceToDepth(2), data()), ESTIMATE, "operator"),
    (node(ops.Transpose(), data(), integers(0, 2, 1, 3)), YES, None),
    (node(ops.Transpose(), data((1, 1, 4, 4)), integers(1, 0, 2, 3)), NO, "axis-that-comes-first"),
    (node(ops.Softmax(), data()), NO, "operator-type"),
]


@pytest.mark.parametrize(
    ("query", "level", "rule"), QUERIES, ids=[f"{query.type}-{rule}" for query, _, rule in QUERIES]
)
def test_the_level_and_that_only_supported_runs_on_the_npu(query, level, rule):
    operator = judged(N78, query)
    assert (operator.level, failed_rules(operator)) == (level, [rule] if rule else [])
    assert (operator.supported, operator.placement) == ((True, "npu") if level == YES else (False, "cpu"))


@pytest.mark.parametrize(
    "query",
    [
        node(ops.Relu(), data((1, 2, 2, 16385))),
        node(ops.Transpose(), data((1, 264, 256, 16)), integers(0, 3, 1, 2)),
        _pool(ops.AveragePool2D, 3, 1, "SAME", side=176),
    ],
    ids=lambda query: query.type,
)
def test_more_sram_lifts_a_limit(query):
    assert not judged(nv.target(N78, tops=4), query).supported
    assert judged(nv.target(N78, tops=8), query).supported


def test_a_resize_of_mixed_parity_passes_with_a_warning():
    even, mixed = (judged(N78, node(ops.ResizeNearest(), data(), integers(32, width))) for width in (32, 31))
    assert mixed.supported and "inaccurate" in mixed.warnings[0]
    assert even.warnings == ()
