"""The kernels that firmware must link: for TFLite Micro, the calls to its `MicroMutableOpResolver`."""

from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.ops import Opaque
from npuviz.compiler.targets.target import Target
from npuviz.compiler.targets.tflite_micro.kernels import resolver_entry


def resolver_entries(graph: Graph, target: Target) -> tuple[str, ...]:
    """The calls for a partitioned graph, in order of name; a comment stands for a kernel that is lacking."""
    if graph.precompiled and graph.precompiled.kernels is not None:
        return graph.precompiled.kernels
    own = [node for node in graph.nodes if node.device != "npu" or graph.precompiled]
    if len(own) < len(graph.nodes) and target.runtime.npu_kernel:
        own.append(Node(Opaque(target.runtime.npu_kernel, custom=True), (), ()))
    called = [node for subgraph in graph.subgraphs for node in subgraph.nodes]
    entries = {resolver_entry(node) for node in (*own, *called)}
    return tuple(sorted(entries, key=lambda entry: (entry.startswith("//"), entry)))
