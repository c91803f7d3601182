"""From a target's rulings to partitions, with a decision for each of the file's operators."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from npuviz.compiler.ir import Device, Graph, Node
from npuviz.compiler.partition.causes import group_float_work
from npuviz.compiler.partition.islands import drop_islands
from npuviz.compiler.partition.order import dependencies, earliest_stages
from npuviz.compiler.partition.pins import Pins, pinned_operators
from npuviz.compiler.partition.placement import (
    Placement,
    keep_operators_whole,
    keep_variables_whole,
    working_nodes,
)
from npuviz.compiler.partition.precompiled import place_precompiled
from npuviz.compiler.partition.size_arithmetic import without_size_arithmetic
from npuviz.compiler.targets.rules import RuleSet
from npuviz.compiler.targets.ruling import Level, Reason, Ruling
from npuviz.compiler.targets.target import Target
from npuviz.frozen import frozen

_PINNED = Reason(
    "pinned",
    "You pinned it to the CPU.",
    "pinned",
    "not pinned",
    "Remove the pin to let the target's rules place it.",
)


@frozen
class Decision:
    supported: bool
    """The rules' ruling. A supported operator may still be placed on the CPU."""
    level: str
    placement: Device
    partition: int
    reasons: tuple[Reason, ...]
    warnings: tuple[str, ...]
    root_cause: int | None


@frozen
class Partitioning:
    graph: Graph
    """With its nodes in run order, each with a partition and a device."""
    decisions: tuple[Decision, ...]
    """One for each entry of `graph.operators`."""


def partition_graph(graph: Graph, target: Target, cpu: Pins = ()) -> Partitioning:
    """Places every operator, and orders the graph for the fewest hand-overs. `cpu` pins operators there."""
    pinned = pinned_operators(graph, cpu)
    notes = [f"cpu= names {name}, which this model does not have." for name in pinned.absent_types]
    follows = dependencies(graph)
    if graph.precompiled:
        placement = place_precompiled(graph, graph.precompiled, target, pinned.operators)
    else:
        placement = Placement(graph, _rulings(graph, target))
        notes += filter(None, [group_float_work(placement)])
        _apply_policy(placement, target, pinned.operators, follows)
        unread = target.rules.unread_sizes if isinstance(target.rules, RuleSet) else ()
        if (slim := without_size_arithmetic(placement, unread, pinned.operators)) is not graph:
            return partition_graph(slim, target, cpu)
    placed = _placed_nodes(graph.nodes, earliest_stages(follows, placement.on_cpu()))
    return Partitioning(
        replace(graph, nodes=tuple(placed.values()), notes=tuple(dict.fromkeys((*graph.notes, *notes)))),
        tuple(_decision(placement, placed, nodes) for nodes in placement.nodes_of),
    )


def _rulings(graph: Graph, target: Target) -> dict[Node, Ruling]:
    if isinstance(target.rules, RuleSet):
        return target.rules.judge_graph(graph)
    return {node: target.rules.judge(node) for node in graph.nodes}


def _apply_policy(
    placement: Placement, target: Target, pinned: frozenset[int], follows: Sequence[Sequence[int]]
) -> None:
    """Keeps on the CPU what the rules accept but should not, or cannot, leave it."""
    if not target.has_npu:
        placement.keep_on_cpu(placement.graph.nodes, _no_npu(target))
        return
    placement.keep_on_cpu({node: None for index in pinned for node in placement.nodes_of[index]}, _PINNED)
    keep_operators_whole(placement)
    keep_variables_whole(placement)
    if target.weighs_islands:
        drop_islands(placement, target, follows)
        keep_variables_whole(placement)


def _no_npu(target: Target) -> Reason:
    hint = "Choose a target with an NPU; `npuviz targets` lists them."
    return Reason("no-npu", f"{target.name} has no NPU.", target.name, "a target with an NPU", hint)


def _placed_nodes(nodes: Sequence[Node], stages: Sequence[int]) -> dict[Node, Node]:
    """Each node's copy with its partition and device, in run order."""
    ids = {stage: number for number, stage in enumerate(sorted(set(stages)))}
    return {
        node: replace(node, partition=ids[stage], device="cpu" if stage % 2 else "npu")
        for node, stage in sorted(zip(nodes, stages, strict=True), key=lambda pair: pair[1])
    }


def _decision(placement: Placement, placed: Mapping[Node, Node], nodes: Sequence[Node]) -> Decision:
    working = working_nodes(nodes)
    rulings = [placement.rulings[node] for node in working]
    level = max((ruling.level for ruling in rulings), key=list(Level).index)
    refused = [node for node in working if not placement.rulings[node].supported]
    on_cpu = refused or [node for node in working if node in placement.reasons]
    main = (on_cpu or working)[0]
    warnings = [warning for ruling in rulings for warning in ruling.warnings]
    if not on_cpu:
        warnings += [_adapter_warning(placement, node) for node in nodes if node in placement.reasons]
    partition = placed[main].partition
    assert partition is not None
    return Decision(
        supported=level is Level.SUPPORTED,
        level=level.value,
        placement="cpu" if on_cpu else "npu",
        partition=partition,
        reasons=tuple(dict.fromkeys(reason for node in on_cpu for reason in placement.reasons[node])),
        warnings=tuple(dict.fromkeys(warnings)),
        root_cause=(placement.root_cause(main).sources or main.sources)[0] if on_cpu else None,
    )


def _adapter_warning(placement: Placement, node: Node) -> str:
    return f"The {node.type} that it needs runs on the CPU. {placement.reasons[node][0].message}"
