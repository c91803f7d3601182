"""The compiler's stages, in order."""

from typing import Any, NamedTuple

from npuviz.compiler.cascade.frontier import Frontier, plan_frontier
from npuviz.compiler.ir import Graph
from npuviz.compiler.ops import bind_variables
from npuviz.compiler.partition import Partitioning, partition_graph
from npuviz.compiler.partition.network import Network, build_networks
from npuviz.compiler.passes import PassManager, PassRecord
from npuviz.compiler.targets import validator
from npuviz.compiler.targets.rules import RuleSet
from npuviz.compiler.targets.target import Target
from npuviz.frozen import frozen


class Checked(NamedTuple):
    partitioning: Partitioning
    passes: tuple[PassRecord, ...]


@frozen(eq=False)
class Compiled:
    graph: Graph
    passes: tuple[PassRecord, ...]
    networks: tuple[Network, ...]
    frontier: Frontier


def check_graph(
    graph: Graph, target: Target, manager: PassManager, cpu: Any, quantise: str | None
) -> Checked:
    rules = target.rules if isinstance(target.rules, RuleSet) else RuleSet.accepting_all()
    graph, passes = manager.run_before_partitioning(
        graph, quantise, target.per_channel_weights, rules.quantises_all
    )
    return Checked(partition_graph(rules.as_imported(graph), target, cpu), passes)


def compile_graph(checked: Checked, target: Target, manager: PassManager) -> Compiled:
    graph = checked.partitioning.graph
    graph, passes = manager.run_after_partitioning(bind_variables(graph), validator(target))
    networks = build_networks(graph, target)
    return Compiled(graph, checked.passes + passes, networks, plan_frontier(graph, networks, target))
