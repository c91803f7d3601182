"""Which tensors share bytes, in what layout, for how long, and in which memory.

In the example `a` is written by part 0 and last read by part 1, and takes 8,192 bytes if it is stored
whole. Only the NPU touches it, so it may lie in bricks or in a rolling buffer. The application fills
`x` and reads `y`, so those two are always whole and in plain NHWC.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from npuviz.compiler.cascade.parts import Part, make_parts, order_for_memory
from npuviz.compiler.ir import Graph, Node, Shape, Tensor, View
from npuviz.compiler.ops import Concatenation, Copy, ReadVariable
from npuviz.compiler.partition.network import Network
from npuviz.compiler.program.layout import (
    HEIGHT,
    LINEAR,
    Alias,
    Brick,
    is_image,
    live_totals,
    padded,
    takes_memory,
)
from npuviz.compiler.targets.memory import Memory, MemorySystem
from npuviz.compiler.targets.target import Target
from npuviz.frozen import frozen
from npuviz.text.units import round_up

_SHARES_OF_SRAM = (0, 1 / 8, 1 / 3, 2 / 3)


@frozen(eq=False)
class Storage:
    """The bytes of one tensor, and of its reshapes and views."""

    root: Tensor
    tensors: tuple[Tensor, ...]
    brick: Brick
    size: int
    first: int
    """The first part that writes it; -1 if it holds a value before any part runs."""
    last: int
    """The last part that needs it; past the end for the model's outputs and state."""
    writers: tuple[int, ...]
    readers: tuple[int, ...]
    private: bool
    """Only one NPU partition touches it, so the planner may lay it out and place it freely."""
    rollable: bool


class StoredAs(NamedTuple):
    """A tensor is the box at `start` when its storage is seen in the shape `frame`."""

    storage: Storage
    frame: Shape
    start: tuple[int, ...]


@frozen(eq=False)
class PartSequence:
    """Every part of a model in run order. Cascades are runs of consecutive parts."""

    parts: tuple[Part, ...]
    inline: frozenset[int]
    """Parts that only rename bytes: they propagate stripes, but have no cycles and no traffic."""
    storages: tuple[Storage, ...]
    placements: Mapping[Tensor, StoredAs]
    overwrites: Mapping[Tensor, Tensor]

    def storage(self, tensor: Tensor) -> Storage:
        return self.placements[tensor].storage

    def fills_storage(self, tensor: Tensor) -> bool:
        return tensor.size == self.storage(tensor).root.size


def make_sequence(
    parts: Sequence[Part], graph: Graph, views: Mapping[Tensor, View], memory: MemorySystem
) -> PartSequence:
    nodes = [part.node for part in parts]
    reshapes = {node.output: node.input() for node in nodes if _reshapes_freely(node, views)}
    inline = frozenset(
        index
        for index, part in enumerate(parts)
        if (part.on_npu and not part.writes) or _renames_bytes(part.node, views, reshapes)
    )
    used = (tensor for part in parts for tensor in part.operands)
    tensors = dict.fromkeys(t for t in (*graph.inputs, *used, *graph.outputs) if takes_memory(t))
    boxes = {tensor: _resolve(tensor, views, reshapes) for tensor in tensors if not tensor.is_constant}
    storages = _make_storages(parts, inline, boxes, graph, memory)
    placements = {tensor: StoredAs(storages[box.root], box.frame, box.start) for tensor, box in boxes.items()}
    return PartSequence(tuple(parts), inline, tuple(storages.values()), placements, graph.overwrites)


def _reshapes_freely(node: Node, views: Mapping[Tensor, View]) -> bool:
    if node.device != "npu" or not node.op.only_reshapes:
        return False
    source = node.input()
    contiguous = source not in views and node.output not in views
    return contiguous and not source.is_constant and not source.stateful and source.dtype == node.output.dtype


def _renames_bytes(node: Node, views: Mapping[Tensor, View], reshapes: Mapping[Tensor, Tensor]) -> bool:
    if not node.outputs or not node.inputs:
        return False
    splits = all(tensor in views and views[tensor].parent is node.inputs[0] for tensor in node.outputs)
    joins = all(t is not None and t in views and views[t].parent is node.output for t in node.inputs)
    return splits or joins or node.output in reshapes


def _resolve(tensor: Tensor, views: Mapping[Tensor, View], reshapes: Mapping[Tensor, Tensor]) -> Alias:
    start = (0,) * tensor.rank
    while tensor in views:
        tensor, offset = views[tensor]
        start = tuple(a + b for a, b in zip(start, offset, strict=True))
    frame = tensor.shape
    while tensor in reshapes:
        tensor = reshapes[tensor]
    return Alias(tensor, frame, start)


def _make_storages(
    parts: Sequence[Part],
    inline: frozenset[int],
    boxes: Mapping[Tensor, Alias],
    graph: Graph,
    memory: MemorySystem,
) -> dict[Tensor, Storage]:
    members: dict[Tensor, list[Tensor]] = {}
    for tensor, box in boxes.items():
        members.setdefault(box.root, []).append(tensor)
    writers: dict[Tensor, dict[int, None]] = {root: {} for root in members}
    readers: dict[Tensor, dict[int, None]] = {root: {} for root in members}
    for index, part in enumerate(parts):
        if index not in inline:
            for tensor in part.writes:
                writers[boxes[tensor].root][index] = None
            for read in part.reads:
                if read.tensor in boxes:
                    readers[boxes[read.tensor].root][index] = None

    outputs = {boxes[tensor].root for tensor in graph.outputs if tensor in boxes}
    working = (part for index, part in enumerate(parts) if part.on_npu and index not in inline)
    unbricked = {tensor for part in working for tensor in memory.unbricked(part.node)}
    storages = {}
    for root, tensors in members.items():
        users = [*writers[root], *readers[root]]
        preset = root.stateful or not writers[root]
        kept = root.stateful or root in outputs
        partitions = {parts[index].node.partition for index in users}
        private = not preset and not kept and len(partitions) == 1 and parts[users[0]].on_npu
        image = private and is_image(root.shape) and all(boxes[t].frame == root.shape for t in tensors)
        aligned = image and all(_on_brick_corner(boxes[tensor].start, memory.brick) for tensor in tensors)
        brick = memory.brick if aligned and unbricked.isdisjoint(tensors) else LINEAR
        storages[root] = Storage(
            root=root,
            tensors=tuple(tensors),
            brick=brick,
            size=round_up(math.prod(padded(root.shape, brick)) * root.itemsize, memory.alignment),
            first=-1 if preset else min(writers[root]),
            last=len(parts) if kept else max(users, default=0),
            writers=tuple(writers[root]),
            readers=tuple(readers[root]),
            private=private,
            rollable=image and all(t.shape[: HEIGHT + 1] == root.shape[: HEIGHT + 1] for t in tensors),
        )
    return storages


def _on_brick_corner(start: tuple[int, ...], brick: Brick) -> bool:
    return all(position % side == 0 for position, side in zip(start[1:], brick, strict=True))


def make_sequences(graph: Graph, networks: Sequence[Network], target: Target) -> Iterator[PartSequence]:
    """The parts with the graph's views, and again without those of its concatenations.

    Such a view saves a copy, but makes the whole output live from the first write to any of it.
    Where tensors can spill, that costs little.
    """
    nodes = [node for network in networks for node in _in_run_order(network, graph)]
    parts, memory = make_parts(nodes, target), target.memory
    lowered = {tensor: view for network in networks for tensor, view in network.views.items()}
    views = {**graph.views, **lowered, **_variables_read_in_place(parts, graph)}
    yield make_sequence(parts, graph, views, memory)
    joined = {
        tensor
        for node in nodes
        if isinstance(node.op, Concatenation) and node.device == "npu"
        for tensor in node.runtime_inputs
        if tensor in graph.views and graph.views[tensor].parent is node.output
    }
    if joined and not memory.spills:
        yield make_sequence(parts, graph, {t: view for t, view in views.items() if t not in joined}, memory)


def _variables_read_in_place(parts: Sequence[Part], graph: Graph) -> dict[Tensor, View]:
    """A variable's value needs no copy if nothing assigns to the variable while the value is in use."""
    needs_own_bytes = {*graph.outputs, *graph.views, *(view.parent for view in graph.views.values())}
    views: dict[Tensor, View] = {}
    outdated: set[Tensor] = set()
    for part in parts:
        if state := [tensor for tensor in part.writes if tensor.stateful]:
            outdated.update(value for value, view in views.items() if view.parent in state)
        for read in part.reads:
            if read.tensor in outdated or part.node.op.only_reshapes:
                views.pop(read.tensor, None)
        if isinstance(part.node.op, ReadVariable) and part.reads and part.node.output not in needs_own_bytes:
            value, variable = part.node.output, part.reads[-1].tensor
            if (value.shape, value.dtype) == (variable.shape, variable.dtype):
                views[value] = View(variable, (0,) * value.rank)
    return views


def _in_run_order(network: Network, graph: Graph) -> Sequence[Node]:
    if network.device != "npu":
        return network.nodes
    nodes = [piece for node in network.nodes for piece in _one_output_each(node, graph)]
    return order_for_memory(nodes, set(network.outputs))


def _one_output_each(node: Node, graph: Graph) -> list[Node]:
    """A split into views as one inline part per output, since only those have propagators."""
    views = [graph.views.get(tensor) for tensor in node.outputs]
    starts = [view.start for view in views if view and view.parent is node.optional_input(0)]
    if not starts or len(starts) < len(views):
        return [node]
    return [
        replace(node, op=Copy(start), inputs=node.inputs[:1], outputs=(tensor,))
        for tensor, start in zip(node.outputs, starts, strict=True)
    ]


class Homes:
    """Where tensors spill, the NPU's own stay in SRAM up to `largest` bytes each. Elsewhere all do."""

    def __init__(self, sequence: PartSequence, memory: MemorySystem, largest: float) -> None:
        self.sequence = sequence
        self.memory = memory
        self.largest = largest
        count = len(sequence.parts)
        self.born: list[list[Storage]] = [[] for _ in range(count)]
        self.dying_bytes = [0] * (count + 1)
        for storage in sequence.storages:
            if storage.first >= 0:
                self.born[storage.first].append(storage)
            self.dying_bytes[storage.last] += self.sram_bytes(storage)
        lives = ((self.sram_bytes(s), max(s.first, 0), s.last) for s in sequence.storages)
        self.live_bytes = live_totals(lives, count + 1)
        """By part: the SRAM that whole tensors take if it runs alone."""

    def holds(self, storage: Storage) -> bool:
        return not self.memory.spills or (storage.private and storage.size <= self.largest)

    def home(self, storage: Storage) -> Memory:
        return self.memory.sram if self.holds(storage) else self.memory.arena

    def sram_bytes(self, storage: Storage) -> int:
        return storage.size if self.holds(storage) else 0


def home_choices(sequence: PartSequence, memory: MemorySystem) -> Iterator[Homes]:
    """From nothing in SRAM to everything, without repeats."""
    sizes = sorted({storage.size for storage in sequence.storages if storage.private}) or [0]
    if not (memory.spills and memory.keeps_tensors_in_sram):
        yield Homes(sequence, memory, 0 if memory.spills else sizes[-1])
        return
    room = min(memory.capacity or memory.default_budget or sizes[-1], 2 * sizes[-1])
    limits = [*(room * share for share in _SHARES_OF_SRAM), memory.capacity or sizes[-1]]
    for largest in sorted({max((size for size in sizes if size <= limit), default=0) for limit in limits}):
        yield Homes(sequence, memory, largest)
