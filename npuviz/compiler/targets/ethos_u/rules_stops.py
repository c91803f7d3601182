"""Operators on which Vela stops with an error instead of leaving them to the CPU."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from npuviz.compiler.ir import Node
from npuviz.compiler.targets import common_rules, measures
from npuviz.compiler.targets.allowed import Allowed, Between, OneOf, Where, only, shown
from npuviz.compiler.targets.ethos_u.rules_layers import U55_STRIDES
from npuviz.compiler.targets.operator_types import POOLS, RESHAPES, RESIZES
from npuviz.compiler.targets.rules import Fatal, Rule

_WARNING = (
    "Vela 5.2 stops with an error on this operator instead of leaving it to the CPU, "
    "so the model does not compile until the operator is changed."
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
    while_reading: bool = False,
) -> Fatal:
    return Fatal(
        what, measure, allowed, hint, operators=operators, warning=_WARNING, while_reading=while_reading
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
        ("ARG_MAX", "HARD_SWISH"),
        "input type",
        lambda node: node.input().dtype,
        OneOf("int8", "uint8"),
        "Quantise its input to int8.",
        while_reading=True,
    ),
    _stop(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        "input type",
        lambda node: node.input().dtype,
        OneOf("int8", "int16"),
        common_rules.QUANTISE,
        while_reading=True,
    ),
    _stop(
        (*POOLS, "ABS", "ELU", "EXP", "GELU", "HARD_SWISH", "LEAKY_RELU", "MAXIMUM", "MINIMUM", "RSQRT"),
        "type change",
        measures.type_change,
        only("none"),
        _KEEP_TYPE,
        while_reading=True,
    ),
    _stop("SOFTMAX", "type change", measures.type_change, OneOf("int8 to int16"), _KEEP_TYPE, True),
    _stop(
        RESHAPES,
        "scale change",
        _scale_change,
        only("none"),
        "Keep the input's scale, and rescale with a QUANTIZE.",
        while_reading=True,
    ),
    _stop(
        "SPLIT",
        "split axis",
        _splits_first_axis_from_the_end,
        only("any, but the first axis must be written as 0"),
        "Write the axis as 0.",
        while_reading=True,
    ),
    _stop(
        (),
        "input scale / output scale",
        _first_rescale,
        Where("finite", math.isfinite),
        "Calibrate again: an output scale of 0 means that the calibration data never moved this tensor.",
        while_reading=True,
    ),
]


def _weight_source(node: Node) -> list[str]:
    return measures.sources_of(node, (1,))


def _constant_weights(*operators: str) -> Fatal:
    hint = "Freeze the weights when you export the model."
    return _stop(operators, "weight tensor", _weight_source, OneOf("constant"), hint)


_WHILE_COMPILING = [
    _constant_weights("TRANSPOSE_CONV"),
    _stop(
        ("SOFTMAX", "FULLY_CONNECTED"),
        "input depth",
        lambda node: (node.input(1) if node.op.weight_ports else node.input()).shape[-1:],
        Between(None, 1 << 16),
        "Reduce the depth first, or split it between several operators.",
    ),
]


def _grouped_stride(node: Node) -> tuple[int, ...] | None:
    return node.op.stride if node.input(1).shape[-1] != node.input().shape[-1] else None


_U55_STOPS = [
    _constant_weights("CONV_2D", "DEPTHWISE_CONV_2D"),
    _stop(
        "CONV_2D",
        "stride of a grouped convolution",
        _grouped_stride,
        U55_STRIDES,
        "Split the groups into separate convolutions, or use a smaller stride.",
    ),
    _stop(
        (*RESIZES, "ARG_MAX"),
        "batch",
        lambda node: math.prod(node.input().shape[:-3]),
        OneOf(1),
        common_rules.BATCH_OF_ONE,
    ),
]

_U85_STOPS = [
    _stop(
        ("ADD", "SUB", "MUL"),
        "input width in bits",
        lambda node: 8 * node.input().itemsize,
        Between(None, 32),
        "Use int32.",
    ),
]
