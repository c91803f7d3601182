"""Where the hardware cannot give the value of LiteRT's reference kernel, and by how much it can differ."""

import math
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from npuviz.compiler.ops.arithmetic.encoding import stored_bounds, zero_point_of
from npuviz.compiler.ops.arithmetic.fixed_point import round_half_away
from npuviz.compiler.ops.lowered import Tabled
from npuviz.compiler.ops.running import run_node
from npuviz.compiler.targets.ethos_u.lowering.convolution import channel_factors, largest_sums
from npuviz.compiler.targets.ethos_u.lowering.matrix import has_short_sums
from npuviz.compiler.targets.ethos_u.lowering.operators import TABLED, hardware_nodes
from npuviz.compiler.targets.ethos_u.lowering.primitives import HardwareOp, WeightedOp
from npuviz.compiler.targets.ethos_u.lowering.scales import tie_breaking_scales
from npuviz.compiler.targets.ethos_u.lowering.tables import reference_values, rising_values
from npuviz.compiler.targets.ethos_u.operation import OperandScale, OperationKind as Kind, Rounding, Scale

LSTM_TOLERANCE = 3
"""Measured, and not proved: each time step starts from the last one's rounding."""
_LARGEST_EXACT_POOL = 1 << 14


def tolerance(node: Node) -> int:
    op = node.op
    if isinstance(op, ops.FullyConnected):
        return _dense_tolerance(node)
    if isinstance(op, Tabled):
        table, steps = op.looked_up(rising_values(op.head.output)).astype(np.int64), tolerance(op.head)
        return int(np.ptp(sliding_window_view(table, min(steps + 1, len(table))), axis=1).max())
    if isinstance(op, ops.Lstm):
        return LSTM_TOLERANCE
    if any(map(_may_overflow, hardware_nodes(node))):
        return (1 << 8 * node.output.itemsize) - 1
    if not node.inputs or node.input().dtype != "int16":
        return 0
    if isinstance(op, ops.AveragePool2D):
        return int(math.prod(op.window) > _LARGEST_EXACT_POOL)
    return _worst_of_all_inputs(node) if isinstance(op, (*TABLED, ops.Neg, ops.LeakyRelu)) else 0


def _may_overflow(step: Node) -> bool:
    """For a factor above 1, LiteRT shifts left in 32 bits and wraps round. The hardware saturates.

    It takes the tiny output scale that calibration gives to a tensor which never left zero.
    """
    op = step.op
    if not isinstance(op, HardwareOp) or op.arithmetic.rounding is not Rounding.DOUBLE:
        return False
    if isinstance(op, WeightedOp):
        channels = range(step.output.shape[-1])
        _, multipliers, shifts = op.scale_records(step, channels)
        if shifts.min() >= 31 or multipliers.max() == 1:
            return False
        return bool(
            (largest_sums(step, op.weights(step, channels)) >> np.minimum(shifts, 31))[shifts < 31].any()
        )
    multiplier, shift = op.arithmetic.scale or Scale()
    bits = 8 * step.input().itemsize
    if op.arithmetic.kind is Kind.MUL:
        bits = min(2 * bits, 30)
    elif op.arithmetic.kind in (Kind.ADD, Kind.SUB) and op.arithmetic.a_scale != OperandScale():
        bits = 28 if bits == 8 else 30
    return multiplier > 1 and shift < min(bits, 31)


def _dense_tolerance(node: Node) -> int:
    """Both roundings rise with the sum, so it is enough that they agree around each step of the output."""
    if node.output.itemsize > 2:
        return 1 << (1 if has_short_sums(node) else 16)
    if not has_short_sums(node) or (not node.input(1).is_constant and channel_factors(node).size > 1):
        return 1
    highest = max(abs(bound - zero_point_of(node.output)) for bound in stored_bounds(node.output))
    for factor in np.unique(channel_factors(node)):
        multiplier, shift = tie_breaking_scales(factor)
        edges = np.minimum((np.arange(highest) + 0.5) / max(factor, 2.0**-32), 2**31 - 2).astype(np.int64)
        sums = np.outer((1, -1), edges + np.array([[-1], [0], [1]]))
        if not np.array_equal(
            (sums * multiplier + (1 << shift >> 1)) >> shift, round_half_away(sums * factor)
        ):
            return 1
    return 0


def _worst_of_all_inputs(node: Node) -> int:
    every = rising_values(node.input())
    data, output = (replace(tensor, shape=every.shape) for tensor in (node.input(), node.output))
    values = {data: every}
    for step in hardware_nodes(replace(node, inputs=(data,), outputs=(output,))):
        inputs = [step.input(port) for port in range(len(step.inputs))]
        (values[step.output],) = run_node(step, [values.get(tensor, tensor.data) for tensor in inputs])
    return int(np.abs(values[output].astype(np.int64) - reference_values(node, every)).max())
