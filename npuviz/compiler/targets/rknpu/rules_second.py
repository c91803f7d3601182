"""RK3566 and RK3588: the operator list of the RKNN compiler 1.6.0.

That list is written for NCHW. The rules measure the same axes on npuviz's NHWC tensors.
"""

from npuviz.compiler.ir import Node
from npuviz.compiler.targets import common_rules, measures
from npuviz.compiler.targets.allowed import Between, OneOf, Where, only, shown
from npuviz.compiler.targets.operator_types import (
    POOLS,
    RELUS,
    RESHAPES,
    RESIZES,
    SLICES,
    SPLITS,
    WEIGHTED,
    replacement_hint,
    without,
)
from npuviz.compiler.targets.rknpu.rules_layers import SIDE, layer_rules
from npuviz.compiler.targets.rules import Caveat, Rule, RuleSet

_WIDTH = 8176
_PADS = ("PAD", "PADV2")
_SIZED = (*RESHAPES, *RESIZES, "TRANSPOSE")
_LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
_OPERATORS = (
    *(*WEIGHTED, *POOLS, *RELUS, *_SIZED, *SPLITS, *SLICES, *_PADS, _LSTM),
    *("ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "MEAN", "BATCH_NORM", "CONCATENATION", "QUANTIZE"),
    *("LEAKY_RELU", "PRELU", "LOGISTIC", "TANH", "HARD_SWISH", "ELU", "GELU"),
)
_TYPE_HINT = common_rules.QUANTISE + " RKNN-Toolkit2 can also convert float32 to float16, which is slower."
_HINTS = {"SUM": "Over height and width, use an average pool and scale the result."}


def second_generation_rules(rk3588: bool) -> RuleSet:
    operators = (*_OPERATORS, "SOFTMAX", "BATCH_MATMUL") if rk3588 else _OPERATORS
    rules = [
        common_rules.activation_type(("int8", "uint8", "float16"), without(operators, "DIV"), _TYPE_HINT),
        common_rules.activation_type(("float16",), "DIV", replacement_hint("DIV")),
        common_rules.weight_type("int8", "uint8", "float16"),
        common_rules.QUANTISED,
        common_rules.ONE_ACTIVATION_SCALE,
        common_rules.CONSTANT_WEIGHTS,
        common_rules.constant_parameters(("MEAN", "TRANSPOSE", *_PADS, *SLICES, *SPLITS)),
        *layer_rules(rk3588),
        *_ELEMENTWISE_RULES,
        *_CHANNEL_RULES,
        *_SIZE_RULES,
    ]
    return RuleSet(operators, rules, caveats=_CAVEATS, hints=_HINTS)


def _odd_operands(node: Node) -> list[str]:
    operands = node.inputs[1:] if node.type == "PRELU" else node.inputs
    whole = 1 if node.type == "PRELU" else node.output.size
    return [
        shown(tensor.shape)
        for tensor in filter(None, operands)
        if tensor.size != whole and tensor.size != measures.nhwc(tensor.shape)[3]
    ]


_ELEMENTWISE_RULES = [
    Rule(
        "operand shape",
        _odd_operands,
        only("the output's, one value per channel, or a scalar"),
        "Expand the operand first; for SUB, use ADD, which takes any broadcast.",
        operators=("SUB", "MAXIMUM", "MINIMUM"),
        id="operand-shape",
    ),
    Rule(
        "slope shape",
        _odd_operands,
        only("one value per channel, or a scalar"),
        "Retrain with the slope shared over height and width.",
        operators="PRELU",
        id="slope-shape",
    ),
    Rule(
        "rank of a broadcast",
        lambda node: node.output.rank if node.input(0).shape != node.input(1).shape else None,
        Between(None, 4),
        "Merge neighbouring axes, so that no tensor has more than four.",
        operators=("ADD", "MUL"),
        id="rank-of-a-broadcast",
    ),
]


def _channel_cuts(node: Node) -> list[int]:
    """Where an image's channels are joined or cut, but for the two ends."""
    whole = node.output if node.type == "CONCATENATION" else node.input()
    if whole.rank != 4:
        return []
    if node.type in SLICES:
        start = _first_sliced_channel(node)
        cuts = [start, start + measures.nhwc(node.output.shape)[3]]
    else:
        parts = measures.data_inputs(node) if node.type == "CONCATENATION" else node.outputs
        cuts = [measures.nhwc(part.shape)[3] for part in parts[:-1]]
    return [cut for cut in cuts if cut != whole.shape[3]]


def _first_sliced_channel(node: Node) -> int:
    begin = measures.integers(node, 1) or []
    if len(begin) != 4 or getattr(node.op, "begin_mask", 0) >> 3 & 1:
        return 0
    return begin[3] % max(node.input().shape[3], 1)


_CHANNEL_RULES = [
    Rule(
        "channel boundary",
        lambda node: [cut for cut in _channel_cuts(node) if cut * node.output.itemsize % 8],
        only("a multiple of 8 (8-bit) or 4 (16-bit)"),
        "Give every part but the last a multiple of 8 channels, or put the odd part last.",
        operators=("CONCATENATION", *SPLITS, *SLICES),
        id="channel-boundary",
    ),
    Rule(
        "slice step",
        measures.slice_strides,
        OneOf(1),
        "Subsample with a 1x1 pool or convolution of that stride.",
        operators="STRIDED_SLICE",
        id="slice-step",
    ),
]


def _resize_factors(node: Node) -> list[float]:
    sides = zip(measures.nhwc(node.input().shape)[1:3], measures.nhwc(node.output.shape)[1:3], strict=True)
    return [after / max(before, 1) for before, after in sides]


def _resize_span(node: Node) -> int:
    factor = int(_resize_factors(node)[1])
    return measures.nhwc(node.input().shape)[2] * factor * (factor - 1)


def _image_sides(node: Node, *axes: int) -> list[int]:
    """The list's limits are for rank 4; a resize is limited by its input alone."""
    ends = (node.input(),) if node.type in RESIZES else (node.input(), node.output)
    return [tensor.shape[axis] for tensor in ends if tensor.rank == 4 for axis in axes]


_SIZE_RULES = [
    Rule(
        "height or channels",
        lambda node: _image_sides(node, 1, 3),
        Between(None, SIDE),
        "Split the tensor, or spread the long axis over two.",
        operators=_SIZED,
        id="height-or-channels",
    ),
    Rule(
        "width",
        lambda node: _image_sides(node, 2),
        Between(None, _WIDTH),
        "Split the tensor, or spread the width over two axes.",
        operators=(*_SIZED, *_PADS),
        id="width",
    ),
    Rule(
        "batch",
        lambda node: _image_sides(node, 0),
        Between(None, 1024),
        common_rules.BATCH_OF_ONE,
        operators="TRANSPOSE",
        id="batch",
    ),
    Rule(
        "batch",
        lambda node: _image_sides(node, 0),
        OneOf(1),
        common_rules.BATCH_OF_ONE,
        operators=(*_PADS, *POOLS, "MEAN", "BATCH_NORM"),
        id="batch",
    ),
    Rule(
        "resize factor",
        _resize_factors,
        Where("a whole number from 1 to 8", lambda factor: factor in range(1, 9)),
        "Chain resizes by whole factors of at most 8, and slice any excess.",
        operators=RESIZES,
        id="resize-factor",
    ),
    Rule(
        "input width x factor x (factor - 1)",
        _resize_span,
        Between(None, SIDE),
        "Chain two smaller resizes.",
        operators=RESIZES,
        id="input-width-x-factor-x-factor-1",
    ),
]

_CAVEATS = [
    Caveat(
        "Unverified: the list has int8; the toolkit is taken to convert uint8 to it.",
        applies=lambda node: "uint8" in measures.activation_types(node),
    ),
    Caveat(
        "Unverified: the list leaves Gemm to the CPU; the toolkit is taken to rewrite it as a convolution.",
        ("FULLY_CONNECTED",),
    ),
    Caveat(
        "Unverified: the list leaves ReduceMean to the CPU; this one is taken to be a global pool.",
        ("MEAN",),
    ),
    Caveat(
        "Unverified: the NPU takes only some aligned permutations, which are not checked.", ("TRANSPOSE",)
    ),
    Caveat("Unverified: the list gives this operator as partly supported.", (_LSTM, "BATCH_NORM")),
    Caveat("Unverified: no published list has this operator; it is taken to be a rescale.", ("QUANTIZE",)),
    Caveat("Unverified: the list's condition on the output size is not checked.", ("TRANSPOSE_CONV",)),
    Caveat(
        "Unverified: the list is unclear about padding of the batch and the channels.",
        _PADS,
        lambda node: node.input().shape[-1:] != node.output.shape[-1:],
    ),
    Caveat(
        "Unverified: some reshapes that change the batch run on the CPU.",
        RESHAPES,
        lambda node: node.input().shape[:1] != node.output.shape[:1],
    ),
    Caveat(
        "Unverified: the list's limits are for tensors of rank 4.",
        (*RESHAPES, *SPLITS, *SLICES, *_PADS, "CONCATENATION"),
        lambda node: node.input().rank != 4 or node.output.rank != 4,
    ),
    Caveat(
        "Unverified: the list contradicts itself on a constant operand.",
        ("BATCH_MATMUL",),
        lambda node: len(node.runtime_inputs) < 2,
    ),
]
