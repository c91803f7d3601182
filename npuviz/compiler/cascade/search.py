"""The plans worth keeping for every run of consecutive parts."""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from npuviz.compiler.cascade.bands import UNCUT, Banding, Cut, make_banding
from npuviz.compiler.cascade.costing import Costing
from npuviz.compiler.cascade.frontier import Segments, least_peaks, pareto
from npuviz.compiler.cascade.parts import DEPTH, WIDTH, Part
from npuviz.compiler.cascade.plan import Plan
from npuviz.compiler.cascade.prices import Prices
from npuviz.compiler.cascade.pruning import NEGLIGIBLE_GAIN, cascade_starts, is_small
from npuviz.compiler.cascade.residency import Residency
from npuviz.compiler.cascade.reuse import KnownPlans
from npuviz.compiler.cascade.storage import Chain
from npuviz.compiler.cascade.walk import WHOLE, Walk, useful_paces
from npuviz.text.units import KIB, round_up

_WIDTH_BANDS = (2, 4)
_MOST_DEPTH_BANDS = 512
_WEIGHT_SLICES = (2, 4, 16)
_LARGE_WEIGHT_SLICE = 32 * KIB
_MAX_BANDED_TRIALS = 96
_TRIALS_PER_ROUND = 8


class _Trial(NamedTuple):
    """A cut that may be worth pricing, with a lower bound on its SRAM."""

    least_bytes: int
    first: int
    walk: Walk
    cut: Cut


class Search:
    """Of one chain. Its residencies share their walks, and the plans that they have in common."""

    def __init__(self, chain: Chain, prices: Prices) -> None:
        self._prices = prices
        self._walks = cache(lambda members: Walk(chain, members, useful_paces(chain, members)))
        self._known = KnownPlans(chain)

    def segments(self, residency: Residency, seek_least: bool) -> Segments:
        """Bands only lower the SRAM, so they are tried only with `seek_least`."""
        trials: list[_Trial] = []
        lone = [self._lone(index, residency, trials) for index in range(len(residency.chain.parts))]
        segments: Segments = [{index: plans} for index, plans in enumerate(lone)]
        starts = cascade_starts(residency, lone) if self._prices.target.search.cascades else []
        for last, firsts in enumerate(starts):
            for plans in self._cascades([range(first, last + 1) for first in firsts], residency, trials):
                _keep(segments, plans)
        if seek_least:
            _try_bands(segments, trials, residency, self._prices)
        return segments

    def _lone(self, index: int, residency: Residency, trials: list[_Trial]) -> list[Plan]:
        members = range(index, index + 1)
        plans = self._known.find(members, residency)
        if plans is None:
            plans = _lone_plans(self._walks(members), residency, self._prices, trials)
            self._known.add(members, residency, plans)
        return plans

    def _cascades(
        self, runs: list[range], residency: Residency, trials: list[_Trial]
    ) -> Iterator[list[Plan]]:
        """The runs end together and grow longer, so one costing serves them all."""
        costing = None
        for members in runs:
            plans = self._known.find(members, residency)
            if plans is None:
                costing = costing or Costing(self._walks(runs[-1]), residency, self._prices, UNCUT)
                costing.extend_to(members[0])
                self._known.add(members, residency, plans := _plans(costing))
                trials += _trials(costing)
            yield plans


def _lone_plans(walk: Walk, residency: Residency, prices: Prices, trials: list[_Trial]) -> list[Plan]:
    costing = costed(walk, walk.last, UNCUT, residency, prices)
    plans = _plans(costing)
    if prices.memory.staged:
        trials += _trials(costing)
    negligible = 0 if is_small(walk.chain) else NEGLIGIBLE_GAIN
    streamed = min((plan.cycles for plan in plans if plan.weights == "streamed"), default=math.inf)
    if costing.least_buffered_cycles() * (1 + negligible) < streamed:
        for cut in weight_cuts(walk.chain.parts[walk.last]):
            plans += _cut_plans(walk, walk.last, cut, residency, prices)
    if not plans:
        for cut in band_cuts(walk.chain.parts[walk.last], prices.memory.weights.channel_group):
            plans += _cut_plans(walk, walk.last, cut, residency, prices)
    # Every part must run somehow, even where the target allows none of the splits that suit it.
    return pareto(plans) or _plans(costing, any_split=True)


def costed(walk: Walk, first: int, banding: Banding, residency: Residency, prices: Prices) -> Costing:
    costing = Costing(walk, residency, prices, banding)
    costing.extend_to(first)
    return costing


def weight_cuts(part: Part) -> list[Cut]:
    """Depth slices in which a lone part's weights may be buffered."""
    if part.weights is None or not part.divisible:
        return []
    channels, group = part.weights.channels, part.weights.group_channels
    sizes = {round_up(-(-channels // count), group) for count in _WEIGHT_SLICES}
    if part.weights.size > max(_WEIGHT_SLICES) * _LARGE_WEIGHT_SLICE:
        sizes.add(group)
    return [Cut(DEPTH, size) for size in sorted(sizes) if size < channels]


def band_cuts(sink: Part, group: int) -> list[Cut]:
    """Cuts that narrow a cascade's rolling and staging buffers."""
    _, columns, channels = sink.plane
    widths = {-(-columns // count) for count in _WIDTH_BANDS} - {columns} if sink.striped else set()
    depths = (
        [round_up(-(-channels // _MOST_DEPTH_BANDS), group)] if sink.divisible and channels > group else []
    )
    return [*(Cut(WIDTH, size) for size in sorted(widths)), *(Cut(DEPTH, size) for size in depths)]


def _plans(costing: Costing, any_split: bool = False) -> list[Plan]:
    cut, splits = costing.banding.cut, costing.prices.target.search.splits
    band_axis = "" if cut is None else "W" if cut.axis == WIDTH else "C"
    allowed = [
        ("" if pace == WHOLE else "H") + band_axis in splits or any_split for pace in costing.walk.paces
    ]
    options = pareto([option for option in costing.options() if allowed[option.pace_index]])
    return [costing.plan(option) for option in options]


def _cut_plans(walk: Walk, first: int, cut: Cut, residency: Residency, prices: Prices) -> list[Plan]:
    banding = make_banding(walk, first, cut)
    return [] if banding is None else _plans(costed(walk, first, banding, residency, prices))


def _keep(segments: Segments, plans: list[Plan]) -> None:
    if plans:
        by_first, first = segments[plans[0].last], plans[0].first
        by_first[first] = pareto(by_first[first] + plans) if first in by_first else plans


def _trials(costing: Costing) -> Iterator[_Trial]:
    walk, rings = costing.walk, int(costing.ring_bytes[-1])
    sink = walk.chain.parts[walk.last]
    for cut in band_cuts(sink, costing.prices.memory.weights.channel_group):
        narrowed = rings * cut.size // sink.plane[cut.axis - 1]
        yield _Trial(costing.whole_bytes + narrowed, costing.first, walk, cut)


def _try_bands(segments: Segments, trials: list[_Trial], residency: Residency, prices: Prices) -> None:
    """Price every cut in a small network. In a large one, price those that may lower the least peak."""
    if is_small(residency.chain):
        for _, first, walk, cut in trials:
            _keep(segments, _cut_plans(walk, first, cut, residency, prices))
        return
    untried = sorted(trials, key=lambda trial: trial.least_bytes)
    for _ in range(_MAX_BANDED_TRIALS // _TRIALS_PER_ROUND):
        peaks = least_peaks(segments)
        blocking = max(index for index, peak in enumerate(peaks) if peak < peaks[-1] or index == 0)
        priced = 0
        for trial in [t for t in untried if t.first <= blocking <= t.walk.last]:
            if priced < _TRIALS_PER_ROUND and max(trial.least_bytes, peaks[trial.first]) < peaks[-1]:
                plans = _cut_plans(trial.walk, trial.first, trial.cut, residency, prices)
                _keep(segments, plans)
                untried.remove(trial)
                priced += bool(plans)
        if not priced:
            return
