"""Recognising files that are already compiled, and finding the memory that their command streams use."""

from collections.abc import Mapping, Sequence

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Precompiled, Tensor
from npuviz.compiler.ir.graph import Extent, NpuCode
from npuviz.formats import streams
from npuviz.formats.problems import DamagedFile
from npuviz.formats.tflite.arena import decode_offsets
from npuviz.formats.tflite.origins import FileOrigin

ETHOS_U_OPERATOR = ops.Opaque("ethos-u", custom=True)
OUR_DESCRIPTION = "Compiled by npuviz"
_EDGE_TPU_OPERATOR = ops.Opaque("edgetpu-custom-op", custom=True)
# The operator's inputs. Each after the payload is a region, and the real inputs follow.
_PAYLOAD, _CONSTANTS, _SCRATCH, _FAST_SCRATCH, _FIRST_INPUT = range(5)
_MOST_REGIONS = 8


def find_precompiled(graphs: Sequence[Graph], file: FileOrigin) -> list[Precompiled | None]:
    """For each subgraph: one that gives variables their first values may have a stream too."""
    if not any(node.op == ETHOS_U_OPERATOR for node in graphs[0].nodes):
        return [_edge_tpu(graph) for graph in graphs]
    offsets = decode_offsets(file.metadata, [graph.origin.tensors for graph in graphs])
    compiler = "npuviz" if file.description.startswith(OUR_DESCRIPTION) else "Vela"
    return [_ethos_u(graph, own, compiler) for graph, own in zip(graphs, offsets, strict=True)]


def _edge_tpu(graph: Graph) -> Precompiled | None:
    if nodes := [node for node in graph.nodes if node.op == _EDGE_TPU_OPERATOR]:
        return Precompiled("Edge TPU compiler", tuple(node.sources[0] for node in nodes))
    return None


def _ethos_u(graph: Graph, offsets: Mapping[str, int], compiler: str) -> Precompiled | None:
    nodes = [node for node in graph.nodes if node.op == ETHOS_U_OPERATOR]
    if not nodes:
        return None
    payloads = [_payload(node) for node in nodes]
    npu = streams.npu_of(payloads)
    scratches = {node.input(_SCRATCH) for node in nodes}
    working = scratches | {node.input(_FAST_SCRATCH) for node in nodes}
    tensors = [tensor for tensor in graph.tensors.values() if tensor not in working]
    is_apart = _keeps_ends_apart(payloads)
    apart = {tensor for node in nodes for ends in _ends(node) for tensor in ends if is_apart}
    planned = {tensor for tensor in tensors if tensor.name in offsets and tensor.dtype != "resource"}

    arena = streams.Arena()
    for tensor in (planned - apart) | scratches:
        arena.put(tensor, offsets.get(tensor.name, 0))
    apart &= planned
    groups = [
        {
            region: arena.append_group([tensor for tensor in ends if tensor in apart], offsets)
            for region, ends in zip((streams.INPUTS, streams.OUTPUTS), _ends(node), strict=True)
            if is_apart
        }
        for node in nodes
    ]
    # Vela leaves out scalars and variables' handles, which then count among the runtime's own records.
    arena.append_rest(tensor for tensor in tensors if tensor.shape)
    fast_bytes = _fast_bytes(nodes, payloads, npu)
    return Precompiled(
        compiler,
        tuple(node.sources[0] for node in nodes),
        arena_bytes=arena.size,
        weight_bytes=sum(tensor.nbytes for tensor in {node.input(_CONSTANTS) for node in nodes}),
        npu=npu,
        fast_bytes=fast_bytes,
        code=tuple(
            _code(node, payload, arena.tensors, own, fast_bytes)
            for node, payload, own in zip(nodes, payloads, groups, strict=True)
        ),
        tensors={
            name: extent for name, extent in arena.tensors.items() if graph.tensors[name] not in working
        },
    )


def _payload(node: Node) -> bytes:
    if len(node.inputs) < _FIRST_INPUT or None in node.inputs or not node.input(_PAYLOAD).is_constant:
        raise DamagedFile(
            f"its Ethos-U operator {node.sources[0]} lacks a command stream, weights or scratch"
        )
    return node.input(_PAYLOAD).origin.stored.tobytes()


def _ends(node: Node) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]]:
    """The real inputs, and the outputs."""
    return tuple(filter(None, node.inputs[_FIRST_INPUT:])), node.outputs


def _keeps_ends_apart(payloads: Sequence[bytes]) -> bool:
    """Whether each call has a region for its inputs and one for its outputs. Only COP2 allows that."""
    own_regions = {streams.INPUTS, streams.OUTPUTS}
    return payloads[0].startswith(b"COP2") and not own_regions.isdisjoint(streams.region_sizes(payloads))


def _fast_bytes(nodes: Sequence[Node], payloads: Sequence[bytes], npu: str) -> int | None:
    """With one memory, the fast scratch is the scratch again, or in older files an unused twin."""
    pairs = {(node.input(_SCRATCH), node.input(_FAST_SCRATCH)) for node in nodes}
    if all(scratch is fast for scratch, fast in pairs) or not streams.can_have_fast_memory(npu):
        return None
    are_twins = all(scratch.nbytes == fast.nbytes for scratch, fast in pairs)
    if are_twins and streams.FAST_SCRATCH not in streams.region_sizes(payloads):
        return None
    return max(fast.nbytes for _, fast in pairs)


def _code(
    node: Node,
    payload: bytes,
    places: Mapping[str, Extent],
    groups: Mapping[int, streams.Group],
    fast_bytes: int | None,
) -> NpuCode:
    ends = [tensor for tensors in _ends(node) for tensor in tensors]
    weights, scratch = node.input(_CONSTANTS), places[node.input(_SCRATCH).name]
    constants = weights.origin.stored if weights.is_constant else np.zeros(0, np.uint8)
    regions = {
        streams.CONSTANTS: Extent("constants", 0, len(constants)),
        streams.SCRATCH: scratch,
        streams.FAST_SCRATCH: scratch if fast_bytes is None else Extent("fast", 0, fast_bytes),
    }
    for region, tensor in zip(range(len(regions), _MOST_REGIONS), ends, strict=False):
        if tensor.name in places:
            regions[region] = places[tensor.name]
    tensors = {tensor.name: places[tensor.name] for tensor in ends if tensor.name in places}
    for region, group in groups.items():
        regions[region] = group.extent
        tensors |= group.tensors
    return NpuCode(node.sources[0], payload, constants, regions, tensors)
