"""The sizes written into operators, which must follow when the image changes size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from npuviz.analysis.edits.rewiring import name_text, shape_text
from npuviz.compiler import ops
from npuviz.compiler.builder.constants import constant
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Graph, Node, Shape
from npuviz.compiler.ops.window import Windowed
from npuviz.errors import NpuvizError

Extent = tuple[int, int]
"""Height and width."""


class SizeChange:
    """Fits operators to their new inputs, in run order, remembering how each feature map changed."""

    def __init__(self, graph: Graph, extents: dict[Extent, Extent]) -> None:
        self._names = Names(graph.tensors)
        self._extents = extents

    def record(self, node: Node, old: Shape, new: Shape) -> None:
        if isinstance(node.op, Windowed | ops.ResizeBilinear | ops.ResizeNearest | ops.SpaceToDepth):
            self._extents.setdefault((old[1], old[2]), (new[1], new[2]))

    def must_follow(self, node: Node) -> bool:
        """A resize that spreads a pooled value over a feature map follows that map, not its own input."""
        resizes = isinstance(node.op, ops.ResizeBilinear | ops.ResizeNearest)
        return resizes and (node.output.shape[1], node.output.shape[2]) in self._extents

    def fitted(self, old: Node, new: Node) -> Node:
        """`new` is `old` with resized inputs; the result has parameters that suit them."""
        match old.op:
            case ops.ResizeBilinear() | ops.ResizeNearest():
                return self._with_parameter(new, 1, self._scaled(old, new))
            case ops.TransposeConv():
                batch, _, _, channels = old.output.shape
                return self._with_parameter(new, 3, (batch, *_upsampled(old, new), channels))
            case ops.MaxPool2D() | ops.AveragePool2D():
                return _with_whole_window(old, new)
            case ops.Reshape():
                return self._reshape(new, self._target_shape(old, new))
            case ops.Slice() | ops.StridedSlice():
                return self._with_parameter(new, 2, list(_slice_ends(old, new)))
            case ops.FullyConnected() if not _same_rows(old, new):
                raise NpuvizError("its weights are made for the flattened image at the old size")
            case ops.Opaque() | ops.AssignVariable() | ops.Lstm():
                raise NpuvizError("npuviz cannot tell how it depends on the size")
        _refuse_tied_constants(old, new)
        return new

    def _with_parameter(self, node: Node, port: int, values: Sequence[int]) -> Node:
        was = node.input(port)
        parameter = constant(self._names.fresh(was.name), np.array(values, was.numpy_dtype))
        return replace(node, inputs=(*node.inputs[:port], parameter, *node.inputs[port + 1 :]))

    def _reshape(self, node: Node, shape: Shape) -> Node:
        """With the shape as a constant, even where the file computed it at run time."""
        parameter = constant(self._names.fresh(f"{node.output.name}_shape"), np.array(shape, np.int32))
        return replace(node, op=replace(node.op, shape=shape), inputs=(node.input(), parameter))

    def _scaled(self, old: Node, new: Node) -> Extent:
        """To the size of an earlier feature map if it did so before, else by the same factor."""
        wanted = (old.output.shape[1], old.output.shape[2])
        if wanted in self._extents:
            return self._extents[wanted]
        sides = []
        for was, now, out in zip(old.input().shape[1:3], new.input().shape[1:3], wanted, strict=True):
            corner = int(old.op.align_corners and was > 1 and out % was != 0)
            sides.append(round(Fraction(out - corner, was - corner) * (now - corner)) + corner)
        return sides[0], sides[1]

    def _target_shape(self, old: Node, new: Node) -> Shape:
        was, now, target = old.input().shape, new.input().shape, list(old.output.shape)
        for sources, sinks in _reshape_groups(was, old.output.shape):
            changed = [(was[axis], now[axis]) for axis in sources if was[axis] != now[axis]]
            if changed:
                target[sinks] = self._regrouped(changed, target[sinks])
        if math.prod(target) != math.prod(now):
            raise NpuvizError(f"{shape_text(now)} cannot be reshaped as {shape_text(was)} was")
        return tuple(target)

    def _regrouped(self, changed: Sequence[tuple[int, int]], sides: list[int]) -> list[int]:
        """The sides that a run of axes is reshaped into, once the `changed` ones have their new lengths."""
        was, now = math.prod(old for old, _ in changed), math.prod(new for _, new in changed)
        for axis in range(len(sides) - 1):
            extent = self._extents.get((sides[axis], sides[axis + 1]))
            if extent and sides[axis] * sides[axis + 1] * now == math.prod(extent) * was:
                return [*sides[:axis], *extent, *sides[axis + 2 :]]
        holders = [axis for axis, side in enumerate(sides) if side % was == 0]
        holders = holders or [axis for axis, side in enumerate(sides) if side * now % was == 0]
        if not holders:
            return sides
        return [side * now // was if axis == holders[0] else side for axis, side in enumerate(sides)]


def _reshape_groups(source: Shape, sink: Shape) -> Iterator[tuple[range, slice]]:
    """The shortest runs of axes that hold the same elements on both sides: HxWxC and (H*W)xC give two."""
    sink_ends = {math.prod(sink[:end]): end for end in range(1, len(sink) + 1)}
    source_start = sink_start = 0
    for source_end in range(1, len(source) + 1):
        sink_end = sink_ends.get(math.prod(source[:source_end]), 0)
        if sink_end > sink_start:
            yield range(source_start, source_end), slice(sink_start, sink_end)
            source_start, sink_start = source_end, sink_end


def _upsampled(old: Node, new: Node) -> Iterator[int]:
    for axis, stride in zip((1, 2), old.op.stride, strict=True):
        yield old.output.shape[axis] + (new.input().shape[axis] - old.input().shape[axis]) * stride


def _with_whole_window(old: Node, new: Node) -> Node:
    """A pool that covered a whole axis still does."""
    window, stride = list(old.op.window), list(old.op.stride)
    for side, axis in enumerate((1, 2)):
        was, now = old.input().shape[axis], new.input().shape[axis]
        if window[side] >= was > 1 and old.output.shape[axis] == 1:
            window[side] = now
            stride[side] = stride[side] if old.op.padding == "VALID" and stride[side] < was else now
    return replace(new, op=replace(old.op, window=tuple(window), stride=tuple(stride)))


def _slice_ends(old: Node, new: Node) -> Iterator[int]:
    """Ends, or sizes, that keep their distance from the far edge of each resized axis."""
    op, was, now = old.op, old.input().shape, new.input().shape
    strided = isinstance(op, ops.StridedSlice)
    if strided and (op.ellipsis_mask or op.new_axis_mask):
        raise NpuvizError("npuviz cannot follow a slice with an ellipsis or a new axis")
    for axis, end in enumerate(old.input(2).values.tolist()):
        if was[axis] != now[axis] and _takes_a_share(old, axis):
            raise NpuvizError("it takes a fixed part of an axis that changes size")
        yield end + now[axis] - was[axis] if end > 0 and end <= was[axis] else end


def _takes_a_share(node: Node, axis: int) -> bool:
    """As opposed to trimming a border, or taking every nth element."""
    op, length = node.op, node.input().shape[axis]
    if isinstance(op, ops.Slice):
        return node.output.shape[axis] * 2 <= length
    if op.shrink_axis_mask >> axis & 1:
        return True
    dropped_before = (op.shrink_axis_mask & ((1 << axis) - 1)).bit_count()
    return node.output.shape[axis - dropped_before] * abs(int(node.input(3).values[axis])) * 2 <= length


def _same_rows(old: Node, new: Node) -> bool:
    depth = old.input(1).shape[-1]
    return old.input().shape[-1] == new.input().shape[-1] and old.input().shape[-1] % depth == 0


def _refuse_tied_constants(old: Node, new: Node) -> None:
    """Names the constant, where inference would only say that two shapes disagree."""
    if old.op.weight_ports or old.op.parameter_ports or isinstance(old.op, ops.BatchMatMul):
        return
    for was, now in zip(old.runtime_inputs, new.runtime_inputs, strict=True):
        for tensor in old.inputs:
            if tensor and tensor.is_constant:
                sides = zip(tensor.shape[::-1], was.shape[::-1], now.shape[::-1], strict=False)
                if any(1 < fixed == before != after for fixed, before, after in sides):
                    raise NpuvizError(f"the constant {name_text(tensor)} is made for the old size")
