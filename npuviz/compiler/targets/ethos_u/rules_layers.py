"""Ethos-U limits on convolutions, pools, reductions, softmax and LSTM."""

import math

from npuviz.compiler.ir import Node
from npuviz.compiler.targets import common_rules, measures
from npuviz.compiler.targets.allowed import Between, OneOf, only, shown
from npuviz.compiler.targets.operator_types import POOLS
from npuviz.compiler.targets.rules import Rule

U55_STRIDES = Between(1, 3)
_CHAIN_POOLS = "Chain two smaller pools."
_MEAN_ELEMENTS = {"int8": 1 << 24, "uint8": 1 << 23, "int16": 1 << 16}
_LSTM_EXTRAS = {"peephole": (9, 10, 11), "projection": (16, 17), "layer normalisation": (20, 21, 22, 23)}
_LSTM_GATE_WEIGHTS = range(1, 9)


def layer_rules(u85: bool) -> list[Rule]:
    return [*_WINDOW_RULES, *_MEAN_RULES, _SOFTMAX_RULE, _LSTM_RULE, *([] if u85 else _U55_RULES)]


def _is_padded_average(node: Node) -> bool:
    return node.type == "AVERAGE_POOL_2D" and measures.is_padded(node)


def _odd_transposed_size(node: Node) -> str | None:
    sides = zip(node.input().shape[1:3], node.op.stride, measures.window(node), strict=True)
    grows = node.op.padding == "VALID" or (node.op.padding != "SAME" and not measures.is_padded(node))
    wanted = tuple(side * stride + grows * max(kernel - stride, 0) for side, stride, kernel in sides)
    actual = node.output.shape[1:3]
    return None if actual == wanted else f"{shown(actual)}, not {shown(wanted)}"


_WINDOW_RULES = [
    Rule(
        "pool height",
        lambda node: None if _is_padded_average(node) else node.op.window[0],
        Between(1, 256),
        _CHAIN_POOLS,
        operators=POOLS,
        id="pool-height",
    ),
    Rule(
        "pool area",
        lambda node: None if _is_padded_average(node) else math.prod(node.op.window),
        Between(1, 1 << 16),
        _CHAIN_POOLS,
        operators=POOLS,
        id="pool-area",
    ),
    Rule(
        "window of a padded average pool",
        lambda node: node.op.window if _is_padded_average(node) else None,
        Between(1, 8),
        "Use VALID padding, or chain two smaller pools.",
        operators="AVERAGE_POOL_2D",
        id="window-of-a-padded-average-pool",
    ),
    Rule(
        "output size",
        _odd_transposed_size,
        only("input x stride, plus max(kernel - stride, 0) with VALID padding"),
        "Compute that size, and slice or pad the result.",
        operators="TRANSPOSE_CONV",
        id="output-size",
    ),
]


def _reduced_sides(node: Node) -> list[int]:
    return [node.input().shape[axis] for axis in set(measures.axes(node) or ()) if axis < node.input().rank]


def _depth_mean_of_a_volume(node: Node) -> tuple[int, ...] | None:
    shape = node.input().shape
    over_depth = len(shape) - 1 in (measures.axes(node) or ())
    return shape if over_depth and 1 not in (1, 1, 1, 1, *shape)[-max(len(shape), 4) :][1:4] else None


def _mean_elements_rule(dtype: str, limit: int) -> Rule:
    return Rule(
        f"number of {dtype} values in one mean",
        lambda node: math.prod(_reduced_sides(node)) if node.input().dtype == dtype else None,
        Between(None, limit),
        "Average one axis at a time.",
        operators="MEAN",
        id=f"number-of-{dtype}-values-in-one-mean",
    )


_MEAN_RULES = [
    Rule(
        "batch",
        lambda node: measures.nhwc(node.input().shape)[0],
        OneOf(1),
        common_rules.BATCH_OF_ONE,
        operators="MEAN",
        id="batch",
    ),
    Rule(
        "input of a mean over the last axis",
        _depth_mean_of_a_volume,
        only("a shape whose height, width or depth is 1"),
        "Reshape to [1, 1, height x width, depth] first.",
        operators="MEAN",
        id="input-of-a-mean-over-the-last-axis",
    ),
    Rule(
        "length of a reduced axis",
        _reduced_sides,
        Between(None, 4096),
        "Reshape the long axis into two, and average over both.",
        operators="MEAN",
        id="length-of-a-reduced-axis",
    ),
    *(_mean_elements_rule(dtype, limit) for dtype, limit in _MEAN_ELEMENTS.items()),
]

_SOFTMAX_RULE = Rule(
    "height x width",
    lambda node: math.prod(measures.nhwc(node.input().shape)[1:3]),
    Between(None, 1 << 16),
    "Split the rows between several SOFTMAX operators, or apply it before upscaling.",
    operators="SOFTMAX",
    id="height-x-width",
)


def _lstm_variants(node: Node) -> list[str]:
    found = [name for name, ports in _LSTM_EXTRAS.items() if any(map(node.optional_input, ports))]
    return found if all(map(node.optional_input, _LSTM_GATE_WEIGHTS)) else [*found, "coupled gates"]


_LSTM_RULE = Rule(
    "LSTM variant",
    _lstm_variants,
    only("four gates, without peephole, projection or layer normalisation"),
    "Retrain with a plain LSTM; a projection can be a FULLY_CONNECTED after it.",
    operators="UNIDIRECTIONAL_SEQUENCE_LSTM",
    id="lstm-variant",
)


def strides_taken(node: Node) -> tuple[int, ...]:
    """The strides, with 1 for an axis along which the window never moves."""
    sides = measures.nhwc(node.output.shape)[1:3]
    return tuple(stride if side > 1 else 1 for stride, side in zip(node.op.stride, sides, strict=True))


def _stride_that_cannot_be_unrolled(node: Node) -> tuple[int, ...] | None:
    if strides_taken(node) in U55_STRIDES:
        return None
    dilated = getattr(node.op, "dilation", (1, 1)) != (1, 1)
    return node.op.stride if dilated or measures.is_padded(node) else None


def _odd_transposed_stride(node: Node) -> tuple[int, int] | None:
    stride = node.op.stride
    if stride in ((1, 2), (2, 1)):
        still = stride.index(1)
        if node.input().shape[1 + still] == measures.window(node)[still] == 1:
            return None
    return None if stride in ((1, 1), (2, 2)) else stride


def _arg_max_axis(node: Node) -> list[int]:
    return [axis - node.input().rank for axis in measures.axes(node) or ()]


_U55_RULES = [
    Rule(
        "fused activation on int32",
        lambda node: node.op.activation if node.output.dtype == "int32" else None,
        OneOf("NONE"),
        "Requantise to int8 or int16 first, and apply the activation to that.",
        operators=("ADD", "SUB", "MUL", "FULLY_CONNECTED"),
        id="fused-activation-on-int32",
    ),
    Rule(
        "stride with padding or dilation",
        _stride_that_cannot_be_unrolled,
        U55_STRIDES,
        "Use VALID padding and no dilation, or two layers with smaller strides.",
        operators=("CONV_2D", *POOLS),
        id="stride-with-padding-or-dilation",
    ),
    Rule(
        "stride",
        lambda node: node.op.stride,
        U55_STRIDES,
        "Use a smaller stride, followed by a pool.",
        operators="DEPTHWISE_CONV_2D",
        id="stride",
    ),
    Rule(
        "stride",
        _odd_transposed_stride,
        only("1x1 or 2x2; 1x2 or 2x1 if input and kernel have length 1 along the axis of stride 1"),
        "Chain layers of stride 2x2, or resize and then convolve.",
        operators="TRANSPOSE_CONV",
        id="stride",
    ),
    Rule(
        "input depth",
        lambda node: measures.nhwc(node.input().shape)[3],
        Between(None, 127),
        "End the model before ARG_MAX, and take the largest score in the application.",
        operators="ARG_MAX",
        id="input-depth",
    ),
    Rule(
        "reduced axis (counted from the end)",
        _arg_max_axis,
        OneOf(-1),
        "Transpose that axis to the end first.",
        operators="ARG_MAX",
        id="reduced-axis-counted-from-the-end",
    ),
]
