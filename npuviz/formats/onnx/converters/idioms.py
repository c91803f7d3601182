"""Activations that exporters write as several operators, recognised at their last multiplication."""

import math
from itertools import permutations

from npuviz.compiler import ops
from npuviz.formats.onnx.call import OnnxCall
from npuviz.formats.onnx.values import Value


def activation_ending_in(product: OnnxCall) -> tuple[ops.Op, Value] | None:
    """The activation and its input, for x * hard_sigmoid(x) or x * (1 + erf(x / sqrt(2))) * 0.5."""
    for data, other in permutations(product.operands(), 2):
        gate = _maker(product, other, "HardSigmoid")
        if (
            gate
            and gate.input() is data
            and _near(gate.real("alpha", 0.2), 1 / 6)
            and gate.real("beta", 0.5) == 0.5
        ):
            return ops.HardSwish(), data
        if inner := _maker(product, other, "Mul"):
            for first, second, third in permutations([data, *inner.operands()], 3):
                if _is_number(first, 0.5) and _is_erf_gate(product, second, third):
                    return ops.Gelu(), third
    return None


def _is_erf_gate(call: OnnxCall, gate: Value, data: Value) -> bool:
    erf = _maker(call, _other_operand(_maker(call, gate, "Add"), 1), "Erf")
    if erf is None:
        return False
    if quotient := _maker(call, erf.input(), "Div"):
        return quotient.input() is data and _is_number(quotient.input(1), math.sqrt(2))
    return _other_operand(_maker(call, erf.input(), "Mul"), math.sqrt(0.5)) is data


def _maker(call: OnnxCall, value: Value | None, kind: str) -> OnnxCall | None:
    maker = call.makers.get(value) if value else None
    return maker if maker and maker.type == kind else None


def _other_operand(call: OnnxCall | None, number: float) -> Value | None:
    pairs = permutations(call.operands() if call else (), 2)
    return next((other for value, other in pairs if _is_number(value, number)), None)


def _is_number(value: Value, number: float) -> bool:
    return value.is_constant and value.size == 1 and value.rank <= 1 and _near(value.array.item(), number)


def _near(value: float, number: float) -> bool:
    return math.isclose(value, number, rel_tol=1e-4)
