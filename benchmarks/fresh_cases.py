"""Seeded single-operator graphs, drawn to fall on both sides of the vendors' limits."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Quantisation, Role, Shape, Tensor
from npuviz.errors import NpuvizError

Drawn = tuple[ops.Op, Sequence[Tensor | None]]

_TYPES = ("int8",) * 8 + ("uint8", "int16") * 3 + ("int32", "int32", "int64", "float32")
_ZERO_POINTS = {"int8": (-128, -3, 0), "uint8": (0, 128, 140)}


class Draw(random.Random):
    """The random choices of one case. All of its data has one type."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.dtype = self.choice(_TYPES)
        self.quantisation = self.new_quantisation(self.dtype)
        self._count = 0

    def one(self, *choices: Any) -> Any:
        return self.choice(choices)

    def pair(self, *choices: int) -> tuple[int, int]:
        first = self.choice(choices)
        return first, self.one(first, self.choice(choices))

    def shape(self, rank: int | None = None) -> Shape:
        rank = rank or self.one(1, 2, 3, 4, 4, 4, 5)
        sides = [self.one(1, 2, 3, 4, 6, 8, 12) for _ in range(rank)]
        return (self.one(1, 1, 1, 2), *sides[1:]) if rank >= 4 else tuple(sides)

    def new_quantisation(self, dtype: str) -> Quantisation | None:
        if dtype in ("float32", "int64", "bool") or (dtype == "int32" and self.random() < 0.5):
            return None
        return Quantisation.per_tensor(self.uniform(0.01, 0.1), self.choice(_ZERO_POINTS.get(dtype, (0,))))

    def data(self, shape: Shape, dtype: str | None = None, constant: bool = False) -> Tensor:
        self._count += 1
        quantisation = self.new_quantisation(dtype) if dtype else self.quantisation
        dtype = dtype or self.dtype
        values = np.random.default_rng(self._count).integers(1, 99, shape).astype(dtype) if constant else None
        role = Role.CONSTANT if constant else Role.DATA
        return Tensor(f"input_{self._count}", shape, dtype, quantisation, role, data=values)

    def parameter(self, values: Any) -> Tensor:
        self._count += 1
        data = np.array(values, np.int32)
        return Tensor(f"parameter_{self._count}", data.shape, "int32", role=Role.CONSTANT, data=data)

    def weights(self, shape: Shape, filters: int) -> list[Tensor | None]:
        types = {"uint8": ("uint8", "int32"), "int16": ("int8", "int64"), "float32": ("float32", "float32")}
        weight_type, bias_type = types.get(self.dtype, ("int8", "int32"))
        bias = self.data((filters,), bias_type, constant=True)
        return [self.data(shape, weight_type, constant=self.random() < 0.9), bias]

    def window(self) -> dict[str, Any]:
        fused = self.one("NONE", "NONE", "RELU", "RELU6")
        return {"stride": self.pair(1, 1, 2, 3, 4), "padding": self.one("SAME", "VALID"), "activation": fused}


def _convolution(draw: Draw) -> Drawn:
    shape, kernel = draw.shape(4), draw.pair(1, 2, 3, 5)
    groups = draw.one(1, 1, 1, 2) if shape[3] % 2 == 0 else 1
    filters = shape[3] * draw.one(1, 2)
    op, weights = draw.one(
        (ops.Conv2D(dilation=draw.pair(1, 1, 2, 3), **draw.window()), (filters, *kernel, shape[3] // groups)),
        (ops.DepthwiseConv2D(dilation=draw.pair(1, 1, 2, 3), **draw.window()), (1, *kernel, filters)),
        (ops.TransposeConv(**draw.window()), (filters, *kernel, shape[3])),
    )
    return op, [draw.data(shape), *draw.weights(weights, filters)]


def _matrix(draw: Draw) -> Drawn:
    shape, flipped = draw.shape(draw.one(2, 3, 4)), draw.random() < 0.3
    if draw.random() < 0.5:
        op = ops.FullyConnected(keep_dims=draw.random() < 0.5)
        return op, [draw.data(shape), *draw.weights((5, shape[-1]), 5)]
    right = (*draw.one((), shape[:-2]), *((5, shape[-1]) if flipped else (shape[-1], 5)))
    op = ops.BatchMatMul(transpose_right=flipped)
    return op, [draw.data(shape), draw.data(right, constant=draw.random() < 0.3)]


def _pool(draw: Draw) -> Drawn:
    op = draw.one(ops.MaxPool2D, ops.AveragePool2D)(window=draw.pair(1, 2, 3, 4, 9), **draw.window())
    return op, [draw.data(draw.shape(4))]


def _binary(draw: Draw) -> Drawn:
    kinds = (ops.Add, ops.Sub, ops.Mul, ops.Div, ops.Maximum, ops.Minimum, ops.SquaredDifference, ops.Prelu)
    shape = draw.shape()
    other = tuple(draw.one(side, side, 1) for side in shape)[draw.one(0, 0, len(shape) - 1) :]
    return draw.choice(kinds)(), [draw.data(shape), draw.data(other, constant=draw.random() < 0.5)]


def _logic(draw: Draw) -> Drawn:
    shape = draw.shape()
    other = draw.one(shape, shape, shape[-1:])
    comparison = draw.one(ops.Equal, ops.NotEqual, ops.Less, ops.LessEqual, ops.Greater, ops.GreaterEqual)
    pair = [draw.data(shape), draw.data(other, constant=draw.random() < 0.4)]
    truths = draw.data(shape, "bool")
    return draw.one(
        (comparison(), pair),
        (comparison(), pair),
        (draw.one(ops.Select, ops.SelectV2)(), [truths, *pair]),
        (draw.one(ops.LogicalAnd, ops.LogicalOr)(), [truths, draw.data(other, "bool")]),
        (ops.LogicalNot(), [truths]),
        (draw.one(ops.ReduceAny, ops.ReduceAll)(draw.random() < 0.5), [truths, draw.parameter([-1])]),
    )


def _unary(draw: Draw) -> Drawn:
    plain = (ops.Abs, ops.Neg, ops.Exp, ops.Log, ops.Rsqrt, ops.Sqrt, ops.Gelu, ops.HardSwish, ops.Softmax)
    clamps = (ops.Relu, ops.Relu6, ops.ReluN1To1, ops.Relu0To1, ops.Logistic, ops.Tanh, ops.Elu)
    op = draw.one(
        *(kind() for kind in (*plain, *clamps)),
        ops.LeakyRelu(draw.one(-1, -0.5, 0, 0.1, 2)),
        *(kind(draw.choice(_TYPES)) for kind in (ops.Quantize, ops.Cast) * 2),
    )
    return op, [draw.data(draw.shape())]


def _reduction(draw: Draw) -> Drawn:
    shape = draw.shape()
    axes = draw.sample(range(-len(shape), 0) if draw.random() < 0.3 else range(len(shape)), len(shape))
    if draw.random() < 0.25:
        return ops.ArgMax(draw.one("int32", "int64")), [
            draw.data(shape),
            draw.parameter(draw.one(-1, axes[0])),
        ]
    op = draw.one(ops.Mean, ops.Mean, ops.Sum, ops.ReduceMax, ops.ReduceMin)(draw.random() < 0.5)
    return op, [draw.data(shape), draw.parameter(axes[: draw.one(1, 2)])]


def _resize(draw: Draw) -> Drawn:
    shape, corners = draw.shape(4), draw.random() < 0.35
    op = draw.one(ops.ResizeBilinear, ops.ResizeNearest)(corners, draw.random() < 0.35)
    factors = zip(shape[1:3], draw.pair(0, 1, 2, 2, 3, 4, 8), strict=True)
    size = [max((side - corners) * factor + corners, 1) for side, factor in factors]
    return op, [draw.data(shape), draw.parameter(size)]


def _movement(draw: Draw) -> Drawn:
    data = draw.data(shape := draw.shape())
    rank, axis = len(shape), draw.randrange(-len(shape), len(shape))
    begin = draw.parameter([draw.one(0, 0, side // 2) for side in shape])
    steps = draw.parameter([draw.one(1, 1, 1, 2) for _ in shape])
    paddings = draw.parameter([[draw.one(0, min(side - 1, 2)) for _ in "ab"] for side in shape])
    return draw.one(
        (ops.Transpose(), [data, draw.parameter(draw.sample(range(rank), rank))]),
        (ops.Reshape(), [data, draw.parameter([math.prod(shape[:-1]), shape[-1]])]),
        (ops.ExpandDims(), [data, draw.parameter(axis)]),
        (ops.Squeeze(), [data]),
        (ops.Concatenation(axis), [data, draw.data(shape, constant=draw.random() < 0.3)]),
        (ops.Pack(axis), [data, draw.data(shape)]),
        (ops.Unpack(axis), [data]),
        (ops.Split(2), [data, draw.parameter(axis)]),
        (ops.SplitV(2), [data, draw.parameter([1, -1]), draw.parameter(axis)]),
        (ops.Slice(), [data, begin, draw.parameter([-1] * rank)]),
        (
            ops.StridedSlice(shrink_axis_mask=draw.one(0, 0, 1, 2)),
            [data, begin, draw.parameter(shape), steps],
        ),
        (ops.Pad(), [data, paddings]),
        (ops.PadV2(), [data, paddings, draw.data((1,), constant=True)]),
        (ops.MirrorPad(draw.random() < 0.5), [data, paddings]),
        (ops.Tile(), [data, draw.parameter([draw.one(1, 1, 2, 3) for _ in shape])]),
        (ops.ReverseV2(), [data, draw.parameter(draw.one([axis], [axis], sorted({0, rank - 1})))]),
        (ops.Gather(draw.one(0, axis)), [data, draw.one(draw.parameter([0, 0]), draw.data((2,), "int32"))]),
    )


_FAMILIES: tuple[Callable[[Draw], Drawn], ...] = (
    *(_convolution, _convolution, _matrix, _pool, _binary, _binary, _unary, _unary),
    *(_reduction, _reduction, _resize, _movement, _movement, _movement, _logic),
)


def fresh_case(seed: int) -> Graph:
    draw = Draw(seed)
    while True:
        op, inputs = draw.choice(_FAMILIES)(draw)
        try:
            results = op.infer(inputs)
        except NpuvizError:
            continue
        if all(math.prod(result.shape) for result in results):
            break
    keeps_scale = op.carries_quantisation or draw.random() < 0.5
    outputs = tuple(
        Tensor(
            f"output_{port}",
            result.shape,
            result.dtype,
            result.quantisation
            or (draw.quantisation if keeps_scale and result.dtype == draw.dtype else None)
            or draw.new_quantisation(result.dtype),
        )
        for port, result in enumerate(results)
    )
    node = Node(op, tuple(inputs), outputs)
    return Graph(f"case_{seed}", (node,), node.runtime_inputs, outputs).renumbered()
