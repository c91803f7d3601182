"""What every edit does: find the tensors meant, drop what is no longer needed, and make the new model."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import PurePath

from npuviz.compiler.ir import Graph, Node, Shape, Tensor
from npuviz.compiler.ops import AssignVariable, Opaque, VarHandle
from npuviz.errors import NpuvizError
from npuviz.formats.consistency import check_node
from npuviz.results import Model, as_model
from npuviz.results.model import ModelSource

Places = str | int | Iterable[str | int]
"""Tensors by name, or the outputs of operators by index."""

_EDITED = "_edited"
_LONGEST_NAME = 48


def editable_graph(source: ModelSource) -> Graph:
    graph = as_model(source).graph
    if graph.precompiled:
        raise NpuvizError(
            f"{graph.name} is already compiled by {graph.precompiled.compiler}. Edit the original model."
        )
    return graph


def edited_model(graph: Graph, notes: Iterable[str]) -> Model:
    """A model of its own, without the nodes and inputs that its outputs no longer need."""
    nodes = needed_nodes(graph)
    read = {tensor for node in nodes for tensor in node.inputs} | set(graph.outputs)
    graph = replace(
        graph,
        name=_edited_name(graph.name),
        nodes=nodes,
        inputs=tuple(tensor for tensor in graph.inputs if tensor in read),
        notes=(*graph.notes, *notes),
    )
    for node in nodes:
        _refuse_if_broken(node)
    return Model(graph.renumbered())


def _refuse_if_broken(node: Node) -> None:
    """The check that a file gets when it is read, so that no edit hands out what would not load."""
    try:
        if not isinstance(node.op, Opaque):
            check_node(node)
    except NpuvizError as error:
        raise NpuvizError(f"That edit would break operator {node.sources[0]}, {node.type}. {error}") from None


def _edited_name(name: str) -> str:
    """Another name, so that saving under it leaves the original alone."""
    suffix = PurePath(name).suffix if name.lower().endswith((".tflite", ".onnx")) else ""
    return name.removesuffix(suffix).removesuffix(_EDITED) + _EDITED + suffix


def needed_nodes(graph: Graph) -> tuple[Node, ...]:
    needed = ancestors(graph, graph.outputs)
    effects = [node for node in graph.nodes if not node.outputs]
    while added := [node for node in effects if node not in needed and _has_effect_on(graph, node, needed)]:
        needed |= {*added, *ancestors(graph, [tensor for node in added for tensor in node.runtime_inputs])}
    return tuple(node for node in graph.nodes if node in needed)


def _has_effect_on(graph: Graph, node: Node, needed: set[Node]) -> bool:
    """Whether an operator without outputs still matters to the nodes that stay."""
    if isinstance(node.op, AssignVariable) and (handle := graph.producer(node.input())):
        return any(isinstance(other.op, VarHandle) and other.op == handle.node.op for other in needed)
    return ancestors(graph, node.runtime_inputs) <= needed


def ancestors(graph: Graph, tensors: Iterable[Tensor]) -> set[Node]:
    """The nodes that run to compute `tensors` from the graph's inputs."""
    found: set[Node] = set()
    waiting = list(tensors)
    while waiting:
        tensor = waiting.pop()
        port = None if tensor in graph.inputs else graph.producer(tensor)
        if port and port.node not in found:
            found.add(port.node)
            waiting += port.node.runtime_inputs
    return found


def descendants(graph: Graph, tensors: Iterable[Tensor]) -> set[Node]:
    """The nodes that depend on `tensors`."""
    reached, found = set(tensors), set()
    for node in graph.nodes:
        if not reached.isdisjoint(node.runtime_inputs):
            found.add(node)
            reached.update(node.outputs)
    return found


def sole_reader(graph: Graph, tensor: Tensor) -> Node | None:
    """The one node that reads `tensor`, as its data, if nothing else does."""
    ports = graph.consumers(tensor)
    return ports[0].node if len(ports) == 1 and ports[0].port == 0 and tensor not in graph.outputs else None


def find_tensors(graph: Graph, places: Places) -> tuple[Tensor, ...]:
    listed = places if isinstance(places, Iterable) and not isinstance(places, str) else [places]
    return tuple(dict.fromkeys(tensor for place in listed for tensor in _tensors_at(graph, place)))


def _tensors_at(graph: Graph, place: object) -> Sequence[Tensor]:
    if isinstance(place, Integral) and not isinstance(place, bool):
        return _operator_outputs(graph, int(place))
    name = place.name if isinstance(place, Tensor) else str(place)
    if name in graph.tensors:
        return [graph.tensors[name]]
    typed = name.strip().casefold()
    computed = [tensor for tensor in graph.tensors.values() if not tensor.is_constant]
    matches = [tensor for tensor in computed if typed == tensor.name.strip().casefold()]
    matches = matches or [tensor for tensor in computed if typed == first_name(tensor).casefold()]
    matches = matches or [tensor for tensor in computed if typed in tensor.name.casefold().split(";")]
    if len(matches) == 1:
        return matches
    if matches:
        raise NpuvizError(
            f"{len(matches)} tensors go by {name!r}. Give the whole name or an operator's index."
        )
    nearest = difflib.get_close_matches(name, [tensor.name for tensor in computed], n=1)
    way_on = f"Did you mean {nearest[0]!r}?" if nearest else "model.operators lists the names."
    raise NpuvizError(f"{graph.name} has no tensor {name!r}. {way_on}")


def _operator_outputs(graph: Graph, index: int) -> tuple[Tensor, ...]:
    if not 0 <= index < len(graph.operators):
        raise NpuvizError(f"There is no operator {index}: {graph.name} has 0 to {len(graph.operators) - 1}.")
    # An ONNX operator may have become several nodes, of which the last gives its result.
    outputs = [node for node in graph.nodes if index in node.sources][-1].outputs
    if not outputs:
        raise NpuvizError(f"Operator {index}, {graph.operators[index].type}, has no output. Choose another.")
    return outputs


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "scalar"


def first_name(tensor: Tensor) -> str:
    """Converters join the names of fused operators with semicolons, into hundreds of characters."""
    return tensor.name.partition(";")[0] or tensor.name


def name_text(tensor: Tensor) -> str:
    return shortened(tensor.name if len(tensor.name) <= _LONGEST_NAME else first_name(tensor))


def shortened(name: str) -> str:
    """Quoted, and shortened from the front, since the end of a long name tells it apart."""
    return repr(name if len(name) <= _LONGEST_NAME else "..." + name[3 - _LONGEST_NAME :])


def tensor_text(tensor: Tensor) -> str:
    """What an application must know to write or read the tensor."""
    text = f"{name_text(tensor)} ({tensor.dtype} {shape_text(tensor.shape)}"
    if (quantisation := tensor.quantisation) and not tensor.is_float and not quantisation.per_channel:
        text += f", scale {quantisation.scale:.9g}, zero point {quantisation.zero_point}"
    return text + ")"
