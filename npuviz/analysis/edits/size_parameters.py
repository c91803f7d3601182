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
from npuviz.compiler.ops.normalisation import AcrossChannels
from npuviz.compiler.ops.window import Windowed
from npuviz.errors import NpuvizError

ImageSize = tuple[int, int]
"""Height and width."""

# These hold no size. What they need of their inputs, such as equal shapes, inference checks.
_FREE_OF_SIZE = (
    *(
        ops.Pointwise,
        AcrossChannels,
        ops.Concatenation,
        ops.Pack,
        ops.BatchMatMul,
        ops.Transpose,
        ops.ShapeOf,
    ),
    *(ops.Pad, ops.PadV2, ops.MirrorPad, ops.Tile, ops.ReverseV2, ops.Squeeze, ops.ExpandDims, ops.Split),
    *(ops.Mean, ops.ReduceMax, ops.ReduceMin, ops.ReduceAny, ops.ReduceAll),
    *(ops.SpaceToDepth, ops.DepthToSpace, ops.SpaceToBatchNd, ops.BatchToSpaceNd),
)


class SizeChange:
    """Fits operators to their new inputs, in run order, remembering how each feature map changed."""

    def __init__(self, graph: Graph, extents: dict[ImageSize, ImageSize]) -> None:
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
                _refuse_tied_weights(old, new)
                batch, _, _, channels = old.output.shape
                return self._with_parameter(new, 3, (batch, *_upsampled(old, new), channels))
            case ops.MaxPool2D() | ops.AveragePool2D():
                return _with_whole_window(old, new)
            case ops.Reshape():
                return self._reshape(new, self._target_shape(old, new))
            case ops.Slice() | ops.StridedSlice():
                return self._with_parameter(new, 2, list(_slice_ends(old, new)))
        _refuse_what_is_tied_to_the_size(old, new)
        return new

    def _with_parameter(self, node: Node, port: int, values: Sequence[int]) -> Node:
        was = node.input(port)
        parameter = constant(self._names.fresh(was.name), np.array(values, was.numpy_dtype))
        return replace(node, inputs=(*node.inputs[:port], parameter, *node.inputs[port + 1 :]))

    def _reshape(self, node: Node, shape: Shape) -> Node:
        """With the shape as a constant, even where the file computed it at run time."""
        parameter = constant(self._names.fresh(f"{node.output.name}_shape"), np.array(shape, np.int32))
        return replace(node, op=replace(node.op, shape=shape), inputs=(node.input(), parameter))

    def _scaled(self, old: Node, new: Node) -> ImageSize:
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
    begins, ends = old.input(1).values.tolist(), old.input(2).values.tolist()
    for axis, (begin, end) in enumerate(zip(begins, ends, strict=True)):
        growth = now[axis] - was[axis]
        if growth and _takes_a_share(old, axis):
            raise NpuvizError("it takes a fixed part of an axis that changes size")
        if growth and strided and _counts_from_the_far_edge(old, axis, begin):
            raise NpuvizError("it starts from a fixed place near the far edge of an axis that changes size")
        if 0 < end <= -growth:
            raise NpuvizError("it would take nothing")
        # An end past the edge means the edge.
        yield min(end, was[axis]) + growth if growth and end > 0 else end


def _counts_from_the_far_edge(node: Node, axis: int, begin: int) -> bool:
    is_open, is_backwards = (node.op.begin_mask >> axis & 1), node.input(3).values[axis] < 0
    return bool(not (is_open and node.op.end_mask >> axis & 1) if is_backwards else begin < 0 and not is_open)


def _takes_a_share(node: Node, axis: int) -> bool:
    """As opposed to trimming a border, or taking every nth element."""
    op, length = node.op, node.input().shape[axis]
    if isinstance(op, ops.Slice):
        return node.output.shape[axis] * 2 <= length
    if op.shrink_axis_mask >> axis & 1:
        return True
    dropped_before = (op.shrink_axis_mask & ((1 << axis) - 1)).bit_count()
    return node.output.shape[axis - dropped_before] * abs(int(node.input(3).values[axis])) * 2 <= length


def _refuse_what_is_tied_to_the_size(old: Node, new: Node) -> None:
    """An operator is let through only if it is known not to depend on the axes that change."""
    match old.op:
        case ops.Conv2D() | ops.DepthwiseConv2D() | ops.FullyConnected():
            _refuse_tied_weights(old, new)
        case op if isinstance(op, _FREE_OF_SIZE):
            _refuse_tied_constants(old, new)
        case _ if (axes := _axes_counted_along(old)) is None:
            raise NpuvizError("npuviz cannot tell how it depends on the size")
        case _ if any(old.input().shape[axis] != new.input().shape[axis] for axis in axes):
            raise NpuvizError("it picks, counts or sums along an axis that changes size")


def _axes_counted_along(node: Node) -> Sequence[int] | None:
    """The axes of the data whose length its constants, or whatever reads its result, rely on."""
    match node.op:
        case ops.Gather() | ops.Unpack():
            return [node.op.axis]
        case ops.GatherNd():
            return range(node.input(1).shape[-1])
        case ops.SplitV():
            return list(node.input(2).values.ravel())
        case ops.TopKV2():
            return [-1]
        case ops.Reduction():
            return node.op.axes(node)
    return None


def _refuse_tied_weights(old: Node, new: Node) -> None:
    was, now, weights = old.input().shape, new.input().shape, old.input(1).shape
    if isinstance(old.op, ops.FullyConnected):
        is_flattened = was[-1] != now[-1] or was[-1] % weights[-1]
    else:
        is_flattened = was[1:3] == weights[1:3] != (1, 1) == old.output.shape[1:3]
    if is_flattened:
        raise NpuvizError("its weights are made for the flattened image at the old size")
    if was[-1] != now[-1]:
        raise NpuvizError("its weights are made for the old number of channels")


def _refuse_tied_constants(old: Node, new: Node) -> None:
    """Names the constant, where inference would only say that two shapes disagree."""
    if old.op.parameter_ports or isinstance(old.op, ops.BatchMatMul):
        return
    for was, now in zip(old.runtime_inputs, new.runtime_inputs, strict=True):
        for tensor in old.inputs:
            if tensor and tensor.is_constant:
                sides = zip(tensor.shape[::-1], was.shape[::-1], now.shape[::-1], strict=False)
                if any(1 < fixed == before != after for fixed, before, after in sides):
                    raise NpuvizError(f"the constant {name_text(tensor)} is made for the old size")
