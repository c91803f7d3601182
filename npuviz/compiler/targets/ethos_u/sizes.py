"""Estimates of what a compiled file holds, for plans that are never encoded: weights and command streams."""

import math

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.reads import has_constant_parameters
from npuviz.compiler.program.weights import WeightFormat, WeightInput, Zstandard
from npuviz.compiler.stripes import whole
from npuviz.text.units import round_up

# Fitted to Vela's encoder on the layers of 18 public models.
_CODING_LOSS, _ZERO_RUN_LOSS, _FRAME_BYTES = 1.02, 1.3, 8
# A stream sets only the registers that change, so an operation that repeats the last one is short.
NEW_OPERATION_BYTES, WEIGHT_REGISTER_BYTES, REPEATED_OPERATION_BYTES, DMA_BYTES = 62, 38, 24, 28
PAYLOAD_BYTES = 200
"""The header of a stream, and the registers that are set only once."""


class _EstimatedMlw(Zstandard):
    """Arm's weight coding, which also has to code the zeros that pad the weights to the MAC array."""

    buffer_margin = 0.05

    def stored_bytes(self, source: WeightInput, weights: Array, coded_bytes: int) -> int:
        quantisation = source.tensor.quantisation
        zeros = int(np.count_nonzero(weights == (quantisation.zero_point if quantisation else 0)))
        padding = _padded_count(weights.shape, source.channel_axis or 0) - weights.size
        zero_runs = _mask_bytes(weights.size + padding, zeros + padding) - _mask_bytes(weights.size, zeros)
        estimate = _CODING_LOSS * coded_bytes + _ZERO_RUN_LOSS * zero_runs - _FRAME_BYTES
        return max(round(estimate), coded_bytes)


# A 40-bit bias, a 32-bit scale and a shift for each channel.
WEIGHT_FORMAT = WeightFormat(channel_group=16, bytes_per_channel=10, codec=_EstimatedMlw())


def _padded_count(shape: tuple[int, ...], channel_axis: int) -> int:
    """Channels go in eights. Either kernel positions go in fours, or input channels in thirty-twos."""
    channels = shape[channel_axis]
    depth = 1 if channel_axis else shape[-1]
    positions = math.prod(shape) // max(channels * depth, 1)
    part_kernel = round_up(positions, 4) * (1 if channel_axis else round_up(depth, 8))
    each = part_kernel if depth <= 8 else min(part_kernel, positions * round_up(depth, 32))
    return round_up(channels, 8) * each


def _mask_bytes(count: int, zeros: int) -> float:
    """The least that it takes to say which of so many values are zero."""
    return -sum(part * math.log2(part / count) for part in (zeros, count - zeros) if part) / 8


def operation_count(node: Node) -> int:
    """About how many hardware operations it takes to compute the whole of a lowered node."""
    from npuviz.compiler.targets.ethos_u.lowering.moves import MOVERS, moves
    from npuviz.compiler.targets.ethos_u.lowering.primitives import HardwareOp

    if isinstance(node.op, HardwareOp):
        return len(node.op.pieces(node, whole(node.output.shape)))
    return len(moves(node)) if type(node.op) in MOVERS and has_constant_parameters(node) else 1
