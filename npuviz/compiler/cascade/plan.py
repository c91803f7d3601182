"""One way to run a run of consecutive parts."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from npuviz.compiler.cascade.bands import Band, Banding
from npuviz.compiler.cascade.overlap import Overlap
from npuviz.compiler.cascade.parts import DEPTH, HEIGHT, Part
from npuviz.compiler.cascade.prices import Prices, PriceTable
from npuviz.compiler.cascade.residency import Residency
from npuviz.compiler.cascade.storage import Storage, padded
from npuviz.compiler.cascade.walk import Walk
from npuviz.compiler.ir import Shape
from npuviz.compiler.targets.memory import Memory
from npuviz.text.units import round_up

WeightMode = Literal["streamed", "single", "double"]


class Plan(NamedTuple):
    sram_bytes: int
    """Everything live while it runs, tensors that only pass by included."""
    cycles: int
    first: int
    walk: Walk
    pace_index: int
    banding: Banding
    weights: WeightMode
    overlap: Overlap | None
    staging_bytes: int
    residency: Residency

    @property
    def last(self) -> int:
        return self.walk.last

    @property
    def members(self) -> range:
        return range(self.first, self.walk.last + 1)

    @property
    def pace(self) -> float:
        return self.walk.paces[self.pace_index]

    @property
    def cuts_depth(self) -> bool:
        return self.banding.cut is not None and self.banding.cut.axis == DEPTH

    def part(self, index: int) -> Part:
        return self.walk.chain.parts[index]

    def bands(self, index: int) -> list[Band]:
        return self.banding.bands(index, self.part(index))

    def heights(self, index: int) -> list[int]:
        """The height of each of a part's stripes in one band."""
        return [
            height for height in self.walk.heights(index)[self.walk.ticks(self.pace_index)].tolist() if height
        ]

    def memory_of(self, storage: Storage) -> Memory:
        rolls = self.walk.rolls(storage, self.first)
        return self.residency.memory.sram if rolls else self.residency.home(storage)

    def price_table(self, index: int, band: Band, prices: Prices) -> PriceTable:
        part = self.part(index)
        operands = prices.operands(self.walk.chain, part, self.memory_of)
        return prices.table(part, len(band.columns), len(band.channels), operands, self.weights != "streamed")

    def stripes(self) -> Iterator[tuple[int, range]]:
        """The stripes of each band in run order, each as its part's index and its rows."""
        ticks, members = self.walk.ticks(self.pace_index), self.members
        starts = np.array([self.walk.start[index][ticks] for index in members]).T
        stops = np.array([self.walk.stop[index][ticks] for index in members]).T
        working = stops > starts
        columns = working.nonzero()[1].tolist(), starts[working].tolist(), stops[working].tolist()
        return ((members[member], range(start, stop)) for member, start, stop in zip(*columns, strict=True))

    def rings(self) -> dict[Storage, Shape]:
        """The shape that each rolling buffer holds, before padding to bricks."""
        born = (storage for index in self.members for storage in self.residency.born[index])
        return {
            storage: (
                1,
                int(self.walk.ring_rows(storage)[self.pace_index]),
                *ring_row(self.walk, self.banding, storage),
            )
            for storage in born
            if self.walk.rolls(storage, self.first)
        }

    def weight_buffers(self) -> dict[int, int]:
        """By part, the size of its weight buffer; double buffering takes two."""
        if self.weights == "streamed":
            return {}
        return {
            index: max(weight_slices(self.part(index), self.bands(index), self.banding))
            for index in self.members
            if self.part(index).weights
        }


def ring_row(walk: Walk, banding: Banding, storage: Storage) -> Shape:
    """The width and depth of a rolling buffer: those of its widest band."""
    if banding.cut is None:
        return storage.root.shape[HEIGHT + 1 :]
    bands = banding.bands(storage.first, walk.chain.parts[storage.first])
    return max(len(band.columns) for band in bands), max(len(band.channels) for band in bands)


def ring_bytes(storage: Storage, shape: Shape, alignment: int) -> int:
    return round_up(math.prod(padded(shape, storage.brick)) * storage.root.itemsize, alignment)


def weight_slices(part: Part, bands: list[Band], banding: Banding) -> list[int]:
    """The bytes of each load into a part's weight buffer. Only a cut in depth needs more than one."""
    assert part.weights is not None
    if banding.cut is None or banding.cut.axis != DEPTH:
        return [part.weights.size]
    return [len(part.weights.byte_range(band.channels)) for band in bands]
