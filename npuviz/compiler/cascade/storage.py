"""Which tensors share bytes, in what layout, and for how long."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from npuviz.compiler.cascade.parts import HEIGHT, Part, is_image, takes_memory
from npuviz.compiler.ir import Graph, Node, Shape, Tensor, View
from npuviz.compiler.ops import Transpose
from npuviz.compiler.targets.cost import is_elementwise
from npuviz.compiler.targets.memory import MemorySystem
from npuviz.frozen import frozen
from npuviz.text.units import round_up

Brick = tuple[int, int, int]
LINEAR: Brick = (1, 1, 1)


def padded(shape: Shape, brick: Brick) -> Shape:
    return shape if brick == LINEAR else (shape[0], *map(round_up, shape[1:], brick))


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


class Placement(NamedTuple):
    """A tensor is the box at `start` when its storage is seen in the shape `frame`."""

    storage: Storage
    frame: Shape
    start: tuple[int, ...]


@frozen(eq=False)
class Chain:
    """Every part of a model in run order. Cascades are runs of consecutive parts."""

    parts: tuple[Part, ...]
    inline: frozenset[int]
    """Parts that only rename bytes: they propagate stripes, but have no cycles and no traffic."""
    storages: tuple[Storage, ...]
    placements: Mapping[Tensor, Placement]
    overwrites: Mapping[Tensor, Tensor]

    def storage(self, tensor: Tensor) -> Storage:
        return self.placements[tensor].storage

    def fills_storage(self, tensor: Tensor) -> bool:
        return tensor.size == self.storage(tensor).root.size


def make_chain(
    parts: Sequence[Part], graph: Graph, views: Mapping[Tensor, View], memory: MemorySystem
) -> Chain:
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
    placements = {
        tensor: Placement(storages[box.root], box.frame, box.start) for tensor, box in boxes.items()
    }
    return Chain(tuple(parts), inline, tuple(storages.values()), placements, graph.overwrites)


class _Box(NamedTuple):
    root: Tensor
    frame: Shape
    start: tuple[int, ...]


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


def _resolve(tensor: Tensor, views: Mapping[Tensor, View], reshapes: Mapping[Tensor, Tensor]) -> _Box:
    start = (0,) * tensor.rank
    while tensor in views:
        tensor, offset = views[tensor]
        start = tuple(a + b for a, b in zip(start, offset, strict=True))
    frame = tensor.shape
    while tensor in reshapes:
        tensor = reshapes[tensor]
    return _Box(tensor, frame, start)


def _make_storages(
    parts: Sequence[Part],
    inline: frozenset[int],
    boxes: Mapping[Tensor, _Box],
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
    storages = {}
    for root, tensors in members.items():
        users = [*writers[root], *readers[root]]
        preset = root.stateful or not writers[root]
        kept = root.stateful or root in outputs
        partitions = {parts[index].node.partition for index in users}
        private = not preset and not kept and len(partitions) == 1 and parts[users[0]].on_npu
        image = private and is_image(root.shape) and all(boxes[t].frame == root.shape for t in tensors)
        aligned = image and all(_on_brick_corner(boxes[tensor].start, memory.brick) for tensor in tensors)
        # A transpose is a copy with permuted strides, which bricks do not have.
        transposed = any(isinstance(parts[index].node.op, Transpose) for index in users)
        shallow = image and root.shape[-1] < memory.flattens_below
        flattened = shallow and any(is_elementwise(parts[index].work) for index in users)
        brick = memory.brick if aligned and not transposed and not flattened else LINEAR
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
