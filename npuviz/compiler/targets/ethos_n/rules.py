"""The answers of the Ethos-N support library (driver stack 25.03), behind TVM's front-end checks."""

from npuviz.compiler.targets.ethos_n.rules_convolution import CONVOLUTION_RULES
from npuviz.compiler.targets.ethos_n.rules_movement import MIXED_PARITY, movement_rules
from npuviz.compiler.targets.ethos_n.rules_pooling import pooling_rules
from npuviz.compiler.targets.ethos_n.rules_tensors import Sram, tensor_rules
from npuviz.compiler.targets.operator_types import POOLS, RELUS, RESHAPES, RESIZES, SPLITS, WEIGHTED
from npuviz.compiler.targets.rules import RuleSet, built_in

_OPERATORS = (
    *(*WEIGHTED, *POOLS, *RELUS, *RESHAPES, *RESIZES, *SPLITS),
    *("ADD", "MUL", "MEAN", "LEAKY_RELU", "LOGISTIC", "TANH", "QUANTIZE"),
    *("CONCATENATION", "PAD", "TRANSPOSE", "DEPTH_TO_SPACE", "SPACE_TO_DEPTH"),
)
_HINTS = dict.fromkeys(("SLICE", "STRIDED_SLICE"), "Use SPLIT_V, and leave the other parts unused.")


@built_in
def ethos_n_rules(tops: int, sram_bytes: int) -> RuleSet:
    """The rules of one variant. No answer of the library depends on its PLE ratio."""
    sram = Sram(sram_bytes, banks=16 if tops >= 4 else 8)
    rules = [*tensor_rules(_OPERATORS, sram), *CONVOLUTION_RULES, *pooling_rules(sram), *movement_rules(sram)]
    return RuleSet(_OPERATORS, rules, caveats=[MIXED_PARITY], hints=_HINTS)
