"""Parts: lowered operations as the planner sees them, and the order in which they run.

The example has three parts. B reads `a` through a propagator that says: output rows 2 and 3 need input
rows 4 to 8. Its weights are not a read but an encoded stream.
"""

import graphlib
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from npuviz.compiler.ir import Node, Shape, Tensor
from npuviz.compiler.ops import Work
from npuviz.compiler.program.commands import Action
from npuviz.compiler.program.layout import DEPTH, HEIGHT, is_image, live_totals, takes_memory
from npuviz.compiler.program.weights import WeightInput, WeightStream
from npuviz.compiler.stripes import AxisMap, Propagator, Region, whole
from npuviz.compiler.targets.cost import plane
from npuviz.compiler.targets.target import Target
from npuviz.frozen import frozen

_GREEDY_CHOICES = 8


class Read(NamedTuple):
    """An input that a part reads from memory as it is, unlike encoded weights and parameters."""

    port: int
    tensor: Tensor
    propagator: Propagator | None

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
    scratch_bytes: int = 0
    """What a CPU kernel takes from the arena while it runs."""

    @property
    def on_npu(self) -> bool:
        return self.node.device == "npu"

    @cached_property
    def operands(self) -> tuple[Tensor, ...]:
        return (*(read.tensor for read in self.reads), *self.writes)

    @cached_property
    def action(self) -> Action:
        return Action.of(self.node, tuple(read.port for read in self.reads), self.weights)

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


def make_parts(nodes: Iterable[Node], target: Target) -> list[Part]:
    streams: dict[tuple[WeightInput, ...], WeightStream] = {}
    return [_make_part(node, target, streams) for node in nodes]


def _make_part(node: Node, target: Target, streams: dict[tuple[WeightInput, ...], WeightStream]) -> Part:
    op, memory = node.op, target.memory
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
        Read(port, tensor, propagators.get(port))
        for port, tensor in enumerate(node.inputs)
        if tensor is not None and takes_memory(tensor) and port not in not_read
    )
    on_npu = node.device == "npu"
    scratch_bytes = 0 if on_npu else target.runtime.scratch_bytes(node)
    return Part(node, reads, writes, streams.get(encoded), known is not None and on_npu, scratch_bytes)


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


def order_for_memory(nodes: Sequence[Node], outputs: Collection[Tensor]) -> Sequence[Node]:
    """The given order, or a depth-first or greedy one if that keeps fewer bytes live.

    Depth first also puts producers next to their consumers, which is what a cascade needs.
    """
    if any(node.op.has_side_effects for node in nodes):
        return nodes
    producers = {tensor: node for node in nodes for tensor in node.outputs}
    parents = {node: [producers[tensor] for tensor in node.inputs if tensor in producers] for node in nodes}
    depth_first = (_depth_first(parents, *steps) for steps in itertools.product((1, -1), repeat=2))
    candidates = [nodes, *depth_first, _greedy(parents, outputs)]
    return min(candidates, key=lambda order: _pressure(order, outputs))


def _depth_first(parents: dict[Node, list[Node]], sink_step: int, input_step: int) -> list[Node]:
    inner = {parent for own in parents.values() for parent in own}
    pending = [node for node in reversed(parents) if node not in inner][::sink_step]
    ordered: dict[Node, None] = {}
    while pending:
        waiting = [parent for parent in parents[pending[-1]] if parent not in ordered]
        if waiting:
            pending += waiting[::-input_step]
        else:
            ordered.setdefault(pending.pop())
    return list(ordered)


def _greedy(parents: dict[Node, list[Node]], outputs: Collection[Tensor]) -> list[Node]:
    """Of the nodes that became ready most recently, always the one that adds the fewest live bytes."""
    uses_left = Counter(tensor for node in parents for tensor in set(node.runtime_inputs))

    def growth(node: Node) -> int:
        freed = {tensor for tensor in node.runtime_inputs if uses_left[tensor] == 1 and tensor not in outputs}
        return sum(tensor.nbytes for tensor in node.outputs) - sum(tensor.nbytes for tensor in freed)

    sorter, ordered = graphlib.TopologicalSorter(parents), []
    sorter.prepare()
    ready: list[Node] = []
    while sorter.is_active():
        ready += reversed(sorter.get_ready())
        node = min(reversed(ready[-_GREEDY_CHOICES:]), key=growth)
        ready.remove(node)
        ordered.append(node)
        uses_left.subtract(set(node.runtime_inputs))
        sorter.done(node)
    return ordered


def _pressure(order: Sequence[Node], outputs: Collection[Tensor]) -> tuple[int, int]:
    """The peak of live bytes with nothing cascaded, then their sum over all nodes."""
    born = {tensor: index for index, node in enumerate(order) for tensor in node.outputs}
    last_use = born | {tensor: index for index, node in enumerate(order) for tensor in node.runtime_inputs}
    end = len(order) - 1
    lives = ((t.nbytes, born.get(t, 0), end if t in outputs else last) for t, last in last_use.items())
    live = live_totals(lives, len(order))
    return max(live, default=0), sum(live)
