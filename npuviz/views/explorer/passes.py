"""The graph before and after each pass, and each partition before and after lowering."""

import re
from collections.abc import Sequence

from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.partition.network import Network
from npuviz.compiler.passes import PassRecord
from npuviz.compiler.passes.records import Change
from npuviz.errors import choose
from npuviz.results import Result
from npuviz.results.records import FileOperator
from npuviz.text.labels import counted, operators_label, short_name
from npuviz.views import wording
from npuviz.views.explorer.common import Data, heading
from npuviz.views.explorer.drawing import drawing

_MOST_CHANGES = 300
_LONG_NAME = re.compile(r"(?<= ')[^']{41,}(?=')")


def stage_list(result: Result) -> Data:
    return {
        "passes": [
            {
                "key": each.name,
                "title": heading(each.name),
                "skipped": each.skipped,
                "changes": len(each.changes),
            }
            for each in result.passes
        ],
        "networks": [
            {
                "key": _key(network),
                "title": f"Partition {network.partition}",
                "device": network.device,
                "operations": len(network.nodes),
            }
            for network in result.networks
        ],
    }


def stage_data(result: Result, key: str) -> Data:
    stages: dict[str, PassRecord | Network] = {each.name: each for each in result.passes}
    stages |= {_key(network): network for network in result.networks}
    stage = stages[choose("stage", key, stages)]
    return _pass(stage) if isinstance(stage, PassRecord) else _network(stage, result.passes[-1].after)


def _key(network: Network) -> str:
    return f"partition_{network.partition}"


def _pass(record: PassRecord) -> Data:
    count = counted(len(record.changes), "change") if record.changes else "no change"
    summary = f"{heading(record.name)} " + ("is switched off." if record.skipped else f"made {count}.")
    return _stage(summary, record.before, record.after, record.changes)


def _network(network: Network, graph: Graph) -> Data:
    def as_graph(nodes: tuple[Node, ...]) -> Graph:
        return Graph(graph.name, nodes, network.inputs, network.outputs)

    sources = tuple(node for node in graph.nodes if node.partition == network.partition)
    before, after = _types_by_operator(sources), _types_by_operator(network.nodes)
    changes = [
        Change((index,), f"{types[0]} becomes {_counted_types(after.get(index, []))}.")
        for index, types in before.items()
        if after.get(index) != types
    ]
    contents = {
        "operation": network.nodes,
        "input": network.inputs,
        "output": network.outputs,
        "constant": network.constants,
    }
    counts = ", ".join(counted(len(items), noun) for noun, items in contents.items())
    summary = f"Partition {network.partition}, lowered for the {network.device.upper()}: {counts}."
    return _stage(summary, as_graph(sources), as_graph(network.nodes), changes)


def _types_by_operator(nodes: tuple[Node, ...]) -> dict[int, list[str]]:
    types: dict[int, list[str]] = {}
    for node in nodes:
        types.setdefault(node.sources[0], []).append(node.type)
    return types


def _counted_types(types: list[str]) -> str:
    return wording.type_counts(FileOperator(0, name, None) for name in types) or "nothing"


def _shortened(description: str) -> str:
    return _LONG_NAME.sub(lambda name: short_name(name[0], 40), description)


def _stage(summary: str, before: Graph, after: Graph, changes: Sequence[Change]) -> Data:
    changed = {index for operators, _ in changes for index in operators}
    if len(changes) > _MOST_CHANGES:
        summary += f" The first {_MOST_CHANGES} changes are listed."
    return {
        "summary": summary,
        "before": drawing(before),
        "after": drawing(after),
        "changed": sorted(changed),
        "changes": [
            {
                "operators": operators,
                "label": operators_label(operators, limit=2),
                "description": _shortened(description),
            }
            for operators, description in changes[:_MOST_CHANGES]
        ],
    }
