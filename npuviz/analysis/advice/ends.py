"""Changes at the model's two ends, which move work to the application and keep every learned layer."""

from collections.abc import Iterable

from npuviz.analysis import edits
from npuviz.analysis.advice import structure
from npuviz.analysis.advice.recipe import AdvisedChange, Edit, Effort
from npuviz.analysis.advice.trials import Trial
from npuviz.analysis.edits.conversions import CONVERSIONS
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.ops import Pad
from npuviz.text.labels import counted

# A cut that removes more than this might as well be made at the layers' own, plainer outputs.
_MOST_OF_A_TAIL = 0.75

DROP_TRANSPOSES = AdvisedChange(
    "io",
    Effort.APPLICATION,
    "drop the layout transposes",
    "A transpose at an input or output only copies the whole tensor into another order.",
    edit=Edit(edits.drop_transposes),
)
STRIP_IO = AdvisedChange(
    "io",
    Effort.APPLICATION,
    "use integer inputs and outputs",
    "Converting at an input or output runs on the CPU, and holds a second, wider copy of the tensor.",
    edit=Edit(edits.strip_io),
)


def io_changes(trial: Trial) -> list[AdvisedChange | None]:
    """A conversion that the NPU does in passing is not worth a change to the application."""
    converts = any(isinstance(node.op, CONVERSIONS) for node in trial.on_cpu(trial.recipe.model.graph.nodes))
    return [_cut_preprocessing(trial), DROP_TRANSPOSES, STRIP_IO if converts else None]


def _cut_preprocessing(trial: Trial) -> AdvisedChange | None:
    graph = trial.recipe.model.graph
    unwanted = trial.on_cpu(structure.head(graph))
    if all(isinstance(node.op, CONVERSIONS) for node in unwanted):
        return None
    why = f"The CPU runs {counted(len(unwanted), 'operator')} before the first learned layer."
    return _start_after(graph, unwanted, why)


def cut_crowded_preprocessing(trial: Trial) -> AdvisedChange | None:
    """Even on the NPU, normalising an image can hold a second copy of it. Padding belongs to its layer."""
    graph = trial.recipe.model.graph
    head = [node for node in structure.head(graph) if not isinstance(node.op, Pad)]
    if not _is_crowded(trial, head):
        return None
    why = "The operators before the first learned layer are among those that need the most SRAM."
    return _start_after(graph, head, why)


def _start_after(graph: Graph, unwanted: Iterable[Node], why: str) -> AdvisedChange:
    # By name, since a cut of the tail may come first and renumber the operators.
    names = [tensor.name for tensor in structure.inputs_without(graph, unwanted)]
    title = "move the pre-processing to the application"
    return AdvisedChange(
        "cut", Effort.APPLICATION, title, why, edit=Edit(edits.cut, keywords={"inputs": names})
    )


def cut_tails(trial: Trial) -> list[AdvisedChange]:
    """Just before the trouble in the post-processing, which leaves least to do; and before all of it."""
    graph = trial.recipe.model.graph
    tail = structure.tail(graph)
    work = {node for node in tail if not isinstance(node.op, CONVERSIONS) and not node.op.only_reshapes}
    crowded = trial.crowded_operators()
    on_cpu = trial.on_cpu(tail)
    at_peak = [node for node in graph.nodes if node in work and not crowded.isdisjoint(node.sources)]
    trouble = [node for node in graph.nodes if node in work and (node in on_cpu or node in at_peak)]
    # With no trouble in it, a tail is cut only to make room, and a lone softmax gives none.
    if not trouble and (trial.fits or len(work) < 2):
        return []
    facts = [f"{len(on_cpu)} on the CPU"] if on_cpu else []
    facts += [f"{_operator_text(graph, at_peak[0])} among those that need the most SRAM"] if at_peak else []
    why = f"The last learned layers are followed by {counted(len(tail), 'operator')}"
    why += f", with {' and '.join(facts)}." if facts else "."
    cuts = [("cut after the last learned layers", tail)]
    removed = structure.with_descendants(graph, [*trouble, *on_cpu])
    if trouble and len(removed & work) <= len(work) * _MOST_OF_A_TAIL:
        cuts.insert(0, (f"cut before {_operator_text(graph, trouble[0])}", removed))
    return [
        _cut_at(graph, ends, title, why)
        for title, unwanted in cuts
        if (ends := structure.outputs_without(graph, unwanted))
    ]


def cut_box_decoding(start: Trial, closest: Trial) -> AdvisedChange | None:
    """Past the fixed convolution in a detector's decoding, if what leads up to it is still too large."""
    if not _is_crowded(closest, _decoding(closest.recipe.model.graph)):
        return None
    graph = start.recipe.model.graph
    why = (
        "Its box decoding is among the parts that need the most SRAM. "
        "The one layer in it has the fixed weights 0, 1, 2 and so on."
    )
    ends = structure.outputs_without(graph, _decoding(graph))
    return _cut_at(graph, ends, "cut before the box decoding", why)


def _decoding(graph: Graph) -> set[Node]:
    fixed = list(filter(structure.is_expectation, graph.nodes))
    tail = structure.tail(graph, fixed)
    return set() if tail.isdisjoint(fixed) else tail


def _is_crowded(trial: Trial, nodes: Iterable[Node]) -> bool:
    return not trial.crowded_operators().isdisjoint(node.sources[0] for node in nodes)


def _cut_at(graph: Graph, ends: Iterable[Tensor], title: str, why: str) -> AdvisedChange:
    return AdvisedChange(
        "cut", Effort.APPLICATION, title, why, edit=Edit(edits.cut, (structure.places(graph, ends),))
    )


def _operator_text(graph: Graph, node: Node) -> str:
    """As the file names it, which for ONNX is not as the node does."""
    return f"#{node.sources[0]} {graph.operators[node.sources[0]].type}"
