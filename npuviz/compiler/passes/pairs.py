"""Merging a producer with its only reader."""

from collections.abc import Callable
from dataclasses import replace

from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.passes.records import Change, Outcome

Merge = Callable[[Node, Node], Node | None]
"""One node that does the work of a producer and its reader, or None to leave them apart."""


def merge_pairs(graph: Graph, merge: Merge) -> Outcome:
    """Offers `merge` every pair, in run order. A merged node is offered again with its own reader."""
    outputs = set(graph.outputs)
    nodes: list[Node | None] = []
    # Where the producer stands of each tensor that nothing but one reader would miss.
    position: dict[Tensor, int] = {}
    changes = []
    for node in graph.nodes:
        link = node.optional_input(0)
        producer = nodes[position[link]] if link in position else None
        if producer and producer.partition == node.partition and (merged := merge(producer, node)):
            assert link is not None
            nodes[position[link]] = None
            description = _description(producer, node, merged)
            # Both may have come from one of the file's operators.
            node = replace(merged, sources=tuple(dict.fromkeys(merged.sources)))
            changes.append(Change(node.sources, description))
        if _may_move(node) and node.output not in outputs and len(graph.consumers(node.output)) == 1:
            position[node.output] = len(nodes)
        nodes.append(node)
    if not changes:
        return graph, changes
    return replace(graph, nodes=tuple(filter(None, nodes))), changes


def _may_move(node: Node) -> bool:
    """A merged node runs where the reader ran, by when a stateful input may have changed."""
    return len(node.outputs) == 1 and not any(tensor.stateful for tensor in node.runtime_inputs)


def _description(producer: Node, reader: Node, merged: Node) -> str:
    absorbed = reader if merged.type == producer.type else producer
    return f"Fused {absorbed.type} into {merged.type}, removing {producer.output.name!r}."
