"""The plans worth keeping for every run of consecutive parts.

The example has six runs: A, B, C, AB, BC and ABC. Each keeps the plans that no other plan of that run
beats in both SRAM and cycles.

In a small network every run is tried. In a large one two kinds are left out, since others do as well:

- A run with a bottleneck: a point inside at which no more bytes are live than at either end. Two
  cascades that meet there need no more SRAM.
- A run whose parts reach full speed alone, in less SRAM than the rest of the network needs anyway.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from npuviz.compiler.cascade.cost import CostTables
from npuviz.compiler.cascade.parts import Part
from npuviz.compiler.cascade.plan import Plan, PlanBuilder, pareto, plan_builder
from npuviz.compiler.cascade.storage import Homes, PartSequence, Storage
from npuviz.compiler.cascade.stripes import UNCUT, WHOLE, Cut, Striping, make_banding, useful_heights
from npuviz.compiler.program.layout import DEPTH, WIDTH, live_totals
from npuviz.text.units import KIB, round_up

Segments = list[dict[int, list[Plan]]]
"""By last part, then by first: the plans that no other beats, SRAM rising and cycles falling."""

_WIDTH_BANDS = (2, 4)
_MOST_DEPTH_BANDS = 512
_BULKY_BYTES = 32 * KIB
_WEIGHT_SLICES = (2, 4, 16)
_LARGE_WEIGHT_SLICE = 32 * KIB
_MAX_BANDED_TRIALS = 96
_TRIALS_PER_ROUND = 8
MAX_CASCADE_PARTS = 24
EXHAUSTIVE_PARTS = 12
NEGLIGIBLE_GAIN = 0.02


class _Candidate(NamedTuple):
    """A cut that may be worth pricing, with a lower bound on its SRAM."""

    least_bytes: int
    first: int
    striping: Striping
    cut: Cut


class Search:
    """The search of one sequence of parts. Its choices of homes share stripings and common plans."""

    def __init__(self, sequence: PartSequence, costs: CostTables) -> None:
        self._prices = costs
        self._stripings = cache(
            lambda members: Striping(sequence, members, useful_heights(sequence, members))
        )
        self._known = KnownPlans(sequence)

    def segments(self, homes: Homes, seek_least: bool) -> Segments:
        """Bands only lower the SRAM, so they are tried only with `seek_least`."""
        trials: list[_Candidate] = []
        lone = [self._lone(index, homes, trials) for index in range(len(homes.sequence.parts))]
        segments: Segments = [{index: plans} for index, plans in enumerate(lone)]
        starts = cascade_starts(homes, lone) if self._prices.target.search.cascades else []
        for last, firsts in enumerate(starts):
            for plans in self._cascades([range(first, last + 1) for first in firsts], homes, trials):
                _keep(segments, plans)
        for run in () if self._prices.memory.spills else _bulky_lowerings(homes.sequence.parts):
            _keep_only_cascaded(segments, run)
        if seek_least:
            _try_bands(segments, trials, homes, self._prices)
        return segments

    def _lone(self, index: int, homes: Homes, trials: list[_Candidate]) -> list[Plan]:
        members = range(index, index + 1)
        plans = self._known.find(members, homes)
        if plans is None:
            plans = _lone_plans(self._stripings(members), homes, self._prices, trials)
            self._known.add(members, homes, plans)
        return plans

    def _cascades(self, runs: list[range], homes: Homes, trials: list[_Candidate]) -> Iterator[list[Plan]]:
        """The runs end together and grow longer, so one builder serves them all."""
        builder = None
        for members in runs:
            plans = self._known.find(members, homes)
            if plans is None:
                builder = builder or PlanBuilder(self._stripings(runs[-1]), homes, self._prices, UNCUT)
                builder.extend_to(members[0])
                self._known.add(members, homes, plans := _plans(builder))
                trials += _trials(builder)
            yield plans


def _lone_plans(striping: Striping, homes: Homes, costs: CostTables, trials: list[_Candidate]) -> list[Plan]:
    builder = plan_builder(striping, striping.last, UNCUT, homes, costs)
    plans = _plans(builder)
    if costs.memory.staged:
        trials += _trials(builder)
    negligible = 0 if is_small(striping.sequence) else NEGLIGIBLE_GAIN
    streamed = min((plan.cycles for plan in plans if plan.weights == "streamed"), default=math.inf)
    if builder.least_buffered_cycles() * (1 + negligible) < streamed:
        for cut in weight_cuts(striping.sequence.parts[striping.last]):
            plans += _cut_plans(striping, striping.last, cut, homes, costs)
    if not plans:
        for cut in band_cuts(striping.sequence.parts[striping.last], costs.memory.weights.channel_group):
            plans += _cut_plans(striping, striping.last, cut, homes, costs)
    # Every part must run somehow, even where the target allows none of the splits that suit it.
    return pareto(plans) or _plans(builder, any_split=True)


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


def _plans(builder: PlanBuilder, any_split: bool = False) -> list[Plan]:
    cut, splits = builder.banding.cut, builder.costs.target.search.splits
    band_axis = "" if cut is None else "W" if cut.axis == WIDTH else "C"
    allowed = [
        ("" if stripe_height == WHOLE else "H") + band_axis in splits or any_split
        for stripe_height in builder.striping.stripe_heights
    ]
    options = pareto([option for option in builder.options() if allowed[option.height_index]])
    return [builder.plan(option) for option in options]


def _cut_plans(striping: Striping, first: int, cut: Cut, homes: Homes, costs: CostTables) -> list[Plan]:
    banding = make_banding(striping, first, cut)
    return [] if banding is None else _plans(plan_builder(striping, first, banding, homes, costs))


def least_peaks(segments: Segments) -> list[int]:
    """Entry n is the least SRAM in which the first n parts can run."""
    peaks = [0]
    for by_first in segments:
        peaks.append(min(max(peaks[first], plans[0].sram_bytes) for first, plans in by_first.items()))
    return peaks


def _keep(segments: Segments, plans: list[Plan]) -> None:
    if plans:
        by_first, first = segments[plans[0].last], plans[0].first
        by_first[first] = pareto(by_first[first] + plans) if first in by_first else plans


def _trials(builder: PlanBuilder) -> Iterator[_Candidate]:
    striping, rings = builder.striping, int(builder.ring_bytes[-1])
    sink = striping.sequence.parts[striping.last]
    for cut in band_cuts(sink, builder.costs.memory.weights.channel_group):
        narrowed = rings * cut.size // sink.plane[cut.axis - 1]
        yield _Candidate(builder.whole_bytes + narrowed, builder.first, striping, cut)


def _try_bands(segments: Segments, trials: list[_Candidate], homes: Homes, costs: CostTables) -> None:
    """Price every cut in a small network. In a large one, price those that may lower the least peak."""
    if is_small(homes.sequence):
        for _, first, striping, cut in trials:
            _keep(segments, _cut_plans(striping, first, cut, homes, costs))
        return
    untried = sorted(trials, key=lambda trial: trial.least_bytes)
    for _ in range(_MAX_BANDED_TRIALS // _TRIALS_PER_ROUND):
        peaks = least_peaks(segments)
        blocking = max(index for index, peak in enumerate(peaks) if peak < peaks[-1] or index == 0)
        priced = 0
        for trial in [t for t in untried if t.first <= blocking <= t.striping.last]:
            if priced < _TRIALS_PER_ROUND and max(trial.least_bytes, peaks[trial.first]) < peaks[-1]:
                plans = _cut_plans(trial.striping, trial.first, trial.cut, homes, costs)
                _keep(segments, plans)
                untried.remove(trial)
                priced += bool(plans)
        if not priced:
            return


class KnownPlans:
    """Plans found for one choice of homes, for the others that put a run's tensors in the same places."""

    def __init__(self, sequence: PartSequence) -> None:
        self._storages = [
            [sequence.storage(tensor) for tensor in part.operands if not tensor.is_constant]
            for part in sequence.parts
        ]
        self._plans: dict[tuple, list[Plan]] = {}

    def add(self, members: range, homes: Homes, plans: list[Plan]) -> None:
        if homes.memory.spills:
            self._plans[self._key(members, homes)] = plans

    def find(self, members: range, homes: Homes) -> list[Plan] | None:
        """They differ only by the bytes of the tensors that pass by."""
        plans = self._plans.get(self._key(members, homes)) if self._plans else None
        if not plans:
            return plans
        more = homes.live_bytes[members[0]] - plans[0].homes.live_bytes[members[0]]
        return [plan._replace(sram_bytes=plan.sram_bytes + more, homes=homes) for plan in plans]

    def _key(self, members: range, homes: Homes) -> tuple:
        return members, *[homes.holds(storage) for index in members for storage in self._storages[index]]


def is_small(sequence: PartSequence) -> bool:
    return len(sequence.parts) <= EXHAUSTIVE_PARTS


def cascade_starts(homes: Homes, lone_plans: Sequence[list[Plan]]) -> list[list[int]]:
    """For each part, the first parts of the cascades that end there, nearest first."""
    sequence = homes.sequence
    inner = {index for run in _long_lowerings(sequence.parts) for index in run[1:]}
    starts = [list(_possible_starts(homes, last, inner)) for last in range(len(sequence.parts))]
    if is_small(sequence):
        return starts
    crossing = _crossing_bytes(sequence, lambda storage: storage.size)
    bulky = {(run[0], run[-1]) for run in _bulky_lowerings(sequence.parts)}
    starts = [list(_without_bottleneck(firsts, last, crossing)) for last, firsts in enumerate(starts)]

    in_sram = _crossing_bytes(sequence, homes.sram_bytes)
    floor = _least_possible_peak(starts, lone_plans, in_sram)
    full_speed = [_full_speed_bytes(plans) for plans in lone_plans]

    def may_gain(first: int, last: int) -> bool:
        if (first, last) in bulky:
            return True
        if max(full_speed[first : last + 1]) > max(floor, in_sram[first], in_sram[last + 1]):
            return True
        return any(not homes.holds(s) and s.last <= last for s in homes.born[first])

    return [[first for first in firsts if may_gain(first, last)] for last, firsts in enumerate(starts)]


def _possible_starts(homes: Homes, last: int, inner: set[int]) -> Iterator[int]:
    """A first part whose output is not in a rolling buffer may as well run before the others."""
    parts, counted = homes.sequence.parts, 1
    if last + 1 in inner:
        return
    for first in range(last - 1, -1, -1):
        counted += first + 1 not in inner
        if counted > MAX_CASCADE_PARTS or not _may_join(parts[first], parts[last]):
            return
        if first not in inner and any(
            storage.rollable and storage.last <= last for storage in homes.born[first]
        ):
            yield first


def _long_lowerings(parts: Sequence[Part]) -> list[list[int]]:
    """The parts of each operator that takes many, such as a softmax. A cascade takes them all or none."""
    runs = groupby(range(len(parts)), lambda i: (parts[i].node.sources, parts[i].striped))
    return [run for _, members in runs if len(run := list(members)) > EXHAUSTIVE_PARTS]


def _bulky_lowerings(parts: Sequence[Part]) -> list[list[int]]:
    return [
        run
        for run in _long_lowerings(parts)
        if any(tensor.nbytes >= _BULKY_BYTES for index in run[:-1] for tensor in parts[index].writes)
    ]


def _keep_only_cascaded(segments: Segments, run: list[int]) -> None:
    """With large temporaries, a cascade takes less SRAM for next to no time, and is one step, not dozens."""
    by_first = segments[run[-1]]
    one_by_one = max(segments[index][index][0].sram_bytes for index in run)
    if smaller := [plan for plan in by_first.get(run[0], ()) if plan.sram_bytes < one_by_one]:
        by_first[run[0]] = smaller
        del by_first[run[-1]]


def _may_join(part: Part, sink: Part) -> bool:
    return part.striped and sink.divisible and part.node.partition == sink.node.partition


def _crossing_bytes(sequence: PartSequence, size: Callable[[Storage], int]) -> list[int]:
    """Entry n is what is live between part n - 1 and part n."""
    return live_totals(((size(s), s.first + 1, s.last) for s in sequence.storages), len(sequence.parts) + 1)


def _without_bottleneck(firsts: list[int], last: int, crossing: list[int]) -> Iterator[int]:
    for first in firsts:
        if min(crossing[first + 1 : last + 1]) > min(crossing[first], crossing[last + 1]):
            yield first


def _least_possible_peak(
    starts: list[list[int]], lone_plans: Sequence[list[Plan]], in_sram: list[int]
) -> int:
    """A lower bound: a cascade needs at least what is live at its ends."""
    peaks = [0]
    for last, firsts in enumerate(starts):
        cascaded = [max(peaks[first], in_sram[first], in_sram[last + 1]) for first in firsts]
        peaks.append(min([max(peaks[last], lone_plans[last][0].sram_bytes), *cascaded]))
    return peaks[-1]


def _full_speed_bytes(plans: list[Plan]) -> int:
    return next(plan.sram_bytes for plan in plans if plan.cycles <= plans[-1].cycles * (1 + NEGLIGIBLE_GAIN))
