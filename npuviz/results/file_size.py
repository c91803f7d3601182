"""An estimate of the file that a planned schedule would be built into."""

from functools import cached_property

from npuviz.compiler.cascade.overlap import move_copies
from npuviz.compiler.cascade.plan import Plan
from npuviz.compiler.cascade.schedule import Schedule
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.partition.network import Network
from npuviz.compiler.targets.ethos_u import sizes

# What a flatbuffer takes beside the data.
_FILE_BYTES, _OPERATOR_BYTES, _TENSOR_BYTES, _SCALE_BYTES = 700, 90, 90, 12


class FileSizes:
    """For the schedules of one frontier, which share many of their plans."""

    def __init__(self, graph: Graph, networks: tuple[Network, ...], attached_bytes: int) -> None:
        self._attached_bytes = attached_bytes
        self._graph = graph
        self._networks = networks
        self._operations: dict[Node, int] = {}
        self._plan_bytes: dict[tuple, int] = {}

    def beyond_constants(self, schedule: Schedule) -> int:
        """The command streams, their tables, and the file's own structure."""
        return self._fixed_bytes + sum(map(self._stream_bytes, schedule.plans))

    @cached_property
    def _fixed_bytes(self) -> int:
        calls = [network for network in self._networks if network.device == "npu"]
        nodes = [node for network in self._networks if network.device == "cpu" for node in network.nodes]
        called = [node for subgraph in self._graph.subgraphs for node in subgraph.nodes]
        tensors = {tensor for call in calls for tensor in (*call.inputs, *call.outputs)}
        tensors |= {
            tensor for node in (*nodes, *called) for tensor in (*node.inputs, *node.outputs) if tensor
        }
        constants = {tensor for node in called for tensor in node.inputs if tensor and tensor.is_constant}
        return (
            _FILE_BYTES
            + self._attached_bytes
            + len(calls) * (_OPERATOR_BYTES + _TENSOR_BYTES + sizes.PAYLOAD_BYTES)
            + len((*nodes, *called)) * _OPERATOR_BYTES
            + sum(map(_tensor_bytes, tensors))
            + sum(tensor.nbytes for tensor in constants)
            + sum(_table_bytes([node for call in calls for node in call.nodes]))
        )

    def _stream_bytes(self, plan: Plan) -> int:
        key = plan.identity, plan.overlap
        if key not in self._plan_bytes:
            self._plan_bytes[key] = self._count(plan)
        return self._plan_bytes[key]

    def _count(self, plan: Plan) -> int:
        inline = plan.striping.sequence.inline
        working = [index for index in plan.members if plan.part(index).on_npu and index not in inline]
        total = 0
        for index in working:
            part, bands = plan.part(index), plan.banding.count
            stripes = plan.stripe_count(index) * bands
            changes = stripes if len(working) > 1 else 1
            if part.node not in self._operations:
                self._operations[part.node] = sizes.operation_count(part.node)
            operations = max(self._operations[part.node], stripes)
            total += changes * (sizes.NEW_OPERATION_BYTES + sizes.WEIGHT_REGISTER_BYTES * bool(part.weights))
            total += (operations - changes) * sizes.REPEATED_OPERATION_BYTES
            if part.weights and plan.weights != "streamed":
                total += (bands if plan.cuts_depth else 1) * sizes.DMA_BYTES
        if plan.overlap and plan.overlap.moves_input:
            total += len(move_copies(plan.overlap.source.size, plan.overlap.shift)) * sizes.DMA_BYTES
        return total


def _tensor_bytes(tensor: Tensor) -> int:
    scales = len(tensor.quantisation.scales) if tensor.quantisation else 0
    return _TENSOR_BYTES + len(tensor.name) + scales * _SCALE_BYTES


def _table_bytes(nodes: list[Node]) -> list[int]:
    tables = dict.fromkeys(filter(None, (getattr(node.op, "lookup", None) for node in nodes)))
    return [table.nbytes + sizes.DMA_BYTES for table in tables]
