"""Ethos-N78 limits on any operator's tensors, and on elementwise operators."""

from collections.abc import Sequence
from typing import NamedTuple

from npuviz.compiler.ir import Node, Shape, Tensor
from npuviz.compiler.targets import common_rules, measures
from npuviz.compiler.targets.allowed import Between, OneOf, Where, only
from npuviz.compiler.targets.operator_types import POOLS, RELUS, RESHAPES, SPLITS, without
from npuviz.compiler.targets.rules import Rule
from npuviz.compiler.targets.ruling import Level

PLE_KERNEL_BYTES = 4096
"""Of every SRAM bank."""

_KEEP_QUANTISATION = (
    *(*POOLS, *RELUS, *RESHAPES, *SPLITS),
    *("MEAN", "PAD", "TRANSPOSE", "DEPTH_TO_SPACE", "SPACE_TO_DEPTH"),
)


class Sram(NamedTuple):
    size: int
    banks: int


def library_shape(shape: Shape) -> Shape:
    """As the front end gives it to the library: [1, C] becomes [1, C, 1, 1]."""
    return (*shape, 1, 1, 1, 1)[:4]


def tensor_rules(operators: Sequence[str], sram: Sram) -> list[Rule]:
    shaped = without(operators, "FULLY_CONNECTED")  # Its input is flattened first.
    return [
        common_rules.activation_type(("int8", "uint8")),
        common_rules.QUANTISED,
        common_rules.ONE_ACTIVATION_SCALE,
        common_rules.constant_parameters(("MEAN", "PAD", "TRANSPOSE", *SPLITS)),
        *_shape_rules(shaped, sram),
        *_quantisation_rules(operators),
        *_ELEMENTWISE_RULES,
    ]


def _first_sides(node: Node) -> list[int]:
    return [library_shape(tensor.shape)[0] for tensor in measures.activations(node) if not tensor.is_constant]


def _depths(node: Node) -> list[int]:
    shapes = (library_shape(tensor.shape) for tensor in measures.activations(node))
    return [depth for _, _, width, depth in shapes if width != 1]


def _shape_rules(operators: Sequence[str], sram: Sram) -> list[Rule]:
    return [
        Rule(
            "tensor rank",
            lambda node: [tensor.rank for tensor in measures.activations(node)],
            Between(None, 4),
            "Merge neighbouring axes, so that no tensor has more than four.",
            operators=operators,
            id="tensor-rank",
        ),
        Rule(
            "batch (the first axis at any rank)",
            _first_sides,
            OneOf(1),
            "Keep a leading axis of 1 on every tensor, even on those that hold no batch.",
            operators=operators,
            id="batch-the-first-axis-at-any-rank",
        ),
        Rule(
            "depth of a tensor wider than 1",
            _depths,
            Between(None, sram.size // 64),
            "Use fewer channels, or a variant with more SRAM: an 8x8 patch of all channels must fit.",
            operators=operators,
            id="depth-of-a-tensor-wider-than-1",
        ),
    ]


def _rescales(node: Node) -> list[float]:
    ratios = (measures.rescale(tensor, node.output) for tensor in measures.data_inputs(node))
    return [ratio for ratio in ratios if ratio is not None]


def _type_changes(node: Node) -> list[str]:
    types = dict.fromkeys(measures.activation_types(node))
    return [" and ".join(types)] if len(types) > 1 else []


def _quantisation_rules(operators: Sequence[str]) -> list[Rule]:
    return [
        Rule(
            "mix of types",
            _type_changes,
            only("one type for all inputs and outputs"),
            "Convert with a QUANTIZE before or after it.",
            operators=without(operators, "QUANTIZE"),
            id="mix-of-types",
        ),
        Rule(
            "zero point",
            lambda node: measures.stray_zero_points(measures.all_tensors(node)),
            only("-128 to 127 for int8, 0 to 255 for uint8"),
            common_rules.ZERO_POINT_IN_RANGE,
            id="zero-point",
        ),
        Rule(
            "change of quantisation",
            measures.quantisation_changes,
            only("the same scale and zero point in and out"),
            "Keep the input's quantisation, and rescale with a QUANTIZE after it.",
            operators=_KEEP_QUANTISATION,
            id="change-of-quantisation",
        ),
        Rule(
            "input scale / output scale",
            _rescales,
            Where("below 128", lambda ratio: 0 <= ratio < 128),
            "Rescale in two steps, or calibrate again so that the ranges are closer.",
            operators=("CONCATENATION", "QUANTIZE"),
            level=Level.ESTIMATE_ONLY,
            id="input-scale-output-scale",
        ),
    ]


def _fixed_output_rule(operator: str, steps: int, uint8_zero_point: int) -> Rule:
    def odd_quantisation(node: Node) -> str | None:
        output: Tensor = node.output
        if output.quantisation is None or output.itemsize > 1:
            return None
        wanted = (1 / steps, uint8_zero_point - 128 * (output.dtype == "int8"))
        actual = (output.quantisation.scale, output.quantisation.zero_point)
        return None if actual == wanted else measures.quantisation_words(output)

    return Rule(
        "output quantisation",
        odd_quantisation,
        only(
            f"scale 1/{steps}, with zero point {uint8_zero_point} (uint8) or {uint8_zero_point - 128} (int8)"
        ),
        "Use that quantisation, as the TFLite converter does, and rescale with a QUANTIZE after it.",
        operators=operator,
        id="output-quantisation",
    )


_ELEMENTWISE_RULES = [
    common_rules.no_broadcast(
        ("ADD", "MUL"),
        "Write a constant as a 1x1 DEPTHWISE_CONV_2D, or expand the smaller input first.",
        Level.ESTIMATE_ONLY,
    ),
    Rule(
        "alpha",
        lambda node: node.op.alpha,
        Where("above 0 and below 1", lambda alpha: 0 < alpha < 1),
        "Retrain with a slope between 0 and 1; for a slope of 0, use RELU.",
        operators="LEAKY_RELU",
        level=Level.ESTIMATE_ONLY,
        id="alpha",
    ),
    Rule(
        "fused activation",
        lambda node: getattr(node.op, "activation", None),
        OneOf("NONE", "RELU", "RELU6", "RELU_N1_TO_1"),
        "Make the activation an operator of its own.",
        id="fused-activation",
    ),
    _fixed_output_rule("LOGISTIC", 256, 0),
    _fixed_output_rule("TANH", 128, 128),
]
