from dataclasses import replace

import numpy as np
import pytest

from npuviz.compiler import ops
from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.ir import Quantisation
from npuviz.compiler.passes.node_fusion import node_fusion
from tests.pass_support import Device, assert_same_results, cut_before, types

SHAPE = (1, 7, 6, 4)
LAYERS = [
    lambda b, x: b.conv2d(x, 4, 3, stride=2),
    lambda b, x: b.conv2d(x, 4, 2, dilation=2, padding="valid", bias=False),
    lambda b, x: b.depthwise_conv2d(x, 3, stride=(2, 3)),
]


def fused(graph, accepts=lambda node: True):
    after, _ = node_fusion(graph, Device(accepts))
    assert_same_results(graph, after)
    return after


def batch_norm(b, x):
    return b.apply("BATCH_NORM", x, *np.random.default_rng(0).uniform(0.5, 2, (4, x.shape[-1])))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "float32"])
@pytest.mark.parametrize("layer", LAYERS)
def test_a_pad_and_a_clamp_go_into_the_convolution(layer, dtype):
    b = GraphBuilder(dtype=dtype)
    graph = b.graph(b.activation(layer(b, b.pad(b.input(SHAPE), (1, 2, 0, 3))), "relu"))
    [node] = fused(graph).nodes
    assert (node.sources, node.op.activation) == ((1, 0, 2), "RELU")


@pytest.mark.parametrize(
    "layer", [*LAYERS, lambda b, x: b.transpose_conv2d(x, 3), lambda b, x: b.dense(x, 5)]
)
def test_batch_norm_goes_into_float_weights_and_brings_its_clamp(layer):
    b = GraphBuilder(dtype="float32")
    [node] = fused(b.graph(b.activation(batch_norm(b, layer(b, b.input(SHAPE))), "relu6"))).nodes
    assert (node.sources, node.op.activation) == ((0, 1, 2), "RELU6")


def test_batch_norm_does_not_cross_a_clamp():
    b = GraphBuilder(dtype="float32")
    graph = b.graph(batch_norm(b, b.conv2d(b.input(SHAPE), 4, activation="relu")))
    assert fused(graph) is graph


@pytest.mark.parametrize("layer", LAYERS)
def test_a_clamp_that_requantises_stays(layer):
    """Compute Library compares a depthwise layer's quantisation with itself, and so fuses these."""
    b = GraphBuilder()
    graph = b.graph(b.activation(layer(b, b.input(SHAPE)), "relu"))
    output = graph.outputs[0]
    graph = graph.substituted({output: replace(output, quantisation=Quantisation.per_tensor(0.013, -128))})
    assert fused(graph) is graph


@pytest.mark.parametrize(
    "pad",
    [
        lambda b, x: b.apply("PAD", x, [[0, 0], [1, 1], [1, 1], [0, 4]]),
        lambda b, x: b.apply("PADV2", x, [[0, 0], [1, 1], [1, 1], [0, 0]], 0.5),
        lambda b, x: b.apply("MIRROR_PAD", x, [[0, 0], [1, 1], [1, 1], [0, 0]]),
    ],
)
def test_only_zeros_around_an_image_are_padding(pad):
    b = GraphBuilder()
    graph = b.graph(b.conv2d(pad(b, b.input(SHAPE)), 4, 3))
    assert fused(graph) is graph


def test_a_fill_of_zero_is_the_zero_point():
    b = GraphBuilder()
    x = b.apply("PADV2", b.input(SHAPE, quantisation=(0.1, 17)), [[0, 0], [1, 1], [1, 1], [0, 0]], 0)
    assert types(fused(b.graph(b.conv2d(x, 4, 3)))) == ["CONV_2D"]


def test_a_tensor_that_something_else_needs_stays():
    b = GraphBuilder()
    x = b.conv2d(b.input(SHAPE), 4)
    y = b.activation(x, "relu")
    for graph in b.graph(x, y), b.graph(b.add(x, y)):
        assert fused(graph) is graph


def test_fusion_needs_one_partition_and_the_devices_consent():
    b = GraphBuilder()
    graph = b.graph(b.activation(b.conv2d(b.pad(b.input(SHAPE), 1), 4, 3), "relu"))
    assert types(fused(cut_before(graph, 2))) == ["CONV_2D", "RELU"]
    assert types(fused(graph, lambda node: not isinstance(node.op.padding, ops.Pads))) == ["PAD", "CONV_2D"]
