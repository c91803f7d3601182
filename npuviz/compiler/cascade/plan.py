"""Plans: the SRAM and cycles of one way to run consecutive parts.

Run whole and alone, A needs x and a, and B needs a and b: 10,240 bytes. As one cascade in single rows,
A to C need x and y, three rows of a and one row of b: 512 + 512 + 1,536 + 256 = 2,816 bytes. That plan
takes more commands, and so more cycles.
"""

import math
from collections.abc import Hashable, Iterable, Iterator
from functools import reduce
from operator import itemgetter
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from npuviz.compiler.cascade.cost import CostTable, CostTables, Location
from npuviz.compiler.cascade.overlap import Overlap, in_place, reusable_input, shifts
from npuviz.compiler.cascade.parts import Part
from npuviz.compiler.cascade.storage import Homes, Storage
from npuviz.compiler.cascade.stripes import WHOLE, Band, Banding, Striping
from npuviz.compiler.ir import Array, Shape
from npuviz.compiler.program.layout import DEPTH, HEIGHT, padded
from npuviz.compiler.targets.memory import Memory
from npuviz.text.units import round_up

Sized = TypeVar("Sized", bound=tuple)
"""A tuple that starts with SRAM and cycles."""
_sram_then_cycles = itemgetter(0, 1)
WeightMode = Literal["streamed", "single", "double"]


class Plan(NamedTuple):
    """Parts `first` to `last` at one stripe height, with their bands, weight buffers and overlap."""

    sram_bytes: int
    """Everything live while it runs, tensors that only pass by included."""
    cycles: int
    first: int
    striping: Striping
    height_index: int
    banding: Banding
    weights: WeightMode
    overlap: Overlap | None
    staging_bytes: int
    homes: Homes

    @property
    def last(self) -> int:
        return self.striping.last

    @property
    def members(self) -> range:
        return range(self.first, self.striping.last + 1)

    @property
    def stripe_height(self) -> float:
        return self.striping.stripe_heights[self.height_index]

    @property
    def cuts_depth(self) -> bool:
        return self.banding.cut is not None and self.banding.cut.axis == DEPTH

    @property
    def identity(self) -> Hashable:
        """Plans that share it have the same stripes, rolling buffers and weight buffers."""
        return self.striping, self.first, self.height_index, self.banding.cut, self.weights

    @property
    def weight_copies(self) -> int:
        return 2 if self.weights == "double" else 1

    def part(self, index: int) -> Part:
        return self.striping.sequence.parts[index]

    def bands(self, index: int) -> list[Band]:
        return self.banding.bands(index, self.part(index))

    def heights(self, index: int) -> list[int]:
        """The height of each of a part's stripes in one band."""
        return [
            height
            for height in self.striping.heights(index)[self.striping.iterations(self.height_index)].tolist()
            if height
        ]

    def stripe_count(self, index: int) -> int:
        """In one band."""
        return self.striping.stripe_counts(index)[self.height_index]

    def memory_of(self, storage: Storage) -> Memory:
        rolls = self.striping.rolls(storage, self.first)
        return self.homes.memory.sram if rolls else self.homes.home(storage)

    def cost_table(
        self, index: int, band: Band, costs: CostTables, block_depth: int | None = None
    ) -> CostTable:
        part = self.part(index)
        operands = costs.operands(self.striping.sequence, part, self.memory_of)
        return costs.table(
            part, len(band.columns), len(band.channels), operands, self.weights != "streamed", block_depth
        )

    def stripes(self) -> Iterator[tuple[int, range]]:
        """The stripes of each band in run order, each as its part's index and its rows."""
        iterations, members = self.striping.iterations(self.height_index), self.members
        starts = np.array([self.striping.start[index][iterations] for index in members]).T
        stops = np.array([self.striping.stop[index][iterations] for index in members]).T
        working = stops > starts
        columns = working.nonzero()[1].tolist(), starts[working].tolist(), stops[working].tolist()
        return ((members[member], range(start, stop)) for member, start, stop in zip(*columns, strict=True))

    def rings(self) -> dict[Storage, Shape]:
        """The shape that each rolling buffer holds, before padding to bricks."""
        born = (storage for index in self.members for storage in self.homes.born[index])
        return {
            storage: (
                1,
                int(self.striping.ring_rows(storage)[self.height_index]),
                *ring_row(self.striping, self.banding, storage),
            )
            for storage in born
            if self.striping.rolls(storage, self.first)
        }

    def weight_buffers(self) -> dict[int, int]:
        """By part, the size of its weight buffer; double buffering takes two."""
        if self.weights == "streamed":
            return {}
        return {
            index: weights.buffer_bytes(max(weight_slices(self.part(index), self.bands(index), self.banding)))
            for index in self.members
            if (weights := self.part(index).weights)
        }


def ring_row(striping: Striping, banding: Banding, storage: Storage) -> Shape:
    """The width and depth of a rolling buffer: those of its widest band."""
    if banding.cut is None:
        return storage.root.shape[HEIGHT + 1 :]
    bands = banding.bands(storage.first, striping.sequence.parts[storage.first])
    return max(len(band.columns) for band in bands), max(len(band.channels) for band in bands)


def ring_bytes(storage: Storage, shape: Shape, alignment: int) -> int:
    return round_up(math.prod(padded(shape, storage.brick)) * storage.root.itemsize, alignment)


def weight_slices(part: Part, bands: list[Band], banding: Banding) -> list[int]:
    """The bytes of each load into a part's weight buffer. Only a cut in depth needs more than one."""
    assert part.weights is not None
    if banding.cut is None or banding.cut.axis != DEPTH:
        return [part.weights.size]
    return [len(part.weights.byte_range(band.channels)) for band in bands]


class PlanOption(NamedTuple):
    """A plan without what all plans of one builder share. Most are dominated and never become one."""

    sram_bytes: int
    cycles: int
    height_index: int
    weights: WeightMode
    overlap: Overlap | None


class PlanBuilder:
    """The SRAM and cycles of a cascade at every stripe height.

    It starts from the last part and grows towards the input, so C, then B and C, then A to C each cost
    only the work of the part that was added.
    """

    def __init__(self, striping: Striping, homes: Homes, costs: CostTables, banding: Banding) -> None:
        self.striping = striping
        self.homes = homes
        self.costs = costs
        self.banding = banding
        self.first = striping.last + 1
        self.whole_bytes = homes.live_bytes[striping.last] - homes.dying_bytes[striping.last]
        self._no_bytes: Array = np.zeros(len(striping.stripe_heights), np.int64)
        self.ring_bytes = self._no_bytes
        self._inputs: list[Storage] = []
        self._weight_bytes = 0
        self._weight_cycles = 0
        # Row 0 is with weights streamed, and row 1 with them buffered.
        self._cycles = np.zeros((2, len(striping.stripe_heights)), np.int64)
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
        sequence, part = self.striping.sequence, self.striping.sequence.parts[self.first]
        self.whole_bytes += self.homes.dying_bytes[self.first]
        if self.first in sequence.inline:
            return
        for storage in self.homes.born[self.first]:
            if self.striping.rolls(storage, self.first):
                self._roll(storage)
        self._inputs += [sequence.storage(read.tensor) for read in part.reads if not read.tensor.is_constant]
        if part.on_npu:
            self._price(self.first)
        if part.weights:
            slices = weight_slices(part, self.banding.bands(self.first, part), self.banding)
            self._weight_bytes += part.weights.buffer_bytes(max(slices))
            self._weight_cycles += sum(map(self.costs.weight_load, slices))

    def options(self) -> Iterator[PlanOption]:
        sram = (self.whole_bytes + self.ring_bytes + self._staging_bytes()).tolist()
        overlaps = list(self._overlaps())
        for weights, buffer_bytes, cycles in self._weight_modes():
            for height_index, height_cycles in cycles:
                yield PlanOption(
                    sram[height_index] + buffer_bytes, height_cycles, height_index, weights, None
                )
            by_height = dict(cycles)
            for height_index, reuse, saved, move_cycles in overlaps:
                size = sram[height_index] + buffer_bytes - saved
                yield PlanOption(size, by_height[height_index] + move_cycles, height_index, weights, reuse)

    def plan(self, option: PlanOption) -> Plan:
        sram_bytes, cycles, height_index, weights, reuse = option
        staging = int(self._staging_bytes()[height_index]) if self._part_staging else 0
        return Plan(
            sram_bytes,
            cycles,
            self.first,
            self.striping,
            height_index,
            self.banding,
            weights,
            reuse,
            staging,
            self.homes,
        )

    def _roll(self, storage: Storage) -> None:
        width, depth = padded((1, 1, *ring_row(self.striping, self.banding, storage)), storage.brick)[2:]
        brick_rows, alignment = storage.brick[0], self.costs.memory.alignment
        rows = -(-self.striping.ring_rows(storage) // brick_rows).astype(np.int64) * brick_rows
        self.ring_bytes = (
            self.ring_bytes - (-rows * (width * depth * storage.root.itemsize) // alignment) * alignment
        )
        self.whole_bytes -= self.homes.sram_bytes(storage)
        if not self.homes.holds(storage):
            for index in {*storage.readers, *storage.writers} & self._part_cycles.keys():
                self._price(index)

    def _memory_of(self, storage: Storage) -> Memory:
        return (
            self.costs.memory.sram if self.striping.rolls(storage, self.first) else self.homes.home(storage)
        )

    def _operands(self, index: int) -> tuple[Location, ...]:
        return self.costs.operands(
            self.striping.sequence, self.striping.sequence.parts[index], self._memory_of
        )

    def _price(self, index: int) -> None:
        striping, part, staged = self.striping, self.striping.sequence.parts[index], self.costs.memory.staged
        heights, operands = striping.heights(index), self._operands(index)
        cycles = np.zeros(self._cycles.shape, np.int64)
        staging = self._no_bytes
        for size, count in self.banding.band_sizes(index, part).items():
            table = self.costs.table(part, *size, operands, buffered=True)
            cycles += striping.total(table.cycles[heights]) * count
            if part.weights and self._may_stream():
                streamed = self.costs.table(part, *size, operands, buffered=False)
                cycles[0] += striping.total((streamed.cycles - table.cycles)[heights]) * count
            if staged:
                staging = np.maximum(staging, striping.most(table.staging_bytes[heights]))
        self._cycles += cycles - self._part_cycles.get(index, 0)
        self._part_cycles[index] = cycles
        if staged:
            self._part_staging[index] = staging

    def _staging_bytes(self) -> Array:
        """Commands run one at a time, so all parts share one staging buffer."""
        return reduce(np.maximum, self._part_staging.values(), self._no_bytes)

    def _may_stream(self) -> bool:
        return not self.costs.memory.staged and not self._slices_weights()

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
                hidden = [
                    (index, self._hidden_load_cycles(index)) for index in self._double_buffered_heights()
                ]
                yield (
                    "double",
                    2 * self._weight_bytes,
                    [(index, single[index] - saved) for index, saved in hidden],
                )

    def _double_buffered_heights(self) -> list[int]:
        staged = self.costs.memory.staged
        return [
            index
            for index, stripe_height in enumerate(self.striping.stripe_heights)
            if staged or stripe_height == WHOLE
        ]

    def _hidden_load_cycles(self, height_index: int) -> int:
        """Each slice is loaded during the first stripe of the one before, while that leaves the port free."""
        part = self.striping.sequence.parts[self.first]
        height = min(part.rows, math.ceil(min(self.striping.stripe_heights[height_index], part.rows)))
        bands = self.banding.bands(self.first, part)
        size = len(bands[0].columns), len(bands[0].channels)
        table = self.costs.table(part, *size, self._operands(self.first), buffered=True)
        busy = table.detail.ports.get(self.costs.memory.constants.name)
        free = int(table.compute[height]) - (0 if busy is None else math.ceil(busy[height - 1]))
        return sum(min(free, self.costs.weight_load(n)) for n in weight_slices(part, bands, self.banding)[1:])

    def _overlaps(self) -> Iterator[tuple[int, Overlap, int, int]]:
        """Each height at which the output can overlap an input, with the bytes saved and cycles added."""
        striping = self.striping
        if self.banding.cut is not None:
            return
        if (
            self.first == striping.last
            and WHOLE in striping.stripe_heights
            and (reuse := in_place(self.homes, self.first))
        ):
            yield striping.stripe_heights.index(WHOLE), reuse, reuse.source.size, 0
            return
        source = reusable_input(striping, self.first, self._inputs, self.homes)
        if source is None:
            return
        output = striping.sequence.storage(striping.sequence.parts[striping.last].writes[0])
        moves_input = bool(source.writers)
        for height_index, shift in enumerate(
            shifts(striping, self.first, source, self.costs.memory.alignment).tolist()
        ):
            if shift < output.size:
                reuse = Overlap(source, output, shift, moves_input and shift > 0)
                cycles = self.costs.move_up(source.size, shift) if reuse.moves_input else 0
                yield height_index, reuse, source.size + output.size - reuse.size, cycles


def plan_builder(
    striping: Striping, first: int, banding: Banding, homes: Homes, costs: CostTables
) -> PlanBuilder:
    builder = PlanBuilder(striping, homes, costs, banding)
    builder.extend_to(first)
    return builder


def pareto(points: Iterable[Sized]) -> list[Sized]:
    """Those that no other beats in both SRAM and cycles."""
    kept = []
    fewest_cycles = math.inf
    for point in sorted(points, key=_sram_then_cycles):
        if point[1] < fewest_cycles:
            kept.append(point)
            fewest_cycles = point[1]
    return kept
