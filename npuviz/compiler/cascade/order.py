"""The order of a network's nodes, where its branches leave a choice."""

import graphlib
import itertools
from collections import Counter
from collections.abc import Collection, Sequence

from npuviz.compiler.cascade.liveness import live_totals
from npuviz.compiler.ir import Node, Tensor

_GREEDY_CHOICES = 8


def order_for_memory(nodes: Sequence[Node], outputs: Collection[Tensor]) -> Sequence[Node]:
    """The given order, or a depth-first or greedy one if that keeps fewer bytes live.

    Depth first also puts producers next to their consumers, which is what a cascade needs.
    """
    if any(node.op.has_side_effects for node in nodes):
        return nodes
    producers = {tensor: node for node in nodes for tensor in node.outputs}
    parents = {node: [producers[tensor] for tensor in node.inputs if tensor in producers] for node in nodes}
    depth_first = (_depth_first(parents, *steps) for steps in itertools.product((1, -1), repeat=2))
    candidates = [nodes, *depth_first, _greedy(parents, outputs)]
    return min(candidates, key=lambda order: _pressure(order, outputs))


def _depth_first(parents: dict[Node, list[Node]], sink_step: int, input_step: int) -> list[Node]:
    inner = {parent for own in parents.values() for parent in own}
    pending = [node for node in reversed(parents) if node not in inner][::sink_step]
    ordered: dict[Node, None] = {}
    while pending:
        waiting = [parent for parent in parents[pending[-1]] if parent not in ordered]
        if waiting:
            pending += waiting[::-input_step]
        else:
            ordered.setdefault(pending.pop())
    return list(ordered)


def _greedy(parents: dict[Node, list[Node]], outputs: Collection[Tensor]) -> list[Node]:
    """Of the nodes that became ready most recently, always the one that adds the fewest live bytes."""
    uses_left = Counter(tensor for node in parents for tensor in set(node.runtime_inputs))

    def growth(node: Node) -> int:
        freed = {tensor for tensor in node.runtime_inputs if uses_left[tensor] == 1 and tensor not in outputs}
        return sum(tensor.nbytes for tensor in node.outputs) - sum(tensor.nbytes for tensor in freed)

    sorter, ordered = graphlib.TopologicalSorter(parents), []
    sorter.prepare()
    ready: list[Node] = []
    while sorter.is_active():
        ready += reversed(sorter.get_ready())
        node = min(reversed(ready[-_GREEDY_CHOICES:]), key=growth)
        ready.remove(node)
        ordered.append(node)
        uses_left.subtract(set(node.runtime_inputs))
        sorter.done(node)
    return ordered


def _pressure(order: Sequence[Node], outputs: Collection[Tensor]) -> tuple[int, int]:
    """The peak of live bytes with nothing cascaded, then their sum over all nodes."""
    born = {tensor: index for index, node in enumerate(order) for tensor in node.outputs}
    last_use = born | {tensor: index for index, node in enumerate(order) for tensor in node.runtime_inputs}
    end = len(order) - 1
    lives = ((t.nbytes, born.get(t, 0), end if t in outputs else last) for t, last in last_use.items())
    live = live_totals(lives, len(order))
    return max(live, default=0), sum(live)
