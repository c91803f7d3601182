"""Addresses for blocks that live for known steps."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Block(NamedTuple):
    offset: int
    """From the address of its group."""
    size: int
    first_step: int
    last_step: int


Group = Sequence[Block]
"""Blocks that move together, such as a tensor and the one that is written over it."""


class Allocation(NamedTuple):
    size: int
    addresses: list[int]
    """By group."""


def allocate(groups: Sequence[Group], attempts: int) -> Allocation:
    """The best of several greedy packings; the first that wastes nothing ends the search."""
    loads = step_loads(groups)
    floor = max(loads, default=0)
    best = None
    for allocation in itertools.islice(_packings(groups, loads, floor), attempts):
        best = allocation if best is None or allocation.size < best.size else best
        if best.size == floor:
            break
    assert best is not None
    return best


def step_loads(groups: Sequence[Group]) -> list[int]:
    """The bytes live in each step."""
    changes = [0] * (max((block.last_step for group in groups for block in group), default=-1) + 2)
    for group in groups:
        for _, size, first, last in group:
            changes[first] += size
            changes[last + 1] -= size
    return list(itertools.accumulate(changes))[:-1]


def _packings(groups: Sequence[Group], loads: list[int], floor: int) -> Iterator[Allocation]:
    """Three orders to start from. Each is then retried with the groups that stuck out placed earlier."""
    starts = [min(block.first_step for block in group) for group in groups]
    spans = [
        max(block.last_step for block in group) - start for group, start in zip(groups, starts, strict=True)
    ]
    tops = [max(block.offset + block.size for block in group) for group in groups]
    indices = range(len(groups))
    # Tensors that pass between steps go to either end, which leaves the middle to short-lived buffers.
    by_time = sorted(indices, key=lambda i: (spans[i] == 0, starts[i], -tops[i]))
    by_size = sorted(indices, key=lambda i: (spans[i] == 0, -tops[i]))
    by_load = sorted(
        indices, key=lambda i: (-max(loads[starts[i] : starts[i] + spans[i] + 1]), -spans[i], -tops[i])
    )
    orders = [(by_time, floor), (by_size, floor), (by_load, floor), (by_size, 0), (by_load, 0)]
    while True:
        for order, ceiling in orders:
            addresses = _pack(groups, order, tops, len(loads), ceiling)
            size = max((address + top for address, top in zip(addresses, tops, strict=True)), default=0)
            yield Allocation(size, addresses)
            order.sort(key=lambda i: addresses[i] + tops[i] < size)


def _pack(groups: Sequence[Group], order: list[int], tops: list[int], steps: int, ceiling: int) -> list[int]:
    taken: list[list[tuple[int, int]]] = [[] for _ in range(steps)]
    addresses = [0] * len(groups)
    for index in order:
        barred = {
            (low - offset - size, high - offset)
            for offset, size, first, last in groups[index]
            for step in range(first, last + 1)
            for low, high in taken[step]
        }
        address = addresses[index] = _nearest_an_end(barred, ceiling - tops[index]) if barred else 0
        for offset, size, first, last in groups[index]:
            extent = (address + offset, address + offset + size)
            for step in range(first, last + 1):
                taken[step].append(extent)
    return addresses


def _nearest_an_end(barred: set[tuple[int, int]], highest: int) -> int:
    """The address outside all the open intervals that lies closest to 0 or, from below, to `highest`."""
    low = 0
    for start, stop in sorted(barred):
        if start < low < stop:
            low = stop
    if low == 0 or low >= highest:
        return low
    high = highest
    for start, stop in sorted(barred, key=lambda interval: -interval[1]):
        if start < high < stop:
            high = start
    return high if highest - high < low else low
