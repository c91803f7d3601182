"""Operators that work element by element."""

import math

from benchmarks.rockchip.cases.drawing import kind


@kind
def activation(case):
    names = (
        "Relu",
        "LeakyRelu",
        "Sigmoid",
        "Tanh",
        "HardSigmoid",
        "HardSwish",
        "Elu",
        "Softplus",
        "PRelu",
        "Clip",
    )
    x, name = case.image(), case.variant(names)
    if name == "Clip":
        return case.add(name, x, *map(case.constant, case.pick(((0, 6), (-1, 1), (-0.5, 0.7)))))
    return case.add(name, x, *([case.weights(case.shape[1], 1, 1)] if name == "PRelu" else []))


@kind
def gated_activation(case):
    x, add, number = case.image(), case.add, case.constant
    name = case.variant(("swish", "mish", "gelu", "tanh gelu", "hard swish"))
    if name == "swish":
        return add("Mul", x, add("Sigmoid", x))
    if name == "mish":
        return add("Mul", x, add("Tanh", add("Softplus", x)))
    if name == "hard swish":
        return add(
            "Div", add("Mul", x, add("Clip", add("Add", x, number(3)), number(0), number(6))), number(6)
        )
    if name == "gelu":
        gate = add("Erf", add("Div", x, number(math.sqrt(2))))
        return add("Mul", add("Mul", x, add("Add", gate, number(1))), number(0.5))
    cubic = add("Add", x, add("Mul", add("Pow", x, number(3)), number(0.044715)))
    gate = add("Tanh", add("Mul", cubic, number(math.sqrt(2 / math.pi))))
    return add("Mul", add("Mul", x, number(0.5)), add("Add", gate, number(1)))


@kind
def function(case):
    name = case.variant(("Abs", "Neg", "Exp", "Log", "Sqrt", "Reciprocal", "Erf", "Sin", "Floor"))
    x = case.image()
    return case.add(name, case.add("Sigmoid", x) if name in ("Log", "Sqrt", "Reciprocal") else x)


@kind
def power(case):
    x, exponent = case.image(), case.variant((2, 2, 3, 0.5, -0.5, 1.5, 4))
    return case.add("Pow", case.add("Sigmoid", x) if exponent % 1 else x, case.constant(exponent))


def _binary(case, name):
    case.batches = 0.1
    x = case.image()
    _, channels, height, width = case.shape
    shape = case.pick(
        (case.shape, case.shape, (1, channels, 1, 1), (1, 1, height, width), (1, 1, 1, width), ())
    )
    if not shape or case.random.random() < 0.4:
        return case.add(name, x, case.positive(*shape))
    other = case.tensor(*shape)
    return case.add(name, x, case.add("Sigmoid", other) if name == "Div" else other)


@kind
def arithmetic(case):
    return _binary(case, case.variant(("Add", "Mul", "Sub", "Sub", "Div")))


@kind
def extremum(case):
    return _binary(case, case.variant(("Max", "Min")))


@kind
def selection(case):
    x = case.image()
    mask = case.add(case.pick(("Greater", "Less")), x, case.constant(0.25))
    return case.add("Where", mask, x, case.tensor(*case.shape))
