"""What the recorded single-operator answers do not cover, against the installed Vela."""

import pytest

import npuviz as nv
from benchmarks.fresh_cases import fresh_case
from benchmarks.fresh_verdicts import real_vela_words
from benchmarks.verdicts import vela_words
from npuviz.compiler import ops
from npuviz.formats import tflite_bytes
from tests.single_operators import data, failed_rules, integers, judged, layer, model, node

U55, U85 = "ethos-u55-128", "ethos-u85-256"


def _padded(before, after, kernel=3, stride=4, read_twice=False):
    pad = node(ops.Pad(), data((1, 17, 17, 8)), integers((0, 0), (before, after), (before, after), (0, 0)))
    convolution = layer(ops.Conv2D(stride=(stride, stride), padding="VALID"), (kernel, kernel), pad.output)
    return [pad, convolution, *([node(ops.Relu(), pad.output)] if read_twice else [])]


def _masked(mask_is_output):
    mask = node(ops.Less(), data(), data())
    return [mask] if mask_is_output else [mask, node(ops.SelectV2(), mask.output, data(), data(), scale=0.5)]


def _dilated(activation):
    scatter = node(ops.SpaceToBatchNd(), data(), integers(2, 2), integers((2, 2), (2, 2)))
    convolution = layer(ops.Conv2D(padding="VALID", activation=activation), image=scatter.output)
    gather = node(ops.BatchToSpaceNd(), convolution.output, integers(2, 2), integers((0, 0), (0, 0)))
    return [scatter, convolution, gather]


CASES = {
    "a PAD that is folded into stride 4": (U55, _padded(1, 1), "error"),
    "the same on the U85": (U85, _padded(1, 1), "npu"),
    "a PAD before stride 3": (U55, _padded(1, 1, stride=3), "npu"),
    "a PAD as wide as the kernel": (U55, _padded(3, 3), "npu"),
    "a PAD that no window reaches": (U55, _padded(0, 1), "npu"),
    "a PAD that the last window reaches": (U55, _padded(0, 1, kernel=2), "error"),
    "a PAD with two readers": (U55, _padded(1, 1, read_twice=True), "npu"),
    "a bool output": (U55, _masked(mask_is_output=True), "error"),
    "a bool output on the U85": (U85, _masked(mask_is_output=True), "npu"),
    "a bool inside": (U55, _masked(mask_is_output=False), "cpu"),
    "a spelt-out dilation": (U55, _dilated("NONE"), "npu"),
    "a spelt-out dilation with an activation": (U55, _dilated("RELU"), "cpu"),
}


def _expected_of_vela(contents, target):
    words = [vela_words(operator) for operator in nv.check(contents, target).operators]
    return max(words, key=["npu", "cpu", "error"].index)


@pytest.mark.parametrize(("target", "nodes", "outcome"), CASES.values(), ids=CASES)
def test_verdicts_that_depend_on_neighbours_agree_with_vela(target, nodes, outcome):
    contents = tflite_bytes(model(*nodes).graph)
    assert _expected_of_vela(contents, target) == real_vela_words(contents, target) == outcome


@pytest.mark.parametrize("target", [U55, U85])
def test_drawn_operators_agree_with_vela(target):
    cases = [tflite_bytes(fresh_case(seed)) for seed in range(30)]
    assert [_expected_of_vela(case, target) for case in cases] == [
        real_vela_words(case, target) for case in cases
    ]


@pytest.mark.parametrize("target", [U55, U85])
def test_only_the_batch_may_be_dynamic(target):
    assert judged(target, node(ops.Relu(), data(dynamic_axes=(0,)))).supported
    assert failed_rules(judged(target, node(ops.Relu(), data(dynamic_axes=(0, 2))))) == ["dynamic-axis"]


def test_an_operator_that_stops_vela_is_on_the_cpu_with_a_reason_and_a_warning():
    operator = judged(U55, *_padded(1, 1))
    assert (operator.placement, failed_rules(operator)) == ("cpu", ["stride-after-a-pad"])
    assert "does not compile" in operator.warnings[0]


@pytest.mark.parametrize(
    ("target", "added", "activation", "outcome"),
    [
        ("ethos-u65-256", 3, None, "error"),
        (U85, 2, None, "error"),
        (U55, 1, None, "npu"),
        (U55, 3, "relu", "npu"),
    ],
)
def test_padding_the_channels_of_a_multiplied_depthwise_stops_vela(target, added, activation, outcome):
    b = nv.GraphBuilder()
    x = b.depthwise_conv2d(b.input((1, 8, 9, 20)), multiplier=2, activation=activation)
    contents = b.build(b.apply("PAD", x, [[0, 0], [0, 0], [0, 0], [added, 0]])).to_bytes()
    assert _expected_of_vela(contents, target) == real_vela_words(contents, target) == outcome
