"""Matrix products. One with constant weights is a fully connected layer."""

from npuviz.compiler import ops
from npuviz.compiler.ir import Tensor
from npuviz.formats.onnx.call import Converter, OnnxCall
from npuviz.formats.onnx.converters.pointwise import applied
from npuviz.formats.onnx.converters.shaping import reshaped, transposed
from npuviz.formats.onnx.emitter import OnnxEmitter
from npuviz.formats.onnx.values import Unconvertible, Value, file_order


def _product(graph: OnnxEmitter, left: Value, right: Value, bias: Tensor | None = None) -> Value:
    if left.shape[-1] != right.shape[-2]:
        raise Unconvertible(f"It multiplies the shapes {list(left.shape)} and {list(right.shape)}.")
    if _has_weights(left, right):
        order = left.order_ending_in(left.rank - 1)
        op = ops.FullyConnected(keep_dims=left.rank != 2)
        return Value.of(
            graph.emit(op, graph.arranged(left, order), graph.arranged(right, (1, 0)), bias), order
        )
    (first, turn_first), (second, turn_second) = _matrices(graph, left), _matrices(graph, right)
    return Value.of(graph.emit(ops.BatchMatMul(turn_first, turn_second), first, second))


def _has_weights(left: Value, right: Value) -> bool:
    return right.is_constant and right.rank == 2 and right.tensor.is_float and not left.is_constant


def _matrices(graph: OnnxEmitter, value: Value) -> tuple[Tensor, bool]:
    """The operand, and whether it is stored transposed."""
    turned = (*range(value.rank - 2), value.rank - 1, value.rank - 2)
    is_turned = value.is_stored_in(turned) and not value.is_stored_in(file_order(value.rank))
    return graph.arranged(value, turned if is_turned else None), is_turned


def _matmul(call: OnnxCall) -> Value:
    graph, left, right = call.graph, call.input(), call.input(1)
    rows = reshaped(graph, left, (1, *left.shape)) if left.rank == 1 else left
    columns = reshaped(graph, right, (*right.shape, 1)) if right.rank == 1 else right
    product = _product(graph, rows, columns)
    *batches, height, width = product.shape
    shape = (*batches, *[height] * (left.rank > 1), *[width] * (right.rank > 1))
    return product if shape == product.shape else reshaped(graph, product, shape)


def _gemm(call: OnnxCall) -> Value:
    graph, bias = call.graph, call.optional(2)
    left, right = (
        transposed(graph, call.input(port), (1, 0)) if call.integer(name, 0) else call.input(port)
        for port, name in enumerate(("transA", "transB"))
    )
    alpha, beta = call.real("alpha", 1), call.real("beta", 1)
    if alpha != 1:
        right = applied(graph, ops.Mul(), right, alpha)
    if bias and beta != 1:
        bias = applied(graph, ops.Mul(), bias, beta)
    channels = right.shape[1:]
    if bias and bias.is_constant and bias.shape in (channels, (1, *channels)) and _has_weights(left, right):
        return _product(graph, left, right, graph.arranged(bias, shape=channels))
    product = _product(graph, left, right)
    return applied(graph, ops.Add(), product, bias) if bias else product


CONVERTERS: dict[str, Converter] = {"Gemm": _gemm, "MatMul": _matmul}
