"""Where a network's learned layers end, and so where it can be cut without losing any."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np

from npuviz.analysis.edits.rewiring import ancestors, descendants, find_tensors, first_name
from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.errors import NpuvizError

_LONGEST_NAME_IN_CODE = 40
_FEWEST_BINS = 6


def is_learned(graph: Graph, node: Node) -> bool:
    """Whether it holds weights. An unfamiliar standard operator with a constant matrix is taken to."""
    op = node.op
    if op.weight_ports or isinstance(op, ops.Prelu | ops.BatchNorm | ops.Lstm | ops.Svdf):
        return True
    # An embedding is looked up by the model's input; a detector's tables by what it has computed.
    embeds = isinstance(op, ops.Gather) and node.input(1) in graph.inputs
    if not embeds and not isinstance(op, ops.BatchMatMul | ops.Opaque):
        return False
    # A custom operator's matrix is usually a table of anchors, but a bank of filters is learned.
    least_rank = 4 if isinstance(op, ops.Opaque) and op.custom else 2
    return any(
        tensor.rank >= least_rank and (tensor.is_float or tensor.quantisation) and _is_fixed(graph, tensor)
        for tensor in filter(None, node.inputs)
    )


def _is_fixed(graph: Graph, tensor: Tensor) -> bool:
    """A constant, or one that is unpacked at run time, as float16 weights are."""
    port = graph.producer(tensor)
    return tensor.is_constant or bool(port and port.node.inputs and not port.node.runtime_inputs)


def is_expectation(node: Node) -> bool:
    """A layer whose one filter is 0, 1, 2 and so on: detectors turn bins into a distance with it."""
    if not isinstance(node.op, ops.Conv2D | ops.FullyConnected) or not node.input(1).is_constant:
        return False
    weights = node.input(1)
    if weights.size != weights.shape[-1] or weights.size < _FEWEST_BINS:
        return False
    ramp = weights.values.ravel().astype(float)
    ramp -= ramp[0]
    return bool(ramp[-1] > 0 and np.allclose(ramp / ramp[-1], np.linspace(0, 1, len(ramp)), atol=0.01))


def _essential(graph: Graph, fixed: Collection[Node] = ()) -> list[Node]:
    """Learned layers, and the operators that keep state for them."""
    learned = [node for node in graph.nodes if is_learned(graph, node) and node not in fixed]
    return learned and learned + [node for node in graph.nodes if not node.outputs]


def tail(graph: Graph, fixed: Collection[Node] = ()) -> set[Node]:
    """The operators that no learned layer depends on, if there is any. `fixed` layers were not learned."""
    essential = _essential(graph, fixed)
    body = {*essential, *ancestors(graph, [tensor for node in essential for tensor in node.runtime_inputs])}
    return descendants(graph, graph.inputs) - body if essential else set()


def head(graph: Graph) -> set[Node]:
    """The operators between the inputs and the first learned layers."""
    stateful = [node for node in graph.nodes if isinstance(node.op, ops.ReadVariable)]
    essential = _essential(graph) + stateful
    later = with_descendants(graph, essential) | tail(graph)
    return descendants(graph, graph.inputs) - later if essential else set()


def with_descendants(graph: Graph, nodes: Collection[Node]) -> set[Node]:
    return {*nodes, *descendants(graph, [tensor for node in nodes for tensor in node.outputs])}


def outputs_without(graph: Graph, removed: set[Node]) -> list[Tensor]:
    """The outputs left when the last nodes go: what those would have read."""
    computed = descendants(graph, graph.inputs)
    read = {tensor for node in removed for tensor in node.runtime_inputs} | set(graph.outputs)
    kept = [node for node in graph.nodes if node in computed and node not in removed]
    return [tensor for node in kept for tensor in node.outputs if tensor in read]


def inputs_without(graph: Graph, unwanted: Iterable[Node]) -> list[Tensor]:
    """The inputs needed when `unwanted` nodes and all before them go."""
    removed = ancestors(graph, [tensor for node in unwanted for tensor in node.outputs])
    removed &= descendants(graph, graph.inputs)
    return [
        tensor
        for node in graph.nodes
        if node in removed
        for tensor in node.outputs
        if any(port.node not in removed for port in graph.consumers(tensor))
    ]


def places(graph: Graph, tensors: Iterable[Tensor]) -> list[str | int]:
    return [_place(graph, tensor) for tensor in tensors]


def _place(graph: Graph, tensor: Tensor) -> str | int:
    """The tensor as a person would type it: by a short name, or else by its operator."""
    names = [name for name in (tensor.name, first_name(tensor)) if len(name) <= _LONGEST_NAME_IN_CODE]
    port = graph.producer(tensor)
    candidates: list[str | int] = [*names, *(port.node.sources[:1] if port else ())]
    for place in candidates:
        with suppress(NpuvizError):
            if find_tensors(graph, [place]) == (tensor,):
                return place
    return tensor.name
