"""From lowered networks to the frontier of allocated schedules."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from npuviz.compiler.cascade.allocation import Effort
from npuviz.compiler.cascade.bands import UNCUT
from npuviz.compiler.cascade.chains import make_chains
from npuviz.compiler.cascade.constants import place_constants
from npuviz.compiler.cascade.frontier import Joiner, pareto
from npuviz.compiler.cascade.plan import Plan
from npuviz.compiler.cascade.prices import Prices
from npuviz.compiler.cascade.pruning import is_small
from npuviz.compiler.cascade.residency import Residency, residencies
from npuviz.compiler.cascade.schedule import Schedule
from npuviz.compiler.cascade.search import costed, make_walks, search_segments
from npuviz.compiler.cascade.sliding import slide_choices
from npuviz.compiler.cascade.storage import Chain
from npuviz.compiler.cascade.walk import WHOLE, Walk
from npuviz.compiler.ir import Graph
from npuviz.compiler.partition.network import Network
from npuviz.compiler.targets.target import Target

MAX_POINTS = 48
_LEAST_GAIN = 0.0005
_QUICK = Effort(attempts=6, tolerance=0.01)
_THOROUGH = Effort(attempts=18, tolerance=0)
_SLACKS = (0, 0.2)
_HOPELESS = 0.97


@dataclass(frozen=True)
class Frontier:
    schedules: tuple[Schedule, ...]
    """SRAM rising and cycles falling."""
    unstriped: Schedule

    def pick(self, budget: int | None, smallest: bool) -> Schedule:
        """The fastest schedule within the budget; the smallest if asked for, or if none fits."""
        fitting = [schedule for schedule in self.schedules if budget is None or schedule.sram_bytes <= budget]
        return self.schedules[0] if smallest or not fitting else fitting[-1]


def plan_frontier(graph: Graph, networks: Sequence[Network], target: Target) -> Frontier:
    memory, prices = target.memory, Prices(target)
    chains = list(make_chains(graph, networks, memory))
    constants = place_constants(chains[0].parts, memory.alignment)
    landmarks = [size for size in (memory.default_budget, memory.capacity) if size]
    joiners = make_joiners(chains, prices, landmarks)
    points = pareto(point for joiner in joiners for point in joiner.points())
    points = [point for point in points if point[0] <= (memory.capacity or point[0])] or points[:1]

    schedules: list[Schedule] = []
    exhaustive = is_small(chains[0])
    for budget, _, joiner in points if exhaustive else _thinned(points, landmarks):
        # A point that would have to pack much better than the last one did is not worth allocating.
        if exhaustive or not schedules or budget > schedules[-1].sram_bytes * _HOPELESS:
            effort = _THOROUGH if exhaustive or not schedules else _QUICK
            place = partial(
                Schedule, residency=joiners[joiner], prices=prices, constants=constants, effort=effort
            )
            schedules += _allocated(joiner, budget, place, prices, _SLACKS if not schedules else (0,))
    allocated = pareto((schedule.sram_bytes, schedule.cycles, schedule) for schedule in schedules)
    usable = [point for point in allocated if point[0] <= (memory.capacity or point[0])] or allocated[:1]

    plain = next(iter(joiners.values()))
    unstriped = Schedule(tuple(_unstriped_plans(plain, prices)), plain, prices, constants, _QUICK)
    return Frontier(tuple(schedule for _, _, schedule in usable), unstriped)


def make_joiners(
    chains: Sequence[Chain], prices: Prices, landmarks: Sequence[int] = ()
) -> dict[Joiner, Residency]:
    joiners = {}
    for chain in chains:
        walks = make_walks(chain)
        for residency in residencies(chain, prices.memory):
            joiners[Joiner(search_segments(walks, residency, prices), landmarks)] = residency
    return joiners


def _allocated(
    joiner: Joiner,
    budget: int,
    place: Callable[[tuple[Plan, ...]], Schedule],
    prices: Prices,
    slacks: Sequence[float],
) -> Iterator[Schedule]:
    """Schedules for one point, until one of them packs well."""
    for slack in slacks:
        for plans in slide_choices(joiner.candidate(budget, slack).plans, prices):
            schedule = place(plans)
            yield schedule
            if schedule.sram_bytes <= budget * (1 + schedule.effort.tolerance):
                return


def _thinned(
    points: list[tuple[int, int, Joiner]], landmarks: Sequence[int]
) -> list[tuple[int, int, Joiner]]:
    """Without the points that gain least, since each one kept must be allocated."""
    protected = {0, len(points) - 1}
    protected |= {
        max(i for i, point in enumerate(points) if point[0] <= size or i == 0) for size in landmarks
    }
    gain = 0.0
    while True:
        kept = [points[0]]
        for position, point in enumerate(points[1:], 1):
            faster, larger = 1 - point[1] / kept[-1][1], 1 - kept[-1][0] / point[0]
            if position in protected or max(faster, larger / 16) > gain:
                kept.append(point)
        if len(kept) <= MAX_POINTS:
            return kept
        gain = max(gain * 1.25, _LEAST_GAIN)


def _unstriped_plans(residency: Residency, prices: Prices) -> Iterator[Plan]:
    """Every part whole and alone, at the least SRAM for that."""
    for index in range(len(residency.chain.parts)):
        walk = Walk(residency.chain, range(index, index + 1), [WHOLE])
        costing = costed(walk, index, UNCUT, residency, prices)
        yield costing.plan(pareto(costing.options())[0])
