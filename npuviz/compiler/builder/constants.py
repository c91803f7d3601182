"""Constant tensors, and the quantisation that TFLite's converter would give them."""

import numpy as np

from npuviz.compiler.ir import Array, Quantisation, Role, Tensor
from npuviz.compiler.ops import DepthwiseConv2D, Op

_WEIGHT_LIMIT = 127
# Half of int32's range leaves the accumulator room for the products.
_BIAS_LIMIT = 2**30
_SMALLEST_RANGE = 1e-6


def constant(name: str, values: Array, quantisation: Quantisation | None = None) -> Tensor:
    return Tensor(name, values.shape, values.dtype.name, quantisation, Role.CONSTANT, data=values)


def real_values(tensor: Tensor) -> Array:
    """A constant's values as float32, however they are stored."""
    values = tensor.values.astype(np.float32)
    if tensor.quantisation is None or tensor.is_float:
        return values
    scales, zero_points = _broadcast(tensor.quantisation, tensor.rank)
    return ((values - zero_points) * scales).astype(np.float32)


def quantised_constant(name: str, real: Array, dtype: str, quantisation: Quantisation) -> Tensor:
    scales, zero_points = _broadcast(quantisation, real.ndim)
    limits = np.iinfo(dtype)
    stored = np.clip(np.rint(np.nan_to_num(real) / scales) + zero_points, limits.min, limits.max)
    return constant(name, np.asarray(stored).astype(dtype), quantisation)


def covering(low: float, high: float, dtype: str) -> Quantisation:
    """The finest quantisation that holds `low` to `high`, and zero exactly. int16 is symmetric."""
    low, high = min(low, 0.0), max(high, 0.0)
    limits = np.iinfo(dtype)
    if dtype == "int16":
        return Quantisation.per_tensor(max(-low, high, _SMALLEST_RANGE) / limits.max)
    scale = max(high - low, _SMALLEST_RANGE) / (limits.max - limits.min)
    return Quantisation.per_tensor(scale, limits.min + round(-low / scale))


def covering_values(real: Array, dtype: str) -> Quantisation:
    finite = real[np.isfinite(real)]
    return covering(float(finite.min(initial=0)), float(finite.max(initial=0)), dtype)


def filter_axis(op: Op) -> int:
    """The axis of the weights that indexes output channels."""
    return 3 if isinstance(op, DepthwiseConv2D) else 0


def quantised_filters(
    op: Op, data: Tensor, weights: Tensor, bias: Tensor, per_channel: bool
) -> tuple[Tensor, Tensor]:
    """Real weights and bias in the integer form that `op` takes for the quantised input `data`."""
    assert data.quantisation is not None
    real_weights, real_bias = real_values(weights), real_values(bias)
    if data.dtype == "uint8":
        dtype, quantisation = "uint8", covering_values(real_weights, "uint8")
    else:
        smallest = np.abs(np.nan_to_num(real_bias)) / (data.quantisation.scale * _BIAS_LIMIT)
        dtype, quantisation = "int8", _symmetric(real_weights, filter_axis(op), smallest, per_channel)
    bias_scales = np.float32(data.quantisation.scale) * np.array(quantisation.scales, np.float32)
    bias_quantisation = Quantisation(tuple(bias_scales.tolist()), (0,) * len(bias_scales))
    bias_dtype = "int64" if data.dtype == "int16" else "int32"
    return (
        quantised_constant(weights.name, real_weights, dtype, quantisation),
        quantised_constant(bias.name, real_bias.astype(np.float64), bias_dtype, bias_quantisation),
    )


def _symmetric(real: Array, axis: int, smallest_scales: Array, per_channel: bool) -> Quantisation:
    other_axes = tuple(other for other in range(real.ndim) if other != axis)
    peaks = np.abs(np.nan_to_num(real)).max(axis=other_axes, initial=_SMALLEST_RANGE)
    scales = np.maximum(peaks / _WEIGHT_LIMIT, smallest_scales).astype(np.float32)
    if not per_channel or len(scales) == 1:
        return Quantisation.per_tensor(scales.max())
    return Quantisation(tuple(scales.tolist()), (0,) * len(scales), axis)


def _broadcast(quantisation: Quantisation, rank: int) -> tuple[Array, Array]:
    shape = [1] * rank
    if quantisation.per_channel:
        shape[quantisation.axis if rank > 1 else 0] = -1
    return (
        np.array(quantisation.scales, np.float32).reshape(shape),
        np.array(quantisation.zero_points, np.float32).reshape(shape),
    )
