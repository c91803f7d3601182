"""The builder that users hold: one method per common layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from npuviz.compiler import ops
from npuviz.compiler.builder.arguments import (
    PaddingLike,
    PairLike,
    QuantisationLike,
    as_dtype,
    as_padding,
    pair,
    whole_numbers,
)
from npuviz.compiler.builder.operators import Operand, TensorLike
from npuviz.compiler.builder.weighted import WeightedLayers
from npuviz.compiler.ir import Tensor
from npuviz.errors import NpuvizError, choose


class GraphBuilder(WeightedLayers):
    """Builds a network layer by layer, in `dtype`: int8, uint8, int16 or float32.

        b = GraphBuilder("tiny")
        x = b.conv2d(b.input((1, 32, 32, 3)), 16, 3, stride=2, activation="relu6")
        graph = b.graph(b.dense(b.mean(x), 10))

    Weights that you leave out are drawn from `seed`, and quantisation that you leave out is calibrated.
    """

    def add(self, left: Operand, right: Operand, **options: Any) -> Tensor:
        """Either side may be numbers. Options: `activation`, `name`, `quantisation`."""
        return self._activated(ops.Add(), (left, right), **options)

    def sub(self, left: Operand, right: Operand, **options: Any) -> Tensor:
        return self._activated(ops.Sub(), (left, right), **options)

    def mul(self, left: Operand, right: Operand, **options: Any) -> Tensor:
        return self._activated(ops.Mul(), (left, right), **options)

    def max_pool(
        self,
        x: TensorLike,
        window: PairLike = 2,
        *,
        stride: PairLike | None = None,
        padding: PaddingLike = "valid",
        name: str | None = None,
    ) -> Tensor:
        """The stride is the window's size unless you give one."""
        return self._pool(ops.MaxPool2D(), x, window, stride, padding, name)

    def average_pool(
        self,
        x: TensorLike,
        window: PairLike = 2,
        *,
        stride: PairLike | None = None,
        padding: PaddingLike = "valid",
        name: str | None = None,
    ) -> Tensor:
        return self._pool(ops.AveragePool2D(), x, window, stride, padding, name)

    def mean(
        self,
        x: TensorLike,
        axes: PairLike | None = None,
        *,
        keep_dims: bool = False,
        name: str | None = None,
    ) -> Tensor:
        """The mean over `axes`; by default over height and width, which is global average pooling."""
        if axes is None:
            x, axes = self._image(x), (1, 2)
        return self.apply(ops.Mean(keep_dims), x, whole_numbers("axis", axes, None), name=name)

    def softmax(self, x: TensorLike, *, name: str | None = None) -> Tensor:
        """Along the last axis."""
        return self.apply(ops.Softmax(), x, name=name)

    def pad(self, x: TensorLike, padding: PairLike, *, name: str | None = None) -> Tensor:
        """Zeros around an image: one number, (rows, columns) or (top, bottom, left, right)."""
        sides = as_padding(whole_numbers("padding", padding, 0))
        return self.apply(ops.Pad(), self._image(x), [(0, 0), sides[:2], sides[2:], (0, 0)], name=name)

    def upsample(
        self, x: TensorLike, factor: PairLike = 2, *, method: str = "nearest", name: str | None = None
    ) -> Tensor:
        """`method` is "nearest" or "bilinear"."""
        x = self._image(x)
        rows, columns = pair("factor", factor)
        nearest = choose("method", method, ("nearest", "bilinear")) == "nearest"
        op = ops.ResizeNearest() if nearest else ops.ResizeBilinear(half_pixel_centers=True)
        return self.apply(op, x, (x.shape[1] * rows, x.shape[2] * columns), name=name)

    def concatenate(self, parts: Sequence[TensorLike], axis: int = -1, *, name: str | None = None) -> Tensor:
        """Parts whose quantisation is already fixed, and differs, are requantised first."""
        if not isinstance(parts, list | tuple):
            raise NpuvizError("Give the tensors to concatenate as one list.")
        tensors = [self._resolve(part) for part in parts]
        if len({tensor.dtype for tensor in tensors}) == 1 < len({tensor.quantisation for tensor in tensors}):
            tensors = [self.quantise(one, one.dtype) if one.quantisation else one for one in tensors]
        return self.apply(ops.Concatenation(), *tensors, axis=axis, name=name)

    def split(
        self, x: TensorLike, parts: int | Sequence[int], axis: int = -1, *, name: str | None = None
    ) -> tuple[Tensor, ...]:
        """`parts` is a number of equal parts, or their sizes. They are named `name:0`, `name:1`..."""
        sizes = whole_numbers("size of a split", parts)
        if np.iterable(parts):
            return self._add_inferred(ops.SplitV(len(sizes)), (x, sizes, axis), name, None)
        return self._add_inferred(ops.Split(sizes[0]), (x, axis), name, None)

    def reshape(self, x: TensorLike, shape: Sequence[int], *, name: str | None = None) -> Tensor:
        """One size may be -1."""
        return self.apply(ops.Reshape(), x, whole_numbers("size of a dimension", shape, -1), name=name)

    def transpose(self, x: TensorLike, permutation: Sequence[int], *, name: str | None = None) -> Tensor:
        return self.apply(ops.Transpose(), x, whole_numbers("axis", permutation, 0), name=name)

    def quantise(
        self,
        x: TensorLike,
        dtype: npt.DTypeLike | None = None,
        *,
        name: str | None = None,
        quantisation: QuantisationLike = None,
    ) -> Tensor:
        """To `dtype`; by default to the builder's own type, or to int8 in a float builder."""
        default = self._dtype.replace("float32", "int8")
        op = ops.Quantize(default if dtype is None else as_dtype(dtype))
        return self.apply(op, x, name=name, quantisation=quantisation)

    def dequantise(self, x: TensorLike, *, name: str | None = None) -> Tensor:
        return self.apply(ops.Dequantize(), x, name=name)

    def _pool(
        self,
        op: ops.Op,
        x: TensorLike,
        window: PairLike,
        stride: PairLike | None,
        padding: PaddingLike,
        name: str | None,
    ) -> Tensor:
        if not isinstance(padding, str):
            raise NpuvizError('A pool\'s padding is "same" or "valid". For another, call pad() first.')
        stride = window if stride is None else stride
        return self.apply(op, self._image(x), window=window, stride=stride, padding=padding, name=name)
