"""Float data that meets 8-bit weights is quantised as it arrives, one batch item at a time."""

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.arithmetic.fixed_point import round_half_away


def is_hybrid(node: Node) -> bool:
    return node.input().is_float and not node.input(1).is_float


def quantise_batches(data: Array, asymmetric: bool) -> tuple[Array, Array]:
    """Each value's steps from zero, and each batch item's scale, shaped to broadcast with them."""
    axes = tuple(range(1, data.ndim))
    low, high = data.min(axes, keepdims=True, initial=0), data.max(axes, keepdims=True, initial=0)
    if not asymmetric:
        reach = np.where(low == high, 127, np.maximum(-low, high))
        return np.clip(round_half_away(data * (127 / reach)), -127, 127), reach / 127
    exact_scale = np.where(low == high, 1, (high.astype(np.float64) - low) / 255)
    zero_point = np.clip(round_half_away(-128 - low / exact_scale), -128, 127).astype(np.float32)
    scale = exact_scale.astype(np.float32)
    return np.clip(round_half_away(zero_point + data * (1 / scale)), -128, 127) - zero_point, scale
