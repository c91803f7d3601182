"""Drops the operators that only compute sizes which the vendor's compiler never reads."""

from collections.abc import Collection
from dataclasses import replace

from npuviz.compiler.builder.static_sizes import StaticSizes
from npuviz.compiler.ir import Graph, Node, Port
from npuviz.compiler.partition.placement import Placement


def without_size_arithmetic(placement: Placement, types: Collection[str], pinned: Collection[int]) -> Graph:
    """On the NPU, operators of these `types` take their size from their output's shape instead.

    A dropped operator becomes a source of the first that it served. With none to drop, it is the same graph.
    """
    graph = placement.graph
    if not types or not any(node.type == "SHAPE" for node in graph.nodes):
        return graph
    constants = StaticSizes.of(graph).constants
    hosts: dict[Node, Node] = {}

    def host_of(reader: Port) -> Node | None:
        node = reader.node
        is_unread = node.type in types and reader.port in node.op.parameter_ports
        return hosts.get(node) or (node if is_unread and node not in placement.reasons else None)

    for node in reversed(graph.nodes):
        if node.sources[0] not in pinned and all(
            t in constants and t not in graph.outputs for t in node.outputs
        ):
            served = [host_of(reader) for tensor in node.outputs for reader in graph.consumers(tensor)]
            if served and served[0] and all(served):
                hosts[node] = served[0]
    if not hosts:
        return graph
    absorbed: dict[Node, list[int]] = {}
    for node in reversed(hosts):
        absorbed.setdefault(hosts[node], []).extend(node.sources)
    nodes = tuple(
        replace(node, sources=(*node.sources, *absorbed[node])) if node in absorbed else node
        for node in graph.nodes
        if node not in hosts
    )
    slim = replace(graph, nodes=nodes, notes=(*graph.notes, _note(len(hosts))))
    return slim.substituted({tensor: constants[tensor] for node in hosts for tensor in node.outputs})


def _note(count: int) -> str:
    return (
        f"The compiler drops {count} of the model's operators, which only work out sizes that it knows. "
        "Each counts as part of the operator that it served."
    )
