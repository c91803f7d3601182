"""Decides which nodes stay on the CPU, and why, before they are put in order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.targets.ruling import Reason, Ruling

# What a reader or a pass may add around an operator to suit its layout or its types.
_ADAPTERS = (ops.Transpose, ops.Reshape, ops.Quantize, ops.Dequantize)


@dataclass
class Placement:
    """The working state of one partitioning. A node is on the CPU exactly when it has reasons."""

    graph: Graph
    rulings: Mapping[Node, Ruling]
    reasons: dict[Node, list[Reason]] = field(default_factory=dict)
    blamed: dict[Node, Node] = field(default_factory=dict)
    """For a node that is on the CPU only because of another: that other."""

    def __post_init__(self) -> None:
        for node, ruling in self.rulings.items():
            if not ruling.supported:
                self.reasons[node] = list(ruling.reasons)

    def on_cpu(self) -> list[bool]:
        return [node in self.reasons for node in self.graph.nodes]

    def keep_on_cpu(self, nodes: Iterable[Node], reason: Reason, because_of: Node | None = None) -> None:
        for node in nodes:
            if because_of is not None and node not in self.reasons:
                self.blamed[node] = because_of
            self.reasons.setdefault(node, []).append(reason)

    def root_cause(self, node: Node) -> Node:
        while node in self.blamed:
            node = self.blamed[node]
        return node

    def label(self, node: Node) -> str:
        """How messages name a node: "operator 12 (SQRT)"."""
        if not node.sources:
            return f"a {node.type}"
        return f"operator {node.sources[0]} ({self.graph.operators[node.sources[0]].type})"

    @cached_property
    def nodes_of(self) -> list[list[Node]]:
        """For each of the file's operators: its own nodes, or else those that it was folded into."""
        own: list[list[Node]] = [[] for _ in self.graph.operators]
        folded_into: list[list[Node]] = [[] for _ in self.graph.operators]
        for node in self.graph.nodes:
            for rank, index in enumerate(node.sources):
                (folded_into if rank else own)[index].append(node)
        return [nodes or others[:1] for nodes, others in zip(own, folded_into, strict=True)]


def working_nodes(nodes: Sequence[Node]) -> Sequence[Node]:
    """Those of one operator's nodes that decide its ruling and its placement."""
    return [node for node in nodes if not isinstance(node.op, _ADAPTERS)] or nodes


def keep_operators_whole(placement: Placement) -> None:
    """An operator that was read as several nodes falls back as one."""
    for nodes in placement.nodes_of:
        if len(nodes) > 1:
            _keep_together(placement, working_nodes(nodes), "split-operator", "is part of the same operator")


def keep_variables_whole(placement: Placement) -> None:
    """A variable lives on one device."""
    graph = placement.graph
    users: dict[tuple[str, str], list[Node]] = {}
    for node in graph.nodes:
        if isinstance(node.op, ops.VarHandle):
            readers = [port.node for port in graph.consumers(node.output)]
            users.setdefault((node.op.container, node.op.shared_name), []).extend([*readers, node])
    for nodes in users.values():
        _keep_together(placement, nodes, "shared-variable", "uses the same variable")


def _keep_together(placement: Placement, nodes: Sequence[Node], rule: str, relation: str) -> None:
    culprit = next((node for node in nodes if node in placement.reasons), None)
    if culprit is None:
        return
    label = placement.label(culprit)
    reason = Reason(
        rule,
        f"It stays with {label}, which {relation} and runs on the CPU.",
        f"{label} on the CPU",
        "all of them on one device",
        f"Get {label} onto the NPU, and this follows.",
    )
    placement.keep_on_cpu([node for node in nodes if node not in placement.reasons], reason, culprit)
