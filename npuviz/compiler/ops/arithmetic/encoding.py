"""Between real values and the integers that a tensor stores."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from npuviz.compiler.ir import Array, Quantisation, Tensor
from npuviz.compiler.ops.arithmetic.fixed_point import round_half_away

Bounds = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)
ACTIVATION_BOUNDS = {"RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
_UNSCALED = Quantisation.per_tensor(1)


def is_quantised(tensor: Tensor) -> bool:
    """Wider integers are plain numbers to most kernels, whatever quantisation the file gives them."""
    return tensor.quantisation is not None and tensor.dtype in ("int8", "uint8", "int16", "uint16")


def scale_of(tensor: Tensor) -> np.float32:
    """A float32, so that arithmetic on scales rounds as LiteRT's does."""
    return np.float32((tensor.quantisation or _UNSCALED).scale)


def scale_ratio(data: Tensor, output: Tensor) -> float:
    """Output steps per input step, in double precision."""
    return float(scale_of(data)) / float(scale_of(output))


def zero_point_of(tensor: Tensor) -> int:
    return 0 if tensor.is_float else (tensor.quantisation or _UNSCALED).zero_point


def centred(values: Array, tensor: Tensor) -> Array:
    return values.astype(np.int64) - zero_point_of(tensor)


def channel_encoding(tensor: Tensor, axis: int, channels: range) -> tuple[Array, Array]:
    """The scales and zero points of these indices along `axis`, shaped to broadcast with the tensor."""
    quantisation = tensor.quantisation or _UNSCALED
    shape = (-1, *[1] * (tensor.rank - axis - 1)) if tensor.rank else ()

    def select(values: tuple[float, ...], dtype: type) -> Array:
        return np.array(values[channels.start : channels.stop] if len(values) > 1 else values, dtype).reshape(
            shape
        )

    return select(quantisation.scales, np.float32), select(quantisation.zero_points, np.int32)


def activation_bounds(activation: str) -> Bounds:
    """LiteRT applies a fused activation only if it is a clamp."""
    return ACTIVATION_BOUNDS.get(activation, UNBOUNDED)


def stored_bounds(tensor: Tensor, bounds: Bounds = UNBOUNDED) -> tuple[int, int]:
    """The least and greatest integers of the tensor that stand for values within `bounds`."""
    (least, greatest), (low, high) = _limits(tensor.numpy_dtype), bounds
    if bounds != UNBOUNDED and is_quantised(tensor):
        steps = round_half_away(np.array(bounds, np.float32) / scale_of(tensor))
        low, high = (steps + zero_point_of(tensor)).tolist()
    return int(max(low, least)), int(min(high, greatest))


@cache
def _limits(dtype: np.dtype) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def saturator(tensor: Tensor, bounds: Bounds = UNBOUNDED) -> Callable[[Array], Array]:
    """Clamps values that are already in the tensor's encoding, and gives them its type."""
    dtype = tensor.numpy_dtype
    if dtype.kind not in "iu" and bounds == UNBOUNDED:
        return lambda values: np.asarray(values, dtype)
    low, high = stored_bounds(tensor, bounds) if dtype.kind in "iu" else bounds
    return lambda values: np.asarray(np.minimum(np.maximum(values, low), high), dtype)


def dequantise(values: Array, tensor: Tensor) -> Array:
    return centred(values, tensor).astype(np.float32) * scale_of(tensor)


def real_values(values: Array, tensor: Tensor) -> Array:
    """As `dequantise`, for any tensor: with a scale per channel, or with none, when it is only converted."""
    if tensor.is_float or not (quantisation := tensor.quantisation):
        return values.astype(np.float32)
    if not quantisation.per_channel:
        return (values.astype(np.float32) - np.float32(quantisation.zero_point)) * scale_of(tensor)
    scales, zero_points = channel_encoding(tensor, quantisation.axis, range(len(quantisation.scales)))
    return (values.astype(np.float32) - zero_points.astype(np.float32)) * scales


def real_bounds(tensor: Tensor) -> Bounds:
    """The least and greatest real values that a quantised tensor can hold."""
    low, high = dequantise(np.array(stored_bounds(tensor)), tensor).tolist()
    return low, high


def quantise(real: Array, tensor: Tensor) -> Array:
    """Not yet saturated."""
    return quantised_steps(real, scale_of(tensor)) + zero_point_of(tensor)


def quantised_steps(real: Array, scale: Array | np.float32) -> Array:
    """How many steps of `scale` each value lies from zero. NaN gives 0."""
    with np.errstate(all="ignore"):
        return np.nan_to_num(round_half_away(real / scale).astype(np.float64))
