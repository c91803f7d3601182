"""Weights as an NPU reads them: a coded stream in groups of output channels."""

import itertools
import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import zstandard

from npuviz.compiler.ir import Array, Role, Shape, Tensor
from npuviz.frozen import frozen
from npuviz.text.units import round_up

_FASTEST_LEVEL = 1
_SHORTEST_WORTH_CODING = 256


@frozen
class WeightCodec:
    """How a family of NPUs stores weights. This one stores them as they are."""

    buffer_margin = 0.0
    """Added to a weight buffer, where the real encoder may need more than this codec's estimate."""

    def encode(self, raw: bytes) -> bytes:
        return raw

    def decode(self, data: bytes) -> bytes:
        return data

    def stored_bytes(self, source: "WeightInput", weights: Array, coded: bytes) -> int:
        """What the device's own format takes for one group. It is never less than `coded` takes."""
        return len(coded)


class Zstandard(WeightCodec):
    """Vendors' coders use run lengths and variable-length codes. Zstandard does much the same to weights.

    So its size estimates theirs, and the simulator has real bytes to move and decode. Deflate gives the
    same sizes, but takes fifteen times as long.
    """

    def encode(self, raw: bytes) -> bytes:
        if len(raw) < _SHORTEST_WORTH_CODING:
            return raw
        return min(raw, self.compress(raw), key=len)

    def compress(self, raw: bytes) -> bytes:
        return _compressor(threading.get_ident()).compress(raw)

    def decode(self, data: bytes) -> bytes:
        return zstandard.decompress(data)


@lru_cache(maxsize=8)
def _compressor(thread: int) -> zstandard.ZstdCompressor:
    """Making one takes longer than coding a group, and two threads must not share it."""
    return zstandard.ZstdCompressor(_FASTEST_LEVEL)


@frozen
class WeightFormat:
    """Weights are encoded in groups of output channels, so that a depth stripe reads only its own."""

    channel_group: int = 16
    bytes_per_channel: int = 4
    """Bias and scale."""
    codec: WeightCodec = WeightCodec()


class WeightInput(NamedTuple):
    port: int
    tensor: Tensor
    channel_axis: int | None
    """None if it cannot be cut by output channel."""


class _Group(NamedTuple):
    data: bytes
    coded: bool
    header_bytes: int
    shapes: list[Shape]
    """Of its part of each input."""


@frozen(eq=False)
class WeightStream:
    """Each group holds its channels' biases and scales, then their weights."""

    inputs: tuple[WeightInput, ...]
    """Weights first."""
    channels: int
    format: WeightFormat
    alignment: int

    @cached_property
    def group_channels(self) -> int:
        divisible = all(source.channel_axis is not None for source in self.inputs)
        return self.format.channel_group if divisible else max(self.channels, 1)

    @property
    def size(self) -> int:
        return self._offsets[-1]

    @cached_property
    def tensor(self) -> Tensor:
        """The stream as commands see it."""
        return Tensor(self.inputs[0].tensor.name, (self.size,), "uint8", role=Role.CONSTANT)

    def byte_range(self, channels: range) -> range:
        groups = self._groups_of(channels)
        return range(self._offsets[groups.start], self._offsets[groups.stop])

    def buffer_bytes(self, nbytes: int) -> int:
        """The size of a buffer for so many bytes of this stream."""
        return round_up(nbytes + int(nbytes * self.format.codec.buffer_margin), self.alignment)

    def encoded(self) -> bytes:
        return b"".join(group.data for group in self._groups)

    def decode(self, data: bytes, channels: range) -> dict[int, Array]:
        """The values of `channels` by port, from the bytes of their `byte_range`."""
        pieces, start, indices = [], 0, self._groups_of(channels)
        for group in self._groups[indices.start : indices.stop]:
            pieces.append(self._decode_group(group, data[start : start + len(group.data)]))
            start += len(group.data)
        return {
            source.port: np.concatenate(parts, axis=source.channel_axis or 0)
            for source, parts in zip(self.inputs, zip(*pieces, strict=True), strict=True)
        }

    def _groups_of(self, channels: range) -> range:
        return range(channels.start // self.group_channels, -(-channels.stop // self.group_channels))

    @cached_property
    def _offsets(self) -> list[int]:
        return [0, *itertools.accumulate(len(group.data) for group in self._groups)]

    @cached_property
    def _groups(self) -> list[_Group]:
        return [self._encode_group(index) for index in self._groups_of(range(self.channels))]

    def _group_values(self, index: int) -> list[Array]:
        cut = slice(index * self.group_channels, (index + 1) * self.group_channels)
        return [
            tensor.values if axis is None else tensor.values[(slice(None),) * axis + (cut,)]
            for _, tensor, axis in self.inputs
        ]

    def _header_bytes(self, index: int, biases: Sequence[Array]) -> int:
        channels = min(self.group_channels, self.channels - index * self.group_channels)
        return max(channels * self.format.bytes_per_channel, sum(bias.nbytes for bias in biases))

    def _encode_group(self, index: int) -> _Group:
        weights, *biases = self._group_values(index)
        header = b"".join(bias.tobytes() for bias in biases).ljust(self._header_bytes(index, biases), b"\0")
        raw = weights.tobytes()
        body = self.format.codec.encode(raw)
        size = len(header) + self.format.codec.stored_bytes(self.inputs[0], weights, body)
        aligned = (header + body).ljust(round_up(size, self.alignment), b"\0")
        return _Group(aligned, body is not raw, len(header), [part.shape for part in (weights, *biases)])

    def _decode_group(self, group: _Group, data: bytes) -> list[Array]:
        body = data[group.header_bytes :]
        if group.coded:
            body = self.format.codec.decode(body)
        parts, start = [np.ndarray(group.shapes[0], self.inputs[0].tensor.numpy_dtype, body)], 0
        for source, shape in zip(self.inputs[1:], group.shapes[1:], strict=True):
            parts.append(np.ndarray(shape, source.tensor.numpy_dtype, data, start))
            start += parts[-1].nbytes
        return parts
