"""Which rows, columns and channels each part of a cascade computes, and when.

A cascade is a loop. In each iteration its last part advances by one stripe, and every earlier part by
as many rows as its consumers call for. A stripe height below one row lets large early parts take single
rows, while the last part waits until there are enough. The example, at a stripe height of 1/2:

    iteration                    1    2    3    4    5
    A, stride 1                  0    1    2    3    4     the row computed
    B, 3x3 stride 2              .    .    0    .    1     three rows of `a` are held between them
    C, 1x1                       .    .    0    .    1

Demand flows backwards from the last part, so one `Striping` serves every cascade that ends there.

A cascade may also be cut into bands, in width or in depth. The loop then runs once for each band, and
computes again what neighbouring bands share.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from npuviz.compiler.cascade.parts import Part, Read
from npuviz.compiler.cascade.storage import PartSequence, Storage
from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.program.layout import DEPTH, HEIGHT, WIDTH
from npuviz.compiler.stripes import AxisMap
from npuviz.frozen import frozen

WHOLE = math.inf
"""The stripe height of a cascade that runs in one iteration."""

_MAX_TICKS = 4096
_FAR = 1e12
_ROW_COUNTS = sorted({base << shift for base in (1, 3) for shift in range(24)})


def useful_heights(sequence: PartSequence, members: range) -> tuple[float, ...]:
    """From the whole output, down to the height at which the tallest part takes single rows."""
    rows = sequence.parts[members[-1]].rows
    if not sequence.parts[members[-1]].striped or sequence.inline.issuperset(members):
        return (WHOLE,)
    tallest = max(sequence.parts[index].rows for index in members)
    fractions = [2.0**-shift for shift in range(math.ceil(math.log2(tallest / rows)), 0, -1)]
    stripe_heights = [*fractions, *(count for count in _ROW_COUNTS if count < rows)]
    return (
        WHOLE,
        *(stripe_height for stripe_height in reversed(stripe_heights) if rows / stripe_height <= _MAX_TICKS),
    )


class Striping:
    """The rows of each part in each iteration, for several stripe heights at once.

    The iterations of all the heights lie end to end in one array, so that NumPy handles them together.
    """

    def __init__(
        self, sequence: PartSequence, members: range, stripe_heights: Sequence[float], recompute: bool = False
    ) -> None:
        self.sequence = sequence
        self.members = members
        self.stripe_heights = tuple(stripe_heights)
        self.recompute = recompute
        self.start: dict[int, Array] = {}
        """By part: the first row that it computes in each iteration."""
        self.stop: dict[int, Array] = {}
        self.consumers: dict[Tensor, list[tuple[int, Read]]] = {}

        halo = min(sum(sequence.parts[index].halo_fraction for index in members[1:]), 1)
        clocks = [self._clock(stripe_height, halo) for stripe_height in stripe_heights]
        self._bounds = np.cumsum([0, *map(len, clocks)])
        self._first_iterations = self._bounds[:-1]
        self.continues = np.ones(self._bounds[-1] - 1, bool)
        """For every iteration but the last: whether the next one is of the same stripe height."""
        self.continues[self._bounds[1:-1] - 1] = False
        self._sink_progress = np.concatenate(clocks)
        self._progress: dict[int, Array] = {}
        self._oldest_rows: dict[tuple[int, int], Array] = {}
        self._stripe_counts: dict[int, list[int]] = {}
        self._ring_rows: dict[Storage, Array] = {}
        for index in reversed(members):
            self._add(index)
        self._progress.clear()

    @property
    def last(self) -> int:
        return self.members[-1]

    def iterations(self, height_index: int) -> slice:
        return slice(self._bounds[height_index], self._bounds[height_index + 1])

    def heights(self, index: int) -> Array:
        return self.stop[index] - self.start[index]

    def stripe_counts(self, index: int) -> list[int]:
        """For each stripe height, the iterations in which the part works."""
        if index not in self._stripe_counts:
            self._stripe_counts[index] = self.total(np.sign(self.heights(index))).tolist()
        return self._stripe_counts[index]

    def total(self, per_iteration: Array) -> Array:
        """Sums over the last axis, one per stripe height."""
        return np.add.reduceat(per_iteration, self._first_iterations, axis=-1)

    def most(self, per_iteration: Array) -> Array:
        return np.maximum.reduceat(per_iteration, self._first_iterations)

    def rolls(self, storage: Storage, first: int) -> bool:
        """Whether the cascade that starts at `first` keeps only a few rows of the storage."""
        return storage.rollable and first <= storage.first and storage.last <= self.last and first < self.last

    def ring_rows(self, storage: Storage) -> Array:
        """Per stripe height, the most rows between the oldest still needed and the newest written."""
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
            if index >= first and index not in self.sequence.inline
        ]

    def oldest_row(self, index: int, read: Read) -> Array:
        """The first row of an input image that the part still needs as each iteration begins."""
        if (index, read.port) not in self._oldest_rows:
            part, start = self.sequence.parts[index], self.start[index]
            axis_map = part.axis_map(read, HEIGHT)
            row = start * axis_map.scale.numerator // axis_map.scale.denominator + axis_map.shift
            finished = start >= part.rows
            self._oldest_rows[index, read.port] = np.where(
                finished, read.tensor.shape[HEIGHT], np.maximum(row, 0)
            )
        return self._oldest_rows[index, read.port]

    def _clock(self, stripe_height: float, halo: float) -> Array:
        """The last part's progress in rows: none in the first iteration, and all that is left in the last."""
        if stripe_height == WHOLE:
            return np.array([-_FAR, _FAR])
        rows = self.sequence.parts[self.last].rows
        # Before its first row, earlier parts need iterations in which to get ahead by their halos.
        lead = 0 if self.recompute else math.ceil(rows * halo / stripe_height) + 1
        clock = np.arange(-lead, math.ceil(rows / stripe_height) + 2) * float(stripe_height)
        clock[0], clock[-1] = -_FAR, _FAR
        return clock

    def _add(self, index: int) -> None:
        part = self.sequence.parts[index]
        consumers = self.consumers.get(part.writes[0], []) if part.writes else []
        demands = [self._demand(*consumer) for consumer in consumers]
        progress = reduce(np.maximum, demands or [self._in_step_with_sink(part)])
        # Rows that nothing reads are computed too, so that every tensor is whole in the end.
        progress[self._first_iterations], progress[self._bounds[1:] - 1] = -_FAR, _FAR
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
        return self._sink_progress * (part.rows / self.sequence.parts[self.last].rows)

    def _demand(self, index: int, read: Read) -> Array:
        axis_map = self.sequence.parts[index].axis_map(read, HEIGHT)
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


class Cut(NamedTuple):
    """Bands of `size` along `axis`."""

    axis: int
    size: int
    """Columns or channels of the last part's output in each band."""


class Band(NamedTuple):
    columns: range
    channels: range


@frozen
class Banding:
    """The bands of a cascade. `UNCUT` is a single band that covers everything."""

    cut: Cut | None
    spans: Mapping[int, list[range]]
    """By part: what each band covers along the cut's axis."""

    @property
    def count(self) -> int:
        return len(next(iter(self.spans.values()))) if self.cut else 1

    def bands(self, index: int, part: Part) -> list[Band]:
        _, columns, channels = part.plane
        if self.cut is None:
            return [Band(range(columns), range(channels))]
        if self.cut.axis == WIDTH:
            return [Band(span, range(channels)) for span in self.spans[index]]
        return [Band(range(columns), span) for span in self.spans[index]]

    def band_sizes(self, index: int, part: Part) -> Mapping[tuple[int, int], int]:
        """How many bands there are of each width and depth."""
        if self.cut is None:
            return {part.plane[1:]: 1}
        _, columns, channels = part.plane
        lengths = Counter(map(len, self.spans[index])).items()
        return {(n, channels) if self.cut.axis == WIDTH else (columns, n): count for n, count in lengths}


UNCUT = Banding(None, {})


def make_banding(striping: Striping, first: int, cut: Cut) -> Banding | None:
    """The bands of every part from `first` on, or None if the cut cannot pass through them all."""
    sequence = striping.sequence
    spans: dict[int, list[range]] = {}
    for index in range(striping.last, first - 1, -1):
        part = sequence.parts[index]
        size = part.plane[cut.axis - 1]
        if index in sequence.inline or not _can_cut(part, cut):
            return None
        if index == striping.last:
            spans[index] = [range(start, min(start + cut.size, size)) for start in range(0, size, cut.size)]
            continue
        uses = [
            (sequence.parts[user].axis_map(read, cut.axis), spans[user])
            for user, read in striping.consumers.get(part.writes[0], ())
        ]
        if not uses or len(sequence.storage(part.writes[0]).tensors) > 1:
            return None
        if not all(_passes(axis_map, cut, size, user_spans) for axis_map, user_spans in uses):
            return None
        needs = [[axis_map.read(span, size) for span in user_spans] for axis_map, user_spans in uses]
        spans[index] = _covering(list(zip(*needs, strict=True)), size)
        if not all(spans[index]):
            return None
    return Banding(cut, spans) if len(spans[striping.last]) > 1 else None


def _can_cut(part: Part, cut: Cut) -> bool:
    if cut.axis == WIDTH:
        return part.striped
    return part.divisible and (part.weights is None or cut.size % part.weights.group_channels == 0)


def _passes(axis_map: AxisMap, cut: Cut, size: int, user_spans: list[range]) -> bool:
    if cut.axis == DEPTH:
        return axis_map[1:] == (1, 0, 0) and axis_map.axis is not None and user_spans[-1].stop == size
    return axis_map.axis is not None


def _covering(needs: list[tuple[range, ...]], size: int) -> list[range]:
    """Each band's needs as one span, widened over what no band reads so that the whole tensor is computed."""
    starts = [0, *(min(span.start for span in band) for band in needs[1:])]
    stops = [max(span.stop for span in band) for band in needs]
    return [
        range(start, max(stop, following))
        for start, stop, following in zip(starts, stops, [*starts[1:], size], strict=True)
    ]
