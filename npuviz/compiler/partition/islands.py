"""Returns to the CPU the NPU partitions that cost more to hand over than they save."""

from collections.abc import Sequence
from typing import NamedTuple

from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.partition.order import earliest_stages, latest_stages
from npuviz.compiler.partition.placement import Placement
from npuviz.compiler.targets.ruling import Reason
from npuviz.compiler.targets.target import Target


class _Shore(NamedTuple):
    tensors: set[Tensor]
    cpu_neighbours: list[Node]


def drop_islands(placement: Placement, target: Target, follows: Sequence[Sequence[int]]) -> None:
    nodes = placement.graph.nodes
    dropped = True
    while dropped and placement.reasons:
        earliest = earliest_stages(follows, placement.on_cpu())
        # What can wait for a later partition is no reason to start this one, and is not lost with it.
        latest = latest_stages(follows, earliest)
        waits = {node for node, first, last in zip(nodes, earliest, latest, strict=True) if last > first}
        islands: dict[int, list[Node]] = {}
        for node, stage in zip(nodes, earliest, strict=True):
            if node not in placement.reasons:
                islands.setdefault(stage, []).append(node)
        outcomes = [_drop_if_wasteful(placement, target, island, waits) for island in islands.values()]
        dropped = any(outcomes)


def _drop_if_wasteful(placement: Placement, target: Target, island: Sequence[Node], waits: set[Node]) -> bool:
    stranded = [node for node in island if node not in waits]
    border = _border(placement, island)
    saved = _seconds_saved(target, island)
    if not stranded or not border.cpu_neighbours or saved is None:
        return False
    crossing = sum(tensor.nbytes for tensor in border.tensors)
    cost = target.handover_seconds + crossing / target.memory.arena.read_bytes_per_cycle / target.clock_hz
    if saved >= cost:
        return False
    culprit = placement.root_cause(border.cpu_neighbours[0])
    placement.keep_on_cpu(stranded, _island_reason(max(saved, 0), cost, placement.label(culprit)), culprit)
    return True


def _border(placement: Placement, island: Sequence[Node]) -> _Shore:
    """The tensors that enter or leave the island, and the CPU nodes at their other ends."""
    graph: Graph = placement.graph
    inside = set(island)
    border = _Shore(set(), [])
    for node in island:
        ends = [(tensor, [graph.producer(tensor)]) for tensor in node.runtime_inputs]
        ends += [(tensor, [*graph.consumers(tensor)] or [None]) for tensor in node.outputs]
        for tensor, ports in ends:
            outside = [port for port in ports if port is None or port.node not in inside]
            if outside:
                border.tensors.add(tensor)
            border.cpu_neighbours.extend(p.node for p in outside if p and p.node in placement.reasons)
    return border


def _seconds_saved(target: Target, island: Sequence[Node]) -> float | None:
    """The host's time less the NPU's at its full rate; None when some operator's work is unknown."""
    saved = 0.0
    for node in island:
        on_host, work = target.host.seconds(node), node.op.work(node)
        if on_host is None:
            return None
        macs = work.macs * node.output.size if work and node.outputs else 0
        saved += on_host - macs / target.cost.macs_per_cycle / target.clock_hz
    return saved


def _island_reason(saved: float, cost: float, culprit: str) -> Reason:
    saving, hand_over = f"{saved * 1e6:,.1f} µs", f"{cost * 1e6:,.1f} µs"
    return Reason(
        "island",
        f"The NPU supports it, but its island saves {saving} and must save at least {hand_over} "
        "to pay for the hand-over (both are estimates).",
        f"saves {saving}",
        f"at least {hand_over}",
        f"Get {culprit} onto the NPU, so that the island joins its neighbours.",
    )
