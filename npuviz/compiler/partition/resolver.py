"""The entries that firmware must add to TFLite Micro's `MicroMutableOpResolver`."""

from npuviz.compiler.ir import Graph
from npuviz.compiler.targets.target import Target


def resolver_entries(graph: Graph, target: Target) -> tuple[str, ...]:
    return tuple(
        sorted(
            {
                "Add" + node.type.title().replace("_", "") + "()"
                for node in graph.nodes
                if node.device == "cpu"
            }
        )
    )
