"""The second generation: the operator list of RKNN-Toolkit2 2.3.2, and the toolkit's rewrites."""

from dataclasses import replace

from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.targets import common_rules, measures
from npuviz.compiler.targets.operator_types import (
    FORWARD_CONVOLUTIONS,
    POOLS,
    RELUS,
    RESHAPES,
    RESIZES,
    SLICES,
    SPLITS,
    WEIGHTED,
    without,
)
from npuviz.compiler.targets.rknpu.chips import Abilities
from npuviz.compiler.targets.rknpu.importing import (
    floats_as_float16,
    with_constants_beside,
    with_every_movement,
    with_opset_note,
)
from npuviz.compiler.targets.rknpu.rules_arithmetic import FLOAT_ONLY, UPSAMPLINGS, arithmetic_rules
from npuviz.compiler.targets.rknpu.rules_movement import PADS, movement_rules
from npuviz.compiler.targets.rknpu.stand_ins import ADAPTERS, LAYER_NORM, stand_ins
from npuviz.compiler.targets.rules import Caveat, Rule, RuleSet
from npuviz.compiler.targets.ruling import Ruling

_RECURRENT = ("UNIDIRECTIONAL_SEQUENCE_LSTM", "LSTM")
_CONVERSIONS = ("QUANTIZE", "DEQUANTIZE")
_UNLISTED = ("PACK", "UNPACK", "ADD_N", "SQUARE", "SQUARED_DIFFERENCE", "CONV_3D", "EINSUM")
_SELECTIONS = ("SELECT", "SELECT_V2")
_ON_EVERY_CHIP = (
    *(*WEIGHTED, *UPSAMPLINGS, *POOLS, *RELUS, *RESHAPES, *RESIZES, *SPLITS, *SLICES, *PADS, *_RECURRENT),
    *(*_CONVERSIONS, *_UNLISTED, *_SELECTIONS, "BATCH_MATMUL", "BATCH_NORM", "MEAN", "SUM"),
    *("ADD", "SUB", "MUL", "MAXIMUM", "POW", "ABS", "NEG"),
    *("LEAKY_RELU", "PRELU", "LOGISTIC", "TANH", "HARD_SWISH", "ELU", "GELU", "SOFTPLUS"),
    *("CONCATENATION", "TRANSPOSE", "GATHER", "TILE", "BROADCAST_TO", "DEPTH_TO_SPACE"),
)
_NORMALISATIONS = (LAYER_NORM, "L2_NORMALIZATION")
_INTEGERS, _FLOATS = ("int8", "uint8"), ("float16", "float32")
_HINTS = {
    "MINIMUM": "Against a constant, use Clip or RELU6; otherwise compute a - RELU(a - b).",
    "MISH": "Export it with opset 17 or earlier, which spells it out in a form that the NPU runs.",
    "REDUCE_MAX": "Over height and width, use a max pool.",
    LAYER_NORM: "This chip has no float16 to normalise in. Retrain with batch normalisation.",
}


class SecondGenerationRules(RuleSet):
    quantises_all = True

    def __init__(self, chip: Abilities) -> None:
        operators = _operators(chip)
        rules = [*_type_rules(chip, operators), *arithmetic_rules(chip), *movement_rules(chip)]
        super().__init__(operators, rules, caveats=_caveats(chip), hints=_HINTS)
        self._chip = chip

    def as_imported(self, graph: Graph) -> Graph:
        graph = floats_as_float16(graph) if self._chip.floats else graph
        if not graph.signatures:
            return graph
        graph = with_every_movement(with_opset_note(graph))
        rulings = self.judge_graph(graph)
        return with_constants_beside(graph, {node for node in graph.nodes if rulings[node].supported})

    def judge_graph(self, graph: Graph) -> dict[Node, Ruling]:
        judged = stand_ins(graph)
        rulings = {node: self.judge(judged.get(node, node), graph) for node in graph.nodes}
        # An adapter is no work for the toolkit, so it follows its operator.
        leaders = {node.sources[0]: node for node in graph.nodes if not isinstance(node.op, ADAPTERS)}
        for node in graph.nodes:
            if isinstance(node.op, ADAPTERS) and node not in judged and node.sources[0] in leaders:
                rulings[node] = rulings[leaders[node.sources[0]]]
        return rulings


def _operators(chip: Abilities) -> tuple[str, ...]:
    return (
        *_ON_EVERY_CHIP,
        *((*FLOAT_ONLY, *_NORMALISATIONS) if chip.floats else ()),
        *(("GRU",) if chip.floats and not chip.newest else ()),
        *(("SOFTMAX",) if chip.softmax else ()),
        *(("GREATER",) if chip.newest else ()),
    )


def _type_rules(chip: Abilities, operators: tuple[str, ...]) -> list[Rule]:
    types = (*_INTEGERS, *_FLOATS) if chip.floats else (*_INTEGERS, "int16")
    ordinary = without(operators, *FLOAT_ONLY, *_CONVERSIONS, *_SELECTIONS, "GREATER", "GATHER", *_RECURRENT)
    in_float = "Leave this step in float16, with the toolkit's hybrid quantisation."
    return [
        common_rules.activation_type(types, ordinary),
        *([common_rules.activation_type(_FLOATS, FLOAT_ONLY, in_float)] if chip.floats else []),
        replace(common_rules.activation_type(types, "GATHER"), measure=lambda node: node.output.dtype),
        common_rules.weight_type(*types),
        common_rules.QUANTISED,
        common_rules.ONE_ACTIVATION_SCALE,
        common_rules.CONSTANT_WEIGHTS,
        common_rules.constant_parameters(("MEAN", "SUM", "TRANSPOSE", "TILE", *PADS, *SLICES, *SPLITS)),
    ]


def _is_past_the_hardware(node: Node) -> bool:
    if node.type in POOLS:
        return max(node.op.window) > 7 or max(node.op.stride) > 8
    longest = 8 if node.type == "DEPTHWISE_CONV_2D" else 31
    return max(measures.window(node)) > longest or max(node.op.stride) > 7 or max(node.op.dilation) > 31


def _is_unlisted_resize(node: Node) -> bool:
    sides = zip(measures.nhwc(node.input().shape)[1:3], measures.nhwc(node.output.shape)[1:3], strict=True)
    return not all(old == 1 or (new % old == 0 and new <= 8 * old) for old, new in sides)


_GATHERED_DILATION = Caveat(
    "The toolkit adds two gathers for a dilation past 31, and this chip runs them on the CPU.",
    FORWARD_CONVOLUTIONS,
    lambda node: max(node.op.dilation) > 31,
)


def _caveats(chip: Abilities) -> list[Caveat]:
    added = "The toolkit may add a transpose or a reshape around it, which this chip runs on the CPU."
    return [
        Caveat(
            "It is past the hardware's limits, so the toolkit splits it into several layers.",
            (*FORWARD_CONVOLUTIONS, *POOLS),
            _is_past_the_hardware,
        ),
        *([] if chip.floats else [_GATHERED_DILATION]),
        Caveat(
            "Unverified: the list has only whole factors up to 8; the toolkit is taken to rewrite others.",
            RESIZES,
            _is_unlisted_resize,
        ),
        Caveat("Unverified: no published list has this operator; it is taken to be rewritten.", _UNLISTED),
        Caveat(
            "Unverified: the list's conditions on the batch and the variant are not checked.",
            (*_RECURRENT, "GRU"),
        ),
        Caveat(
            "Unverified: the list's limits are for tensors of rank 4.",
            (*RESHAPES, *SPLITS, *SLICES, *PADS, "CONCATENATION", "TRANSPOSE", "ADD", "SUB", "MUL"),
            lambda node: max(node.input().rank, node.output.rank) > 4,
        ),
        *(
            []
            if chip.transposes
            else [Caveat(added, ("BATCH_MATMUL", "CONV_3D", "EINSUM", *_NORMALISATIONS))]
        ),
    ]
