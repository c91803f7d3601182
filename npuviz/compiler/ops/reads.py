"""The propagators that several families of operators share."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from npuviz.compiler.ir import Array, Node, Shape, Tensor
from npuviz.compiler.stripes import AxisMap, Propagator
from npuviz.compiler.stripes.config import Exact

Reads = Sequence[Propagator | None]
LONGEST_TRACED_AXIS = 1 << 20
"""`covering_axis` takes a table entry per output index, so a longer axis is read whole instead."""


def ratio(numerator: int, denominator: int) -> Exact:
    """An int where it is whole, because arithmetic on fractions is slow."""
    return Fraction(numerator, denominator) if numerator % denominator else numerator // denominator


def has_constant_parameters(node: Node) -> bool:
    parameters = map(node.optional_input, node.op.parameter_ports)
    return all(tensor is None or tensor.data is not None for tensor in parameters)


def data_reads(node: Node, axes: Sequence[AxisMap]) -> list[Propagator | None]:
    """Port 0 is read by `axes`, and every other port whole."""
    return [Propagator.from_axes(node.output.rank, axes), *[None] * (len(node.inputs) - 1)]


def broadcast_read(operand: Shape, output: Shape) -> Propagator:
    """Axes of the same length follow the output. Any other, broadcast or reduced, is read whole."""
    axes = [
        AxisMap(axis) if axis >= 0 and output[axis] == size else AxisMap.all_of(size)
        for axis, size in enumerate(operand, len(output) - len(operand))
    ]
    return Propagator.from_axes(len(output), axes)


def channel_read(tensor: Tensor, channel_axis: int, output: Tensor) -> Propagator:
    """`channel_axis` follows the output's last axis, and the others are read whole."""
    axes = [AxisMap.all_of(size) for size in tensor.shape]
    if axes and tensor.shape[channel_axis] == output.shape[-1]:
        axes[channel_axis] = AxisMap(output.rank - 1)
    return Propagator.from_axes(output.rank, axes)


def weighted_reads(node: Node, axes: Sequence[AxisMap], channel_axis: int = 0) -> Reads:
    """For an operator whose ports start with data, weights and bias."""
    reads = data_reads(node, axes)
    reads[1] = channel_read(node.input(1), channel_axis, node.output)
    if bias := node.optional_input(2):
        reads[2] = channel_read(bias, -1, node.output)
    return reads


def covering_axis(axis: int, scale: Exact, first: Array, last: Array) -> AxisMap:
    """The tightest map of this scale under which output i reads inputs `first[i]` to `last[i]`."""
    numerator, denominator = scale.numerator, scale.denominator
    index = np.arange(len(first), dtype=np.int64)
    shift = int((first - index * numerator // denominator).min())
    excess = int(((last.astype(np.int64) - shift) * denominator - (index + 1) * numerator).max())
    return AxisMap(axis, scale, ratio(excess + 1, denominator), shift)
