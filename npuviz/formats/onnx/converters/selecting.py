"""Operators that join, cut, pad or repeat values. They work in whatever order the value is stored."""

from collections.abc import Sequence

import numpy as np

from npuviz.compiler import ops
from npuviz.formats.onnx.call import Converter, OnnxCall
from npuviz.formats.onnx.converters.shaping import reshaped
from npuviz.formats.onnx.emitter import OnnxEmitter
from npuviz.formats.onnx.values import NHWC, Unconvertible, Value, file_order, leading, permuted

_TO_THE_END = (2**31 - 1, 2**63 - 1)


def _concat(call: OnnxCall) -> Value:
    parts = [part for part in call.operands() if part.size] or [call.input()]
    if len(parts) == 1:
        return parts[0]
    lead = leading(parts)
    op = ops.Concatenation(lead.order.index(lead.axis(call.integer("axis", 1))))
    tensors = [call.graph.arranged(part, lead.order) for part in parts]
    return Value.of(call.graph.emit(op, *tensors), lead.order)


def _split(call: OnnxCall) -> list[Value]:
    graph, data, count = call.graph, call.input(), call.output_count
    axis = data.axis(call.integer("axis", 0))
    each = -(-data.shape[axis] // count)
    sizes = call.listed(1, "split") or [*[each] * (count - 1), data.shape[axis] - each * (count - 1)]
    if len(sizes) == 1:
        return [data]
    tensor, stored_axis = graph.stored(data), graph.integers(data.order.index(axis))
    if sizes == [each] * count:
        parts = graph.emit_all(ops.Split(count), [tensor, stored_axis])
    else:
        parts = graph.emit_all(ops.SplitV(count), [tensor, graph.integers(sizes), stored_axis])
    return [Value.of(part, data.order) for part in parts]


def _cut(graph: OnnxEmitter, data: Value, spans: Sequence[range]) -> Value:
    if all(span == range(size) for span, size in zip(spans, data.shape, strict=True)):
        return data
    if not all(spans):
        return Value.of(graph.constant(np.zeros([len(span) for span in spans], data.tensor.numpy_dtype)))
    spans, tensor = permuted(spans, data.order), graph.stored(data)
    begin = graph.integers([span.start for span in spans])
    if all(span.step == 1 for span in spans):
        sizes = graph.integers([len(span) for span in spans])
        return Value.of(graph.emit(ops.Slice(), tensor, begin, sizes), data.order)
    # Running backwards to the very start has no index for its end.
    op = ops.StridedSlice(end_mask=sum(1 << axis for axis, span in enumerate(spans) if span.stop < 0))
    end, steps = graph.integers([span.stop for span in spans]), graph.integers([span.step for span in spans])
    return Value.of(graph.emit(op, tensor, begin, end, steps), data.order)


def _clamped(size: int, start: int, end: int, step: int) -> range:
    """The indices that onnxruntime takes. They differ from Python's only when the step is negative."""
    if step < 0:
        start = max(start, -size)
        end = -size - 1 if end in _TO_THE_END else end
    span = range(size)[start:end:step]
    # A step past the axis takes one element, and may be too large for the IR's 32 bits.
    return range(span[0], span[0] + 1) if len(span) == 1 else span


def _slice(call: OnnxCall) -> Value:
    data, starts, ends = call.input(), call.required(1, "starts"), call.required(2, "ends")
    axes, steps = call.listed(3, "axes") or range(len(starts)), call.listed(4) or [1] * len(starts)
    spans = [range(size) for size in data.shape]
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        spans[data.axis(axis)] = _clamped(data.shape[data.axis(axis)], start, end, step)
    return _cut(call.graph, data, spans)


def gathered(graph: OnnxEmitter, data: Value, indices: Value, axis: int) -> Value:
    place, extra = data.order.index(axis), indices.rank - 1
    others = [other + extra * (other > axis) for other in data.order if other != axis]
    order = (*others[:place], *range(axis, axis + indices.rank), *others[place:])
    return Value.of(graph.emit(ops.Gather(place), graph.stored(data), graph.arranged(indices)), order)


def _gather(call: OnnxCall) -> Value:
    graph, data, indices = call.graph, call.input(), call.input(1)
    axis = data.axis(call.integer("axis", 0))
    if indices.is_constant and indices.size == 1:
        # This is how exporters write x[:, 0]. More NPUs take a slice than a gather.
        spans = [range(size) for size in data.shape]
        index = spans[axis][indices.array.item()]
        spans[axis] = range(index, index + 1)
        shape = (*data.shape[:axis], *indices.shape, *data.shape[axis + 1 :])
        return reshaped(graph, _cut(graph, data, spans), shape)
    if indices.is_constant and graph.spend(indices.tensor.nbytes):
        indices = Value.of(graph.constant(indices.array + data.shape[axis] * (indices.array < 0), np.int32))
    return gathered(graph, data, indices, axis)


def _gather_nd(call: OnnxCall) -> Value:
    if call.integer("batch_dims", 0) or (call.input(1).is_constant and call.array(1).min(initial=0) < 0):
        raise Unconvertible("It has batch dimensions or negative indices.")
    return Value.of(call.graph.emit(ops.GatherNd(), *map(call.graph.arranged, call.operands())))


def _pad(call: OnnxCall) -> Value:
    graph, data, pads = call.graph, call.input(), call.required(1, "pads")
    axes = [data.axis(axis) for axis in call.listed(3) or range(data.rank)]
    widths = np.zeros((data.rank, 2), np.int64)
    widths[axes] = np.reshape(pads, (2, len(axes))).T
    crops = zip(np.minimum(widths, 0).tolist(), data.shape, strict=True)
    data = _cut(graph, data, [range(-before, size + after) for (before, after), size in crops])
    if call.input().size and not data.size:
        raise Unconvertible("It crops away all of its input.")
    widths = np.maximum(widths, 0)
    if not widths.any():
        return data
    # A border on rows and columns is for a convolution, which can absorb it only in its own layout.
    is_image = data.order == file_order(4) and not widths[:2].any() and widths[2:].any(axis=1).all()
    order = NHWC if is_image else data.order
    tensor, border = graph.arranged(data, order), graph.integers(widths[list(order)].tolist())
    mode, (fill,) = call.word("mode", "constant"), call.listed(2, "value") or [0]
    if mode == "constant" and fill == (tensor.quantisation.zero_point if tensor.quantisation else 0):
        return Value.of(graph.emit(ops.Pad(), tensor, border), order)
    if mode == "constant":
        return Value.of(graph.emit(ops.PadV2(), tensor, border, graph.like(tensor, [fill])), order)
    if mode == "reflect" or (mode == "edge" and widths.max() == 1):
        return Value.of(graph.emit(ops.MirrorPad(symmetric=mode == "edge"), tensor, border), order)
    if mode not in ("edge", "wrap") or not graph.spend(8 * (int(widths.sum()) + sum(data.shape))):
        raise Unconvertible(f"It pads in the mode {mode!r}.")
    for axis in np.flatnonzero(widths.any(axis=1)).tolist():
        indices = np.pad(np.arange(data.shape[axis]), widths[axis], "edge" if mode == "edge" else "wrap")
        data = gathered(graph, data, Value.of(graph.constant(indices, np.int32)), axis)
    return data


def _tile(call: OnnxCall) -> Value:
    graph, data = call.graph, call.input()
    repeats = graph.integers(permuted(call.required(1), data.order))
    return Value.of(graph.emit(ops.Tile(), graph.stored(data), repeats), data.order)


def _expand(call: OnnxCall) -> Value:
    graph, shape = call.graph, np.broadcast_shapes(call.input().shape, tuple(call.required(1)))
    data = call.input().with_rank(len(shape))
    if data.shape == shape:
        return data
    stored_shape = graph.integers(permuted(shape, data.order))
    return Value.of(graph.emit(ops.BroadcastTo(), graph.stored(data), stored_shape), data.order)


CONVERTERS: dict[str, Converter] = {
    "Concat": _concat,
    "Expand": _expand,
    "Gather": _gather,
    "GatherND": _gather_nd,
    "Pad": _pad,
    "Slice": _slice,
    "Split": _split,
    "Tile": _tile,
}
