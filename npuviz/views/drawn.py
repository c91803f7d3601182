"""What the views draw in place of a file's own operators, where those would say less."""

from dataclasses import replace

from npuviz.compiler.ir import Graph
from npuviz.results import Result, Support


def by_layer(result: Result) -> Result:
    """A compiled file with the layers in its command streams as its operators. Any other stays as it is."""
    execution = result.execution.by_layer
    return result if execution is result.execution else replace(result, execution=execution)


def drawn_graph(support: Support) -> Graph:
    """The file's own, unless it was judged in other types: as int8, or as float16 on a chip that has that."""
    own, judged = support.model.graph, support.graph
    types = [{tensor.dtype for node in graph.nodes for tensor in node.outputs} for graph in (own, judged)]
    return judged if support.is_synthetic or types[0] != types[1] else own
