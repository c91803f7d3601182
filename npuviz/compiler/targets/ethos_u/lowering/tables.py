"""Look-up tables, made from the reference kernels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops.running import run_node
from npuviz.compiler.targets.ethos_u.lowering.primitives import LookupTable

SEGMENTS, SEGMENT = 512, 128
"""A table for int16 has so many straight segments, each of so many inputs."""
_INT16 = (-32768, 32767)


def rising_values(tensor: Tensor) -> Array:
    limits = np.iinfo(tensor.numpy_dtype)
    return np.arange(limits.min, limits.max + 1, dtype=tensor.numpy_dtype)


def reference_values(node: Node, values: Array) -> Array:
    """What an elementwise operator gives for these values of its first input. Any other is a constant."""
    others = [node.input(port).values for port in range(1, len(node.inputs))]
    shape = np.broadcast_shapes(values.shape, *(other.shape for other in others))
    inputs = (replace(node.input(), shape=values.shape), *node.inputs[1:])
    probe = replace(node, inputs=inputs, outputs=(replace(node.output, shape=shape),))
    return run_node(probe, [values, *others])[0]


def reference_table(node: Node) -> LookupTable:
    """For an elementwise operator on 8 or 16 bits."""
    if node.input().itemsize == 1:
        return LookupTable(256, partial(reference_values, node, rising_values(node.input())))
    return curve_table(partial(_reference_points, node))


def curve_table(make_points: Callable[[], Array]) -> LookupTable:
    """`make_points` gives the 513 ends of the segments."""
    return LookupTable(4 * SEGMENTS, partial(_bases_and_slopes, make_points))


def _bases_and_slopes(make_points: Callable[[], Array]) -> Array:
    points = make_points()
    return np.stack([points[:-1], np.diff(points)], axis=1).clip(*_INT16).astype(np.int16)


def _reference_points(node: Node) -> Array:
    """The last lies one input beyond the range, so it is fitted to the last segment."""
    values = reference_values(node, rising_values(node.input()))
    last = values[-SEGMENT:].astype(np.int64)
    slopes = np.arange(-2, 3) + round((last[-1] - last[0]) * SEGMENT / (SEGMENT - 1))
    errors = np.abs(last[0] + (np.outer(slopes, np.arange(SEGMENT)) + SEGMENT // 2) // SEGMENT - last).sum(
        axis=1
    )
    return np.append(values[::SEGMENT].astype(np.int64), last[0] + slopes[errors.argmin()])
