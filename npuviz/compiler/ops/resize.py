"""Operators that resample an image."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.arithmetic.fixed_point import rounding_shift
from npuviz.compiler.ops.base import Inferred, Kernel, Op, Work
from npuviz.compiler.ops.checks import Inputs, check_positive, integers, operand
from npuviz.compiler.ops.reads import LONGEST_TRACED_AXIS, Reads, covering_axis, data_reads, ratio
from npuviz.compiler.stripes import AxisMap, Region
from npuviz.frozen import frozen

# LiteRT interpolates signed integers at positions with ten fractional bits, and other types in float32.
_FIXED_POINT_TYPES = ("int8", "int16")
_FRACTION_BITS = 10
_ONE = 1 << _FRACTION_BITS


class _Samples(NamedTuple):
    """For each output index on one axis: the inputs on either side, and how far it lies past the first."""

    first: Array
    last: Array
    fraction: Array


@frozen
class _Resize(Op):
    """Ports: input, new [height, width]."""

    required_inputs = 2
    parameter_ports = (1,)
    carries_quantisation = True

    align_corners: bool = False
    half_pixel_centers: bool = False

    def infer(self, inputs: Inputs) -> list[Inferred]:
        image, size = operand(self, inputs, rank=4), integers(self, inputs, 1, count=2)
        check_positive(self, "new size", size)
        return [Inferred((image.shape[0], *size, image.shape[3]), image.dtype)]

    def _step(self, node: Node, axis: int) -> tuple[int, int]:
        """The distance between samples in input elements, as numerator and denominator."""
        old, new = node.input().shape[axis], node.output.shape[axis]
        return (old - 1, new - 1) if self.align_corners and new > 1 else (old, new)

    def _float_positions(self, node: Node, axis: int) -> Array:
        old, new = self._step(node, axis)
        centres = np.arange(node.output.shape[axis], dtype=np.float32) + 0.5 * self.half_pixel_centers
        return centres * (np.float32(old) / np.float32(new))

    def _samples(self, node: Node, axis: int) -> _Samples:
        raise NotImplementedError

    def _axis_map(self, node: Node, axis: int) -> AxisMap:
        if node.output.shape[axis] > LONGEST_TRACED_AXIS:
            return AxisMap.all_of(node.input().shape[axis])
        first, last, _ = self._samples(node, axis)
        return covering_axis(axis, ratio(*self._step(node, axis)), first, last)

    def propagators(self, node: Node) -> Reads:
        return data_reads(node, [AxisMap(0), self._axis_map(node, 1), self._axis_map(node, 2), AxisMap(3)])

    def _sampler(self, node: Node, axis: int) -> Callable[[Region], _Samples]:
        """Gives a stripe's samples, counted from the first input that the stripe is handed."""
        samples, axis_map, size = (
            self._samples(node, axis),
            self._axis_map(node, axis),
            node.input().shape[axis],
        )

        def of_stripe(region: Region) -> _Samples:
            span = region[axis]
            part, origin = slice(span.start, span.stop), axis_map.read(span, size).start
            return _Samples(samples.first[part] - origin, samples.last[part] - origin, samples.fraction[part])

        return of_stripe


@frozen
class ResizeBilinear(_Resize):
    TYPE = "RESIZE_BILINEAR"

    in_floats: bool = False
    """Signed integers are interpolated in float32 too, as ONNX has it."""

    def _in_fixed_point(self, node: Node) -> bool:
        return node.input().dtype in _FIXED_POINT_TYPES and not self.in_floats

    def _samples(self, node: Node, axis: int) -> _Samples:
        positions: Array
        if self._in_fixed_point(node):
            old, new = self._step(node, axis)
            step, one = (_ONE * old + new // 2) // new, _ONE
            positions = (
                np.arange(node.output.shape[axis]) * step + (step // 2 - one // 2) * self.half_pixel_centers
            )
        else:
            positions, one = self._float_positions(node, axis) - 0.5 * self.half_pixel_centers, 1
        edge = node.input().shape[axis] - 1
        first, last = np.clip(positions // one, 0, edge), np.clip(-(-positions // one), 0, edge)
        return _Samples(first.astype(np.intp), last.astype(np.intp), positions - first * one)

    def work(self, node: Node) -> Work:
        return Work("pool", window=(2, 2))

    def kernel(self, node: Node) -> Kernel:
        rows, columns, dtype = self._sampler(node, 1), self._sampler(node, 2), node.output.numpy_dtype
        blend = _blend_fixed if self._in_fixed_point(node) else _blend_float
        return lambda inputs, region: [blend(inputs[0], rows(region), columns(region)).astype(dtype)]


def _blend_fixed(image: Array, rows: _Samples, columns: _Samples) -> Array:
    values = image.astype(np.int32 if image.itemsize == 1 else np.int64)
    for axis, (first, last, fraction) in (1, rows), (2, columns):
        weight = fraction.astype(values.dtype).reshape(-1, *[1] * (3 - axis))
        values = values.take(first, axis) * (_ONE - weight) + values.take(last, axis) * weight
    return rounding_shift(values, 2 * _FRACTION_BITS)


def _blend_float(image: Array, rows: _Samples, columns: _Samples) -> Array:
    """Sums the four corners in LiteRT's order, because uint8 results show float32's rounding."""
    down, across = (
        rows.fraction.astype(np.float32)[:, None, None],
        columns.fraction.astype(np.float32)[:, None],
    )
    above, below = image.take(rows.first, 1) * (1 - down), image.take(rows.last, 1) * down
    total = above.take(columns.first, 2) * (1 - across) + below.take(columns.first, 2) * (1 - across)
    total += above.take(columns.last, 2) * across
    total += below.take(columns.last, 2) * across
    return total if image.dtype.kind == "f" else np.floor(total + 0.5)


class ResizeNearest(_Resize):
    TYPE = "RESIZE_NEAREST_NEIGHBOR"

    def _samples(self, node: Node, axis: int) -> _Samples:
        positions = self._float_positions(node, axis).astype(np.float64) + 0.5 * self.align_corners
        nearest = np.minimum(positions.astype(np.intp), node.input().shape[axis] - 1)
        return _Samples(nearest, nearest, np.zeros_like(nearest))

    def work(self, node: Node) -> Work:
        return Work("copy")

    def kernel(self, node: Node) -> Kernel:
        rows, columns = self._sampler(node, 1), self._sampler(node, 2)
        return lambda inputs, region: [inputs[0].take(rows(region).first, 1).take(columns(region).first, 2)]
