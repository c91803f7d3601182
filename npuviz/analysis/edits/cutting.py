"""Cutting a model at named tensors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from npuviz.analysis.edits.rewiring import (
    Places,
    ancestors,
    editable_graph,
    edited_model,
    find_tensors,
    name_text,
    needed_nodes,
    tensor_text,
)
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.errors import NpuvizError
from npuviz.results.model import Model, ModelSource
from npuviz.text.labels import counted

_TYPES_NAMED = 4
_TENSORS_NAMED = 4


def cut(model: ModelSource, outputs: Places = (), *, inputs: Places = ()) -> Model:
    """The part of the model that computes `outputs` from `inputs`, with the same values as before.

    Give tensors by name, or an operator's outputs by its index. Without `outputs` the model's own stay.
    Of the model's own inputs, those that are still needed stay, after the new ones.
    """
    graph = editable_graph(model)
    ends, starts = find_tensors(graph, outputs), find_tensors(graph, inputs)
    if not ends and not starts:
        raise NpuvizError("Name at least one tensor to cut at. model.operators lists the names.")
    for tensor in (*ends, *starts):
        if tensor.is_constant or tensor.stateful or tensor.dtype == "resource":
            raise NpuvizError(f"{name_text(tensor)} is a constant or a state. Cut at an operator's output.")
    part = replace(graph, inputs=tuple(dict.fromkeys(starts + graph.inputs)), outputs=ends or graph.outputs)
    kept = ancestors(part, part.outputs)
    if not kept:
        raise NpuvizError("That cut leaves no operator. Name outputs that are computed from the inputs.")
    for tensor in starts:
        if not any(port.node in kept for port in graph.consumers(tensor)):
            raise NpuvizError(f"No output depends on {name_text(tensor)}. Leave it out of the inputs.")
        if (port := graph.producer(tensor)) and port.node in kept:
            raise NpuvizError(
                f"{name_text(tensor)} comes from a {port.node.type} whose other outputs are still needed. "
                "Make those inputs too."
            )
    return edited_model(part, _notes(graph, part))


def _notes(graph: Graph, part: Graph) -> Iterator[str]:
    kept = set(needed_nodes(part))
    starts = [tensor for tensor in part.inputs if tensor not in graph.inputs]
    before = ancestors(graph, starts) - kept
    after = [node for node in graph.nodes if node.outputs and node not in kept and node not in before]
    if starts:
        work = _work_text([node for node in graph.nodes if node in before])
        yield f"The application must now do the work of {work}, and feed {_tensors_text(starts, 'inputs')}."
    if after:
        ends = _tensors_text(part.outputs, "outputs")
        yield f"The application must now read {ends}, and do the work of {_work_text(after)}."


def _tensors_text(tensors: Sequence[Tensor], side: str) -> str:
    if len(tensors) <= _TENSORS_NAMED:
        return ", ".join(map(tensor_text, tensors))
    return f"{len(tensors)} tensors, such as {tensor_text(tensors[0])}, which the new model's `{side}` lists"


def _work_text(nodes: Sequence[Node]) -> str:
    # Reshapes are no work for an application, so they are the last to be named.
    counts = Counter(node.type for node in nodes if not node.op.only_reshapes)
    counts = counts or Counter(node.type for node in nodes)
    named = [kind if count == 1 else f"{count} {kind}" for kind, count in counts.most_common(_TYPES_NAMED)]
    if sum(count for _, count in counts.most_common(_TYPES_NAMED)) < len(nodes):
        named.append("others")
    return f"{counted(len(nodes), 'removed operator')} ({', '.join(named)})"
