"""Which rows each part of a cascade computes, and when.

A cascade runs in ticks. In each tick its last part advances by `pace` rows, and every earlier part
by as much as its consumers call for. A pace below one row lets large early layers take single rows
while the last part waits for enough of them:

    tick                         1    2    3    4    5
    convolution, stride 1        0    1    2    3    4     rows computed
    depthwise 3x3, stride 2      .    .    0    .    1     pace 1/2: three rows are held between them

Progress flows backwards from the last part, so one walk serves every cascade that ends there. All
paces are walked at once: their ticks lie end to end in one array.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from npuviz.compiler.cascade.parts import HEIGHT, Part, Read
from npuviz.compiler.cascade.storage import Chain, Storage
from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.stripes import AxisMap

WHOLE = math.inf
"""The pace of a cascade that runs in one tick."""

_MAX_TICKS = 4096
_FAR = 1e12
_ROW_COUNTS = sorted({base << shift for base in (1, 3) for shift in range(24)})


def useful_paces(chain: Chain, members: range) -> tuple[float, ...]:
    """From one tick for everything, down to the pace at which the tallest part takes single rows."""
    rows = chain.parts[members[-1]].rows
    if not chain.parts[members[-1]].striped or chain.inline.issuperset(members):
        return (WHOLE,)
    tallest = max(chain.parts[index].rows for index in members)
    fractions = [2.0**-shift for shift in range(math.ceil(math.log2(tallest / rows)), 0, -1)]
    paces = [*fractions, *(count for count in _ROW_COUNTS if count < rows)]
    return (WHOLE, *(pace for pace in reversed(paces) if rows / pace <= _MAX_TICKS))


class Walk:
    def __init__(self, chain: Chain, members: range, paces: Sequence[float], recompute: bool = False) -> None:
        self.chain = chain
        self.members = members
        self.paces = tuple(paces)
        self.recompute = recompute
        self.start: dict[int, Array] = {}
        """By part: the first row that it computes in each tick."""
        self.stop: dict[int, Array] = {}
        self.consumers: dict[Tensor, list[tuple[int, Read]]] = {}

        halo = min(sum(chain.parts[index].halo_fraction for index in members[1:]), 1)
        clocks = [self._clock(pace, halo) for pace in paces]
        self._bounds = np.cumsum([0, *map(len, clocks)])
        self._first_ticks = self._bounds[:-1]
        self.continues = np.ones(self._bounds[-1] - 1, bool)
        """For every tick but the last: whether the next one is of the same pace."""
        self.continues[self._bounds[1:-1] - 1] = False
        self._sink_progress = np.concatenate(clocks)
        self._progress: dict[int, Array] = {}
        self._oldest_rows: dict[tuple[int, int], Array] = {}
        self._ring_rows: dict[Storage, Array] = {}
        for index in reversed(members):
            self._add(index)
        self._progress.clear()

    @property
    def last(self) -> int:
        return self.members[-1]

    def ticks(self, pace_index: int) -> slice:
        return slice(self._bounds[pace_index], self._bounds[pace_index + 1])

    def heights(self, index: int) -> Array:
        return self.stop[index] - self.start[index]

    def total(self, per_tick: Array) -> Array:
        """Sums over the last axis, one per pace."""
        return np.add.reduceat(per_tick, self._first_ticks, axis=-1)

    def most(self, per_tick: Array) -> Array:
        return np.maximum.reduceat(per_tick, self._first_ticks)

    def rolls(self, storage: Storage, first: int) -> bool:
        """Whether the cascade that starts at `first` keeps only a few rows of the storage."""
        return storage.rollable and first <= storage.first and storage.last <= self.last and first < self.last

    def ring_rows(self, storage: Storage) -> Array:
        """Per pace, the most rows between the oldest still needed and the newest written."""
        if storage not in self._ring_rows:
            newest = reduce(np.maximum, [self.stop[index] for index in storage.writers])
            needed = [self.oldest_row(*reader) for reader in self.reads_of(storage, storage.first)]
            oldest = reduce(np.minimum, [*needed, *(self.start[index] for index in storage.writers)])
            self._ring_rows[storage] = self.most(newest - oldest)
        return self._ring_rows[storage]

    def reads_of(self, storage: Storage, first: int) -> list[tuple[int, Read]]:
        return [
            (index, read)
            for tensor in storage.tensors
            for index, read in self.consumers.get(tensor, ())
            if index >= first and index not in self.chain.inline
        ]

    def oldest_row(self, index: int, read: Read) -> Array:
        """The first row of an input image that the part still needs as each tick begins."""
        if (index, read.port) not in self._oldest_rows:
            part, start = self.chain.parts[index], self.start[index]
            axis_map = part.axis_map(read, HEIGHT)
            row = start * axis_map.scale.numerator // axis_map.scale.denominator + axis_map.shift
            finished = start >= part.rows
            self._oldest_rows[index, read.port] = np.where(
                finished, read.tensor.shape[HEIGHT], np.maximum(row, 0)
            )
        return self._oldest_rows[index, read.port]

    def _clock(self, pace: float, halo: float) -> Array:
        """The last part's progress in rows: nothing in the first tick, and whatever is left in the last."""
        if pace == WHOLE:
            return np.array([-_FAR, _FAR])
        rows = self.chain.parts[self.last].rows
        # Before its first row, earlier parts need ticks in which to get ahead by their halos.
        lead = 0 if self.recompute else math.ceil(rows * halo / pace) + 1
        clock = np.arange(-lead, math.ceil(rows / pace) + 2) * float(pace)
        clock[0], clock[-1] = -_FAR, _FAR
        return clock

    def _add(self, index: int) -> None:
        part = self.chain.parts[index]
        consumers = self.consumers.get(part.writes[0], []) if part.writes else []
        demands = [self._demand(*consumer) for consumer in consumers]
        progress = reduce(np.maximum, demands or [self._in_step_with_sink(part)])
        # Rows that nothing reads are computed too, so that every tensor is whole in the end.
        progress[self._first_ticks], progress[self._bounds[1:] - 1] = -_FAR, _FAR
        stop = np.minimum(np.maximum(progress, 0), part.rows).astype(np.int32)
        start = np.minimum(np.concatenate((stop[:1], stop[:-1])), stop)
        if self.recompute:
            for consumer, read in consumers:
                again = np.minimum(start, self.oldest_row(consumer, read))
                start = np.where(self.heights(consumer) > 0, again, start)
        self._progress[index], self.start[index], self.stop[index] = progress, start, stop
        for read in part.reads:
            self.consumers.setdefault(read.tensor, []).append((index, read))

    def _in_step_with_sink(self, part: Part) -> Array:
        return self._sink_progress * (part.rows / self.chain.parts[self.last].rows)

    def _demand(self, index: int, read: Read) -> Array:
        axis_map = self.chain.parts[index].axis_map(read, HEIGHT)
        ahead = self._progress[index] * float(axis_map.scale) + float(axis_map.grow + axis_map.shift)
        if axis_map.scale.denominator == axis_map.grow.denominator == 1:
            return ahead
        stop = self.stop[index]
        return np.where(stop > 0, np.maximum(ahead, _rows_needed(axis_map, stop)), ahead)


def _rows_needed(axis_map: AxisMap, stop: Array) -> Array:
    """`AxisMap.reach` for many stripes, in whole numbers so that rounding up is exact."""
    scale, grow = Fraction(axis_map.scale), Fraction(axis_map.grow)
    numerator = (
        stop.astype(np.int64) * (scale.numerator * grow.denominator) + grow.numerator * scale.denominator
    )
    return -(-numerator // (scale.denominator * grow.denominator)) + axis_map.shift
