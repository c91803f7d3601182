"""The SRAM and cycles of a cascade at every pace, kept up to date as it grows towards the input."""

import math
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from npuviz.compiler.cascade import overlap
from npuviz.compiler.cascade.bands import Banding
from npuviz.compiler.cascade.overlap import Overlap
from npuviz.compiler.cascade.parts import DEPTH
from npuviz.compiler.cascade.plan import Plan, WeightMode, ring_row, weight_slices
from npuviz.compiler.cascade.prices import Operand, Prices
from npuviz.compiler.cascade.residency import Residency
from npuviz.compiler.cascade.storage import Storage, padded
from npuviz.compiler.cascade.walk import WHOLE, Walk
from npuviz.compiler.ir import Array
from npuviz.compiler.targets.memory import Memory


class Option(NamedTuple):
    """A plan without what all plans of one costing share. Most are dominated and never become one."""

    sram_bytes: int
    cycles: int
    pace_index: int
    weights: WeightMode
    overlap: Overlap | None


class Costing:
    def __init__(self, walk: Walk, residency: Residency, prices: Prices, banding: Banding) -> None:
        self.walk = walk
        self.residency = residency
        self.prices = prices
        self.banding = banding
        self.first = walk.last + 1
        self.whole_bytes = residency.live_bytes[walk.last] - residency.dying_bytes[walk.last]
        self._no_bytes: Array = np.zeros(len(walk.paces), np.int64)
        self.ring_bytes = self._no_bytes
        self._inputs: list[Storage] = []
        self._weight_bytes = 0
        self._weight_cycles = 0
        # Row 0 is with weights streamed, and row 1 with them buffered.
        self._cycles = np.zeros((2, len(walk.paces)), np.int64)
        self._part_cycles: dict[int, Array] = {}
        self._part_staging: dict[int, Array] = {}

    def extend_to(self, first: int) -> None:
        while self.first > first:
            self._extend()

    def least_buffered_cycles(self) -> int:
        """A bound on what buffering the weights in slices could reach: their loads wholly hidden."""
        return max(int(self._cycles[1].min()), self._weight_cycles)

    def _extend(self) -> None:
        self.first -= 1
        chain, part = self.walk.chain, self.walk.chain.parts[self.first]
        self.whole_bytes += self.residency.dying_bytes[self.first]
        if self.first in chain.inline:
            return
        for storage in self.residency.born[self.first]:
            if self.walk.rolls(storage, self.first):
                self._roll(storage)
        self._inputs += [chain.storage(read.tensor) for read in part.reads if not read.tensor.is_constant]
        if part.on_npu:
            self._price(self.first)
        if part.weights:
            slices = weight_slices(part, self.banding.bands(self.first, part), self.banding)
            self._weight_bytes += max(slices)
            self._weight_cycles += sum(map(self.prices.weight_load, slices))

    def options(self) -> Iterator[Option]:
        sram = (self.whole_bytes + self.ring_bytes + self._staging_bytes()).tolist()
        overlaps = list(self._overlaps())
        for weights, buffer_bytes, cycles in self._weight_modes():
            for pace_index, pace_cycles in cycles:
                yield Option(sram[pace_index] + buffer_bytes, pace_cycles, pace_index, weights, None)
            by_pace = dict(cycles)
            for pace_index, reuse, saved, slide_cycles in overlaps:
                size = sram[pace_index] + buffer_bytes - saved
                yield Option(size, by_pace[pace_index] + slide_cycles, pace_index, weights, reuse)

    def plan(self, option: Option) -> Plan:
        sram_bytes, cycles, pace_index, weights, reuse = option
        staging = int(self._staging_bytes()[pace_index]) if self._part_staging else 0
        return Plan(
            sram_bytes,
            cycles,
            self.first,
            self.walk,
            pace_index,
            self.banding,
            weights,
            reuse,
            staging,
            self.residency,
        )

    def _roll(self, storage: Storage) -> None:
        width, depth = padded((1, 1, *ring_row(self.walk, self.banding, storage)), storage.brick)[2:]
        brick_rows, alignment = storage.brick[0], self.prices.memory.alignment
        rows = -(-self.walk.ring_rows(storage) // brick_rows).astype(np.int64) * brick_rows
        self.ring_bytes = (
            self.ring_bytes - (-rows * (width * depth * storage.root.itemsize) // alignment) * alignment
        )
        self.whole_bytes -= self.residency.sram_bytes(storage)
        if not self.residency.holds(storage):
            for index in {*storage.readers, *storage.writers} & self._part_cycles.keys():
                self._price(index)

    def _memory_of(self, storage: Storage) -> Memory:
        return (
            self.prices.memory.sram if self.walk.rolls(storage, self.first) else self.residency.home(storage)
        )

    def _operands(self, index: int) -> tuple[Operand, ...]:
        return self.prices.operands(self.walk.chain, self.walk.chain.parts[index], self._memory_of)

    def _price(self, index: int) -> None:
        walk, part, staged = self.walk, self.walk.chain.parts[index], self.prices.memory.staged
        heights, operands = walk.heights(index), self._operands(index)
        cycles = np.zeros(self._cycles.shape, np.int64)
        staging = self._no_bytes
        for size, count in self.banding.band_sizes(index, part).items():
            table = self.prices.table(part, *size, operands, buffered=True)
            cycles += walk.total(table.cycles[heights]) * count
            if part.weights and self._may_stream():
                streamed = self.prices.table(part, *size, operands, buffered=False)
                cycles[0] += walk.total((streamed.cycles - table.cycles)[heights]) * count
            if staged:
                staging = np.maximum(staging, walk.most(table.staging_bytes[heights]))
        self._cycles += cycles - self._part_cycles.get(index, 0)
        self._part_cycles[index] = cycles
        if staged:
            self._part_staging[index] = staging

    def _staging_bytes(self) -> Array:
        """Commands run one at a time, so all parts share one staging buffer."""
        return reduce(np.maximum, self._part_staging.values(), self._no_bytes)

    def _may_stream(self) -> bool:
        return not self.prices.memory.staged and not self._slices_weights()

    def _slices_weights(self) -> bool:
        """A lone part is cut in depth only so that its weights pass through a smaller buffer."""
        cut = self.banding.cut
        return cut is not None and cut.axis == DEPTH and len(self.banding.spans) == 1

    def _weight_modes(self) -> Iterator[tuple[WeightMode, int, list[tuple[int, int]]]]:
        streamed, buffered = self._cycles.tolist()
        if not self._weight_bytes or self._may_stream():
            yield "streamed", 0, list(enumerate(streamed))
        if self._weight_bytes:
            single = [cycles + self._weight_cycles for cycles in buffered]
            yield "single", self._weight_bytes, list(enumerate(single))
            if self._slices_weights():
                hidden = [(index, self._hidden_load_cycles(index)) for index in self._double_buffered_paces()]
                yield (
                    "double",
                    2 * self._weight_bytes,
                    [(index, single[index] - saved) for index, saved in hidden],
                )

    def _double_buffered_paces(self) -> list[int]:
        staged = self.prices.memory.staged
        return [index for index, pace in enumerate(self.walk.paces) if staged or pace == WHOLE]

    def _hidden_load_cycles(self, pace_index: int) -> int:
        """Each slice is loaded during the first stripe of the one before, while that leaves the port free."""
        part = self.walk.chain.parts[self.first]
        height = min(part.rows, math.ceil(min(self.walk.paces[pace_index], part.rows)))
        bands = self.banding.bands(self.first, part)
        size = len(bands[0].columns), len(bands[0].channels)
        table = self.prices.table(part, *size, self._operands(self.first), buffered=True)
        busy = table.detail.ports.get(self.prices.memory.constants.name)
        free = int(table.compute[height]) - (0 if busy is None else math.ceil(busy[height - 1]))
        return sum(
            min(free, self.prices.weight_load(n)) for n in weight_slices(part, bands, self.banding)[1:]
        )

    def _overlaps(self) -> Iterator[tuple[int, Overlap, int, int]]:
        """The paces at which the output can overlap an input, with the bytes saved and the cycles added."""
        walk = self.walk
        if self.banding.cut is not None:
            return
        if (
            self.first == walk.last
            and WHOLE in walk.paces
            and (reuse := overlap.in_place(self.residency, self.first))
        ):
            yield walk.paces.index(WHOLE), reuse, reuse.source.size, 0
            return
        source = overlap.reusable_input(walk, self.first, self._inputs, self.residency)
        if source is None:
            return
        output = walk.chain.storage(walk.chain.parts[walk.last].writes[0])
        slides = bool(source.writers)
        for pace_index, shift in enumerate(
            overlap.shifts(walk, self.first, source, self.prices.memory.alignment).tolist()
        ):
            if shift < output.size:
                reuse = Overlap(source, output, shift, slides and shift > 0)
                cycles = self.prices.slide(source.size, shift) if reuse.slides else 0
                yield pace_index, reuse, source.size + output.size - reuse.size, cycles
