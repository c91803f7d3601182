"""Joining plans into schedules. A schedule's SRAM is that of its largest plan; its cycles are their sum."""

import bisect
import math
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple, TypeVar

import numpy as np

from npuviz.compiler.cascade.plan import Plan
from npuviz.compiler.ir import Array

Segments = list[dict[int, list[Plan]]]
"""By last part, then by first: the plans that no other beats, SRAM rising and cycles falling."""

Sized = TypeVar("Sized", bound=tuple)
"""A tuple that starts with SRAM and cycles."""
_MAX_BUDGETS = 512
_sram_then_cycles = itemgetter(0, 1)


class Candidate(NamedTuple):
    """A schedule before allocation."""

    live_bytes: int
    cycles: int
    plans: tuple[Plan, ...]

    @classmethod
    def of(cls, plans: Sequence[Plan]) -> "Candidate":
        return cls(
            max((plan.sram_bytes for plan in plans), default=0), sum(p.cycles for p in plans), tuple(plans)
        )


def pareto(points: Iterable[Sized]) -> list[Sized]:
    """Those that no other beats in both SRAM and cycles."""
    kept = []
    fewest_cycles = math.inf
    for point in sorted(points, key=_sram_then_cycles):
        if point[1] < fewest_cycles:
            kept.append(point)
            fewest_cycles = point[1]
    return kept


def least_peaks(segments: Segments) -> list[int]:
    """Entry n is the least SRAM in which the first n parts can run."""
    peaks = [0]
    for by_first in segments:
        peaks.append(min(max(peaks[first], plans[0].sram_bytes) for first, plans in by_first.items()))
    return peaks


class Joiner:
    """The fewest cycles within each of many budgets, by dynamic programming over where cascades end."""

    def __init__(self, segments: Segments, landmarks: Iterable[int] = ()) -> None:
        self._segments = segments
        self._budgets = _budgets(segments, landmarks)
        self._firsts: list[Array] = []
        fewest = [np.zeros(len(self._budgets))]
        for by_first in segments:
            totals = np.array(
                [fewest[first] + self._cycles_within(plans) for first, plans in by_first.items()]
            )
            self._firsts.append(np.array(list(by_first), np.int32)[totals.argmin(axis=0)])
            fewest.append(totals.min(axis=0))
        self._fewest = fewest[-1]

    def points(self) -> list[tuple[int, int, "Joiner"]]:
        """Each budget at which the cycles fall, with those cycles."""
        points = pareto(zip(self._budgets.tolist(), self._fewest.tolist(), strict=True))
        return [(budget, int(cycles), self) for budget, cycles in points]

    def candidate(self, budget: int, slack: float = 0) -> Candidate:
        """With `slack`, each step leaves that share of the budget free if it can, which helps allocation."""
        column = int(np.searchsorted(self._budgets, budget))
        plans, last = [], len(self._segments) - 1
        while last >= 0:
            choices = self._segments[last][int(self._firsts[last][column])]
            fitting = bisect.bisect_right(choices, budget * (1 - slack), key=itemgetter(0))
            plans.append(choices[max(fitting - 1, 0)])
            last = plans[-1].first - 1
        return Candidate.of(plans[::-1])

    def _cycles_within(self, plans: list[Plan]) -> Array:
        cycles = np.array([math.inf, *[plan.cycles for plan in plans]])
        return cycles[np.array([plan.sram_bytes for plan in plans]).searchsorted(self._budgets, "right")]


def _budgets(segments: Segments, landmarks: Iterable[int]) -> Array:
    """Every size at which the answer can change; in a large network, an even sample of them."""
    floor = least_peaks(segments)[-1]
    sizes = {plan.sram_bytes for by_first in segments for plans in by_first.values() for plan in plans}
    budgets = np.array(sorted({floor, *(size for size in sizes if size > floor)}))
    if len(budgets) <= _MAX_BUDGETS:
        return budgets
    wanted = [*np.geomspace(max(floor, 1), budgets[-1], _MAX_BUDGETS), budgets[-1], *landmarks]
    return budgets[np.unique([0, *np.maximum(budgets.searchsorted(wanted, "right") - 1, 0)])]
