"""An estimate of what RKNN-Toolkit2 calls internal memory: the DRAM for a model's tensors.

It is larger than a tight plan for two reasons. A convolution writes its channels in pairs of blocks, as
the operator list says of a model's outputs. And a build log lists the tensors in the order in which they
are made, each at the lowest address that is free then, which leaves gaps.
"""

import bisect

from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.targets.operator_types import CONVOLUTIONS
from npuviz.frozen import frozen
from npuviz.text.units import round_up

_ALIGNMENT = 64


@frozen
class InternalMemory:
    block_bytes: int

    def __call__(self, graph: Graph) -> int:
        """`graph` has its nodes in run order."""
        return _first_fit(graph, self.block_bytes)


def _first_fit(graph: Graph, block_bytes: int) -> int:
    last_read = {tensor: node for node in graph.nodes for tensor in node.runtime_inputs}
    spans: dict[Tensor, tuple[int, int]] = {}
    taken: list[tuple[int, int]] = []
    peak = 0

    def place(tensor: Tensor, size: int) -> None:
        nonlocal peak
        start = 0
        for begin, end in taken:
            if begin - start >= size:
                break
            start = end
        spans[tensor] = (start, start + round_up(size, _ALIGNMENT))
        bisect.insort(taken, spans[tensor])
        peak = max(peak, spans[tensor][1])

    for tensor in graph.inputs:
        place(tensor, tensor.nbytes)
    outputs = set(graph.outputs)
    for node in graph.nodes:
        for tensor in node.outputs:
            place(tensor, _stored_bytes(node, tensor, block_bytes))
        for tensor in {*node.runtime_inputs, *node.outputs} - outputs:
            if tensor in spans and last_read.get(tensor, node) is node:
                taken.remove(spans[tensor])
    return peak


def _stored_bytes(node: Node, tensor: Tensor, block_bytes: int) -> int:
    if node.device != "npu" or tensor.rank != 4 or not tensor.size:
        return tensor.nbytes
    depth = tensor.shape[3] * tensor.itemsize
    blocks = 2 if node.type in CONVOLUTIONS else 1
    return tensor.nbytes // depth * round_up(depth, blocks * block_bytes)
