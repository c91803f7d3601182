"""Detectors of several shapes, each with the decoding that its usual export keeps. Weights are seeded."""

import numpy as np

import npuviz as nv
from npuviz.compiler.ir import Tensor


def anchor_based(size: int = 224, classes: int = 80) -> nv.Model:
    """Like YOLOv5: float NCHW input, three anchors a cell, and integer decoding against constant grids."""
    b = nv.GraphBuilder("anchor_based")
    x = b.quantise(b.input((1, 3, size, size), "float32", name="image"), "int8")
    rows = []
    for feature in _pyramid(b, b.transpose(x, (0, 2, 3, 1)), "leaky_relu"):
        cells = feature.shape[1] * feature.shape[2]
        x = b.reshape(b.conv2d(feature, 3 * (5 + classes)), (1, cells, 3, 5 + classes))
        centre, extent, scores = b.split(b.activation(x, "sigmoid"), [2, 2, 1 + classes])
        grid = np.indices((int(cells**0.5),) * 2).reshape(2, cells).T.reshape(1, cells, 1, 2) / cells**0.5
        parts = [b.add(b.mul(centre, 2 / cells**0.5), grid), b.mul(extent, extent), scores]
        rows.append(b.reshape(b.concatenate(parts), (1, -1, 5 + classes)))
    return b.build(b.dequantise(b.concatenate(rows, axis=1)))


def anchor_free(size: int = 192, classes: int = 1) -> nv.Model:
    """Like YOLOv8 from PyTorch: channels first in the head, and a softmax before a fixed convolution."""
    b = nv.GraphBuilder("anchor_free")
    x = b.quantise(b.input((1, size, size, 3), "float32", name="image"), "int8")
    rows = []
    for feature in _pyramid(b, x, "relu"):
        heads = [b.conv2d(b.conv2d(feature, 64, 3, activation="relu"), width) for width in (64, classes)]
        rows.append(b.reshape(b.transpose(b.concatenate(heads), (0, 3, 1, 2)), (1, 64 + classes, -1)))
    bins, scores = b.split(b.concatenate(rows), [64, classes], axis=1)
    bins = b.softmax(b.transpose(b.reshape(bins, (1, 4, 16, -1)), (0, 1, 3, 2)))
    sides = b.reshape(b.conv2d(bins, 1, weights=np.arange(16).reshape(1, 1, 1, 16)), (1, 4, -1))
    boxes = b.mul(sides, np.linspace(0.01, 0.06, sides.shape[-1]).reshape(1, 1, -1))
    return b.build(b.dequantise(b.concatenate([boxes, b.activation(scores, "sigmoid")], axis=1)))


def single_shot(size: int = 224, classes: int = 21) -> nv.Model:
    """Like SSD: boxes and classes from every scale, a softmax over the classes, and float outputs."""
    b = nv.GraphBuilder("single_shot")
    features = _backbone(b, b.input((1, size, size, 3), name="image"), "relu6")[1:]
    boxes, scores = (
        b.concatenate([b.reshape(b.conv2d(x, 3 * width, 3), (1, -1, width)) for x in features], axis=1)
        for width in (4, classes)
    )
    return b.build(b.dequantise(boxes), b.dequantise(b.softmax(scores)))


def pose(size: int = 192, joints: int = 17) -> nv.Model:
    """Heat maps that are enlarged to the image's size, and searched for their peaks."""
    b = nv.GraphBuilder("pose")
    fine, *coarser = _backbone(b, b.input((1, size, size, 3), name="image"), "hard_swish")
    x = b.conv2d(coarser.pop(), 32)
    for skip in [*reversed(coarser), fine]:
        x = b.depthwise_conv2d(b.add(b.upsample(x, method="bilinear"), b.conv2d(skip, 32)), activation="relu")
    maps = b.upsample(b.activation(b.conv2d(x, joints), "sigmoid"), 4, method="bilinear")
    peaks = b.apply("ARG_MAX", b.reshape(maps, (1, -1, joints)), np.array(1, np.int32))
    return b.build(peaks, b.conv2d(x, 2 * joints))


def _backbone(b: nv.GraphBuilder, x: Tensor, activation: str) -> list[Tensor]:
    """Features at strides 4, 8, 16 and 32."""
    x, features = b.conv2d(x, 16, 3, stride=2, activation=activation), []
    for width in (24, 32, 64, 128):
        x = b.conv2d(b.depthwise_conv2d(x, stride=2, activation=activation), width)
        wide = b.depthwise_conv2d(b.conv2d(x, 4 * width, activation=activation), activation=activation)
        x = b.add(x, b.conv2d(wide, width))
        features.append(x)
    return features


def _pyramid(b: nv.GraphBuilder, image: Tensor, activation: str) -> list[Tensor]:
    *finer, x = _backbone(b, image, activation)[1:]
    merged = [x]
    for skip in reversed(finer):
        x = b.conv2d(b.concatenate([b.upsample(x), skip]), 64, 3, activation=activation)
        merged.insert(0, x)
    return merged
