"""Second-generation limits on the operators that compute.

The toolkit splits a convolution or an average that is past the hardware's limits into several that are
within them, so most limits of the operator list decide no placement.
"""

from dataclasses import replace

from npuviz.compiler.builder.constants import real_values
from npuviz.compiler.ir import Node
from npuviz.compiler.targets import measures
from npuviz.compiler.targets.allowed import Between, OneOf, only, shown
from npuviz.compiler.targets.operator_types import FORWARD_CONVOLUTIONS
from npuviz.compiler.targets.rknpu.chips import Abilities
from npuviz.compiler.targets.rules import Rule

UPSAMPLINGS = ("TRANSPOSE_CONV", "GROUPED_TRANSPOSE_CONV")
FLOAT_ONLY = ("DIV", "SQRT", "RSQRT")
_POWERS_OF_TWO = OneOf(1, 2, 4, 8)


def arithmetic_rules(chip: Abilities) -> list[Rule]:
    return [
        *_RULES,
        *([] if chip.any_upsampling_stride else _UPSAMPLING_RULES),
        _AVERAGE_PADDING_IN_FLOAT if chip.newest else _AVERAGE_PADDING,
        *([_SOFTMAX_LENGTH] if chip.softmax and chip.longest_transpose <= 8192 else []),
    ]


def _pads(node: Node) -> list[int]:
    return list(node.op.pads(node))


def _strided_window(node: Node) -> tuple[int, int] | None:
    """A large window at stride 1, or one over the whole image, becomes a chain of small ones."""
    is_global = node.op.window == node.input().shape[1:3] and not measures.is_padded(node)
    return None if is_global or node.op.stride == (1, 1) else node.op.window


def _exponent(node: Node) -> float | str:
    exponent = node.input(1)
    if not exponent.is_constant or exponent.size != 1:
        return "a tensor"
    value = round(float(real_values(exponent).item()), 2)
    return f"{value} on integers" if abs(value) == 0.5 and not node.output.is_float else value


def _odd_slope(node: Node) -> str | None:
    slope = node.input(1)
    return None if slope.size in (1, max(slope.shape, default=1)) else shown(slope.shape)


def _scalar_bound(node: Node) -> str | None:
    bounds = [tensor for tensor in node.inputs if tensor and tensor.is_constant and tensor.size == 1]
    return "one constant" if bounds else None


_AVERAGE_PADDING = Rule(
    "padding that the average leaves out",
    _pads,
    OneOf(0),
    "Export it with count_include_pad=1, or put a PAD before it.",
    operators="AVERAGE_POOL_2D",
    id="uncounted-padding",
)

_AVERAGE_PADDING_IN_FLOAT = replace(
    _AVERAGE_PADDING,
    what="padding that an average of floats leaves out",
    measure=lambda node: _pads(node) if node.output.is_float else None,
)

_SOFTMAX_LENGTH = Rule(
    "length of the softmax",
    lambda node: list(node.input().shape[-1:]),
    Between(None, 8192),
    "Cut the model before it, and compute it in the application.",
    operators="SOFTMAX",
    id="softmax-length",
)

_UPSAMPLING_RULES = [
    Rule(
        "stride",
        lambda node: node.op.stride,
        _POWERS_OF_TWO,
        "Resize, and then convolve.",
        operators=UPSAMPLINGS,
        id="stride",
    ),
    Rule(
        "block size",
        lambda node: node.output.shape[1] // max(node.input().shape[1], 1),
        _POWERS_OF_TWO,
        "Resize, and then convolve.",
        operators="DEPTH_TO_SPACE",
        id="block-size",
    ),
]

_RULES = [
    Rule(
        "input width under a kernel taller than 1",
        lambda node: measures.nhwc(node.input().shape)[2] if measures.window(node)[0] > 1 else None,
        Between(None, 16382),
        "Swap height and width, or split the input.",
        operators=FORWARD_CONVOLUTIONS,
        id="input-width-under-a-kernel-taller-than-1",
    ),
    Rule(
        "window of a pool with a stride",
        _strided_window,
        Between(1, 8),
        "Chain smaller pools.",
        operators="MAX_POOL_2D",
        id="pool-window",
    ),
    Rule(
        "exponent",
        _exponent,
        OneOf(0, 1, 2, 3, 0.5, -0.5),
        "For a small whole power, use MUL.",
        operators="POW",
        id="exponent",
    ),
    Rule(
        "numerator",
        lambda node: measures.sources_of(node, (0,)),
        OneOf("computed at run time"),
        "Divide by the tensor where its reciprocal is used.",
        operators="DIV",
        id="numerator",
    ),
    Rule(
        "lower bound",
        _scalar_bound,
        only("a tensor"),
        "Use Clip or Relu, which run on the NPU.",
        operators="MAXIMUM",
        id="lower-bound",
    ),
    Rule(
        "slope shape",
        _odd_slope,
        only("one value per channel, or a scalar"),
        "Retrain with the slope shared over height and width.",
        operators="PRELU",
        id="slope-shape",
    ),
]
