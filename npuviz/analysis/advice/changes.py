"""Changes to the model and the flags, each proposed by a general rule from what was compiled."""

from collections import Counter
from collections.abc import Iterable, Sequence

from npuviz.analysis import edits
from npuviz.analysis.advice import structure
from npuviz.analysis.advice.recipe import Change, Edit, Effort
from npuviz.analysis.advice.trials import Trial
from npuviz.analysis.edits.channels import channel_group
from npuviz.analysis.edits.conversions import CONVERSIONS
from npuviz.analysis.edits.rewiring import shape_text
from npuviz.analysis.text import counted
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.errors import NpuvizError
from npuviz.results import Result
from npuviz.units import format_bytes, round_up

# An operator is worth moving to the CPU if its temporaries are this share of what is live.
_LARGE_TEMPORARIES = 0.25
# Dropping more of a layer's channels than this is another network, not a tidier one.
_SMALL_SHARE_OF_LAYER = 1 / 8
_SMALL_SHARE_OF_BRICK = 1 / 4
_MOST_LAYERS_NARROWED = 4
# A cut that removes more than this might as well be made at the layers' own, plainer outputs.
_MOST_OF_A_TAIL = 0.75

DROP_TRANSPOSES = Change(
    "io",
    Effort.APPLICATION,
    "drop the layout transposes",
    "A transpose at an input or output only copies the whole tensor into another order.",
    edit=Edit(edits.drop_transposes),
)
STRIP_IO = Change(
    "io",
    Effort.APPLICATION,
    "use integer inputs and outputs",
    "Converting at an input or output runs on the CPU, and holds a second, wider copy of the tensor.",
    edit=Edit(edits.strip_io),
)
OPTIMISE_SIZE = Change(
    "flags",
    Effort.FLAGS,
    "optimise for size",
    "The fastest schedule spends SRAM on taller stripes and weight buffers.",
    cost="It runs more slowly.",
    options={"optimise": "size"},
)


def quantise(result: Result) -> Change | None:
    """For a model whose learned layers stay on the CPU and compute in float."""
    graph = result.support.graph
    learned = [node for node in graph.nodes if structure.is_learned(graph, node) and node.outputs]
    in_float = [node for node in learned if node.output.is_float and node.device == "cpu"]
    if not result.target.has_npu or result.options["quantise"] or len(in_float) * 2 <= len(learned):
        return None
    return Change(
        "quantise",
        Effort.ACCURACY,
        "quantise to int8",
        f"{len(in_float)} of its {len(learned)} learned layers compute in float, which the NPU cannot.",
        cost="Export again with full integer quantisation and a representative data set, then check the "
        "accuracy. These figures use made-up scales, and the model itself is unchanged.",
        options={"quantise": "int8"},
    )


def io_changes(trial: Trial) -> list[Change]:
    """A conversion that the NPU does in passing is not worth a change to the application."""
    converts = any(
        isinstance(node.op, CONVERSIONS) for node in _on_cpu(trial, trial.recipe.model.graph.nodes)
    )
    return [DROP_TRANSPOSES, STRIP_IO] if converts else [DROP_TRANSPOSES]


def cut_preprocessing(trial: Trial) -> Change | None:
    graph = trial.recipe.model.graph
    unwanted = _on_cpu(trial, structure.head(graph))
    if all(isinstance(node.op, CONVERSIONS) for node in unwanted):
        return None
    # By name, since a cut of the tail may come first and renumber the operators.
    names = [tensor.name for tensor in structure.inputs_without(graph, unwanted)]
    return Change(
        "cut",
        Effort.APPLICATION,
        "move the pre-processing to the application",
        f"{counted(len(unwanted), 'operator')} before the first learned layer cannot run on the NPU.",
        edit=Edit(edits.cut, keywords={"inputs": names}),
    )


def cut_tails(trial: Trial) -> list[Change]:
    """Just before the trouble in the post-processing, which leaves least to do; and before all of it."""
    graph = trial.recipe.model.graph
    tail = structure.tail(graph)
    work = {node for node in tail if not isinstance(node.op, CONVERSIONS) and not node.op.only_reshapes}
    crowded = _crowded_operators(trial)
    on_cpu = _on_cpu(trial, tail)
    at_peak = [node for node in graph.nodes if node in work and not crowded.isdisjoint(node.sources)]
    trouble = [node for node in graph.nodes if node in work and (node in on_cpu or node in at_peak)]
    if not trouble and (trial.fits or not work):
        return []
    facts = [f"{len(on_cpu)} on the CPU"] if on_cpu else []
    facts += [f"{_operator_text(at_peak[0])} among those that need the most SRAM"] if at_peak else []
    why = f"The last learned layers are followed by {counted(len(tail), 'operator')}"
    why += f", with {' and '.join(facts)}." if facts else "."
    cuts = [("cut after the last learned layers", tail)]
    removed = structure.with_descendants(graph, [*trouble, *on_cpu])
    if trouble and len(removed & work) <= len(work) * _MOST_OF_A_TAIL:
        cuts.insert(0, (f"cut before {_operator_text(trouble[0])}", removed))
    return [
        Change("cut", Effort.APPLICATION, title, why, edit=Edit(edits.cut, (structure.places(graph, ends),)))
        for title, unwanted in cuts
        if (ends := structure.outputs_without(graph, unwanted))
    ]


def pin_temporaries(trial: Trial) -> Change | None:
    """By type, as Vela pins: operators whose lowering fills the SRAM, in npuviz's schedule or in Vela's."""
    result, graph = trial.result, trial.recipe.model.graph
    crowded, temporaries = _crowded_operators(trial), Counter[int]()
    for buffer in result.buffers:
        if buffer.kind == "temporary" and buffer.memory == "sram":
            temporaries.update(dict.fromkeys(buffer.operators, buffer.size))
    for index, size in temporaries.items():
        live = result.operators[index].sram_bytes
        temporaries[index] = min(size, live) if size >= live * _LARGE_TEMPORARIES else 0
    for moment in trial.moments:
        if moment.temporary_bytes >= moment.live_bytes * _LARGE_TEMPORARIES:
            temporaries[moment.operator] = max(temporaries[moment.operator], moment.temporary_bytes)
    learned = {node.type for node in graph.nodes if structure.is_learned(graph, node)}
    culprits = [
        (result.operators[index], size)
        for index, size in temporaries.most_common()
        if size and index in crowded and result.operators[index].placement == "npu"
    ]
    culprits = [(operator, size) for operator, size in culprits if operator.type not in learned]
    if not culprits:
        return None
    types, (worst, size) = sorted({operator.type for operator, _ in culprits}), culprits[0]
    moved = sum(each.type in types and each.placement == "npu" for each in result.operators)
    return Change(
        "cpu",
        Effort.FLAGS,
        f"run {' and '.join(types)} on the CPU",
        f"The NPU does {worst.type} in several steps, with up to {format_bytes(size)} of temporaries.",
        cost=f"The CPU runs {counted(moved, 'more operator')}, so the runtime needs a kernel for "
        f"{' and '.join(types)}. Time it on the board: CPU figures are only an order of magnitude.",
        options={"cpu": (*trial.recipe.options["cpu"], *types)},
    )


def narrow_padded(trial: Trial) -> Change | None:
    """Layers a few channels past a whole number of bricks, those that waste the most memory first."""
    graph, brick = trial.recipe.model.graph, trial.result.target.memory.brick[2]
    on_cpu = _on_cpu(trial, graph.nodes)
    made = [node.output for node in graph.nodes if node.op.weight_ports and node not in on_cpu]
    padded = [tensor for tensor in made if tensor.rank == 4 and _just_past(tensor.shape[-1], brick)]
    padded.sort(key=lambda tensor: -_padding_bytes(tensor, brick))
    chosen = _narrowable(graph, padded)[:_MOST_LAYERS_NARROWED]
    if not chosen:
        return None
    worst, channels = chosen[0], chosen[0].shape[-1]
    narrower = channels // brick * brick
    return Change(
        "channels",
        Effort.RETRAINING,
        f"use {narrower} channels in place of {channels}",
        f"The NPU stores and computes channels in groups of {brick}, so {channels} cost as much as "
        f"{round_up(channels, brick)}: the {shape_text(worst.shape)} tensor carries "
        f"{format_bytes(_padding_bytes(worst, brick))} of padding.",
        edit=Edit(edits.narrow_channels, (structure.places(graph, chosen), narrower)),
    )


def _just_past(channels: int, brick: int) -> bool:
    few = max(channels * _SMALL_SHARE_OF_LAYER, brick * _SMALL_SHARE_OF_BRICK)
    return channels > brick and 0 < channels % brick <= min(few, brick / 2)


def _padding_bytes(tensor: Tensor, brick: int) -> int:
    return tensor.nbytes // tensor.shape[-1] * (-tensor.shape[-1] % brick)


def _narrowable(graph: Graph, tensors: Sequence[Tensor]) -> list[Tensor]:
    """One tensor per group that can be narrowed, all as wide as the first."""
    chosen: list[Tensor] = []
    covered: set[Tensor] = set()
    for tensor in tensors:
        if tensor not in covered and (not chosen or tensor.shape[-1] == chosen[0].shape[-1]):
            try:
                covered |= channel_group(graph, tensor)
            except NpuvizError:
                continue
            chosen.append(tensor)
    return chosen


def _crowded_operators(trial: Trial) -> set[int]:
    """Those that are over the budget, in npuviz's schedule or in Vela's; if none is, those at the peak."""
    result = trial.result
    budget = result.budget_bytes
    if not trial.fits and budget is not None:
        crowded = {index for step in result.steps if step.live_bytes > budget for index in step.operators}
        crowded |= {moment.operator for moment in trial.moments if moment.live_bytes > budget}
        if crowded:
            return crowded
    peak = result.at_point(0).peak
    at_velas_peak = result.vela.peak_operator if result.vela and not result.vela.fits else None
    return {*(peak.operators if peak else ()), *([] if at_velas_peak is None else [at_velas_peak])}


def _on_cpu(trial: Trial, nodes: Iterable[Node]) -> set[Node]:
    """Of the model's nodes, those that npuviz or Vela leaves on the CPU."""
    result = trial.result
    indices = {operator.index for operator in result.support.operators if operator.placement == "cpu"}
    indices.update(result.vela.cpu_operators or () if result.vela else ())
    return {node for node in nodes if node.sources[0] in indices}


def _operator_text(node: Node) -> str:
    return f"#{node.sources[0]} {node.type}"
