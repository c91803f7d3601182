"""Where the hardware finds a command's operands."""

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

from npuviz.compiler.program.commands import Operand
from npuviz.compiler.program.layout import DEPTH, HEIGHT, LINEAR, WIDTH, padded
from npuviz.compiler.stripes import Region
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH
from npuviz.compiler.targets.ethos_u.operation import ELEMENT_BYTES, FeatureMap, Tiles

CONSTANTS, ARENA, FAST = range(3)
"""The regions, as TFLite Micro's kernel hands them to the driver."""


class Stored(NamedTuple):
    """A tensor in a region of the NPU's memory."""

    region: int
    base: int
    dtype: str
    itemsize: int
    strides: tuple[int, ...]
    """Bytes to the next index on each axis. In bricks, the last is to the next brick."""
    shift: tuple[int, ...]
    """Added to an index of the tensor, it gives the index in the buffer."""
    bricks: bool = False
    ring_rows: int | None = None
    channels: int = 0
    """Where the tensor's channels end in the buffer."""

    @classmethod
    def of(cls, operand: Operand, region: int, base: int) -> "Stored":
        tensor, _, site, shift = operand
        size, shape = tensor.itemsize, padded(site.shape, site.brick)
        strides = tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        if site.brick != LINEAR:
            strides = (*strides[:WIDTH], BRICK_DEPTH * size, shape[WIDTH] * BRICK_DEPTH * size)
        ring_rows = shape[HEIGHT] if site.wraps else None
        channels = shift[-1] + tensor.shape[-1] if shift else 1
        return cls(
            region, base, tensor.dtype, size, strides, shift, site.brick != LINEAR, ring_rows, channels
        )

    def address(self, index: Sequence[int]) -> int:
        place = [at + by for at, by in zip(index, self.shift, strict=True)]
        within_brick = 0
        if self.ring_rows:
            place[HEIGHT] %= self.ring_rows
        if self.bricks:
            place[DEPTH], within_brick = divmod(place[DEPTH], BRICK_DEPTH)
        return self.base + sum(map(operator.mul, place, self.strides)) + within_brick * self.itemsize

    def rows_before_wrap(self, row: int) -> float:
        return self.ring_rows - (row + self.shift[HEIGHT]) % self.ring_rows if self.ring_rows else math.inf

    def feature_map(self, box: Region, axes: Sequence[int | None], dtype: str, offset: int) -> FeatureMap:
        """`axes` are the tensor's axes that the hardware takes as height, width and depth."""
        start = [span.start for span in box]
        height, width, depth = (1 if axis is None else len(box[axis]) for axis in axes)
        down, across = (
            depth * self.itemsize if axis is None else self.strides[axis] * box[axis].step
            for axis in axes[:2]
        )
        bricks = self.bricks and axes[2] == DEPTH and depth > 1
        if self.bricks and not bricks:
            assert all(axis != DEPTH or len(box[DEPTH]) <= BRICK_DEPTH for axis in axes), "it must be NHWC"
            down, across = (
                self.itemsize if axis == DEPTH else own
                for axis, own in zip(axes, (down, across), strict=False)
            )
        strides = (
            (down, self.strides[WIDTH], self.strides[DEPTH])
            if bricks
            else (down, across, ELEMENT_BYTES[dtype])
        )
        tiles = None
        if self.ring_rows and (rows := int(self.rows_before_wrap(start[HEIGHT]))) < len(box[HEIGHT]):
            wrapped = self.address([start[0], start[HEIGHT] + rows, *start[WIDTH:]]) + offset
            tiles = (
                Tiles(rows, rows, width, (0, wrapped, 0))
                if axes[0] == HEIGHT
                else Tiles(height, height, rows, (wrapped, 0, 0))
            )
        address = self.address(start) + offset
        return FeatureMap(self.region, address, dtype, (height, width, depth), strides, bricks, tiles)
