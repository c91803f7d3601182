"""Estimates of what a compiled file holds, for plans that are never encoded: weights and command streams."""

import math
import struct

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.reads import has_constant_parameters
from npuviz.compiler.program.weights import WeightFormat, WeightInput, Zstandard
from npuviz.compiler.stripes import whole
from npuviz.compiler.targets.ethos_u.accelerators import RECORD_BYTES, Accelerator
from npuviz.frozen import frozen
from npuviz.text.units import round_up

# Fitted to Vela's encoder on the layers of 18 public models.
_CODING_LOSS, _ZERO_RUN_LOSS, _FRAME_BYTES = 1.02, 1.3, 8
# A stream sets only the registers that change, so an operation that repeats the last one is short.
NEW_OPERATION_BYTES, WEIGHT_REGISTER_BYTES, REPEATED_OPERATION_BYTES, DMA_BYTES = 62, 38, 24, 28
PAYLOAD_BYTES = 200
"""The header of a stream, and the registers that are set only once."""
_MASKED = b"m"
_PRUNED_SHARE, _FEWEST_TO_MASK = 0.5, 1024


@frozen
class _EstimatedMlw(Zstandard):
    """Arm's weight coding, which also has to code the zeros that pad the weights to the MAC array."""

    buffer_margin = 0.05

    channel_step: int
    """Output channels are padded to a multiple of this."""

    def encode(self, raw: bytes) -> bytes:
        """Zstandard is poor at scattered zeros, so pruned weights become a mask and the other values."""
        values = np.frombuffer(raw, np.uint8)
        if len(raw) < _FEWEST_TO_MASK or np.count_nonzero(values) > len(raw) * (1 - _PRUNED_SHARE):
            return super().encode(raw)
        mask, others = (
            self.compress(np.packbits(values).tobytes()),
            self.compress(values[values > 0].tobytes()),
        )
        masked = _MASKED + struct.pack("<II", len(raw), len(mask)) + mask + others
        return min(super().encode(raw), masked, key=len)

    def decode(self, data: bytes) -> bytes:
        if not data.startswith(_MASKED):
            return super().decode(data)
        count, mask_bytes = struct.unpack_from("<II", data, len(_MASKED))
        frames = data[len(_MASKED) + struct.calcsize("<II") :]
        values = np.unpackbits(np.frombuffer(super().decode(frames), np.uint8), count=count)
        values[values > 0] = np.frombuffer(super().decode(frames[mask_bytes:]), np.uint8)
        return values.tobytes()

    def stored_bytes(self, source: WeightInput, weights: Array, coded: bytes) -> int:
        quantisation = source.tensor.quantisation
        zeros = int(np.count_nonzero(weights == (quantisation.zero_point if quantisation else 0)))
        padding = self._padded_count(weights.shape, source.channel_axis or 0) - weights.size
        zero_runs = _mask_bytes(weights.size + padding, zeros + padding) - _mask_bytes(weights.size, zeros)
        estimate = _CODING_LOSS * len(coded) + _ZERO_RUN_LOSS * zero_runs - _FRAME_BYTES
        # It has no runs of other values, so even the ones that make a MEAN take a bit each.
        return max(round(estimate), len(coded), (weights.size - zeros) // 8)

    def _padded_count(self, shape: tuple[int, ...], channel_axis: int) -> int:
        """Either kernel positions go in fours, or input channels in thirty-twos."""
        channels = shape[channel_axis]
        depth = 1 if channel_axis else shape[-1]
        positions = math.prod(shape) // max(channels * depth, 1)
        part_kernel = round_up(positions, 4) * (1 if channel_axis else round_up(depth, 8))
        each = part_kernel if depth <= 8 else min(part_kernel, positions * round_up(depth, 32))
        return round_up(channels, self.channel_step) * each


def weight_format(accelerator: Accelerator) -> WeightFormat:
    channel_step = 8 if accelerator.family == "u85" else accelerator.microblocks[0][2]
    return WeightFormat(channel_group=16, bytes_per_channel=RECORD_BYTES, codec=_EstimatedMlw(channel_step))


def _mask_bytes(count: int, zeros: int) -> float:
    """The least that it takes to say which of so many values are zero."""
    return -sum(part * math.log2(part / count) for part in (zeros, count - zeros) if part) / 8


def operation_count(node: Node) -> int:
    """About how many hardware operations it takes to compute the whole of a lowered node."""
    from npuviz.compiler.targets.ethos_u.lowering.moves import MOVERS, moves
    from npuviz.compiler.targets.ethos_u.lowering.primitives import HardwareOp

    if isinstance(node.op, HardwareOp):
        return node.op.piece_count(node, whole(node.output.shape))
    return len(moves(node)) if type(node.op) in MOVERS and has_constant_parameters(node) else 1
