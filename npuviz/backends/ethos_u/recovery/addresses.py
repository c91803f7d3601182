"""Who last wrote each byte of a memory, kept by ranges so that the size of a tensor costs nothing.

Writes may interleave. Two layers that fill the two halves of each pixel of a concatenation have nearly
the same range, and neither overwrites the other:

    A A . . A A . . A A . .      period 4, phase 0, length 2
    . . B B . . B B . . B B      period 4, phase 2, length 2
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Box
from npuviz.compiler.targets.ethos_u.operation import FeatureMap

Owner = TypeVar("Owner")


class Comb(NamedTuple):
    """`length` bytes out of every `period`, from address `phase` on."""

    period: int
    phase: int
    length: int

    def misses(self, other: "Comb") -> bool:
        period = math.gcd(self.period, other.period)
        return self.length <= (other.phase - self.phase) % period <= period - other.length

    def joined(self, other: "Comb") -> "Comb":
        """The shortest that covers both, which have one period."""
        options = (
            Comb(a.period, a.phase, max(a.length, (b.phase - a.phase) % a.period + b.length))
            for a, b in ((self, other), (other, self))
        )
        return min(options, key=lambda comb: comb.length)


Combs = tuple[Comb, ...]
"""Every byte of an access is in all of these. None at all means that it has no gaps."""


def combs_of(feature_map: FeatureMap, lowest_address: int) -> Combs:
    gaps = _gaps(feature_map.shape, feature_map.strides, feature_map.element_bytes, feature_map.bricks)
    return tuple([Comb(period, lowest_address, length) for period, length in gaps]) if gaps else ()


@lru_cache(maxsize=1024)
def _gaps(shape: Box, strides: Box, element_bytes: int, bricks: bool) -> list[tuple[int, int]]:
    height, width, depth = shape
    if bricks:
        length, inner = width * BRICK_DEPTH * element_bytes, (strides[2], -(-depth // BRICK_DEPTH))
    else:
        length, inner = depth * element_bytes, (strides[1], width)
    axes = sorted((abs(stride), count) for stride, count in (inner, (strides[0], height)) if count > 1)
    gaps = []
    for level, (stride, count) in enumerate(axes):
        period = math.gcd(*(outer for outer, _ in axes[level:]))
        if period > length:
            gaps.append((period, length))
        length += (count - 1) * stride
    return gaps


def _are_apart(first: Combs, second: Combs) -> bool:
    return any(one.misses(other) for one in first for other in second)


class LastWriters(Generic[Owner]):
    def __init__(self) -> None:
        self._starts = [0]
        self._owners: list[dict[Owner, Combs]] = [{}]
        """For the addresses from each start to the next."""
        self._with_gaps: dict[Owner, tuple[int, int, Combs]] = {}

    def read(self, start: int, end: int, combs: Combs = ()) -> Iterator[Owner]:
        """An owner may come more than once."""
        starts = self._starts
        for index in range(bisect_right(starts, start) - 1, bisect_left(starts, end)):
            for owner, own in self._owners[index].items():
                if own:
                    # A short range may lie wholly in one of its gaps.
                    low, high = max(start, starts[index]), min([end, *starts[index + 1 : index + 2]])
                    if _are_apart(own, (*combs, *(Comb(comb.period, low, high - low) for comb in own))):
                        continue
                yield owner

    def write(self, start: int, end: int, writer: Owner, combs: Combs = ()) -> None:
        if start >= end:
            return
        own = combs
        if combs:
            # A transposition writes thousands of ranges, each a little further on. They are kept as one.
            old_start, old_end, old_combs = self._with_gaps.get(writer, (0, 0, ()))
            if start < old_end and old_start < end:
                start, end, own = min(start, old_start), max(end, old_end), _joined(old_combs, combs)
            self._with_gaps[writer] = start, end, own
        first, last = self._cut(start), self._cut(end)
        if combs:
            self._owners[first:last] = [
                {owner: kept for owner, kept in owners.items() if _are_apart(kept, combs)} | {writer: own}
                for owners in self._owners[first:last]
            ]
        else:
            self._starts[first:last], self._owners[first:last] = [start], [{writer: ()}]
            last = first + 1
        for index in range(last, max(first - 1, 0), -1):
            if self._owners[index] == self._owners[index - 1]:
                del self._starts[index], self._owners[index]

    def _cut(self, address: int) -> int:
        index = bisect_left(self._starts, address)
        if index == len(self._starts) or self._starts[index] != address:
            self._starts.insert(index, address)
            self._owners.insert(index, self._owners[index - 1])
        return index


def _joined(first: Combs, second: Combs) -> Combs:
    joined = (one.joined(other) for one in first for other in second if one.period == other.period)
    return tuple(comb for comb in joined if comb.length < comb.period)
