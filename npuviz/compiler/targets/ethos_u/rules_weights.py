"""Ethos-U limits on weights, biases and matrix products."""

import math

import numpy as np

from npuviz.compiler.ir import Node
from npuviz.compiler.targets import common_rules, measures
from npuviz.compiler.targets.allowed import Between, OneOf, only
from npuviz.compiler.targets.operator_types import WEIGHTED
from npuviz.compiler.targets.rules import Rule

WEIGHT_SUM = 127 << 16
_U85_WIDE_WEIGHT_SUM = 127 << 24
_MATRIX_SIDE = 1 << 16
_MATRIX_PRODUCTS = ("BATCH_MATMUL", "FULLY_CONNECTED")


def weight_rules(u85: bool) -> list[Rule]:
    return [
        common_rules.weight_type("int8", "uint8"),
        _weight_sum_rule(
            "weight sum of one filter, with 8-bit input",
            WEIGHT_SUM,
            wide=False,
            id="weight-sum-of-one-filter-with-8-bit-input",
        ),
        _weight_sum_rule(
            "weight sum of one filter, with wider input",
            _U85_WIDE_WEIGHT_SUM if u85 else WEIGHT_SUM,
            wide=True,
            id="weight-sum-of-one-filter-with-wider-input",
        ),
        *_bias_rules(48 if u85 else 40),
        *([] if u85 else _U55_MATRIX_RULES),
    ]


def _largest_weight_sum(node: Node) -> int | None:
    """Over the output channels, of the absolute weights after their zero point is subtracted."""
    weights, values = node.input(1), measures.constant(node, 1)
    if values is None or weights.is_float or not values.size:
        return None
    depthwise = node.type == "DEPTHWISE_CONV_2D"
    filters = values.reshape(-1, values.shape[-1]).T if depthwise else values.reshape(len(values), -1)
    if 255 * filters.shape[1] <= WEIGHT_SUM:  # Nearly always so, and then no weight need be read.
        return None
    points = np.resize(weights.quantisation.zero_points if weights.quantisation else 0, len(filters))
    rows = zip(filters, points, strict=True)
    return max(int(np.abs(row.astype(np.int64) - point).sum()) for row, point in rows)


def _weight_sum_rule(what: str, limit: int, wide: bool, id: str) -> Rule:
    return Rule(
        what,
        lambda node: _largest_weight_sum(node) if (node.input().itemsize > 1) == wide else None,
        Between(None, limit),
        "The accumulator could overflow. Pool first, or split the input channels and add the results.",
        operators=WEIGHTED,
        id=id,
    )


def _largest_wide_bias(node: Node) -> int | None:
    bias = measures.constant(node, 2)
    return int(bias.max(initial=0)) if bias is not None and bias.dtype == np.int64 else None


def _odd_bias_shape(node: Node) -> tuple[int, ...] | None:
    bias = node.optional_input(2)
    return bias.shape if bias and math.prod(bias.shape[:-1]) > 1 else None


def _bias_rules(bits: int) -> list[Rule]:
    return [
        common_rules.bias_type("int32", "int64"),
        Rule(
            "bias tensor",
            lambda node: measures.sources_of(node, (2,)),
            OneOf("constant"),
            "Leave the bias out, and add it with an ADD.",
            operators=WEIGHTED,
            id="bias-tensor",
        ),
        Rule(
            "bias shape",
            _odd_bias_shape,
            only("all values on the last axis"),
            "Flatten the bias to one value per output channel.",
            operators=WEIGHTED,
            id="bias-shape",
        ),
        Rule(
            "largest int64 bias",
            _largest_wide_bias,
            Between(None, (1 << bits) - 1),
            "Use a larger input or weight scale; a filter of near-zero weights often causes this.",
            operators=WEIGHTED,
            id="largest-int64-bias",
        ),
    ]


def _multiplies_activations(node: Node) -> bool:
    return node.type == "BATCH_MATMUL" or not node.input(1).is_constant


def _matrix_sides(node: Node) -> list[int] | None:
    if not _multiplies_activations(node):
        return None
    summed = measures.nhwc(node.input().shape)[-2 if getattr(node.op, "transpose_left", False) else -1]
    return [summed, measures.nhwc(node.output.shape)[-1]]


_U55_MATRIX_RULES = [
    Rule(
        "input type of a product of two activations",
        lambda node: node.input().dtype if _multiplies_activations(node) else None,
        OneOf("int8"),
        "Quantise it to int8, or use FULLY_CONNECTED with constant weights.",
        operators=_MATRIX_PRODUCTS,
        id="input-type-of-a-product-of-two-activations",
    ),
    Rule(
        "input or output depth of a product of two activations",
        _matrix_sides,
        Between(None, _MATRIX_SIDE),
        "Split the matrices along that axis.",
        operators=_MATRIX_PRODUCTS,
        id="input-or-output-depth-of-a-product-of-two-activations",
    ),
]
