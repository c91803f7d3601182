"""Small networks, each with one thing that an edit or a piece of advice should notice."""

import numpy as np

import npuviz as nv
from tests.litert import random_inputs, reference_tensors

U55 = "ethos-u55-128"


def two_convolutions(channels, side=128):
    b = nv.GraphBuilder("two")
    x = b.conv2d(b.input((1, side, side, 3), name="image"), channels, 3, activation="relu", name="middle")
    return b.build(b.conv2d(x, 8, 3, name="result"))


def wrapped_in_float(side=16):
    """Float NCHW at both ends, as PyTorch exports it."""
    b = nv.GraphBuilder("wrapped")
    x = b.quantise(b.input((1, 3, side, side + 4), "float32", name="image"), "int8")
    x = b.conv2d(b.transpose(x, (0, 2, 3, 1)), 8, 3, activation="relu", name="first")
    x = b.conv2d(x, 5, name="second")
    return b.build(b.dequantise(b.transpose(x, (0, 3, 1, 2)), name="scores"))


def segmenter(side=64):
    """A pooled branch that is spread over the feature map, and an output as large as the image."""
    b = nv.GraphBuilder("segmenter")
    x = b.conv2d(b.input((1, side, side, 3), name="image"), 8, 3, stride=2, activation="relu")
    x = b.conv2d(x, 16, 3, stride=2, activation="relu")
    pooled = b.upsample(b.conv2d(b.average_pool(x, side // 4), 16), side // 4, method="bilinear")
    logits = b.conv2d(b.concatenate([x, pooled]), 4, name="logits")
    return b.build(b.upsample(logits, 4, method="bilinear", name="mask"))


def softmax_head(side=32):
    """The softmax is followed by a convolution, so no cut can remove it."""
    b = nv.GraphBuilder("head")
    x = b.conv2d(b.input((1, side, side, 3), name="image"), 16, 3, name="bins")
    return b.build(b.conv2d(b.softmax(x, name="shares"), 1, name="distance"))


def litert_values(model, inputs=None):
    """The inputs, and every tensor that LiteRT computes from them."""
    inputs = random_inputs(model.graph) if inputs is None else inputs
    return inputs, reference_tensors(model.to_bytes(), inputs)


def assert_same_outputs(edited, inputs, expected):
    _, values = litert_values(edited, inputs)
    for tensor in edited.outputs:
        assert len(np.unique(expected[tensor.name])) > 1
        np.testing.assert_array_equal(values[tensor.name], expected[tensor.name])


SLOW_FLASH = """[System_Config.Slow]
core_clock=200e6
axi0_port=Sram
axi1_port=OffChipFlash
OffChipFlash_clock_scale=0.05
"""
