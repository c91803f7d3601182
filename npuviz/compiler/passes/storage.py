"""What the passes that remove or share buffers need to know about a tensor."""

from npuviz.compiler.ir import Graph, Node, Tensor


def same_encoding(one: Tensor, other: Tensor) -> bool:
    """The same bytes mean the same numbers in both."""
    return one.dtype == other.dtype and one.quantisation == other.quantisation


def readers_take_a_view(graph: Graph, tensor: Tensor, owner: Node) -> bool:
    """A view is strided, whereas a reshape and another partition expect contiguous bytes."""
    return all(
        reader.partition == owner.partition and not reader.op.only_reshapes
        for reader, _ in graph.consumers(tensor)
    )
