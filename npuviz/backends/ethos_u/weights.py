"""An operation's weights and scale records, from their bytes and to them.

Weights are (output channel, row, column, input channel), with the zero point removed. A stream holds them
in the order in which the MAC array takes them. It is a sequence of pieces, one for each block of output
channels, block of input channels and sub-kernel, and every piece has the same six axes:

    outer input group, output group, kernel position, inner input group, output in group, input in group

Each axis is padded with zeros. The families differ in the sizes, and in the order of pieces and positions.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from npuviz.backends.ethos_u.mlw import WeightError, decode_fast, decode_mlw
from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.accelerators import RECORD_BYTES, Accelerator
from npuviz.compiler.targets.ethos_u.arithmetic import ScaleRecords
from npuviz.compiler.targets.ethos_u.operation import AddressRange, Operation, OperationKind
from npuviz.compiler.targets.ethos_u.shram import LARGEST_SUBKERNEL, core_microblock
from npuviz.errors import NpuvizError

ALIGNMENT = 16
MOST_WEIGHTS = 1 << 27
"""In one stream."""

_U85_INTERLEAVE = 4
"""The U85's weight decoders take turns at so many output channels."""
_EMPTY = -1


class WeightOrder(NamedTuple):
    """All that decides how weights are laid out, apart from their shape and the NPU."""

    block_depth: int
    depthwise: bool = False
    part_kernel: bool = False
    input_bits: int = 8
    dilation: tuple[int, int] = (1, 1)
    # The rest are the U85's.
    stride: tuple[int, int] = (1, 1)
    microblock: tuple[int, int] | None = None
    sparse: bool = False
    fast: bool = False

    @classmethod
    def of(cls, operation: Operation) -> "WeightOrder":
        arithmetic = operation.arithmetic
        return cls(
            operation.block[2],
            arithmetic.kind is OperationKind.DEPTHWISE,
            operation.part_kernel,
            8 * operation.ifm.element_bytes,
            arithmetic.window.dilation,
            arithmetic.window.stride if arithmetic.u85 else (1, 1),
            operation.microblock,
            operation.sparse_weights,
            operation.fast_weights,
        )


def weight_shape(operation: Operation) -> tuple[int, int, int, int]:
    depth = 1 if operation.arithmetic.kind is OperationKind.DEPTHWISE else operation.ifm.shape[2]
    return operation.output_shape[2], *operation.arithmetic.window.size, depth


class EncodedWeights(NamedTuple):
    """For each core in turn its scale records, then its weights, so that one DMA moves them all."""

    data: bytes
    lengths: tuple[tuple[int, int], ...]
    """Of each core's records and weights: multiples of 16."""

    def ranges(self, region: int, address: int) -> tuple[tuple[AddressRange, ...], tuple[AddressRange, ...]]:
        """An operation's `weights` and `scales`, with `data` at this address."""
        ranges = []
        for length in (length for core in self.lengths for length in core):
            ranges.append(AddressRange(region, address if length else 0, length))
            address += length
        return tuple(ranges[1::2]), tuple(ranges[::2])


def encode_weights(
    accelerator: Accelerator, weights: Array, records: ScaleRecords, order: WeightOrder
) -> EncodedWeights:
    """For a U55 or U65. The compression is Vela's, since silicon is known to accept it."""
    try:
        from ethosu import mlw_codec
    except ImportError:
        raise NpuvizError("Writing Ethos-U weights needs Vela's codec: pip install 'npuviz[vela]'.") from None
    if weights.min() < -255 or weights.max() > 255:
        raise NpuvizError("An Ethos-U weight, less its zero point, must lie between -255 and 255.")
    cores, parts = accelerator.cores, []
    for core in range(cores):
        share = np.ascontiguousarray(weights[core::cores], np.int16)
        stream = b""
        if len(share):
            stream, _ = mlw_codec.reorder_encode(
                8,
                core_microblock(accelerator)[2],
                share,
                _share(order.block_depth, core, cores),
                order.depthwise,
                order.part_kernel,
                order.input_bits,
                *(LARGEST_SUBKERNEL // step for step in order.dilation),
            )
        parts.append((_encode_records(*(column[core::cores] for column in records)), bytes(stream)))
    lengths = tuple((len(scales), len(stream)) for scales, stream in parts)
    return EncodedWeights(b"".join(scales + stream for scales, stream in parts), lengths)


def _encode_records(*columns: Array) -> bytes:
    bias, multiplier, shift = (np.ascontiguousarray(column, "<i8") for column in columns)
    if np.any((bias + (1 << 39)) >> 40 | multiplier >> 32 | shift >> 6):
        raise NpuvizError(
            "An Ethos-U scale record holds a bias of 40 bits, a multiplier of 32 and a shift of 6."
        )
    fields = zip((bias, multiplier, shift), (5, 4, 1), strict=True)
    data = np.hstack([column.view(np.uint8).reshape(-1, 8)[:, :size] for column, size in fields]).tobytes()
    return data + bytes(-len(data) % ALIGNMENT)


def decode_records(
    accelerator: Accelerator, lists: Sequence[bytes], depth: int, accumulator_bits: int
) -> ScaleRecords:
    rows = np.zeros((depth, RECORD_BYTES), np.uint8)
    for core, data in enumerate(lists):
        share = rows[core :: len(lists)]
        if len(data) < share.size:
            raise WeightError(f"{len(share):,} channels need {share.size:,} bytes")
        share[...] = np.frombuffer(data, np.uint8, share.size).reshape(share.shape)

    def field(start: int, stop: int) -> Array:
        return rows[:, start:stop] @ (1 << 8 * np.arange(stop - start))

    if accelerator.family != "u85":
        bias_bytes, shift_at, multiplier_mask = 5, 9, (1 << 32) - 1
    else:
        bias_bytes, shift_at, multiplier_mask = (
            (4, 8, (1 << 31) - 1) if accumulator_bits == 32 else (6, 8, 0x7FFF)
        )
    sign = 1 << 8 * bias_bytes - 1
    bias, multiplier = (field(0, bias_bytes) ^ sign) - sign, field(bias_bytes, shift_at) & multiplier_mask
    return ScaleRecords(bias, multiplier, field(shift_at, shift_at + 1) & 63)


def decode_weights(
    accelerator: Accelerator, streams: Sequence[bytes], shape: tuple[int, int, int, int], order: WeightOrder
) -> Array:
    """Raises `WeightError` unless the streams hold exactly the weights of this shape."""
    outputs, *rest = shape
    if accelerator.family != "u85":
        cores = len(streams)
        shares = [
            _unscramble(
                decode_mlw(data, MOST_WEIGHTS),
                (_share(outputs, core, cores), *rest),
                _u55_layout(accelerator, order, _share(order.block_depth, core, cores)),
            )
            for core, data in enumerate(streams)
        ]
        weights = np.empty(shape, np.int16)
        for core, share in enumerate(shares):
            weights[core::cores] = share
        return weights

    layout, decoders = _u85_layout(accelerator, order), accelerator.cores
    if order.fast:
        turn = layout.output_group * layout.input_group * layout.position_unit
        values = decode_fast(streams[0])
        turns = values[: len(values) - len(values) % (turn * decoders)].reshape(-1, decoders, turn)
        decoded = [turns[:, decoder].ravel() for decoder in range(decoders)]
    else:
        decoded = [decode_mlw(data, MOST_WEIGHTS) for data in streams]
    each = _round_up(outputs, layout.output_group * decoders) // decoders
    shares = [_unscramble(values, (each, *rest), layout, padded=order.fast) for values in decoded]
    interleaved = np.stack([share.reshape(-1, _U85_INTERLEAVE, *rest) for share in shares], axis=1)
    return interleaved.reshape(-1, *rest)[:outputs]


class _Layout(NamedTuple):
    """Of one stream, with sizes in that stream's channels."""

    output_block: int
    output_group: int
    input_block: int
    input_group: int
    """An outer group's channels."""
    input_step: int
    """An inner group's."""
    subkernel: tuple[int, ...]
    position_unit: int
    """Kernel positions are padded to a multiple of this,"""
    position_gap: int = 0
    """and each such multiple is followed by so many more."""
    snake_stride: tuple[int, int] | None = None
    """On the U85, positions go to and fro, one phase of this stride at a time. So do the input blocks."""


def _u55_layout(accelerator: Accelerator, order: WeightOrder, block_depth: int) -> _Layout:
    if order.depthwise:
        inputs, unit = (1, 1, 1), 4
    elif order.part_kernel:
        inputs, unit = (16, 8, 8), 2 if order.input_bits == 16 else 4
    else:
        inputs, unit = (16, 16, 8) if order.input_bits == 16 else (32, 32, 8), 1
    subkernel = tuple(LARGEST_SUBKERNEL // step for step in order.dilation)
    return _Layout(max(block_depth, 1), core_microblock(accelerator)[2], *inputs, subkernel, unit)


def _u85_layout(accelerator: Accelerator, order: WeightOrder) -> _Layout:
    macs, decoders, wide = accelerator.macs, accelerator.cores, order.input_bits == 16
    group = macs // 8 // math.prod(order.microblock or (1, 1))
    if group < _U85_INTERLEAVE * decoders or order.block_depth < decoders:
        raise WeightError(f"{accelerator.name} has no such microblock or block")
    step, gap, stride = 16 if order.sparse else 8, 0, order.stride
    if order.depthwise:
        inputs, unit, gap = (1, 1, 1), 10, 0 if macs <= 256 and not wide else 2 if macs <= 512 else 6
    elif order.part_kernel:
        inputs, unit = (16, step if wide else 16, step), 10 if wide or order.sparse else 5
    else:
        block = 32 if macs <= 256 and group == 16 and not order.sparse else 64
        block = 128 if order.sparse and not wide else block
        inputs, unit, stride = (block, block, step), 1, (1, 1)
    subkernel = tuple(LARGEST_SUBKERNEL // each for each in order.dilation)
    return _Layout(order.block_depth // decoders, group // decoders, *inputs, subkernel, unit, gap, stride)


def _unscramble(values: Array, shape: tuple[int, ...], layout: _Layout, padded: bool = False) -> Array:
    outputs, height, width, depth = shape
    wrong_count = WeightError(
        f"their {len(values):,} values are not those of a kernel of shape {tuple(shape)}"
    )
    if math.prod(shape) > len(values):
        raise wrong_count
    group, step = layout.output_group, layout.input_step
    weights = np.zeros((outputs + group, height * width, _round_up(depth, layout.input_group)), np.int16)
    subkernels = [np.array(taps) for taps in _subkernels(height, width, layout)]
    placings = [(len(taps), np.flatnonzero(taps != _EMPTY), taps[taps != _EMPTY]) for taps in subkernels]
    start = 0
    for number, output in enumerate(range(0, outputs, layout.output_block)):
        output_count = _round_up(min(layout.output_block, outputs - output), group)
        backwards = layout.snake_stride and number % 2
        for first in range(0, depth, layout.input_block)[:: -1 if backwards else 1]:
            input_count = _round_up(min(layout.input_block, depth - first), layout.input_group)
            for positions, filled, taps in placings:
                stop = start + output_count * positions * input_count
                if stop > len(values):
                    raise wrong_count
                axes = (-1, output_count // group, positions, layout.input_group // step, group, step)
                ordered = values[start:stop].reshape(axes).transpose(1, 4, 2, 0, 3, 5)
                piece = ordered.reshape(output_count, positions, input_count)
                weights[output : output + output_count, taps, first : first + input_count] = piece[:, filled]
                start = stop
    if start != len(values) and not padded:
        raise wrong_count
    return weights[:outputs, :, :depth].reshape(shape)


def _subkernels(height: int, width: int, layout: _Layout) -> Iterator[list[int]]:
    """For each, the positions in the stream's order, as row * width + column or `_EMPTY`."""
    tall, wide = layout.subkernel
    corners = [(top, left) for top in range(0, height, tall) for left in range(0, width, wide)]
    if layout.snake_stride:
        corners.sort(key=lambda corner: corner[::-1])
    down, across = layout.snake_stride or (1, 1)
    for top, left in corners:
        rows, columns = range(top, min(top + tall, height)), range(left, min(left + wide, width))
        taps = [
            row * width + column
            for row_phase in range(down)
            for column_phase in range(across)
            for number, row in enumerate(rows[row_phase::down])
            for column in columns[column_phase::across][:: -1 if layout.snake_stride and number % 2 else 1]
        ]
        unit = layout.position_unit
        taps += [_EMPTY] * (-len(taps) % unit)
        gap = [_EMPTY] * layout.position_gap
        yield [tap for start in range(0, len(taps), unit) for tap in taps[start : start + unit] + gap]


def _share(count: int, core: int, cores: int) -> int:
    return (count + cores - 1 - core) // cores


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
