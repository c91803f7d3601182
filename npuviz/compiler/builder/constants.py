"""Constant tensors, and the quantisation that TFLite's converter would give them."""

import numpy as np

from npuviz.compiler.ir import Array, Quantisation, Role, Tensor
from npuviz.compiler.ops import DepthwiseConv2D, FullyConnected, Op

NOMINAL_RANGE = (-8.0, 8.0)
"""For an activation whose values nobody has measured."""

WEIGHT_LIMIT = 127
# Half of int32's range leaves the accumulator room for the products.
BIAS_LIMIT = 2**30
_SMALLEST_RANGE = 1e-6


def constant(name: str, values: Array, quantisation: Quantisation | None = None) -> Tensor:
    return Tensor(name, values.shape, values.dtype.name, quantisation, Role.CONSTANT, data=values)


def real_values(tensor: Tensor) -> Array:
    """A constant's values as float32, however they are stored."""
    values = _unrepeated(tensor.values).astype(np.float32)
    if tensor.quantisation and not tensor.is_float:
        scales, zero_points = _broadcast(tensor.quantisation, tensor.rank)
        values = ((values - zero_points) * scales).astype(np.float32)
    return np.broadcast_to(values, tensor.values.shape)


def quantised_constant(name: str, real: Array, dtype: str, quantisation: Quantisation) -> Tensor:
    scales, zero_points = _broadcast(quantisation, real.ndim)
    limits = np.iinfo(dtype)
    with np.errstate(over="ignore"):
        steps = np.rint(np.nan_to_num(_unrepeated(real)) / scales) + zero_points
    # As a float, a wide type's maximum rounds up, to a value that would wrap round.
    highest = steps.dtype.type(limits.max)
    stored = np.clip(steps, limits.min, highest if int(highest) <= limits.max else np.nextafter(highest, 0))
    return constant(name, np.broadcast_to(stored.astype(dtype), real.shape), quantisation)


def covering(low: float, high: float, dtype: str) -> Quantisation:
    """The finest quantisation that holds `low` to `high`, and zero exactly. int16 is symmetric."""
    low, high = min(low, 0.0), max(high, 0.0)
    limits = np.iinfo(dtype)
    if dtype == "int16":
        return Quantisation.per_tensor(max(-low, high, _SMALLEST_RANGE) / limits.max)
    scale = max(high - low, _SMALLEST_RANGE) / (limits.max - limits.min)
    return Quantisation.per_tensor(scale, limits.min + round(-low / scale))


def covering_values(real: Array, dtype: str) -> Quantisation:
    real = _unrepeated(real)
    finite = real[np.isfinite(real)]
    return covering(float(finite.min(initial=0)), float(finite.max(initial=0)), dtype)


def representable(tensor: Tensor) -> tuple[float, float]:
    """The lowest and highest real value that a quantised tensor can hold."""
    assert tensor.quantisation is not None
    scale, zero_point = tensor.quantisation.scale, tensor.quantisation.zero_point
    limits = np.iinfo(tensor.dtype)
    return scale * (limits.min - zero_point), scale * (limits.max - zero_point)


def filter_axis(op: Op) -> int:
    """The axis of the weights that indexes output channels."""
    return 3 if isinstance(op, DepthwiseConv2D) else 0


def quantised_filters(
    op: Op, data: Tensor, weights: Tensor, bias: Tensor | None, per_channel: bool = True
) -> tuple[Tensor, Tensor | None]:
    """Weights and bias in the integer form that `op` takes for the quantised input `data`.

    Those that are already integers stay as they are.
    """
    assert data.quantisation is not None
    input_scale = np.float32(data.quantisation.scale)
    real_bias = np.zeros(1) if bias is None else np.nan_to_num(real_values(bias)).astype(np.float64)
    if weights.is_float:
        real = real_values(weights)
        if data.dtype == "uint8":
            weights = quantised_constant(weights.name, real, "uint8", covering_values(real, "uint8"))
        else:
            # Not every NPU takes a fully connected layer with a scale per channel.
            per_channel = per_channel and not isinstance(op, FullyConnected)
            smallest_scales = np.abs(real_bias) / (input_scale * BIAS_LIMIT)
            quantisation = _symmetric(real, filter_axis(op), smallest_scales, per_channel)
            weights = quantised_constant(weights.name, real, "int8", quantisation)
    if bias is None or not bias.is_float:
        return weights, bias
    quantisation = bias_quantisation(data, weights)
    return weights, quantised_constant(bias.name, real_bias, bias_type(data.dtype), quantisation)


def bias_quantisation(data: Tensor, weights: Tensor) -> Quantisation:
    """A bias is added to the sums of products, so it has their scales."""
    assert data.quantisation is not None
    weight_scales = np.array(weights.quantisation.scales if weights.quantisation else [1], np.float32)
    scales = np.float32(data.quantisation.scale) * weight_scales
    return Quantisation(tuple(scales.tolist()), (0,) * len(scales))


def bias_type(data_type: str) -> str:
    return "int64" if data_type == "int16" else "int32"


def _symmetric(real: Array, axis: int, smallest_scales: Array, per_channel: bool) -> Quantisation:
    other_axes = tuple(other for other in range(real.ndim) if other != axis)
    peaks = np.abs(np.nan_to_num(_unrepeated(real))).max(axis=other_axes, initial=_SMALLEST_RANGE)
    peaks = np.broadcast_to(peaks, real.shape[axis])
    scales = np.maximum(peaks / WEIGHT_LIMIT, smallest_scales).astype(np.float32)
    if not per_channel or len(scales) == 1:
        return Quantisation.per_tensor(scales.max())
    return Quantisation(tuple(scales.tolist()), (0,) * len(scales), axis)


def _unrepeated(values: Array) -> Array:
    """With one element along each axis that only repeats it, so that a huge fill is never written out."""
    return values[..., *(slice(None) if stride else slice(1) for stride in values.strides)]


def _broadcast(quantisation: Quantisation, rank: int) -> tuple[Array, Array]:
    shape = [1] * rank
    if quantisation.per_channel:
        shape[quantisation.axis if rank > 1 else 0] = -1
    return (
        np.array(quantisation.scales, np.float32).reshape(shape),
        np.array(quantisation.zero_points, np.float32).reshape(shape),
    )
