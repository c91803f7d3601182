"""Cases for the operators that have weights or windows."""

import math
from dataclasses import replace

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Quantisation
from tests.compiler.ops.cases.draw import HYBRID, USUAL, draws


def weights_and_bias(draw, shape, channel_axis=0, optional_bias=False):
    """It also scales the output to suit them."""
    channels = shape[channel_axis]
    gain = math.sqrt(math.prod(shape) / channels) * draw.pick(0.3, 1, 1)
    draw.rescale_output(gain)
    omitted = optional_bias and draw.chance(0.3)
    if draw.dtype == "float32" and not draw.hybrid:
        weights = draw.data(shape, constant=draw.chance(0.85))
        return [weights, None if omitted else draw.data((channels,), constant=True)]
    if draw.dtype == "uint8":
        encoding = Quantisation.per_tensor(draw.scale(1 / 128), draw.randrange(100, 156))
        values = draw.values(shape, "uint8")
    else:
        count = channels if draw.chance(0.7) or (draw.hybrid and channel_axis) else 1
        scales = tuple(draw.scale(1 / 128) for _ in range(count))
        encoding = Quantisation(scales, (0,) * count, channel_axis)
        values = np.maximum(draw.values(shape, "int8"), -127)
    weights = draw.tensor(values, encoding, constant=draw.hybrid or draw.chance(0.85))
    if (
        weights.is_constant
        and draw.dtype == "int8"
        and draw.kind is not ops.TransposeConv
        and draw.chance(0.15)
    ):
        weights = replace(weights, dtype="int4", data=values >> 4)
        draw.rescale_output(gain / 16)
    if omitted or draw.hybrid:
        return [weights, None if omitted else draw.data((channels,), constant=True)]
    bias_scales = tuple(float(np.float32(scale * draw.encoding.scale)) for scale in encoding.scales)
    bias_type = draw.pick("int64", "int64", "int32") if draw.dtype == "int16" else "int32"
    if draw.dtype == "int16" and draw.kind is ops.DepthwiseConv2D:
        bias_type = "int64"
    bias = draw.values((channels,), bias_type) * (2000 if draw.dtype == "int16" else 8)
    return [weights, draw.tensor(bias, Quantisation(bias_scales, (0,) * len(bias_scales)), constant=True)]


def window(draw):
    return {
        "stride": draw.sizes(2, 3),
        "padding": draw.pick("SAME", "VALID"),
        "activation": draw.activation(),
    }


@draws((ops.Conv2D, (*USUAL, HYBRID)))
def convolution(draw):
    # The deepest sums pass 2 ** 24, above which float32 is no longer exact.
    groups, depth = 1 if draw.hybrid else draw.pick(1, 1, 1, 2, 3), draw.pick(1, 2, 3, 8, 17, 150)
    shape = (groups * draw.pick(1, 2, 3, 19), *draw.sizes(2, 4), depth)
    op = ops.Conv2D(dilation=draw.sizes(2, draw.pick(1, 3)), **window(draw))
    return op, [draw.data(draw.image(groups * depth)), *weights_and_bias(draw, shape)]


@draws((ops.DepthwiseConv2D, (*USUAL, HYBRID)))
def depthwise(draw):
    image = draw.data(draw.image())
    shape = (1, *draw.sizes(2, 5), image.shape[3] * draw.pick(1, 1, 2, 3))
    op = ops.DepthwiseConv2D(dilation=draw.sizes(2, draw.pick(1, 3)), **window(draw))
    return op, [image, *weights_and_bias(draw, shape, channel_axis=3)]


@draws((ops.TransposeConv, (*USUAL, HYBRID)))
def transposed(draw):
    op, image = ops.TransposeConv(**window(draw)), draw.data(draw.image())
    shape = (draw.pick(1, 3, 18), *draw.sizes(2, 5), image.shape[3])
    inputs = [image, *weights_and_bias(draw, shape, optional_bias=True)]
    # Several output sizes give the same input size when convolved.
    size, sign = list(op.infer(inputs)[0].shape), -1 if op.padding == "SAME" else 1
    for axis, stride in enumerate(op.stride, 1):
        size[axis] += sign * draw.pick(0, draw.randrange(stride))
    return op, [*inputs, draw.parameter(size)]


@draws((ops.FullyConnected, (*USUAL, HYBRID)))
def fully_connected(draw):
    shape, keep_dims = (*draw.shape(0, 3), draw.pick(1, 5, 32, 1500)), draw.chance(0.3)
    depth = shape[-1] if keep_dims or shape[-1] > 32 else math.prod(shape[draw.axis(len(shape)) :])
    op = ops.FullyConnected(draw.activation(), keep_dims, asymmetric_inputs=draw.chance())
    return op, [draw.data(shape), *weights_and_bias(draw, (draw.pick(1, 4, 35), depth), optional_bias=True)]


@draws((ops.BatchMatMul, ("int8", "int16", "float32", HYBRID)))
def batch_matmul(draw):
    op = ops.BatchMatMul(draw.chance(), draw.chance(), draw.chance())
    (rows, columns), depth, batches = draw.sizes(2, 9), draw.randint(1, 9), draw.shape(0, 2)
    if draw.hybrid:
        batches = batches[:1]  # LiteRT mixes up the rows' scales across two batch axes.

    def shape(matrix, transposed):
        own = [draw.pick(size, size, 1) for size in batches][draw.pick(0, 0, 1) :]
        return (*own, *matrix[:: -1 if transposed else 1])

    left, right = (
        draw.data(shape((rows, depth), op.transpose_left)),
        shape((depth, columns), op.transpose_right),
    )
    draw.rescale_output(draw.reach * math.sqrt(depth))
    if draw.hybrid:
        weights = draw.values(right[-2:], "int8")
        return op, [left, draw.tensor(weights, Quantisation.per_tensor(0.01), constant=True)]
    return op, [left, draw.data(right, constant=draw.chance(0.3), rescaled=True)]


@draws((ops.MaxPool2D, ops.AveragePool2D, USUAL))
def pool(draw):
    return draw.kind(draw.sizes(2, draw.pick(3, 9)), **window(draw)), [draw.data(draw.image())]


@draws((ops.ResizeBilinear, ops.ResizeNearest, USUAL))
def resize(draw):
    image = draw.data(draw.image())
    corners, centres = draw.pick((False, False), (True, False), (False, True))
    factor = draw.pick(2, 4, 8, None, None)
    size = [
        (side - corners) * factor + corners if factor else draw.randint(1, 25) for side in image.shape[1:3]
    ]
    return draw.kind(corners, centres), [image, draw.parameter(size)]
