"""Operators that work element by element, and so in any order of axes."""

from dataclasses import replace
from functools import partial, reduce

from npuviz.compiler import ops
from npuviz.compiler.builder.propagation import keeps_quantisation
from npuviz.formats.onnx.call import Converter, OnnxCall
from npuviz.formats.onnx.converters.idioms import activation_ending_in
from npuviz.formats.onnx.emitter import OnnxEmitter
from npuviz.formats.onnx.tensors import type_name
from npuviz.formats.onnx.values import Unconvertible, Value, leading

_CLAMPS = {(0, None): ops.Relu(), (0, 6): ops.Relu6(), (-1, 1): ops.ReluN1To1(), (0, 1): ops.Relu0To1()}
_NO_BOUND = 3e38
"""Old opsets write a missing bound as the largest float."""


def applied(graph: OnnxEmitter, op: ops.Op, *operands: Value | float) -> Value:
    """Broadcasts the operands. A plain number takes the type of the first value among them."""
    model = next(operand.tensor for operand in operands if isinstance(operand, Value))
    values = [each if isinstance(each, Value) else Value.of(graph.like(model, each)) for each in operands]
    rank = max(value.rank for value in values)
    values = [value.with_rank(rank) for value in values]
    lead = leading(values)
    scalars = {value for value in values if value.is_constant and value.size == 1}
    if all(_is_stored_like(value, lead) for value in values if value not in scalars):
        tensors = [graph.reshaped(value.tensor, ()) if value in scalars else value.tensor for value in values]
        return replace(lead, tensor=graph.emit(op, *tensors))
    tensors = [graph.arranged(value, lead.order, () if value in scalars else None) for value in values]
    return Value.of(graph.emit(op, *tensors), lead.order)


def _is_stored_like(value: Value, lead: Value) -> bool:
    return (value.shape, value.tensor.shape) == (lead.shape, lead.tensor.shape) and value.is_stored_in(
        lead.order
    )


def _plain(op: ops.Op, call: OnnxCall) -> Value:
    if len(call.inputs) != op.required_inputs:
        raise Unconvertible(f"It has {len(call.inputs)} inputs, not {op.required_inputs}.")
    if isinstance(op, ops.Relu) and call.input().tensor.quantisation:
        return applied(call.graph, ops.Maximum(), call.input(), 0)
    return applied(call.graph, op, *call.operands())


def _chained(op: ops.Op, call: OnnxCall) -> Value:
    """For operators whose operands may come in any order. NPUs expect the constant second."""
    operands = sorted(call.operands(), key=lambda value: value.is_constant)
    if keeps_quantisation(op) and len({value.tensor.quantisation for value in operands}) > 1:
        raise Unconvertible("It compares stored values of different quantisations.")
    return reduce(partial(applied, call.graph, op), operands)


def _mul(call: OnnxCall) -> Value:
    if len(call.inputs) == 2 and (found := activation_ending_in(call)):
        return applied(call.graph, *found)
    return _chained(ops.Mul(), call)


def _pow(call: OnnxCall) -> Value:
    graph, base, exponent = call.graph, call.input(), call.input(1)
    if exponent.is_constant and exponent.size == 1 and exponent.rank <= base.rank:
        if exponent.array.item() == 2:
            return applied(graph, ops.Mul(), base, base)
        if exponent.array.item() == 0.5:
            return applied(graph, ops.Sqrt(), base)
    return applied(graph, ops.Pow(), base, _cast_to(graph, exponent, base.dtype))


def _mod(call: OnnxCall) -> Value:
    if call.integer("fmod", 0):
        raise Unconvertible("Its remainder takes the sign of the dividend.")
    return _plain(ops.FloorMod(), call)


def _clip(call: OnnxCall) -> Value:
    (low,), (high,) = call.listed(1, "min") or [-_NO_BOUND], call.listed(2, "max") or [_NO_BOUND]
    bounds = (low if low > -_NO_BOUND else None, high if high < _NO_BOUND else None)
    result = call.input()
    if bounds in _CLAMPS and result.tensor.is_float:
        return applied(call.graph, _CLAMPS[bounds], result)
    for op, bound in zip((ops.Maximum(), ops.Minimum()), bounds, strict=True):
        result = result if bound is None else applied(call.graph, op, result, bound)
    return result


def _cast_to(graph: OnnxEmitter, value: Value, dtype: str) -> Value:
    return value if value.dtype == dtype else applied(graph, ops.Cast(dtype), value)


def _hard_sigmoid(call: OnnxCall) -> Value:
    step = partial(applied, call.graph)
    scaled = step(ops.Mul(), call.input(), call.real("alpha", 0.2))
    return step(ops.Relu0To1(), step(ops.Add(), scaled, call.real("beta", 0.5)))


def _softplus(call: OnnxCall) -> Value:
    """As max(x, 0) + log(1 + exp(-|x|)), which cannot overflow."""
    step, data = partial(applied, call.graph), call.input()
    decay = step(ops.Exp(), step(ops.Neg(), step(ops.Abs(), data)))
    return step(ops.Add(), step(ops.Relu(), data), step(ops.Log(), step(ops.Add(), decay, 1.0)))


def _mish(call: OnnxCall) -> Value:
    step = partial(applied, call.graph)
    return step(ops.Mul(), call.input(), step(ops.Tanh(), _softplus(call)))


def _softsign(call: OnnxCall) -> Value:
    step, data = partial(applied, call.graph), call.input()
    return step(ops.Div(), data, step(ops.Add(), step(ops.Abs(), data), 1.0))


def _elu(call: OnnxCall, alpha: float) -> Value:
    graph, data, alpha = call.graph, call.input(), call.real("alpha", alpha)
    result = applied(graph, ops.Elu(), data)
    return result if alpha == 1 else applied(graph, ops.LeakyRelu(alpha), result)


def _prelu(call: OnnxCall) -> Value:
    data, slope = call.input(), call.input(1)
    if slope.is_constant and slope.size == 1:
        return applied(call.graph, ops.LeakyRelu(float(slope.array.item())), data)
    return applied(call.graph, ops.Prelu(), data, slope)


_SAME_NAME = (
    *("Abs", "Ceil", "Cos", "Div", "Equal", "Erf", "Exp", "Floor", "Greater", "HardSwish", "Less", "Log"),
    *("Neg", "Relu", "Round", "Sign", "Sin", "Sqrt", "Sub", "Tanh"),
)
_PLAIN: dict[str, ops.Op] = {
    **{name: getattr(ops, name)() for name in _SAME_NAME},
    "And": ops.LogicalAnd(),
    "GreaterOrEqual": ops.GreaterEqual(),
    "LessOrEqual": ops.LessEqual(),
    "Not": ops.LogicalNot(),
    "Or": ops.LogicalOr(),
    "Sigmoid": ops.Logistic(),
    "Where": ops.SelectV2(),
    "Xor": ops.NotEqual(),
}
_CHAINED = {"Add": ops.Add(), "Sum": ops.Add(), "Max": ops.Maximum(), "Min": ops.Minimum()}

CONVERTERS: dict[str, Converter] = {
    **{name: partial(_plain, op) for name, op in _PLAIN.items()},
    **{name: partial(_chained, op) for name, op in _CHAINED.items()},
    "Cast": lambda call: _cast_to(call.graph, call.input(), type_name(call.integer("to", 0))),
    "CastLike": lambda call: _cast_to(call.graph, call.input(), call.input(1).dtype),
    "Clip": _clip,
    "Elu": partial(_elu, alpha=1.0),
    "Gelu": lambda call: _plain(ops.Gelu(call.word("approximate", "none") == "tanh"), call),
    "HardSigmoid": _hard_sigmoid,
    "LeakyRelu": lambda call: _plain(ops.LeakyRelu(call.real("alpha", 0.01)), call),
    "Mean": lambda call: applied(call.graph, ops.Mul(), _chained(ops.Add(), call), 1 / len(call.inputs)),
    "Mish": _mish,
    "Mod": _mod,
    "Mul": _mul,
    "PRelu": _prelu,
    "Pow": _pow,
    "Reciprocal": lambda call: applied(call.graph, ops.Div(), 1.0, call.input()),
    "Selu": lambda call: applied(call.graph, ops.Mul(), _elu(call, 1.6732632), call.real("gamma", 1.0507010)),
    "Softplus": _softplus,
    "Softsign": _softsign,
}
