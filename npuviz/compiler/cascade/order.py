"""The order of a network's nodes, where its branches leave a choice."""

import itertools
from collections.abc import Collection, Sequence

from npuviz.compiler.ir import Node, Tensor


def order_for_memory(nodes: Sequence[Node], outputs: Collection[Tensor]) -> Sequence[Node]:
    """The given order, or a depth-first one if that keeps fewer bytes live.

    Depth first also puts producers next to their consumers, which is what a cascade needs.
    """
    if any(node.op.has_side_effects for node in nodes):
        return nodes
    candidates = [nodes, *(_depth_first(nodes, *steps) for steps in itertools.product((1, -1), repeat=2))]
    return min(candidates, key=lambda order: _pressure(order, outputs))


def _depth_first(nodes: Sequence[Node], sink_step: int, input_step: int) -> list[Node]:
    producers = {tensor: node for node in nodes for tensor in node.outputs}
    parents = {node: [producers[tensor] for tensor in node.inputs if tensor in producers] for node in nodes}
    inner = {parent for node in nodes for parent in parents[node]}
    pending = [node for node in reversed(nodes) if node not in inner][::sink_step]
    ordered: dict[Node, None] = {}
    while pending:
        waiting = [parent for parent in parents[pending[-1]] if parent not in ordered]
        if waiting:
            pending += waiting[::-input_step]
        else:
            ordered.setdefault(pending.pop())
    return list(ordered)


def _pressure(order: Sequence[Node], outputs: Collection[Tensor]) -> tuple[int, int]:
    """The peak of live bytes with nothing cascaded, then their sum over all nodes."""
    born = {tensor: index for index, node in enumerate(order) for tensor in node.outputs}
    last_use = born | {tensor: index for index, node in enumerate(order) for tensor in node.runtime_inputs}
    changes = [0] * (len(order) + 1)
    for tensor, last in last_use.items():
        changes[born.get(tensor, 0)] += tensor.nbytes
        changes[len(order) if tensor in outputs else last + 1] -= tensor.nbytes
    live = list(itertools.accumulate(changes))
    return max(live), sum(live)
