"""Ethos-N78 limits on convolutions and fully connected layers."""

import numpy as np

from npuviz.compiler.ir import Node
from npuviz.compiler.targets import common_rules, measures
from npuviz.compiler.targets.allowed import Between, OneOf, Where, only, shown
from npuviz.compiler.targets.operator_types import CONVOLUTIONS, FORWARD_CONVOLUTIONS, WEIGHTED
from npuviz.compiler.targets.rules import Rule
from npuviz.compiler.targets.ruling import Level

_LONG_KERNEL = 7
_MOST_PADDING = 7


def _scales_beside_input_channels(node: Node) -> str | None:
    scales, channels = measures.scale_counts([node.input(1)]), node.input().shape[-1]
    return None if scales in ([], [1], [channels]) else f"{scales[0]} for {channels} input channels"


def _rows(node: Node) -> int:
    return node.input().size // max(node.input(1).shape[-1], 1)


def _odd_transposed_size(node: Node) -> str | None:
    top, bottom, left, right = node.op.pads(node)
    sides = zip(
        node.input().shape[1:3],
        node.op.stride,
        measures.window(node),
        (top + bottom, left + right),
        strict=True,
    )
    wanted = tuple((side - 1) * stride + kernel - padding for side, stride, kernel, padding in sides)
    actual = node.output.shape[1:3]
    return None if actual == wanted else f"{shown(actual)}, not {shown(wanted)}"


_REFUSALS = [
    common_rules.weight_type("int8", "uint8"),
    common_rules.bias_type("int32"),
    common_rules.CONSTANT_WEIGHTS,
    Rule(
        "dilation",
        lambda node: node.op.dilation,
        OneOf(1),
        "Spread the weights over a larger kernel (3x3 at dilation 2 is 5x5), or retrain without dilation.",
        operators=FORWARD_CONVOLUTIONS,
        id="dilation",
    ),
    Rule(
        "number of groups",
        lambda node: node.input().shape[-1] // max(node.input(1).shape[-1], 1),
        OneOf(1),
        "Write it as SPLIT, one convolution for each group, and CONCATENATION.",
        operators="CONV_2D",
        id="number-of-groups",
    ),
    Rule(
        "number of weight scales",
        _scales_beside_input_channels,
        only("1, or one for each input channel"),
        "Quantise the weights per tensor. With one input channel, use CONV_2D.",
        operators="DEPTHWISE_CONV_2D",
        id="number-of-weight-scales",
    ),
    Rule(
        "quantisation of weights",
        lambda node: measures.granularities([node.input(1)]),
        OneOf("per tensor"),
        "Quantise the weights per tensor, or use a 1x1 CONV_2D, which may have a scale for each channel.",
        operators="FULLY_CONNECTED",
        id="quantisation-of-weights",
    ),
    Rule(
        "number of input rows",
        _rows,
        OneOf(1),
        "Use a 1x1 CONV_2D, with the rows as the width.",
        operators="FULLY_CONNECTED",
        id="number-of-input-rows",
    ),
    Rule(
        "output size",
        _odd_transposed_size,
        only("(input - 1) x stride + kernel - padding"),
        "Use a kernel at least as large as the stride, and no extra output padding.",
        operators="TRANSPOSE_CONV",
        id="output-size",
    ),
]


def _overall_scales(node: Node) -> list[float] | None:
    data, weights, output = (tensor.quantisation for tensor in (node.input(), node.input(1), node.output))
    if data is None or weights is None or output is None:
        return None
    extremes = np.array([min(weights.scales), max(weights.scales)], np.float32)
    with np.errstate(all="ignore"):
        return (np.float32(data.scale) * extremes / np.float32(output.scale)).tolist()


def _has_long_kernel(node: Node) -> bool:
    return max(measures.window(node)) > _LONG_KERNEL


def _multiplier(node: Node) -> int | None:
    channels = node.input().shape[-1]
    return node.output.shape[-1] // channels if channels > 1 else None


_ESTIMATES = [
    Rule(
        "kernel",
        measures.window,
        OneOf(1, 2, 3, 5, 7, 9),
        "Pad the kernel with zeros to the next of these sizes, or stack smaller kernels.",
        operators=CONVOLUTIONS,
        level=Level.ESTIMATE_ONLY,
        id="kernel",
    ),
    Rule(
        "depthwise kernel",
        measures.window,
        Where("square", lambda kernel: kernel[0] == kernel[1]),
        "Pad the kernel with zeros to a square.",
        operators="DEPTHWISE_CONV_2D",
        level=Level.ESTIMATE_ONLY,
        id="depthwise-kernel",
    ),
    Rule(
        "stride",
        lambda node: node.op.stride,
        OneOf((1, 1), (2, 2)),
        "Chain layers of stride 2x2, or use stride 1x1 and a pool.",
        operators=FORWARD_CONVOLUTIONS,
        level=Level.ESTIMATE_ONLY,
        id="stride",
    ),
    Rule(
        "stride",
        lambda node: node.op.stride,
        OneOf((2, 2)),
        "Chain layers of stride 2x2; at stride 1x1, use CONV_2D with the kernel flipped.",
        operators="TRANSPOSE_CONV",
        level=Level.ESTIMATE_ONLY,
        id="stride",
    ),
    Rule(
        f"stride of a kernel longer than {_LONG_KERNEL}",
        lambda node: node.op.stride if _has_long_kernel(node) else None,
        OneOf((1, 1)),
        "Use a 7x7 kernel, or stride 1x1 and a pool.",
        operators="CONV_2D",
        level=Level.ESTIMATE_ONLY,
        id="stride-of-a-kernel-longer-than-7",
    ),
    Rule(
        "stride of a 1x1 depthwise kernel",
        lambda node: node.op.stride if measures.window(node) == (1, 1) else None,
        OneOf((1, 1)),
        "Subsample with a 1x1 MAX_POOL_2D of stride 2x2 first.",
        operators="DEPTHWISE_CONV_2D",
        level=Level.ESTIMATE_ONLY,
        id="stride-of-a-1x1-depthwise-kernel",
    ),
    Rule(
        "depth multiplier with several input channels",
        _multiplier,
        OneOf(1),
        "Use one depthwise convolution for each multiple and concatenate them, or use CONV_2D.",
        operators="DEPTHWISE_CONV_2D",
        level=Level.ESTIMATE_ONLY,
        id="depth-multiplier-with-several-input-channels",
    ),
    Rule(
        f"padding of a kernel longer than {_LONG_KERNEL}",
        lambda node: "none" if _has_long_kernel(node) and not measures.is_padded(node) else None,
        only("SAME"),
        "Use SAME padding, or a kernel of at most 7x7.",
        operators="TRANSPOSE_CONV",
        level=Level.ESTIMATE_ONLY,
        id="padding-of-a-kernel-longer-than-7",
    ),
    Rule(
        "explicit padding",
        lambda node: None if isinstance(node.op.padding, str) else list(node.op.padding),
        Between(0, _MOST_PADDING),
        "Move the excess into a PAD before it.",
        operators=CONVOLUTIONS,
        level=Level.ESTIMATE_ONLY,
        id="explicit-padding",
    ),
    Rule(
        "input scale x weight scale / output scale",
        _overall_scales,
        Where("0 or more, and below 65,536", lambda scale: 0 <= scale < 65536),
        "Calibrate again: the output's range is far too narrow for the inputs and weights.",
        operators=WEIGHTED,
        level=Level.ESTIMATE_ONLY,
        id="input-scale-x-weight-scale-output-scale",
    ),
]

CONVOLUTION_RULES = [*_REFUSALS, *_ESTIMATES]
