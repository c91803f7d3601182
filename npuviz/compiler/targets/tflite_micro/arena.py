"""The arena that TFLite Micro needs for a file, on a 32-bit board.

    | tensors and kernels' scratch ->          <- bookkeeping |

The tensors are where the file's offline plan puts them, or else where the interpreter's greedy planner does.
The bookkeeping stays for as long as the model is loaded.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.ops import BatchMatMul
from npuviz.compiler.targets.tflite_micro.kernels import custom_name
from npuviz.compiler.targets.tflite_micro.scratch import (
    ALIGNMENT,
    optimised_scratch_bytes,
    scratch_buffers,
    scratch_bytes,
)
from npuviz.text.units import round_up

# The sizes of the interpreter's records, with 4-byte pointers.
_INTERPRETER = 176
_SUBGRAPH = 8
_TENSOR = 12
_OPERATOR = 32
_END_TENSOR = 64
"""An input or output, with its quantisation."""
_SCRATCH_HANDLE = 4
_VARIABLE = 32
_NPU_TENSORS = 4
"""The command stream, the weights, and the two scratch tensors."""
_MOST_TABLES = 512
_SOFTMAX_TABLES = 2 * round_up(513 * 2, ALIGNMENT)
# A kernel's parsed options and prepared parameters, where they differ from the usual.
_USUAL_KERNEL = 48
_KERNELS = {
    **dict.fromkeys(("EXPAND_DIMS", "MAXIMUM", "MINIMUM", "SLICE", "TRANSPOSE"), 0),
    **dict.fromkeys(("CAST", "PACK", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "SPLIT", "ethos-u"), 16),
    **dict.fromkeys(("HARD_SWISH", "LOGISTIC", "RELU6", "TANH"), 32),
    **dict.fromkeys(("ADD", "FULLY_CONNECTED", "SOFTMAX", "STRIDED_SLICE", "SUB"), 80),
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "AVERAGE_POOL_2D", "MAX_POOL_2D"), 96),
    **dict.fromkeys(("BATCH_MATMUL", "PAD", "PADV2"), 64),
    "SQUARED_DIFFERENCE": 128,
    "ELU": 272,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": 832,
}
_PER_CHANNEL_KERNELS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV")


def bookkeeping_bytes(graph: Graph) -> int:
    """For the file that a partitioned graph compiles to, in which each NPU partition is one operator."""
    own = [node for node in graph.nodes if node.device != "npu" or graph.precompiled]
    partitions = {node.partition for node in graph.nodes if node.device == "npu" and not graph.precompiled}
    nodes = [*own, *(node for subgraph in graph.subgraphs for node in subgraph.nodes)]
    ends = (*graph.inputs, *graph.outputs)
    tensors = {*ends, *(tensor for node in nodes for tensor in (*node.inputs, *node.outputs) if tensor)}
    tensors |= _handed_over(graph) if partitions else set()
    records = (
        _INTERPRETER + len(graph.subgraphs) * _SUBGRAPH + len(tensors) * _TENSOR + len(ends) * _END_TENSOR
    )
    # Each partition's kernel lists the address and size of its tensors while it runs.
    tables = (len(tensors) + _NPU_TENSORS) * _TENSOR + 2 * ALIGNMENT if partitions else 0
    npu = len(partitions) * (
        _OPERATOR + _KERNELS["ethos-u"] + 2 * _SCRATCH_HANDLE + _NPU_TENSORS * _TENSOR
    ) + min(tables, _MOST_TABLES)
    assigned = (node.optional_input(1) for node in own if node.type == "ASSIGN_VARIABLE")
    variables = sum(round_up(value.nbytes, ALIGNMENT) + _VARIABLE for value in assigned if value)
    return round_up(records + npu + variables + sum(map(_kernel_bytes, nodes)), ALIGNMENT)


def optimised_kernel_bytes(nodes: Iterable[Node]) -> int:
    """At most what CMSIS-NN adds to the arena: more scratch, and a sum for each row of a dense layer."""
    sums, scratch = 0, 0
    for node in nodes:
        scratch = max(scratch, optimised_scratch_bytes(node) - scratch_bytes(node))
        if node.type == "FULLY_CONNECTED" and node.output.dtype == "int8":
            sums += _word_for_each_channel(node)
    return sums + round_up(scratch, ALIGNMENT)


def _handed_over(graph: Graph) -> set[Tensor]:
    return {
        tensor
        for node in graph.nodes
        for tensor in node.outputs
        if any(reader.node.partition != node.partition for reader in graph.consumers(tensor))
    }


def _kernel_bytes(node: Node) -> int:
    kind = custom_name(node) or node.type
    size = _OPERATOR + _KERNELS.get(kind, _USUAL_KERNEL) + len(scratch_buffers(node)) * _SCRATCH_HANDLE
    data, weights = node.optional_input(0), node.optional_input(1)
    if data is None or not node.outputs:
        return size
    is_per_channel = weights and weights.quantisation and weights.quantisation.per_channel
    if kind in _PER_CHANNEL_KERNELS or (kind == "FULLY_CONNECTED" and is_per_channel):
        size += 2 * _word_for_each_channel(node)  # A multiplier and a shift.
    if kind == "SOFTMAX" and data.dtype == "int16":
        size += _SOFTMAX_TABLES
    if isinstance(node.op, BatchMatMul) and weights:
        transposed = [data] * node.op.transpose_left + [weights] * (not node.op.transpose_right)
        size += sum(round_up(tensor.nbytes, ALIGNMENT) + 3 * ALIGNMENT for tensor in transposed)
    return size


def _word_for_each_channel(node: Node) -> int:
    return round_up(4 * math.prod(node.output.shape[-1:]), ALIGNMENT)


class _Buffer(NamedTuple):
    size: int
    first: int
    last: int
    offset: int | None = None


def tensor_bytes(graph: Graph, offsets: Mapping[Tensor, int]) -> int:
    """The tensors, scratch and state. `offsets` is the file's offline plan, which may be empty."""
    if graph.precompiled:
        scratch = (node.inputs[2:_NPU_TENSORS] for node in graph.nodes if custom_name(node) == "ethos-u")
        offsets = {**{tensor: 0 for pair in scratch for tensor in pair if tensor}, **offsets}
    buffers = list(_buffers(graph, offsets))
    placed = [buffer for buffer in buffers if buffer.offset is not None]
    # Largest first, and of equals the later first; each goes in the first gap that holds it.
    for buffer in reversed(sorted(buffers, key=lambda buffer: buffer.size)):  # noqa: C413
        if buffer.offset is None:
            placed.append(buffer._replace(offset=_first_gap(buffer, placed)))
    state = (tensor for tensor in graph.tensors.values() if tensor.stateful and tensor not in offsets)
    end = max(((buffer.offset or 0) + buffer.size for buffer in placed), default=0)
    return end + sum(round_up(tensor.nbytes, ALIGNMENT) for tensor in state)


def _buffers(graph: Graph, offsets: Mapping[Tensor, int]) -> Iterator[_Buffer]:
    """A tensor that no operator writes, such as the Ethos-U's scratch tensor at 0, lives from the start."""
    first: dict[Tensor, int] = {}
    last = dict.fromkeys(graph.inputs, -1)
    for step, node in enumerate(graph.nodes):
        first |= dict.fromkeys(node.outputs, step)
        last |= dict.fromkeys((*node.runtime_inputs, *node.outputs), step)
    last |= dict.fromkeys(graph.outputs, len(graph.nodes) - 1)
    for tensor, end in last.items():
        if not tensor.is_constant and (not tensor.stateful or tensor in offsets):
            yield _Buffer(round_up(tensor.nbytes, ALIGNMENT), first.get(tensor, -1), end, offsets.get(tensor))
    for step, node in enumerate(graph.nodes):
        yield from (_Buffer(round_up(size, ALIGNMENT), step, step) for size in scratch_buffers(node))


def _first_gap(buffer: _Buffer, placed: Iterable[_Buffer]) -> int:
    together = (other for other in placed if other.first <= buffer.last and buffer.first <= other.last)
    offset = 0
    for start, size in sorted((other.offset or 0, other.size) for other in together):
        if start - offset >= buffer.size:
            break
        offset = max(offset, start + size)
    return offset
