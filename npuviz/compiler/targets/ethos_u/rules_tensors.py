"""Ethos-U limits on the types, ranks and quantisation of any operator's tensors."""

from collections.abc import Sequence

from npuviz.compiler.builder.propagation import QUANTISED_TYPES
from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.targets import common_rules, measures
from npuviz.compiler.targets.allowed import Between, OneOf, Where, only
from npuviz.compiler.targets.operator_types import RESHAPES, RESIZES, VARIABLES, WEIGHTED, without
from npuviz.compiler.targets.rules import Rule

_U55_INT32 = (
    *(*RESHAPES, "ADD", "SUB", "MUL", "NEG", "SUM"),
    *("BATCH_MATMUL", "FULLY_CONNECTED", "MIRROR_PAD", "TRANSPOSE"),
)
_OWN_TYPES = {
    "ELU": ("int8",),
    "GELU": ("int8", "uint8"),
    "LOG": ("int8", "int16"),
    "RSQRT": ("int8", "int16"),
    "MEAN": QUANTISED_TYPES,
}
_NEED_NO_SCALE = (
    *(*VARIABLES, "ARG_MAX", "EXPAND_DIMS", "MIRROR_PAD", "PAD", "PADV2", "QUANTIZE", "TRANSPOSE"),
    *("GATHER", "SCATTER_ND", "SELECT", "SELECT_V2", "REDUCE_ALL", "REDUCE_ANY"),
)
_IGNORE_ZERO_POINTS = (*RESIZES, "AVERAGE_POOL_2D", "DIV", "UNIDIRECTIONAL_SEQUENCE_LSTM")
_SYMMETRIC = "Quantise 16-bit and 32-bit tensors symmetrically, with a zero point of 0."


def tensor_rules(operators: Sequence[str], u85: bool) -> list[Rule]:
    offset = without(operators, *_IGNORE_ZERO_POINTS)
    return [
        *_type_rules(operators, u85),
        Rule(
            "tensor rank",
            lambda node: [tensor.rank for tensor in measures.all_tensors(node) if not tensor.is_constant],
            Between(1, None),
            "Give the scalar the shape [1]; for a reduction, keep the reduced axes.",
            operators=without(operators, *VARIABLES),
            id="tensor-rank",
        ),
        Rule(
            "dynamic axis",
            _dynamic_axes,
            Where("axis 0 only", lambda axis: axis == 0),
            "Export the model with fixed sizes, or load it with input_shapes= and save it.",
            id="dynamic-axis",
        ),
        *_scale_rules(operators),
        *(_u85_zero_point_rules(offset) if u85 else _u55_zero_point_rules(offset)),
    ]


def _type_rules(operators: Sequence[str], u85: bool) -> list[Rule]:
    wide = (*QUANTISED_TYPES, "int32", "int64")
    by_types: dict[tuple[str, ...], list[str]] = {}
    for operator in operators:
        if operator in _OWN_TYPES:
            types = _OWN_TYPES[operator]
        elif u85 or operator == "ARG_MAX":
            types = (*wide, "bool") if u85 else wide
        else:
            types = (*QUANTISED_TYPES, "int32") if operator in _U55_INT32 else QUANTISED_TYPES
        by_types.setdefault(types, []).append(operator)
    return [common_rules.activation_type(types, users) for types, users in by_types.items()]


def _dynamic_axes(node: Node) -> list[int]:
    return [axis for tensor in measures.all_tensors(node) for axis in tensor.dynamic_axes]


def _activations_and_weights(node: Node) -> list[Tensor]:
    return [*measures.activations(node), *([node.input(1)] if node.type in WEIGHTED else [])]


def _largest_scales(node: Node) -> list[float]:
    return [max(tensor.quantisation.scales) for tensor in measures.all_tensors(node) if tensor.quantisation]


def _scale_rules(operators: Sequence[str]) -> list[Rule]:
    scaled = without(operators, *_NEED_NO_SCALE)
    return [
        common_rules.quantised(_activations_and_weights, scaled),
        Rule(
            "scale",
            _largest_scales,
            Where("below 2^31", lambda scale: scale < 2**31),
            "Calibrate again: so wide a range usually comes from an infinity or a masking constant.",
            operators=scaled,
            id="scale",
        ),
        Rule(
            "kind of quantisation",
            lambda node: measures.granularities(measures.all_tensors(node)),
            OneOf("per tensor"),
            "Quantise this operator's tensors with one scale each.",
            operators=without(operators, *WEIGHTED),
            id="kind-of-quantisation",
        ),
        Rule(
            "change of quantisation",
            measures.quantisation_changes,
            only("the output's scale and zero point on both inputs"),
            "Put a QUANTIZE before each input that differs from the output.",
            operators=("MAXIMUM", "MINIMUM"),
            id="change-of-quantisation",
        ),
    ]


def _u55_zero_point_rules(operators: Sequence[str]) -> list[Rule]:
    return [
        Rule(
            "int32 zero point",
            lambda node: measures.zero_points(measures.activations(node), "int32"),
            OneOf(0),
            _SYMMETRIC,
            operators=operators,
            id="int32-zero-point",
        ),
        Rule(
            "uint8 zero point",
            lambda node: measures.zero_points(measures.activations(node), "uint8"),
            Between(0, None),
            common_rules.ZERO_POINT_IN_RANGE,
            operators=operators,
            id="uint8-zero-point",
        ),
    ]


def _u85_zero_point_rules(operators: Sequence[str]) -> list[Rule]:
    wide = ("int16", "int32", "int64")
    return [
        Rule(
            "8-bit zero point",
            lambda node: measures.stray_zero_points(measures.activations(node)),
            only("-128 to 127 for int8, 0 to 255 for uint8"),
            common_rules.ZERO_POINT_IN_RANGE,
            operators=operators,
            id="8-bit-zero-point",
        ),
        Rule(
            "zero point of a wider input",
            lambda node: measures.zero_points(measures.data_inputs(node), *wide),
            OneOf(0),
            _SYMMETRIC,
            operators=operators,
            id="zero-point-of-a-wider-input",
        ),
        Rule(
            "zero point of a wider output",
            lambda node: measures.zero_points(node.outputs, *wide),
            Between(-128, 127),
            _SYMMETRIC + " For SOFTMAX, give the output the input's type.",
            operators=operators,
            id="zero-point-of-a-wider-output",
        ),
    ]
