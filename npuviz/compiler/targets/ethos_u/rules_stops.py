"""Operators on which Vela stops with an error instead of leaving them to the CPU."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from npuviz.compiler.ir import Node, Shape
from npuviz.compiler.targets import common_rules, measures
from npuviz.compiler.targets.allowed import Allowed, Between, OneOf, Where, only, shown
from npuviz.compiler.targets.ethos_u.rules_layers import U55_STRIDES, strides_taken
from npuviz.compiler.targets.ethos_u.rules_resize import interpolates
from npuviz.compiler.targets.operator_types import (
    CONVOLUTIONS,
    FORWARD_CONVOLUTIONS,
    POOLS,
    RELUS,
    RESHAPES,
    RESIZES,
    SPLITS,
)
from npuviz.compiler.targets.rules import Fatal, Rule

STOP_WARNING = (
    "Vela 5.2 stops with an error on this operator instead of leaving it to the CPU, "
    "so the model does not compile as it is."
)
_KEEP_TYPE = "Keep one type through the operator, and convert with a QUANTIZE."


def stop_rules(u85: bool) -> list[Rule]:
    return [*_WHILE_READING, *_WHILE_COMPILING, *(_U85_STOPS if u85 else _U55_STOPS)]


def _stop(
    operators: Sequence[str],
    what: str,
    measure: Callable[[Node], Any],
    allowed: Allowed,
    hint: str,
    *,
    id: str,
    while_reading: bool = False,
) -> Fatal:
    return Fatal(
        what,
        measure,
        allowed,
        hint,
        operators=operators,
        warning=STOP_WARNING,
        while_reading=while_reading,
        id=id,
    )


def _scale_change(node: Node) -> str | None:
    before, after = node.input().quantisation, node.output.quantisation
    if before is None or after is None or before.scale == after.scale:
        return None
    return f"{shown(before.scale)} to {shown(after.scale)}"


def _first_rescale(node: Node) -> float | None:
    inputs = measures.data_inputs(node)
    return measures.rescale(inputs[0], node.output) if inputs and node.outputs else None


def _splits_first_axis_from_the_end(node: Node) -> list[int]:
    return [axis for axis in measures.integers(node, 1) or () if axis == -node.input().rank]


_WHILE_READING = [
    _stop(
        ("ARG_MAX", "MEAN", "PAD", "REDUCE_MAX", "REDUCE_MIN", "REVERSE_V2", "SUM", "TILE", *SPLITS),
        "parameter tensor",
        measures.parameter_sources,
        OneOf("constant"),
        common_rules.FIXED_SHAPES,
        while_reading=True,
        id="parameter-tensor",
    ),
    _stop(
        (),
        "fused activation",
        lambda node: getattr(node.op, "activation", None),
        OneOf("NONE", "RELU", "RELU6", "RELU_N1_TO_1", "TANH"),
        "Remove the fused activation.",
        while_reading=True,
        id="fused-activation",
    ),
    _stop(
        "SOFTMAX",
        "beta",
        lambda node: node.op.beta,
        Between(0, None),
        "Negate the input instead.",
        while_reading=True,
        id="beta",
    ),
    _stop(
        ("ARG_MAX", "HARD_SWISH"),
        "input type",
        lambda node: node.input().dtype,
        OneOf("int8", "uint8"),
        "Quantise its input to int8.",
        while_reading=True,
        id="input-type",
    ),
    _stop(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        "input type",
        lambda node: node.input().dtype,
        OneOf("int8", "int16"),
        common_rules.QUANTISE,
        while_reading=True,
        id="input-type",
    ),
    _stop(
        (*POOLS, "ABS", "ELU", "EXP", "GELU", "HARD_SWISH", "LEAKY_RELU", "MAXIMUM", "MINIMUM", "RSQRT"),
        "type change",
        measures.type_change,
        only("none"),
        _KEEP_TYPE,
        while_reading=True,
        id="type-change",
    ),
    _stop(
        "SOFTMAX",
        "type change",
        measures.type_change,
        OneOf("int8 to int16"),
        _KEEP_TYPE,
        while_reading=True,
        id="type-change",
    ),
    _stop(
        RESHAPES,
        "scale change",
        _scale_change,
        only("none"),
        "Keep the input's scale, and rescale with a QUANTIZE.",
        while_reading=True,
        id="scale-change",
    ),
    _stop(
        "SPLIT",
        "split axis",
        _splits_first_axis_from_the_end,
        only("any, but the first axis must be written as 0"),
        "Write the axis as 0.",
        while_reading=True,
        id="split-axis",
    ),
    _stop(
        (),
        "input scale / output scale",
        _first_rescale,
        Where("finite", math.isfinite),
        "Calibrate again: an output scale of 0 means that the calibration data never moved this tensor.",
        while_reading=True,
        id="input-scale-output-scale",
    ),
]


def _constant_weights(operators: Sequence[str], what: str, applies: Callable[[Node], bool], id: str) -> Fatal:
    return _stop(
        operators,
        what,
        lambda node: measures.sources_of(node, (1,)) if applies(node) else None,
        OneOf("constant"),
        "Freeze the weights when you export the model.",
        id=id,
    )


def _input_bits(operators: Sequence[str], most: int) -> Fatal:
    def bits(node: Node) -> int | None:
        is_copy = node.type in RESIZES and not interpolates(node)
        return None if is_copy or node.input().is_float else 8 * node.input().itemsize

    hint = "Keep the data in int8 or int16." if most == 16 else "Use int32."
    return _stop(operators, "input width in bits", bits, Between(None, most), hint, id="input-width-in-bits")


def _summed_depth(node: Node) -> Shape | None:
    if node.type == "SOFTMAX":
        return node.input().shape[-1:]
    return node.input(1).shape[-1:] if node.input(1).is_constant else None


def _rank_of_depth_mean(node: Node) -> int | None:
    rank = node.input().rank
    return rank if rank - 1 in (measures.axes(node) or ()) and node.input().shape[-1] > 1 else None


def _mismatched_prelu(node: Node) -> str | None:
    """Vela rescales such a PRELU by multiplying with an int8 one, which it cannot mix with uint8."""
    slope = node.input(1)
    if node.input().dtype != "uint8" or slope.data is None or slope.quantisation is None:
        return None
    largest = (int(slope.data.max()) - slope.quantisation.zero_point) * slope.quantisation.scale
    if largest > 1 or slope.data.min() == slope.data.max():
        return None
    return next(iter(measures.quantisation_changes(node)), None)


_WHILE_COMPILING = [
    _constant_weights("TRANSPOSE_CONV", "weight tensor", lambda node: True, id="weight-tensor"),
    _input_bits("FULLY_CONNECTED", 16),
    _stop(
        ("CONV_2D", "FULLY_CONNECTED", "SOFTMAX"),
        "input depth",
        _summed_depth,
        Between(None, 1 << 16),
        "Reduce the depth first, or split it between several operators.",
        id="input-depth",
    ),
    _stop(
        "MEAN",
        "rank of a mean over the last axis",
        _rank_of_depth_mean,
        Between(None, 4),
        "Reshape to four axes first.",
        id="rank-of-a-mean-over-the-last-axis",
    ),
    _stop(
        "PRELU",
        "quantisation change in uint8, with differing slopes of at most 1",
        _mismatched_prelu,
        only("none"),
        "Quantise to int8, or give the output the input's scale and zero point.",
        id="quantisation-change-in-uint8-with-differing-slopes-of-at-most-1",
    ),
]


def _is_grouped(node: Node) -> bool:
    return node.type == "CONV_2D" and node.input(1).shape[-1] != node.input().shape[-1]


def _batch(node: Node) -> int | None:
    return math.prod(node.input().shape[:-3]) if node.type == "ARG_MAX" or interpolates(node) else None


_U55_STOPS = [
    _constant_weights(FORWARD_CONVOLUTIONS, "weight tensor", lambda node: True, id="weight-tensor"),
    _stop(
        "CONV_2D",
        "stride of a grouped convolution",
        lambda node: strides_taken(node) if _is_grouped(node) else None,
        U55_STRIDES,
        "Split the groups into separate convolutions, or use a smaller stride.",
        id="stride-of-a-grouped-convolution",
    ),
    _stop((*RESIZES, "ARG_MAX"), "batch", _batch, OneOf(1), common_rules.BATCH_OF_ONE, id="batch"),
]


def _unscaled_wide_input(node: Node) -> str | None:
    data = node.input()
    return "missing" if data.dtype in ("int32", "int64") and data.quantisation is None else None


_U85_STOPS = [
    _constant_weights(
        FORWARD_CONVOLUTIONS,
        "weight tensor with groups or a dilation above 2",
        lambda node: _is_grouped(node) or max(node.op.dilation) > 2,
        id="weight-tensor-with-groups-or-a-dilation-above-2",
    ),
    _input_bits(
        (
            *(*CONVOLUTIONS, *POOLS, *RELUS, *RESIZES),
            *("BATCH_MATMUL", "EXP", "LOGISTIC", "PRELU", "SOFTMAX", "TANH"),
        ),
        16,
    ),
    _input_bits(
        (
            *("ABS", "ADD", "CAST", "DIV", "LEAKY_RELU", "MAXIMUM", "MINIMUM", "MUL", "NEG", "QUANTIZE"),
            *("REDUCE_MAX", "REDUCE_MIN", "SUB", "SUM"),
        ),
        32,
    ),
    _stop(
        ("QUANTIZE", "SQUARED_DIFFERENCE"),
        "quantisation of a 32-bit or 64-bit input",
        _unscaled_wide_input,
        only("a scale and a zero point"),
        "Give the input a scale. For plain integers, use CAST, or SUB and MUL.",
        id="quantisation-of-a-32-bit-or-64-bit-input",
    ),
]
