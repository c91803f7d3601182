"""Rules that several NPUs share, each made for the operators and limits of one."""

from collections.abc import Callable, Sequence

from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.targets import measures
from npuviz.compiler.targets.allowed import OneOf, only
from npuviz.compiler.targets.operator_types import WEIGHTED, replacement_hint
from npuviz.compiler.targets.rules import Rule
from npuviz.compiler.targets.ruling import Level

QUANTISE = "Convert the model with full-integer quantisation and a representative dataset."
FIXED_SHAPES = "Export the model with fixed shapes, so that axes, sizes and paddings become constants."
ZERO_POINT_IN_RANGE = "Quantise again: the zero point must be a value of the tensor's type."
BATCH_OF_ONE = "Export the model with a batch of 1, and run it once for each sample."
_INTEGER_INPUTS = "Give the model integer inputs with nv.strip_io or the converter's inference_input_type."
_PLAIN_INTEGERS = (
    "Quantising does not change plain integers such as indices. Do this step in the application, "
    "or keep it at an end of the model."
)
_EIGHT_BITS = "Quantise activations to int8, not to 16 bits."


def activation_type(types: Sequence[str], operators: Sequence[str] = (), hint: str = QUANTISE) -> Rule:
    """`hint` is for work in floating point; conversions and integers of another type get their own."""
    return Rule(
        "activation type",
        measures.activation_types,
        OneOf(*types),
        hint,
        operators=operators,
        hint_for=lambda node: _type_hint(node, types),
        id="activation-type",
    )


def _type_hint(node: Node, allowed: Sequence[str]) -> str | None:
    refused = [tensor for tensor in measures.activations(node) if tensor.dtype not in allowed]
    if node.type in ("CAST", "DIV"):
        return replacement_hint(node.type)
    if any(tensor.is_float for tensor in refused):
        return _INTEGER_INPUTS if node.type == "QUANTIZE" else None
    if not any(tensor.quantisation for tensor in refused):
        return _PLAIN_INTEGERS
    if refused[0].dtype == "int16":
        return _EIGHT_BITS
    return f"Keep the data in {allowed[0]} through this operator."


def weight_type(*types: str) -> Rule:
    hint = "Quantise the weights to 8 bits."
    return Rule(
        "weight type", measures.weight_type, OneOf(*types), hint, operators=WEIGHTED, id="weight-type"
    )


def bias_type(*types: str) -> Rule:
    return Rule(
        "bias type",
        measures.bias_type,
        OneOf(*types),
        "Quantise activations as well as weights; the converter then gives the bias an integer type.",
        operators=WEIGHTED,
        hint_for=lambda node: _EIGHT_BITS if node.input().dtype == "int16" else None,
        id="bias-type",
    )


def constant_parameters(operators: Sequence[str]) -> Rule:
    return Rule(
        "parameter tensor",
        measures.parameter_sources,
        OneOf("constant"),
        FIXED_SHAPES,
        operators=operators,
        id="parameter-tensor",
    )


def quantised(tensors: Callable[[Node], list[Tensor]], operators: Sequence[str] = ()) -> Rule:
    return Rule(
        "quantisation",
        lambda node: measures.unquantised(tensors(node)),
        only("a scale and a zero point on 8-bit and 16-bit tensors"),
        "Give the tensor a scale and a zero point (1 and 0 keep plain integers as they are), "
        "or do this step in the application.",
        operators=operators,
        id="quantisation",
    )


def no_broadcast(operators: Sequence[str], hint: str, level: Level = Level.UNSUPPORTED) -> Rule:
    allowed = only("two inputs of one shape")
    return Rule(
        "pair of input shapes",
        measures.broadcast,
        allowed,
        hint,
        operators=operators,
        level=level,
        id="pair-of-input-shapes",
    )


CONSTANT_WEIGHTS = Rule(
    "weight or bias tensor",
    lambda node: measures.sources_of(node, (1, 2)),
    OneOf("constant"),
    "Freeze the weights and the bias when you export the model.",
    operators=WEIGHTED,
    id="weight-or-bias-tensor",
)

ONE_ACTIVATION_SCALE = Rule(
    "quantisation of activations",
    lambda node: measures.granularities(measures.activations(node)),
    OneOf("per tensor"),
    "Quantise activations with one scale each.",
    id="quantisation-of-activations",
)

QUANTISED = quantised(measures.activations)
