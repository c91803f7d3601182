"""Cases for the pointwise operators, the reductions and the normalisations."""

import math

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Quantisation
from tests.compiler.ops.cases.draw import EVERY, QUANTISED, USUAL, draws

FLOAT = ("float32",)
SIGNED = ("int8", "int16", "float32")
EIGHT_BIT = ("int8", "uint8", "float32")


def broadcastable(draw, count):
    # The largest is computed through a table of all pairs.
    shape = (2, 128, 128) if draw.chance(0.1) else draw.shape(0, 5)
    if draw.chance(0.4):
        return [shape] * count
    return [
        tuple(draw.pick(size, size, 1) for size in shape)[draw.pick(0, 0, draw.randint(0, len(shape))) :]
        for _ in range(count)
    ]


def pair(draw, rescaled=True):
    left, right = broadcastable(draw, 2)
    return [draw.data(left), draw.data(right, constant=draw.chance(0.3), rescaled=rescaled)]


def above_zero(draw, shape):
    values = draw.values(shape, draw.dtype)
    if draw.encoding is None:
        return draw.tensor(np.asarray(abs(values) + 1), None)
    draw.encoding = Quantisation.per_tensor(draw.encoding.scale, min(draw.encoding.zero_point, 100))
    return draw.tensor(np.maximum(values, draw.encoding.zero_point + 1), draw.encoding)


@draws(
    (ops.Relu, ops.Relu6, ops.Logistic, ops.Tanh, USUAL),
    (ops.ReluN1To1, ops.Relu0To1, ops.HardSwish, EIGHT_BIT),
    (ops.Exp, SIGNED),
    (ops.Abs, (*SIGNED, "int32")),
    (ops.Elu, ("int8", "float32")),
    (ops.Neg, ("float32", "int32", "int64")),
    (ops.Sign, ("float32", "int32")),
    (ops.Square, ops.Floor, ops.Ceil, ops.Round, ops.Sin, ops.Cos, ops.Erf, FLOAT),
    (ops.LogicalNot, ("bool",)),
)
def unary(draw):
    draw.rescale_output(draw.pick(0.5, 1, 2))
    return draw.kind(), [draw.data((*draw.shape(0, 3), 40))]


@draws((ops.Log, ops.Rsqrt, ops.Sqrt, SIGNED))
def unary_of_positives(draw):
    draw.rescale_output(3 / draw.reach)
    return draw.kind(), [above_zero(draw, (*draw.shape(0, 3), 40))]


@draws((ops.LeakyRelu, USUAL))
def leaky_relu(draw):
    return ops.LeakyRelu(draw.pick(0, 0.125, 0.5, 1.5, -0.25, float(np.float32(0.1)))), unary(draw)[1]


@draws((ops.Gelu, (*EIGHT_BIT, "int16")))
def gelu(draw):
    return ops.Gelu(draw.chance()), unary(draw)[1]


@draws((ops.Add, ops.Sub, EVERY))
def additive(draw):
    if draw.dtype == "int16" and draw.round_scales and draw.chance():
        terms = [draw.data((5, 40), rescaled=True) for _ in range(2)]
        draw.output_encoding = max((term.quantisation for term in terms), key=lambda each: each.scale)
        return draw.kind(draw.activation()), terms
    draw.rescale_output(draw.pick(1, 2))
    return draw.kind(draw.activation(), shift_int16=not draw.round_scales), pair(draw)


@draws((ops.Mul, EVERY), (ops.SquaredDifference, ("int8", "float32", "int32")))
def second_degree(draw):
    draw.rescale_output(draw.reach)
    return ops.Mul(draw.activation()) if draw.kind is ops.Mul else draw.kind(), pair(draw)


@draws((ops.Prelu, USUAL))
def prelu(draw):
    shapes = broadcastable(draw, 2)
    draw.rescale_output(draw.pick(1, draw.reach))
    dtype = "int8" if draw.dtype == "int16" else draw.dtype
    slope = draw.tensor(draw.values(shapes[1], dtype), draw.quantisation(dtype, 1), draw.chance(0.8))
    return ops.Prelu(), [draw.data(np.broadcast_shapes(*shapes)), slope]


@draws(
    (ops.Maximum, ops.Minimum, EVERY),
    (ops.LogicalAnd, ops.LogicalOr, ("bool",)),
)
def choice(draw):
    return draw.kind(), pair(draw, rescaled=False)


@draws((ops.Equal, ops.NotEqual, ops.Less, ops.LessEqual, ops.Greater, ops.GreaterEqual, EVERY))
def comparison(draw):
    if draw.encoding:
        return draw.kind(), pair(draw, rescaled=draw.chance())
    few_values = (draw.numbers.integers(-2, 3, shape).astype(draw.dtype) for shape in broadcastable(draw, 2))
    return draw.kind(), list(map(draw.tensor, few_values))


@draws((ops.Div, (*USUAL, "int32")), (ops.FloorDiv, ops.FloorMod, ("float32", "int32")))
def division(draw):
    left, right = broadcastable(draw, 2)
    divisor = draw.values(right, draw.dtype)
    encoding = draw.quantisation(draw.dtype, draw.reach)
    zero = encoding.zero_point if encoding else 0
    divisor = np.where(divisor == zero, zero ^ 1, divisor).astype(draw.dtype)
    draw.rescale_output(4 / draw.reach)
    op = ops.Div(draw.activation()) if draw.kind is ops.Div else draw.kind()
    return op, [draw.data(left), draw.tensor(divisor, encoding)]


@draws((ops.Pow, ("float32", "int32")))
def power(draw):
    left, right = broadcastable(draw, 2)
    return ops.Pow(), [above_zero(draw, left), draw.tensor(abs(draw.values(right, draw.dtype)) % 4)]


@draws((ops.AddN, ("float32", "int32")))
def add_n(draw):
    shape = draw.shape()
    return ops.AddN(), [draw.data(shape) for _ in range(draw.randint(2, 4))]


@draws((ops.Select, ops.SelectV2, EVERY))
def select(draw):
    condition, *shapes = broadcastable(draw, 3)
    if draw.kind is ops.Select:
        shapes = [draw.shape()] * 2
        condition = draw.pick(shapes[0], shapes[0][:1], ())
    return draw.kind(), [draw.tensor(draw.values(condition, "bool")), *map(draw.data, shapes)]


@draws((ops.Quantize, USUAL))
def quantize(draw):
    dtype = draw.pick("int8", "int16", "int32") if draw.dtype == "int16" else draw.choice(QUANTISED)
    draw.output_encoding = draw.quantisation("int16" if dtype == "int32" else dtype, draw.reach)
    if draw.chance(0.2) and draw.dtype in ("int8", "uint8") and dtype in ("int8", "uint8"):
        shift = np.iinfo(dtype).min - np.iinfo(draw.dtype).min
        draw.output_encoding = Quantisation.per_tensor(draw.encoding.scale, draw.encoding.zero_point + shift)
    return ops.Quantize(dtype), [draw.data((*draw.shape(0, 3), 40))]


@draws((ops.Dequantize, (*QUANTISED, "float16")))
def dequantize(draw):
    shape = draw.shape()
    if draw.dtype == "int8" and draw.chance():
        axis = draw.randrange(len(shape))
        scales = tuple(draw.scale(0.01) for _ in range(shape[axis]))
        draw.encoding = Quantisation(scales, (0,) * len(scales), axis)
    return ops.Dequantize(), [draw.data(shape)]


@draws((ops.Cast, (*EVERY, "bool")))
def cast(draw):
    draw.output_encoding = None
    # C leaves a negative float's conversion to an unsigned type undefined.
    dtype = draw.choice([each for each in (*EVERY, "bool") if (draw.dtype, each) != ("float32", "uint8")])
    return ops.Cast(dtype), [draw.tensor(draw.values(draw.shape(), draw.dtype))]


@draws(
    (ops.Mean, ops.Sum, ops.ReduceMax, ops.ReduceMin, EVERY),
    (ops.ReduceProd, SIGNED),
    (ops.ReduceAny, ops.ReduceAll, ("bool",)),
)
def fold(draw):
    shape = draw.shape(1, 5)
    axes = [draw.axis(len(shape)) for _ in range(draw.randint(1, 3))]
    if draw.chance(0.3):
        shape, axes = draw.image(), [1, 2]
    if draw.kind is ops.ReduceProd:
        shape = draw.sizes(len(shape), 3)
        draw.rescale_output(
            (draw.reach / 2) ** (math.prod(shape[axis] for axis in {a % len(shape) for a in axes}) - 1)
        )
    if draw.kind in (ops.Mean, ops.Sum) and draw.chance(0.7):
        draw.rescale_output(0.5 if draw.kind is ops.Mean else 4)
    return draw.kind(draw.chance()), [draw.data(shape), draw.parameter(axes, late=True)]


@draws((ops.ArgMax, ops.ArgMin, (*EIGHT_BIT, "int32")))
def position(draw):
    shape = (*draw.shape(0, 3), draw.pick(3, 70))
    draw.output_encoding = None
    axis = draw.parameter([draw.axis(len(shape))], late=True)
    return draw.kind(draw.pick("int32", "int64")), [draw.data(shape), axis]


@draws(
    (ops.Softmax, USUAL),
    (ops.LogSoftmax, ops.L2Normalization, EIGHT_BIT),
)
def across_channels(draw):
    op = ops.Softmax(draw.pick(1, 1, 0.5, 3)) if draw.kind is ops.Softmax else draw.kind()
    return op, [draw.data((*draw.shape(0, 3), draw.pick(1, 2, 10, 100, 500)))]


@draws((ops.LocalResponseNormalization, FLOAT))
def local_response(draw):
    return draw.kind(draw.randrange(6), draw.pick(1, 2), draw.pick(0.25, 1), 0.75), [draw.data(draw.image())]


@draws((ops.BatchNorm, FLOAT))
def batch_norm(draw):
    data = draw.data(draw.image())
    statistics = [draw.values(data.shape[-1:], "float32") for _ in range(4)]
    statistics[3] = abs(statistics[3]) + 0.1
    return ops.BatchNorm(activation=draw.activation()), [
        data,
        *(draw.tensor(values, constant=True) for values in statistics),
    ]
