"""What the views draw in place of a file's own operators, where those would say less."""

from npuviz.compiler.ir import Graph
from npuviz.results import Support


def drawn_graph(support: Support) -> Graph:
    """The file's own, unless it was judged in other types: as int8, or as float16 on a chip that has that."""
    own, judged = support.model.graph, support.graph
    types = [{tensor.dtype for node in graph.nodes for tensor in node.outputs} for graph in (own, judged)]
    return judged if support.is_synthetic or types[0] != types[1] else own
