"""RK1808 and RV1126: the operators of Rockchip's DDK, with the limits of RKNN-Toolkit 1.7.5."""

from npuviz.compiler.ir import Node
from npuviz.compiler.targets import common_rules, measures
from npuviz.compiler.targets.allowed import Between, OneOf, only, shown
from npuviz.compiler.targets.operator_types import (
    FORWARD_CONVOLUTIONS,
    POOLS,
    RELUS,
    RESHAPES,
    RESIZES,
    SLICES,
    WEIGHTED,
)
from npuviz.compiler.targets.rknpu.asymmetric import as_asymmetric
from npuviz.compiler.targets.rules import Caveat, Rule, RuleSet

_REDUCTIONS = ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")
_TOOLKIT_ONLY = (*RESIZES, "TRANSPOSE_CONV", "DIV", "UNIDIRECTIONAL_SEQUENCE_LSTM")
_OPERATORS = (
    *(*FORWARD_CONVOLUTIONS, *POOLS, *RELUS, *RESHAPES, *SLICES, *_REDUCTIONS, *_TOOLKIT_ONLY),
    *("FULLY_CONNECTED", "SOFTMAX", "BATCH_NORM", "CONCATENATION", "TRANSPOSE", "PAD", "GATHER", "QUANTIZE"),
    *("ADD", "SUB", "MUL", "MAXIMUM", "ABS", "LOGISTIC", "TANH", "LEAKY_RELU", "PRELU"),
)
_HINTS = dict.fromkeys(("SPLIT", "SPLIT_V", "UNPACK"), "Take each part with a SLICE.")


def first_generation_rules() -> RuleSet:
    return RuleSet(_OPERATORS, _RULES, caveats=_CAVEATS, hints=_HINTS)


def _oversized_kernel(node: Node) -> str | None:
    kernel, stride = measures.window(node), node.op.stride
    fits = all(side <= 11 * step - 1 for side, step in zip(kernel, stride, strict=True))
    return None if fits else f"{shown(kernel)} at stride {shown(stride)}"


def _unequal_dilation(node: Node) -> tuple[int, int] | None:
    down, across = node.op.dilation
    return (down, across) if down != across and min(down, across) > 1 else None


_RULES = [
    common_rules.activation_type(("int8", "uint8")),
    common_rules.weight_type("int8", "uint8"),
    common_rules.bias_type("int32"),
    common_rules.QUANTISED,
    common_rules.CONSTANT_WEIGHTS,
    common_rules.constant_parameters(("PAD", "TRANSPOSE", *SLICES, *_REDUCTIONS)),
    Rule(
        "kind of quantisation",
        lambda node: measures.granularities(measures.all_tensors(node)),
        OneOf("per tensor"),
        "Give the float model to RKNN-Toolkit, which quantises per tensor, or set the TFLite converter's "
        "_experimental_disable_per_channel.",
        id="kind-of-quantisation",
    ),
    Rule(
        "zero point as uint8",
        lambda node: measures.zero_points(map(as_asymmetric, measures.activations(node)), "uint8"),
        Between(0, 255),
        common_rules.ZERO_POINT_IN_RANGE,
        id="zero-point-as-uint8",
    ),
    Rule(
        "kernel",
        _oversized_kernel,
        only("at most 11 x stride - 1 on each side"),
        "Stack smaller kernels.",
        operators=FORWARD_CONVOLUTIONS,
        id="kernel",
    ),
    Rule(
        "dilation",
        _unequal_dilation,
        only("equal on both axes, or 1 on one of them"),
        "Use the same dilation for height and width.",
        operators=FORWARD_CONVOLUTIONS,
        id="dilation",
    ),
    Rule(
        "padding of the batch",
        lambda node: (measures.integers(node, 1) or [])[:2] if node.input().rank == 4 else None,
        OneOf(0),
        "Add the extra samples outside the model.",
        operators="PAD",
        id="padding-of-the-batch",
    ),
    common_rules.no_broadcast("DIV", "Multiply by the reciprocal, or expand the smaller input first."),
    Rule(
        "input rank",
        lambda node: node.input().rank,
        Between(2, None),
        "Reshape to [1, n] first.",
        operators="SOFTMAX",
        id="input-rank",
    ),
    Rule(
        "batch",
        measures.lstm_batch,
        OneOf(1),
        common_rules.BATCH_OF_ONE,
        operators="UNIDIRECTIONAL_SEQUENCE_LSTM",
        id="batch",
    ),
]

_CAVEATS = [
    Caveat("Unverified: Rockchip publishes no limits on tensor size, channels or padding for this NPU."),
    Caveat(
        "Unverified: RKNN-Toolkit lists this operator, but Rockchip's DDK marks it unimplemented.",
        _TOOLKIT_ONLY,
    ),
    Caveat("Unverified: no window limit is published for this chip; the RK3399Pro has one.", POOLS),
    Caveat("Unverified: no published list has this operator; it is taken to be a rescale.", ("QUANTIZE",)),
    Caveat(
        "The driver converts its int8 tensors to asymmetric uint8: same scales, with values and zero points "
        "raised by 128.",
        WEIGHTED,
        lambda node: node.input(1).dtype == "int8",
    ),
]
