"""A graph as boxes and edges with positions."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.views.layers import Point, place


class Box(NamedTuple):
    kind: Literal["input", "output", "node", "group"]
    x: float
    """Of its centre. Every box is `layers.BOX_WIDTH` by `layers.BOX_HEIGHT`."""
    y: float
    nodes: tuple[Node, ...] = ()
    tensor: Tensor | None = None
    """For an input or output of the model."""

    @property
    def operators(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(source for node in self.nodes for source in node.sources))


class Edge(NamedTuple):
    source: int
    """An index into `GraphLayout.boxes`."""
    sink: int
    tensors: tuple[Tensor, ...]
    points: tuple[Point, ...]
    """From the bottom of one box to the top of the other."""


class GraphLayout(NamedTuple):
    """In pixels, with y growing downwards."""

    boxes: tuple[Box, ...]
    edges: tuple[Edge, ...]
    width: float
    height: float


def graph_layout(graph: Graph, groups: Sequence[Sequence[Node]] = ()) -> GraphLayout:
    """The inputs, nodes and outputs, with each of `groups` folded into one box. Constants are left out.

    Positions are cached by the graph's structure, so asking again is quick.
    """
    boxes = _boxes(graph, groups)
    carried = _carried_tensors(boxes)
    placement = place(len(boxes), tuple(carried))
    return GraphLayout(
        tuple(box._replace(x=x, y=y) for box, (x, y) in zip(boxes, placement.centres, strict=True)),
        tuple(Edge(*link, tuple(tensors), placement.routes[link]) for link, tensors in carried.items()),
        placement.width,
        placement.height,
    )


def _boxes(graph: Graph, groups: Sequence[Sequence[Node]]) -> list[Box]:
    group_of = {node: group for group in groups for node in group}
    boxes = [Box("input", 0, 0, tensor=tensor) for tensor in graph.inputs]
    for node in graph.nodes:
        if node not in group_of:
            boxes.append(Box("node", 0, 0, (node,)))
        elif node is group_of[node][0]:
            boxes.append(Box("group", 0, 0, tuple(group_of[node])))
    return boxes + [Box("output", 0, 0, tensor=tensor) for tensor in graph.outputs]


def _carried_tensors(boxes: Sequence[Box]) -> dict[tuple[int, int], list[Tensor]]:
    writers = {box.tensor: index for index, box in enumerate(boxes) if box.kind == "input"}
    for index, box in enumerate(boxes):
        writers.update((tensor, index) for node in box.nodes for tensor in node.outputs)
    carried: dict[tuple[int, int], list[Tensor]] = {}
    for index, box in enumerate(boxes):
        reads = [box.tensor] if box.kind == "output" else [read for node in box.nodes for read in node.inputs]
        for tensor in dict.fromkeys(reads):
            if tensor is not None and writers.get(tensor, index) != index:
                carried.setdefault((writers[tensor], index), []).append(tensor)
    return carried
