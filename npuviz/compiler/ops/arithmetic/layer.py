"""What convolutions and fully connected layers share: weights, a bias and an output stage per channel."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops.arithmetic import output_stage
from npuviz.compiler.ops.arithmetic.encoding import (
    activation_bounds,
    channel_encoding,
    scale_of,
    stored_bounds,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.hybrid import is_hybrid, quantise_batches
from npuviz.compiler.ops.arithmetic.output_stage import Stage
from npuviz.compiler.stripes import Region, region_shape
from npuviz.errors import NpuvizError

_FLOAT32_EXACT_BELOW = 0.99 * 2**24
"""With room for the rounding of the bound that is compared with it."""


class ChannelWeights(NamedTuple):
    """The weights of some output channels, without their zero point, in a float type that sums exactly."""

    weights: Array
    scales: Array
    finish: Stage


class WeightedKernel:
    """A kernel for ports data, weights and bias. Subclasses say which products to sum."""

    channel_axis = 0
    """The weights' axis of output channels."""
    asymmetric_inputs = True
    """How float data is quantised for integer weights."""

    def __init__(self, node: Node) -> None:
        data, output = node.input(), node.output
        if not data.is_float and (output.numpy_dtype.kind not in "iu" or output.itemsize > 4):
            raise NpuvizError(f"npuviz has no kernel for {node.type} from {data.dtype} to {output.dtype}.")
        self.node = node
        self.zero_point = zero_point_of(node.input())
        self._hybrid = is_hybrid(node)
        self._constant = all(tensor is None or tensor.is_constant for tensor in node.inputs[1:3])
        self._prepared: dict[range, tuple[Array, Array | None, ChannelWeights]] = {}

    def compute(self, data: Array, weights: Array, finish: Stage, region: Region) -> Array:
        raise NotImplementedError

    def read_part(self, data: Array, region: Region) -> Array:
        """Hybrid data comes whole, to find its scale. This is the part that `region` reads."""
        return data

    def __call__(self, inputs: Sequence[Array], region: Region) -> list[Array]:
        weights, scales, finish = self._filters(inputs[1], inputs[2] if len(inputs) > 2 else None, region)
        if not self._hybrid:
            return [self.compute(inputs[0], weights, finish, region)]
        steps, data_scales = quantise_batches(inputs[0], self.asymmetric_inputs)
        sums = self.compute(
            self.read_part(steps, region), weights, lambda sums: sums.astype(np.float32), region
        )
        return [finish(sums * (data_scales * scales))]

    def _filters(self, weights: Array, bias: Array | None, region: Region) -> ChannelWeights:
        channels = region[-1]
        known = self._prepared.get(channels)
        if known and known[0] is weights and known[1] is bias:
            return known[2]
        scales, zero_points = channel_encoding(self.node.input(1), self.channel_axis, channels)
        filters = ChannelWeights(
            self._summable(weights, zero_points), scales.ravel(), self._stage(scales.ravel(), bias)
        )
        # Only another stripe would need them again, and memory that is given back stays in the cache.
        if self._constant and region_shape(region[:-1]) != self.node.output.shape[:-1]:
            self._prepared[channels] = weights, bias, filters
        return filters

    def _summable(self, weights: Array, zero_points: Array) -> Array:
        data = self.node.input()
        if self.node.input(1).is_float:
            # In float32 the order of summing, and thus the stripe, would show.
            return weights.astype(np.float64)
        centred = weights.astype(np.float32)
        if zero_points.any():
            centred -= zero_points.astype(np.float32)
        largest = 255 if self._hybrid else max(abs(bound - self.zero_point) for bound in stored_bounds(data))
        # A filter's absolute sum is at most its length times the root of its count, which is quicker to find.
        filters = centred.swapaxes(0, self.channel_axis).reshape(weights.shape[self.channel_axis], -1)
        bound = largest * math.sqrt(np.vecdot(filters, filters).max(initial=0) * filters.shape[1])
        return centred if bound < _FLOAT32_EXACT_BELOW else centred.astype(np.float64)

    def _stage(self, weight_scales: Array, bias: Array | None) -> Stage:
        data, output = self.node.input(), self.node.output
        bounds = activation_bounds(self.node.op.activation)
        offsets = np.zeros(1, np.int8) if bias is None else bias.ravel()
        if data.is_float:
            return output_stage.unrounded(offsets, output, bounds)
        return self.integer_stage(weight_scales, offsets.astype(np.int64), bounds)

    def integer_stage(self, weight_scales: Array, bias: Array, bounds: tuple[float, float]) -> Stage:
        data, output = self.node.input(), self.node.output
        scales = effective_scales(data, weight_scales, output)
        wide = _sums_in_64_bits(data, self.node.optional_input(2))
        stage = output_stage.rounded_once if wide else output_stage.rounded_twice
        return stage(scales, bias, output, bounds)


def _sums_in_64_bits(data: Tensor, bias: Tensor | None) -> bool:
    return data.itemsize > 1 and (bias is None or bias.dtype == "int64")


def effective_scales(data: Tensor, weight_scales: Array, output: Tensor, in_float32: bool = False) -> Array:
    """Output steps per unit of a sum. Some of LiteRT's kernels round the first product to float32."""
    scales: Array = weight_scales.astype(np.float32 if in_float32 else np.float64)
    products = scales * scale_of(data)
    return products.astype(np.float64) / scale_of(output)
