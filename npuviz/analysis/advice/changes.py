"""Changes to the model and the flags, each proposed by a general rule from what was compiled."""

from collections import Counter
from collections.abc import Sequence

from npuviz.analysis import edits
from npuviz.analysis.advice import structure
from npuviz.analysis.advice.recipe import AdvisedChange, Edit, Effort
from npuviz.analysis.advice.trials import Trial
from npuviz.analysis.edits.channels import channel_group
from npuviz.analysis.edits.rewiring import shape_text
from npuviz.compiler.ir import Graph, Tensor
from npuviz.errors import NpuvizError
from npuviz.results import Result
from npuviz.text.labels import counted
from npuviz.text.units import format_bytes, round_up

# An operator is worth moving to the CPU if its temporaries are this share of what is live.
_LARGE_TEMPORARIES = 0.25
# Dropping more of a layer's channels than this is another network, not a tidier one.
_SMALL_SHARE_OF_LAYER = 1 / 8
_SMALL_SHARE_OF_BRICK = 1 / 4
_MOST_LAYERS_NARROWED = 4

OPTIMISE_SIZE = AdvisedChange(
    "flags",
    Effort.FLAGS,
    "optimise for size",
    "The fastest schedule spends SRAM on taller stripes and weight buffers.",
    cost="It runs more slowly.",
    options={"optimise": "size"},
)


def quantise(result: Result) -> AdvisedChange | None:
    """For a model whose learned layers stay on the CPU and compute in float."""
    graph = result.support.graph
    learned = [node for node in graph.nodes if structure.is_learned(graph, node) and node.outputs]
    in_float = [node for node in learned if node.output.is_float and node.device == "cpu"]
    if not result.target.has_npu or result.support.quantise or len(in_float) * 2 <= len(learned):
        return None
    return AdvisedChange(
        "quantise",
        Effort.ACCURACY,
        "quantise to int8",
        f"{len(in_float)} of its {len(learned)} learned layers compute in float, which the NPU cannot.",
        cost="Export again with full integer quantisation and a representative data set, then check the "
        "accuracy. These figures use made-up scales, and the model itself is unchanged.",
        options={"quantise": "int8"},
    )


def fold_shapes(result: Result) -> AdvisedChange | None:
    """For a model whose SHAPE operators run on the CPU."""
    on_cpu = [node for node in result.support.graph.nodes if node.type == "SHAPE" and node.device == "cpu"]
    if not on_cpu or not result.target.has_npu:
        return None
    return AdvisedChange(
        "shapes",
        Effort.APPLICATION,
        "make the computed sizes constants",
        f"The CPU runs {counted(len(on_cpu), 'SHAPE operator')}, for sizes that the input already decides.",
        edit=Edit(edits.fold_shapes),
    )


def pin_temporaries(trial: Trial) -> AdvisedChange | None:
    """By type, as Vela pins: operators whose lowering fills the SRAM, in npuviz's schedule or in Vela's."""
    result, graph = trial.result, trial.recipe.model.graph
    crowded, temporaries = trial.crowded_operators(), Counter[int]()
    for buffer in result.buffers:
        if buffer.kind == "temporary" and buffer.memory == "sram":
            temporaries.update(dict.fromkeys(buffer.operators, buffer.size))
    for index, size in temporaries.items():
        live = result.operators[index].sram_bytes or 0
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
    return AdvisedChange(
        "cpu",
        Effort.FLAGS,
        f"run {' and '.join(types)} on the CPU",
        f"The NPU does {worst.type} in several steps, with up to {format_bytes(size)} of temporaries.",
        cost=f"The CPU runs {counted(moved, 'more operator')}, so the runtime needs a kernel for "
        f"{' and '.join(types)}. Time it on the board: CPU figures are only an order of magnitude.",
        options={"cpu": (*trial.recipe.options["cpu"], *types)},
    )


def narrow_padded(trial: Trial) -> AdvisedChange | None:
    """Layers a few channels past a whole number of bricks, those that waste the most memory first."""
    graph, brick = trial.recipe.model.graph, trial.result.target.memory.brick[2]
    on_cpu = trial.on_cpu(graph.nodes)
    made = [node.output for node in graph.nodes if node.op.weight_ports and node not in on_cpu]
    padded = [tensor for tensor in made if tensor.rank == 4 and _just_past(tensor.shape[-1], brick)]
    padded.sort(key=lambda tensor: -_padding_bytes(tensor, brick))
    chosen = _narrowable(graph, padded)[:_MOST_LAYERS_NARROWED]
    if not chosen:
        return None
    worst, channels = chosen[0], chosen[0].shape[-1]
    narrower = channels // brick * brick
    return AdvisedChange(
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
