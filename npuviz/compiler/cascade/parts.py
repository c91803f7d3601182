"""Parts: lowered nodes as the planner sees them."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from npuviz.compiler.cascade.weights import WeightInput, WeightStream
from npuviz.compiler.ir import Array, Node, Shape, Tensor
from npuviz.compiler.ops import Step, Work
from npuviz.compiler.stripes import AxisMap, Propagator, Region, whole
from npuviz.compiler.targets.cost import plane
from npuviz.compiler.targets.memory import MemorySystem
from npuviz.frozen import frozen

HEIGHT, WIDTH, DEPTH = 1, 2, 3
_MOST_ROWS = 1 << 17
"""Every stripe height is priced, so there must be a limit."""


def is_image(shape: Shape) -> bool:
    """Only these are cut in height and width, bricked, or kept in rolling buffers."""
    return len(shape) == 4 and shape[0] == 1 and 0 not in shape and shape[HEIGHT] <= _MOST_ROWS


def takes_memory(tensor: Tensor) -> bool:
    return tensor.dtype != "resource"


class Read(NamedTuple):
    """An input that a part reads from memory as it is, unlike encoded weights and parameters."""

    port: int
    tensor: Tensor
    propagator: Propagator | None
    free: bool
    """It serves only the reference arithmetic of a lowered step, and so costs no traffic."""

    def region(self, output: Region) -> Region:
        shape = self.tensor.shape
        return whole(shape) if self.propagator is None else self.propagator.region(output, shape)


@frozen(eq=False)
class Part:
    """One hardware operation, or one CPU operator."""

    node: Node
    reads: tuple[Read, ...]
    writes: tuple[Tensor, ...]
    """Its outputs, then the state that it updates."""
    weights: WeightStream | None
    divisible: bool
    """Its output can be computed region by region."""

    @property
    def on_npu(self) -> bool:
        return self.node.device == "npu"

    @cached_property
    def operands(self) -> tuple[Tensor, ...]:
        return (*(read.tensor for read in self.reads), *self.writes)

    @cached_property
    def parameters(self) -> tuple[Array | None, ...]:
        """By port, the constants that are part of the command and not in memory."""
        ports = self.node.op.parameter_ports
        return tuple(t.data if t and port in ports else None for port, t in enumerate(self.node.inputs))

    @cached_property
    def shape(self) -> Shape:
        return self.writes[0].shape if self.writes else ()

    @cached_property
    def striped(self) -> bool:
        """Its output can be cut in height and width."""
        return self.divisible and is_image(self.shape)

    @cached_property
    def rows(self) -> int:
        """An output that cannot be cut in height counts as one row."""
        return self.shape[HEIGHT] if self.striped else 1

    @cached_property
    def plane(self) -> tuple[int, int, int]:
        return plane(self.shape)

    @cached_property
    def work(self) -> Work:
        return self.node.op.work(self.node) or Work("copy")

    @cached_property
    def halo_fraction(self) -> float:
        """How far its inputs must be ahead of its output, as a share of their height."""
        maps = [
            (self.axis_map(read, HEIGHT), read.tensor.shape)
            for read in self.reads
            if is_image(read.tensor.shape)
        ]
        return max(
            [0.0, *(float(m.grow + m.shift + 1) / shape[HEIGHT] for m, shape in maps if m.axis is not None)]
        )

    def signature(self) -> tuple:
        """All that its cost may depend on."""
        tensors = [
            (t.shape, t.dtype, t.is_constant or t.quantisation)
            for t in (*self.node.inputs, *self.writes)
            if t
        ]
        reads = [(read.port, read.propagator and read.propagator.axes) for read in self.reads]
        return self.node.op, self.work, self.divisible, self.weights and self.weights.size, *tensors, *reads

    def axis_map(self, read: Read, axis: int) -> AxisMap:
        """How the same axis of an input image follows this axis of the output."""
        if read.propagator is not None and self.divisible:
            axis_map = read.propagator.axes[axis]
            own_axis = len(self.shape) - 1 if axis == DEPTH else axis if self.striped else None
            if own_axis is not None and axis_map.axis == own_axis:
                return axis_map
        return AxisMap.all_of(read.tensor.shape[axis])

    def region(self, rows: range, columns: range, channels: range) -> Region:
        if self.striped:
            return (range(1), rows, columns, channels)
        return (*whole(self.shape[:-1]), channels) if self.shape else ()


def make_parts(nodes: Iterable[Node], memory: MemorySystem) -> list[Part]:
    streams: dict[tuple[WeightInput, ...], WeightStream] = {}
    return [_make_part(node, memory, streams) for node in nodes]


def _make_part(
    node: Node, memory: MemorySystem, streams: dict[tuple[WeightInput, ...], WeightStream]
) -> Part:
    op = node.op
    state = [node.input(port) for port in op.state_ports if node.optional_input(port)]
    writes = tuple(filter(takes_memory, (*node.outputs, *state)))
    known = op.propagators(node) if len(node.outputs) == 1 and not state else None
    propagators = dict(enumerate(known or ()))
    encoded = _weight_inputs(node, propagators)
    if encoded and encoded not in streams:
        streams[encoded] = WeightStream(encoded, node.output.shape[-1], memory.weights, memory.alignment)
    in_command = {port for port in op.parameter_ports if (t := node.optional_input(port)) and t.is_constant}
    not_read = in_command | {source.port for source in encoded}
    reads = tuple(
        Read(port, tensor, propagators.get(port), free=isinstance(op, Step) and port in op.unread_ports)
        for port, tensor in enumerate(node.inputs)
        if tensor is not None and takes_memory(tensor) and port not in not_read
    )
    return Part(
        node, reads, writes, streams.get(encoded), divisible=known is not None and node.device == "npu"
    )


def _weight_inputs(node: Node, propagators: dict[int, Propagator | None]) -> tuple[WeightInput, ...]:
    ports = node.op.weight_ports
    if node.device != "npu" or not ports or not node.input(ports[0]).is_constant:
        return ()
    inputs = []
    for port in ports:
        tensor, propagator = node.optional_input(port), propagators.get(port)
        if tensor is not None and tensor.is_constant:
            followed = [axis.axis for axis in propagator.axes] if propagator else []
            last = node.output.rank - 1
            inputs.append(WeightInput(port, tensor, followed.index(last) if last in followed else None))
    return tuple(inputs)
