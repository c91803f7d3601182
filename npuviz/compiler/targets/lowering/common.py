"""The lowerings that every NPU needs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from npuviz.compiler.targets.lowering.nodes import derived, reshape, temporary

Lowering = Callable[[Node], Sequence[Node]]


def keep(node: Node) -> list[Node]:
    return [node]


def lower_by_type(table: Mapping[type, Lowering], node: Node) -> Sequence[Node]:
    if any(tensor.size == 0 for tensor in (*node.runtime_inputs, *node.outputs)):
        return [node]
    return table.get(type(node.op), keep)(node)


def fully_connected(node: Node) -> list[Node]:
    """A 1x1 convolution in all but name: the input becomes one row of pixels, a pixel per batch."""
    data, output = node.input(), node.output
    depth = node.input(1).shape[-1]
    if data.is_constant or (data.rank == output.rank == 4 and data.shape[-1] == depth):
        return [node]
    pixels = (1, 1, data.size // depth)
    flat = data if data.shape == (*pixels, depth) else temporary(data, "flat", (*pixels, depth))
    product = temporary(output, "product", (*pixels, output.size // math.prod(pixels)))
    multiply = derived(node, replace(node.op, keep_dims=True), [flat, *node.inputs[1:]], [product])
    before = [] if flat is data else [reshape(node, data, flat)]
    return [*before, multiply, reshape(node, product, output)]


def split(node: Node) -> list[Node]:
    boxes = node.op.boxes(node)
    if boxes is None:
        return [node]
    return [
        derived(node, ops.Copy(tuple(span.start for span in box)), [node.input()], [part])
        for part, box in zip(node.outputs, boxes, strict=True)
    ]


def unpack(node: Node) -> list[Node]:
    data = node.input()
    axis = node.op.axis % data.rank
    shape = (*data.shape[:axis], 1, *data.shape[axis + 1 :])
    nodes = []
    for position, part in enumerate(node.outputs):
        start = tuple(position if other == axis else 0 for other in range(data.rank))
        box = temporary(part, "slice", shape)
        nodes += [derived(node, ops.Copy(start), [data], [box]), reshape(node, box, part)]
    return nodes


COMMON: dict[type, Lowering] = {
    ops.FullyConnected: fully_connected,
    ops.Split: split,
    ops.SplitV: split,
    ops.Unpack: unpack,
}


def lower_plainly(node: Node) -> Sequence[Node]:
    """For an NPU that runs each operator it supports as one command."""
    return lower_by_type(COMMON, node)
