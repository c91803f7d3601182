"""An estimate of what RKNN-Toolkit2 calls internal memory: the DRAM for a model's tensors.

It is larger than a tight plan for two reasons, which a build log's list of tensors shows. A convolution pads
the channels that it writes. And the tensors are placed in the order in which they are made, each at the
lowest address that is free then, which leaves gaps.
"""

import bisect

from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.targets.operator_types import CONVOLUTIONS
from npuviz.compiler.targets.rknpu.chips import Abilities
from npuviz.frozen import frozen
from npuviz.text.units import round_up

_ALIGNMENT = 64


@frozen
class InternalMemory:
    chip: Abilities

    def __call__(self, graph: Graph) -> int:
        """`graph` has its nodes in run order. With it come the constants that only the toolkit has."""
        on_npu = [node for node in graph.nodes if node.device == "npu"]
        added = sum(map(_zeros_between_groups, on_npu)) + (self.chip.fixed_bytes if on_npu else 0)
        return _first_fit(graph, self.chip) + added


def _zeros_between_groups(node: Node) -> int:
    """A grouped convolution becomes a plain one, whose other weights are zero."""
    if node.type != "CONV_2D":
        return 0
    weights = node.input(1)
    return weights.nbytes * (node.input().shape[-1] // max(weights.shape[-1], 1) - 1)


def _first_fit(graph: Graph, chip: Abilities) -> int:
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
            place(tensor, _stored_bytes(node, tensor, chip))
        for tensor in {*node.runtime_inputs, *node.outputs} - outputs:
            if tensor in spans and last_read.get(tensor, node) is node:
                taken.remove(spans[tensor])
    return peak


def _stored_bytes(node: Node, tensor: Tensor, chip: Abilities) -> int:
    if node.device != "npu" or tensor.rank != 4 or not tensor.size:
        return tensor.nbytes
    depth = tensor.shape[3] * tensor.itemsize
    group = chip.convolution_bytes if node.type in CONVOLUTIONS else chip.block_bytes
    return tensor.nbytes // depth * round_up(depth, group * (2 if node.type == "DEPTHWISE_CONV_2D" else 1))
