"""Operators that reduce axes."""

from collections.abc import Callable, Iterable
from functools import partial

from npuviz.compiler import ops
from npuviz.formats.onnx.call import Converter, OnnxCall
from npuviz.formats.onnx.converters.pointwise import applied
from npuviz.formats.onnx.converters.shaping import reshaped
from npuviz.formats.onnx.emitter import OnnxEmitter
from npuviz.formats.onnx.values import NHWC, Order, Unconvertible, Value, channels_last

MakeReduction = Callable[[bool], ops.Op]


def reduced(
    graph: OnnxEmitter, fold: MakeReduction, data: Value, axes: Iterable[int], keep: bool = True
) -> Value:
    places = sorted({data.order.index(data.axis(axis)) for axis in axes})
    output = graph.emit(fold(keep), graph.stored(data), graph.integers(places))
    return Value.of(output, data.order if keep else _without(data.order, places))


def _without(order: Order, places: list[int]) -> Order:
    kept = [axis for place, axis in enumerate(order) if place not in places]
    return tuple(map(sorted(kept).index, kept))


def _reduce(call: OnnxCall, fold: MakeReduction, before: str = "", after: ops.Op | None = None) -> Value:
    graph, data, axes = call.graph, call.input(), call.listed(1, "axes")
    if before == "square":
        data = applied(graph, ops.Mul(), data, data)
    elif before == "abs":
        data = applied(graph, ops.Abs(), data)
    if data.rank and (axes or not call.integer("noop_with_empty_axes", 0)):
        data = reduced(graph, fold, data, axes or range(data.rank), bool(call.integer("keepdims", 1)))
    return applied(graph, after, data) if after else data


def _global_pool(call: OnnxCall) -> Value:
    graph, data = call.graph, call.input()
    image = Value.of(graph.arranged(data, channels_last(data.rank)), channels_last(data.rank))
    if call.type == "GlobalAveragePool":
        return reduced(graph, ops.Mean, image, range(2, data.rank))
    if data.rank != 4:
        return reduced(graph, ops.ReduceMax, image, range(2, data.rank))
    op = ops.MaxPool2D((data.shape[2], data.shape[3]), padding="VALID")
    return Value.of(graph.emit(op, image.tensor), NHWC)


def _position(op: ops.Op, call: OnnxCall) -> Value:
    graph, data = call.graph, call.input()
    if call.integer("select_last_index", 0):
        raise Unconvertible("It takes the last of equal values.")
    axis = data.axis(call.integer("axis", 0))
    place = data.order.index(axis)
    result = Value.of(
        graph.emit(op, graph.stored(data), graph.integers(place)), _without(data.order, [place])
    )
    if call.integer("keepdims", 1):
        return reshaped(graph, result, (*data.shape[:axis], 1, *data.shape[axis + 1 :]))
    return result


def _top_k(call: OnnxCall) -> list[Value]:
    graph, data, (count,) = call.graph, call.input(), call.required(1, "k")
    if not call.integer("largest", 1):
        raise Unconvertible("It takes the smallest values.")
    order = data.order_ending_in(data.axis(call.integer("axis", -1)))
    values, indices = graph.emit_all(ops.TopKV2(), [graph.arranged(data, order), graph.integers(count)])
    return [Value.of(values, order), Value.of(graph.emit(ops.Cast("int64"), indices), order)]


CONVERTERS: dict[str, Converter] = {
    "ArgMax": partial(_position, ops.ArgMax("int64")),
    "ArgMin": partial(_position, ops.ArgMin("int64")),
    "GlobalAveragePool": _global_pool,
    "GlobalMaxPool": _global_pool,
    "ReduceL1": partial(_reduce, fold=ops.Sum, before="abs"),
    "ReduceL2": partial(_reduce, fold=ops.Sum, before="square", after=ops.Sqrt()),
    "ReduceLogSum": partial(_reduce, fold=ops.Sum, after=ops.Log()),
    "ReduceMax": partial(_reduce, fold=ops.ReduceMax),
    "ReduceMean": partial(_reduce, fold=ops.Mean),
    "ReduceMin": partial(_reduce, fold=ops.ReduceMin),
    "ReduceProd": partial(_reduce, fold=ops.ReduceProd),
    "ReduceSum": partial(_reduce, fold=ops.Sum),
    "ReduceSumSquare": partial(_reduce, fold=ops.Sum, before="square"),
    "TopK": _top_k,
}
