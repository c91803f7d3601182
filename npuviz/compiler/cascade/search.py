"""The plans worth keeping for every run of consecutive parts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from npuviz.compiler.cascade.bands import UNCUT, Banding, Cut, make_banding
from npuviz.compiler.cascade.costing import Costing
from npuviz.compiler.cascade.frontier import Segments, least_peaks, pareto
from npuviz.compiler.cascade.parts import DEPTH, WIDTH, Part
from npuviz.compiler.cascade.plan import Plan
from npuviz.compiler.cascade.prices import Prices
from npuviz.compiler.cascade.residency import Residency
from npuviz.compiler.cascade.storage import Chain
from npuviz.compiler.cascade.walk import WHOLE, Walk, longest_cascade, useful_paces
from npuviz.compiler.targets.target import SearchSpace
from npuviz.units import KIB, round_up

_WIDTH_BANDS = (2, 4)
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


def make_walks(chain: Chain, space: SearchSpace) -> list[Walk]:
    walks = []
    for last in range(len(chain.parts)):
        members = longest_cascade(chain, last) if space.cascades else range(last, last + 1)
        walks.append(Walk(chain, members, useful_paces(chain, members)))
    return walks


def search_segments(walks: Sequence[Walk], residency: Residency, prices: Prices) -> Segments:
    segments: Segments = []
    trials: list[_Trial] = []
    for walk in walks:
        costing = Costing(walk, residency, prices, UNCUT)
        segments.append({})
        for first in reversed(walk.members):
            costing.extend()
            if first < walk.last and not _starts_a_cascade(costing):
                continue
            _keep(segments, _plans(costing))
            trials += _trials(costing)
        for cut in weight_cuts(walk.chain.parts[walk.last]):
            _keep(segments, _cut_plans(walk, walk.last, cut, residency, prices))
        if walk.last not in segments[-1]:
            _keep(segments, _plans(costed(walk, walk.last, UNCUT, residency, prices), any_split=True))
    _try_bands(segments, trials, residency, prices)
    return segments


def costed(walk: Walk, first: int, banding: Banding, residency: Residency, prices: Prices) -> Costing:
    costing = Costing(walk, residency, prices, banding)
    while costing.first > first:
        costing.extend()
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
    depths = [group] if sink.divisible and channels > group else []
    return [*(Cut(WIDTH, size) for size in sorted(widths)), *(Cut(DEPTH, size) for size in depths)]


def _starts_a_cascade(costing: Costing) -> bool:
    """A first part whose output is not in a rolling buffer may as well run before the others."""
    return any(
        costing.walk.rolls(storage, costing.first) for storage in costing.residency.born[costing.first]
    )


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
    walk, memory = costing.walk, costing.prices.memory
    sink = walk.chain.parts[walk.last]
    if costing.first < walk.last or memory.staged:
        rings = int(costing.ring_bytes[0])
        for cut in band_cuts(sink, memory.weights.channel_group):
            yield _Trial(
                costing.whole_bytes + rings * cut.size // sink.plane[cut.axis - 1], costing.first, walk, cut
            )


def _try_bands(segments: Segments, trials: list[_Trial], residency: Residency, prices: Prices) -> None:
    """Price every cut in a small network. In a large one, price those that may lower the least peak."""
    if len(trials) <= _MAX_BANDED_TRIALS:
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
