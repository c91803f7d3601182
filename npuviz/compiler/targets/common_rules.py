"""Rules that several NPUs share, each made for the operators and limits of one."""

from collections.abc import Sequence

from npuviz.compiler.targets import measures
from npuviz.compiler.targets.allowed import OneOf, only
from npuviz.compiler.targets.operator_types import WEIGHTED
from npuviz.compiler.targets.rules import Rule

QUANTISE = "Quantise the whole model to int8, inputs and outputs included, with a representative dataset."
FIXED_SHAPES = "Export the model with fixed shapes, so that axes, sizes and paddings become constants."
BATCH_OF_ONE = "Export the model with a batch of 1, and run it once for each sample."


def activation_type(types: Sequence[str], operators: Sequence[str] = (), hint: str = QUANTISE) -> Rule:
    return Rule("activation type", measures.activation_types, OneOf(*types), hint, operators=operators)


def weight_type(*types: str) -> Rule:
    hint = "Quantise the weights to 8 bits."
    return Rule("weight type", measures.weight_type, OneOf(*types), hint, operators=WEIGHTED)


def bias_type(*types: str) -> Rule:
    hint = "Quantise activations as well as weights; the converter then gives the bias an integer type."
    return Rule("bias type", measures.bias_type, OneOf(*types), hint, operators=WEIGHTED)


def constant_parameters(operators: Sequence[str]) -> Rule:
    return Rule(
        "parameter tensor",
        measures.parameter_sources,
        OneOf("constant"),
        FIXED_SHAPES,
        operators=operators,
    )


CONSTANT_WEIGHTS = Rule(
    "weight or bias tensor",
    lambda node: measures.sources_of(node, (1, 2)),
    OneOf("constant"),
    "Freeze the weights and the bias when you export the model.",
    operators=WEIGHTED,
)

ONE_ACTIVATION_SCALE = Rule(
    "number of activation scales",
    lambda node: measures.scale_counts(measures.activations(node)),
    OneOf(1),
    "Quantise activations per tensor.",
)

QUANTISED = Rule(
    "quantisation",
    lambda node: measures.unquantised(measures.activations(node)),
    only("a scale and a zero point on every 8-bit and 16-bit activation"),
    QUANTISE,
)
