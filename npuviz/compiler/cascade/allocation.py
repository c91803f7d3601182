"""Addresses for buffers that live for known steps, such that no two live ones share a byte."""

import bisect
import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from npuviz.compiler.program.layout import live_totals


class LiveRange(NamedTuple):
    """Bytes that are in use from one step to another, both included."""

    offset: int
    """From the address of its group."""
    size: int
    first_step: int
    last_step: int


Group = Sequence[LiveRange]
"""Live ranges that move together, such as a tensor and the one that is written over it."""


_Conflicts = list[list[tuple[int, int, int]]]
"""For each group: another that is live with it, and the open interval around that one's address to avoid."""

_UNPLACED = -1
_LONG_LIFE_STEPS = 12
_MOST_LIVE_BLOCKS = 300


class Allocation(NamedTuple):
    size: int
    addresses: list[int]
    """By group."""


class PackingEffort(NamedTuple):
    attempts: int
    tolerance: float
    """The share of the live bytes that a packing may waste, and still end the search."""


QUICK = PackingEffort(attempts=6, tolerance=0.01)
THOROUGH = PackingEffort(attempts=18, tolerance=0)


def allocate(groups: Sequence[Group], effort: PackingEffort) -> Allocation:
    """The best of several greedy packings."""
    if _is_crowded(groups):
        return _first_fit(groups)
    loads = step_loads(groups)
    floor = max(loads, default=0)
    best = None
    for allocation in itertools.islice(_packings(groups, loads, floor), effort.attempts):
        best = allocation if best is None or allocation.size < best.size else best
        if best.size <= floor * (1 + effort.tolerance):
            break
    assert best is not None
    return best


def step_loads(groups: Sequence[Group]) -> list[int]:
    """The bytes live in each step."""
    lives = [live_range[1:] for group in groups for live_range in group]
    return live_totals(lives, max((last for _, _, last in lives), default=-1) + 1)


def _is_crowded(groups: Sequence[Group]) -> bool:
    """The packings look at every pair of live ranges that live together, and here there are too many."""
    if len(groups) <= _MOST_LIVE_BLOCKS:
        return False
    counts = step_loads([[live_range._replace(size=1) for live_range in group] for group in groups])
    return max(counts) > _MOST_LIVE_BLOCKS


def _first_fit(groups: Sequence[Group]) -> Allocation:
    """One pass through time, in which each group takes the lowest hole that holds all of it."""
    holes: list[tuple[int, float]] = [(0, math.inf)]
    live: list[tuple[int, int, int]] = []
    addresses, size = [0] * len(groups), 0
    births = sorted(
        (min(live_range.first_step for live_range in group), index) for index, group in enumerate(groups)
    )
    for step, index in births:
        while live and live[0][0] < step:
            _release(holes, *heapq.heappop(live)[1:])
        needed = max(live_range.offset + live_range.size for live_range in groups[index])
        if needed:
            position = next(i for i, (start, stop) in enumerate(holes) if stop - start >= needed)
            start, stop = holes[position]
            holes[position : position + 1] = [(start + needed, stop)] if start + needed < stop else []
            heapq.heappush(
                live, (max(live_range.last_step for live_range in groups[index]), start, start + needed)
            )
            addresses[index], size = start, max(size, start + needed)
    return Allocation(size, addresses)


def _release(holes: list[tuple[int, float]], start: int, stop: float) -> None:
    first = last = bisect.bisect(holes, (start, stop))
    if holes[last][0] == stop:
        stop, last = holes[last][1], last + 1
    if first and holes[first - 1][1] == start:
        start, first = holes[first - 1][0], first - 1
    holes[first:last] = [(start, stop)]


def _packings(groups: Sequence[Group], loads: list[int], floor: int) -> Iterator[Allocation]:
    """Four orders to start from. Each is then retried with the groups that stuck out placed earlier."""
    starts = [min(live_range.first_step for live_range in group) for group in groups]
    spans = [
        max(live_range.last_step for live_range in group) - start
        for group, start in zip(groups, starts, strict=True)
    ]
    tops = [max(live_range.offset + live_range.size for live_range in group) for group in groups]
    indices = range(len(groups))
    # Tensors that pass between steps go to either end, which leaves the middle to short-lived buffers.
    by_time = sorted(indices, key=lambda i: (spans[i] == 0, starts[i], -tops[i]))
    by_size = sorted(indices, key=lambda i: (spans[i] == 0, -tops[i]))
    by_load = sorted(
        indices, key=lambda i: (-max(loads[starts[i] : starts[i] + spans[i] + 1]), -spans[i], -tops[i])
    )
    # What lives long is stacked so that it is freed from the top, and leaves no holes.
    stacked = sorted(by_time, key=lambda i: -starts[i] - spans[i] if spans[i] > _LONG_LIFE_STEPS else 0)
    orders = [(by_time[:], floor), (by_size[:], floor), (by_load[:], floor), (by_size, 0), (by_load, 0)]
    if stacked != by_time:
        orders.insert(2, (stacked, 0))
    conflicts = _conflicts(groups)
    while True:
        for order, ceiling in orders:
            addresses = _pack(conflicts, order, tops, ceiling)
            size = max((address + top for address, top in zip(addresses, tops, strict=True)), default=0)
            yield Allocation(size, addresses)
            order.sort(key=lambda i: addresses[i] + tops[i] <= (floor + size) // 2)


def _conflicts(groups: Sequence[Group]) -> _Conflicts:
    live_ranges = sorted(
        (b.first_step, b.last_step, b.offset, b.size, i) for i, group in enumerate(groups) for b in group
    )
    conflicts: _Conflicts = [[] for _ in groups]
    live: list[tuple[int, int, int, int]] = []
    for first, last, offset, size, index in live_ranges:
        live = [live_range for live_range in live if live_range[0] >= first]
        for _, other_offset, other_size, other in live:
            below, above = other_offset - offset - size, other_offset + other_size - offset
            conflicts[index].append((other, below, above))
            conflicts[other].append((index, -above, -below))
        live.append((last, offset, size, index))
    return conflicts


def _pack(conflicts: _Conflicts, order: list[int], tops: list[int], ceiling: int) -> list[int]:
    addresses = [_UNPLACED] * len(order)
    for index in order:
        barred = [
            (address + below, address + above)
            for other, below, above in conflicts[index]
            if (address := addresses[other]) != _UNPLACED
        ]
        addresses[index] = _nearest_an_end(barred, ceiling - tops[index])
    return addresses


def _nearest_an_end(barred: list[tuple[int, int]], highest: int) -> int:
    """The address outside all the open intervals that lies closest to 0 or, from below, to `highest`."""
    low = 0
    for start, stop in sorted(barred):
        if start < low < stop:
            low = stop
    if low == 0 or low >= highest:
        return low
    high = highest
    for start, stop in sorted(barred, key=itemgetter(1), reverse=True):
        if start < high < stop:
            high = start
    return high if highest - high < low else low
