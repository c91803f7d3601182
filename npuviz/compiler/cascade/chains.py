"""From lowered networks to the sequences of parts that the planner searches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from npuviz.compiler.cascade.order import order_for_memory
from npuviz.compiler.cascade.parts import Part, make_parts
from npuviz.compiler.cascade.storage import Chain, make_chain
from npuviz.compiler.ir import Graph, Node, Tensor, View
from npuviz.compiler.ops import Concatenation, Copy, ReadVariable
from npuviz.compiler.partition.network import Network
from npuviz.compiler.targets.memory import MemorySystem


def make_chains(graph: Graph, networks: Sequence[Network], memory: MemorySystem) -> Iterator[Chain]:
    """The parts with the graph's views, and again without those of its concatenations.

    Such a view saves a copy, but makes the whole output live from the first write to any of it.
    Where tensors can spill, that costs little.
    """
    nodes = [node for network in networks for node in _in_run_order(network, graph)]
    parts = make_parts(nodes, memory)
    views = {**graph.views, **_variables_read_in_place(parts, graph)}
    yield make_chain(parts, graph, views, memory)
    joined = {
        tensor
        for node in nodes
        if isinstance(node.op, Concatenation) and node.device == "npu"
        for tensor in node.runtime_inputs
        if tensor in graph.views and graph.views[tensor].parent is node.output
    }
    if joined and not memory.spills:
        yield make_chain(parts, graph, {t: view for t, view in views.items() if t not in joined}, memory)


def _variables_read_in_place(parts: Sequence[Part], graph: Graph) -> dict[Tensor, View]:
    """A variable's value needs no copy if nothing assigns to the variable while the value is in use."""
    needs_own_bytes = {*graph.outputs, *graph.views, *(view.parent for view in graph.views.values())}
    views: dict[Tensor, View] = {}
    outdated: set[Tensor] = set()
    for part in parts:
        if state := [tensor for tensor in part.writes if tensor.stateful]:
            outdated.update(value for value, view in views.items() if view.parent in state)
        for read in part.reads:
            if read.tensor in outdated or part.node.op.only_reshapes:
                views.pop(read.tensor, None)
        if isinstance(part.node.op, ReadVariable) and part.reads and part.node.output not in needs_own_bytes:
            value, variable = part.node.output, part.reads[-1].tensor
            if (value.shape, value.dtype) == (variable.shape, variable.dtype):
                views[value] = View(variable, (0,) * value.rank)
    return views


def _in_run_order(network: Network, graph: Graph) -> Sequence[Node]:
    if network.device != "npu":
        return network.nodes
    nodes = [piece for node in network.nodes for piece in _one_output_each(node, graph)]
    return order_for_memory(nodes, set(network.outputs))


def _one_output_each(node: Node, graph: Graph) -> list[Node]:
    """A split into views as one inline part per output, since only those have propagators."""
    views = [graph.views.get(tensor) for tensor in node.outputs]
    starts = [view.start for view in views if view and view.parent is node.optional_input(0)]
    if not starts or len(starts) < len(views):
        return [node]
    return [
        replace(node, op=Copy(start), inputs=node.inputs[:1], outputs=(tensor,))
        for tensor, start in zip(node.outputs, starts, strict=True)
    ]
