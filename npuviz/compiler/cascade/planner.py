"""From lowered networks to the frontier of allocated schedules."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from npuviz.compiler.cascade.allocation import Effort
from npuviz.compiler.cascade.bands import UNCUT
from npuviz.compiler.cascade.chains import make_chains
from npuviz.compiler.cascade.constants import place_constants
from npuviz.compiler.cascade.frontier import Joiner, Sized, pareto
from npuviz.compiler.cascade.plan import Plan
from npuviz.compiler.cascade.prices import Prices
from npuviz.compiler.cascade.pruning import is_small
from npuviz.compiler.cascade.residency import Residency, residencies
from npuviz.compiler.cascade.schedule import Schedule
from npuviz.compiler.cascade.search import Search, costed
from npuviz.compiler.cascade.sliding import slide_choices
from npuviz.compiler.cascade.storage import Chain
from npuviz.compiler.cascade.walk import WHOLE, Walk
from npuviz.compiler.ir import Graph
from npuviz.compiler.partition.network import Network
from npuviz.compiler.targets.target import Target
from npuviz.frozen import frozen

MAX_POINTS = 48
_LEAST_GAIN = 0.0005
_QUICK = Effort(attempts=6, tolerance=0.01)
_THOROUGH = Effort(attempts=18, tolerance=0)
_SLACKS = (0, 0.2)
_HOPELESS = 0.97

Point = tuple[int, int, Joiner]
"""A budget, the fewest cycles within it, and the joiner that found them."""
Placer = Callable[[Joiner, Effort, tuple[Plan, ...]], Schedule]


@frozen
class Frontier:
    schedules: tuple[Schedule, ...]
    """SRAM rising and cycles falling."""
    plain: Residency
    """With the graph's own views and, where tensors spill, none kept in SRAM."""

    @cached_property
    def unstriped(self) -> Schedule:
        like = self.schedules[0]
        plans = tuple(_unstriped_plans(self.plain, like.prices))
        return Schedule(plans, self.plain, like.prices, like.constants, _QUICK)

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
    points = _usable(pareto(point for joiner in joiners for point in joiner.points()), memory.capacity)

    def place(joiner: Joiner, effort: Effort, plans: tuple[Plan, ...]) -> Schedule:
        return Schedule(plans, joiners[joiner], prices, constants, effort)

    schedules = _allocate_points(points, landmarks, is_small(chains[0]), place, prices)
    allocated = pareto((schedule.sram_bytes, schedule.cycles, schedule) for schedule in schedules)
    usable = _usable(allocated, memory.capacity)
    return Frontier(tuple(schedule for _, _, schedule in usable), next(iter(joiners.values())))


def make_joiners(
    chains: Sequence[Chain], prices: Prices, landmarks: Sequence[int] = ()
) -> dict[Joiner, Residency]:
    joiners = {}
    for chain in chains:
        search = Search(chain, prices)
        for position, residency in enumerate(residencies(chain, prices.memory)):
            joiners[Joiner(search.segments(residency, seek_least=position == 0), landmarks)] = residency
    return joiners


def _usable(points: list[Sized], capacity: int | None) -> list[Sized]:
    """Those whose SRAM could be a budget on this chip, which is never 0; failing that, the smallest."""
    return [point for point in points if 0 < point[0] <= (capacity or point[0])] or points[:1]


def _allocate_points(
    points: list[Point], landmarks: Sequence[int], exhaustive: bool, place: Placer, prices: Prices
) -> Iterator[Schedule]:
    achieved: list[int] = []
    for point in points if exhaustive else _thinned(points, landmarks):
        budget, _, joiner = point
        # Where the last two points packed this badly, the next would only be dominated.
        hopeless = len(achieved) > 1 and budget < min(achieved[-2:]) * _HOPELESS
        if hopeless and not exhaustive and point is not points[-1]:
            continue
        effort = _THOROUGH if exhaustive or not achieved else _QUICK
        candidates = (joiner.candidate(budget, slack) for slack in ((0,) if achieved else _SLACKS))
        sizes = []
        for plans in (plans for each in candidates for plans in slide_choices(each.plans, prices)):
            yield (schedule := place(joiner, effort, plans))
            sizes.append(schedule.sram_bytes)
            if sizes[-1] <= budget * (1 + effort.tolerance):
                break
        achieved.append(min(sizes))


def _thinned(points: list[Point], landmarks: Sequence[int]) -> list[Point]:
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
