"""What Vela 5.2 places on an Ethos-U. The U65 has the U55's rules."""

from npuviz.compiler.targets.ethos_u.rules_dilation import DilatingRuleSet
from npuviz.compiler.targets.ethos_u.rules_layers import layer_rules
from npuviz.compiler.targets.ethos_u.rules_movement import movement_rules
from npuviz.compiler.targets.ethos_u.rules_resize import resize_rules
from npuviz.compiler.targets.ethos_u.rules_stops import stop_rules
from npuviz.compiler.targets.ethos_u.rules_surroundings import surrounding_rules
from npuviz.compiler.targets.ethos_u.rules_tensors import tensor_rules
from npuviz.compiler.targets.ethos_u.rules_weights import weight_rules
from npuviz.compiler.targets.operator_types import POOLS, RELUS, RESHAPES, RESIZES, SPLITS, WEIGHTED
from npuviz.compiler.targets.rules import RuleSet, built_in
from npuviz.errors import choose

_U55_OPERATORS = (
    *(*WEIGHTED, *POOLS, *RELUS, *RESHAPES, *RESIZES, *SPLITS),
    *("BATCH_MATMUL", "UNIDIRECTIONAL_SEQUENCE_LSTM", "SOFTMAX", "QUANTIZE"),
    *("ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "ABS", "NEG"),
    *("ELU", "EXP", "GELU", "HARD_SWISH", "LEAKY_RELU", "LOG", "LOGISTIC", "PRELU", "RSQRT", "TANH"),
    *("ARG_MAX", "MEAN", "REDUCE_MAX", "REDUCE_MIN", "SUM"),
    *("CONCATENATION", "PACK", "UNPACK", "SLICE", "STRIDED_SLICE", "TILE", "TRANSPOSE", "REVERSE_V2"),
    *("PAD", "PADV2", "MIRROR_PAD"),
)
_U85_OPERATORS = (
    *(*_U55_OPERATORS, "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"),
    *("CAST", "DIV", "GATHER", "SCATTER_ND", "SELECT", "SELECT_V2"),
    *("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"),
    *("LOGICAL_AND", "LOGICAL_NOT", "LOGICAL_OR", "REDUCE_ALL", "REDUCE_ANY"),
)


class _VelaRules(DilatingRuleSet):
    unread_sizes = ("RESHAPE", *RESIZES)


@built_in
def ethos_u_rules(family: str) -> RuleSet:
    """`family` is "u55", "u65" or "u85"."""
    u85 = choose("Ethos-U family", family, ("u55", "u65", "u85")) == "u85"
    operators = _U85_OPERATORS if u85 else _U55_OPERATORS
    groups = (weight_rules, layer_rules, resize_rules, movement_rules, stop_rules, surrounding_rules)
    return _VelaRules(
        operators, [*tensor_rules(operators, u85), *(rule for of in groups for rule in of(u85))]
    )
