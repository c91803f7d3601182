"""The frontier: for each amount of SRAM, the fastest schedule that it allows.

A schedule's SRAM is that of its largest plan, and its cycles are the sum. So for a given budget, the best
way to run A to C is the best of ABC, A then BC, and the best way to run A and B followed by C. Dynamic
programming does that for all budgets at once. Each answer is then allocated, and is stated at the size
that it really took.
"""

import bisect
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from npuviz.compiler.cascade.allocation import QUICK, THOROUGH, PackingEffort
from npuviz.compiler.cascade.cost import CostTables
from npuviz.compiler.cascade.overlap import Overlap
from npuviz.compiler.cascade.plan import Plan, Sized, pareto, plan_builder
from npuviz.compiler.cascade.schedule import Schedule, place_constants
from npuviz.compiler.cascade.search import Search, Segments, is_small, least_peaks
from npuviz.compiler.cascade.storage import Homes, PartSequence, Storage, home_choices, make_sequences
from npuviz.compiler.cascade.stripes import UNCUT, WHOLE, Striping
from npuviz.compiler.ir import Array, Graph
from npuviz.compiler.partition.network import Network
from npuviz.compiler.targets.target import Target
from npuviz.frozen import frozen

_MAX_BUDGETS = 512
MAX_POINTS = 48
_LEAST_GAIN = 0.004
_SLACKS = (0, 0.2)
_HOPELESS = 0.97

Point = tuple[int, int, "BudgetTable"]
"""A budget, the fewest cycles within it, and the table that found them."""
Placer = Callable[["BudgetTable", PackingEffort, tuple[Plan, ...]], Schedule]


class Proposal(NamedTuple):
    """A schedule before allocation."""

    live_bytes: int
    cycles: int
    plans: tuple[Plan, ...]

    @classmethod
    def of(cls, plans: Sequence[Plan]) -> "Proposal":
        return cls(
            max((plan.sram_bytes for plan in plans), default=0), sum(p.cycles for p in plans), tuple(plans)
        )


class BudgetTable:
    """The fewest cycles within each of many budgets, by dynamic programming over where cascades end."""

    def __init__(self, segments: Segments, likely_budgets: Iterable[int] = ()) -> None:
        self._segments = segments
        self._budgets = _budgets(segments, likely_budgets)
        self._firsts: list[Array] = []
        fewest = [np.zeros(len(self._budgets))]
        for by_first in segments:
            totals = np.array(
                [fewest[first] + self._cycles_within(plans) for first, plans in by_first.items()]
            )
            self._firsts.append(np.array(list(by_first), np.int32)[totals.argmin(axis=0)])
            fewest.append(totals.min(axis=0))
        self._fewest = fewest[-1]

    def points(self) -> list[tuple[int, int, "BudgetTable"]]:
        """Each budget at which the cycles fall, with those cycles."""
        points = pareto(zip(self._budgets.tolist(), self._fewest.tolist(), strict=True))
        return [(budget, int(cycles), self) for budget, cycles in points]

    def proposal(self, budget: int, slack: float = 0) -> Proposal:
        """With `slack`, each step leaves that share of the budget free if it can, which helps allocation."""
        column = int(np.searchsorted(self._budgets, budget))
        plans, last = [], len(self._segments) - 1
        while last >= 0:
            choices = self._segments[last][int(self._firsts[last][column])]
            fitting = bisect.bisect_right(choices, budget * (1 - slack), key=itemgetter(0))
            plans.append(choices[max(fitting - 1, 0)])
            last = plans[-1].first - 1
        return Proposal.of(plans[::-1])

    def _cycles_within(self, plans: list[Plan]) -> Array:
        cycles = np.array([math.inf, *[plan.cycles for plan in plans]])
        return cycles[np.array([plan.sram_bytes for plan in plans]).searchsorted(self._budgets, "right")]


def _budgets(segments: Segments, likely_budgets: Iterable[int]) -> Array:
    """Every size at which the answer can change; in a large network, an even sample of them."""
    floor = least_peaks(segments)[-1]
    sizes = {plan.sram_bytes for by_first in segments for plans in by_first.values() for plan in plans}
    budgets = np.array(sorted({floor, *(size for size in sizes if size > floor)}))
    if len(budgets) <= _MAX_BUDGETS:
        return budgets
    wanted = [*np.geomspace(max(floor, 1), budgets[-1], _MAX_BUDGETS), budgets[-1], *likely_budgets]
    return budgets[sorted({0, *np.maximum(budgets.searchsorted(wanted, "right") - 1, 0)})]


@frozen
class Frontier:
    """The allocated schedules that no other beats in both SRAM and cycles."""

    schedules: tuple[Schedule, ...]
    """SRAM rising and cycles falling."""
    plain: Homes
    """With the graph's own views and, where tensors spill, none kept in SRAM."""

    @cached_property
    def unstriped(self) -> Schedule:
        like = self.schedules[0]
        plans = tuple(_unstriped_plans(self.plain, like.costs))
        return Schedule(plans, self.plain, like.costs, like.constants, QUICK)

    def pick(self, budget: int | None, smallest: bool) -> Schedule:
        """The fastest schedule within the budget; the smallest if asked for, or if none fits."""
        fitting = [schedule for schedule in self.schedules if budget is None or schedule.sram_bytes <= budget]
        return self.schedules[0] if smallest or not fitting else fitting[-1]


def plan_frontier(graph: Graph, networks: Sequence[Network], target: Target) -> Frontier:
    memory, costs = target.memory, CostTables(target)
    sequences = list(make_sequences(graph, networks, target))
    constants = place_constants(sequences[0].parts, memory.alignment)
    likely_budgets = [size for size in (memory.default_budget, memory.capacity) if size]
    tables = make_budget_tables(sequences, costs, likely_budgets)
    points = _usable(pareto(point for table in tables for point in table.points()), memory.capacity)

    working_buffers: dict = {}

    def place(table: BudgetTable, effort: PackingEffort, plans: tuple[Plan, ...]) -> Schedule:
        return Schedule(plans, tables[table], costs, constants, effort, working_buffers)

    schedules = _allocate_points(points, likely_budgets, is_small(sequences[0]), place, costs)
    allocated = pareto((schedule.sram_bytes, schedule.cycles, schedule) for schedule in schedules)
    usable = _usable(allocated, memory.capacity)
    return Frontier(tuple(schedule for _, _, schedule in usable), next(iter(tables.values())))


def make_budget_tables(
    sequences: Sequence[PartSequence], costs: CostTables, likely_budgets: Sequence[int] = ()
) -> dict[BudgetTable, Homes]:
    tables = {}
    for sequence in sequences:
        search = Search(sequence, costs)
        for position, homes in enumerate(home_choices(sequence, costs.memory)):
            tables[BudgetTable(search.segments(homes, seek_least=position == 0), likely_budgets)] = homes
    return tables


def _usable(points: list[Sized], capacity: int | None) -> list[Sized]:
    """Those whose SRAM could be a budget on this chip, which is never 0; failing that, the smallest."""
    return [point for point in points if 0 < point[0] <= (capacity or point[0])] or points[:1]


def _allocate_points(
    points: list[Point], likely_budgets: Sequence[int], exhaustive: bool, place: Placer, costs: CostTables
) -> Iterator[Schedule]:
    achieved: list[int] = []
    for point in points if exhaustive else _thinned(points, likely_budgets):
        budget, _, table = point
        # Where the last two points packed this badly, the next would only be dominated.
        hopeless = len(achieved) > 1 and budget < min(achieved[-2:]) * _HOPELESS
        if hopeless and not exhaustive and point is not points[-1]:
            continue
        effort = THOROUGH if exhaustive or not achieved else QUICK
        candidates = (table.proposal(budget, slack) for slack in ((0,) if achieved else _SLACKS))
        sizes = []
        for plans in (plans for each in candidates for plans in move_choices(each.plans, costs)):
            yield (schedule := place(table, effort, plans))
            sizes.append(schedule.planned_bytes("sram"))
            if sizes[-1] <= budget * (1 + effort.tolerance):
                break
        achieved.append(min(sizes))


def _thinned(points: list[Point], likely_budgets: Sequence[int]) -> list[Point]:
    """Without the points that gain least, since each one kept must be allocated."""
    protected = {0, len(points) - 1}
    protected |= {
        max(i for i, point in enumerate(points) if point[0] <= size or i == 0) for size in likely_budgets
    }
    gain = _LEAST_GAIN
    while True:
        kept = [points[0]]
        for position, point in enumerate(points[1:], 1):
            faster, larger = 1 - point[1] / kept[-1][1], 1 - kept[-1][0] / point[0]
            if position in protected or max(faster, larger / 16) > gain:
                kept.append(point)
        if len(kept) <= MAX_POINTS:
            return kept
        gain *= 1.25


def _unstriped_plans(homes: Homes, costs: CostTables) -> Iterator[Plan]:
    """Every part whole and alone, at the least SRAM for that."""
    for index in range(len(homes.sequence.parts)):
        striping = Striping(homes.sequence, range(index, index + 1), [WHOLE])
        builder = plan_builder(striping, index, UNCUT, homes, costs)
        yield builder.plan(pareto(builder.options())[0])


def move_choices(plans: Sequence[Plan], costs: CostTables) -> Iterator[tuple[Plan, ...]]:
    """The plans without some of the moves of overwritten inputs, the likeliest to pack well first.

    The search prices every overlap with its move, since it cannot know where the input will lie. An input
    that its producer can write high in memory needs none. That suits every other tensor, because in a
    tight schedule they take turns at the two ends of the SRAM.
    """
    pinned = {plan.overlap.output for plan in plans if plan.overlap}
    movable = (
        frozenset(plan.overlap.source for plan in plans if plan.overlap and plan.overlap.moves_input) - pinned
    )
    likeliest = movable and movable - _low_storages(plans)
    for high in dict.fromkeys((likeliest, movable, frozenset())):
        yield tuple(
            _without_move(plan, plan.overlap, costs) if plan.overlap and plan.overlap.source in high else plan
            for plan in plans
        )


def _low_storages(plans: Sequence[Plan]) -> set[Storage]:
    """An overlap leaves its output low; any other step puts its own at the end opposite its largest input."""
    is_low: dict[Storage, bool] = {}
    for plan in plans:
        sequence = plan.striping.sequence
        read = [sequence.storage(r.tensor) for r in plan.part(plan.first).reads if not r.tensor.is_constant]
        largest = max(read, key=lambda storage: storage.size, default=None)
        for output in plan.homes.born[plan.last]:
            if plan.overlap and plan.overlap.shift:
                is_low[output] = True
            elif largest in is_low:
                is_low[output] = is_low[largest] == bool(plan.overlap)
    return {storage for storage, low in is_low.items() if low}


def _without_move(plan: Plan, overlap: Overlap, costs: CostTables) -> Plan:
    at_the_top = overlap._replace(shift=overlap.size - overlap.source.size, moves_input=False)
    return plan._replace(
        overlap=at_the_top, cycles=plan.cycles - costs.move_up(overlap.source.size, overlap.shift)
    )
