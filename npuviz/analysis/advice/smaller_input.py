"""The largest input that fits, found in a few trials."""

import math
from collections.abc import Sequence

from npuviz.analysis.advice.changes import OPTIMISE_SIZE
from npuviz.analysis.advice.recipe import AdvisedChange, Edit, Effort
from npuviz.analysis.advice.trials import Bench, Trial
from npuviz.analysis.edits import resize_input
from npuviz.analysis.edits.resolution import image_extent, resized_graph
from npuviz.analysis.edits.rewiring import shape_text
from npuviz.analysis.edits.size_parameters import ImageSize
from npuviz.compiler.ir import Graph
from npuviz.compiler.ops import Windowed
from npuviz.errors import NpuvizError

SHRINKING = {"sram", "dram", "latency"}
"""The checks whose figures fall with the size of the input."""

_MOST_TRIALS = 5
_OVERSHOOT = 1.1
_STEPS = range(8, 33)
_SMALLEST_SIDE = 16


def smaller_extents(graph: Graph) -> list[ImageSize]:
    """Largest first, in steps of the network's stride, so that every feature map keeps its proportions."""
    try:
        extent = image_extent(graph)
    except NpuvizError:
        return []
    longest = max(extent)
    maps = [max(node.output.shape[1:3]) for node in graph.nodes if isinstance(node.op, Windowed)]
    stride = 2 ** round(math.log2(longest / min((side for side in maps if side > 1), default=longest)))
    step = min(max(stride, _STEPS[0]), _STEPS[-1])
    extents = []
    for side in range(longest - step, _SMALLEST_SIDE - 1, -step):
        height, width = (old - round(old * (1 - side / longest) / step) * step for old in extent)
        if min(height, width) >= min(_SMALLEST_SIDE, *extent) and _allows(graph, (height, width)):
            extents.append((height, width))
    return extents


def _allows(graph: Graph, extent: ImageSize) -> bool:
    try:
        resized_graph(graph, extent)
    except NpuvizError:
        return False
    return True


def shrink_until_it_fits(bench: Bench, start: Trial, extents: Sequence[ImageSize], why: str) -> Trial | None:
    """The largest of `extents` found to fit; if none does, the smallest tried."""
    old = image_extent(start.recipe.model.graph)
    misses, best, last = [(old, _overshoot(start))], None, None
    # The answer lies in extents[low:high], unless it is `best`.
    low, high = 0, len(extents)
    for _ in range(_MOST_TRIALS):
        if low >= high:
            break
        area = _area_expected_to_fit(misses)
        index = next((index for index in range(low, high) if math.prod(extents[index]) <= area), high - 1)
        last = bench.attempt(start.recipe.then(_resize(old, extents[index], why)))
        if last is None:
            break
        last = _confirmed(bench, last)
        if last.fits:
            best, high = last, index
        else:
            misses.append((extents[index], _overshoot(last)))
            low = index + 1
    return best or last


def _confirmed(bench: Bench, trial: Trial) -> Trial:
    """Vela can overshoot its arena by a little, and a slower schedule is better than a smaller image."""
    if trial.fits_alone and bench.ask_vela(trial):
        bench.finish(trial)
        near = trial.needed_bytes <= (trial.result.budget_bytes or 0) * _OVERSHOOT
        if near and not trial.fits and (smallest := bench.attempt(trial.recipe.then(OPTIMISE_SIZE))):
            return smallest if _confirmed(bench, smallest).fits else trial
    return trial


def _overshoot(trial: Trial) -> float:
    """How many times its limit the worst figure is, of the part that a smaller input can reduce."""
    room = max((trial.result.sram_limit or 0) - trial.other_bytes, 1)
    ratios = (
        trial.needed_bytes / room if check.name == "sram" else (check.figure or 1) / (check.limit or 1)
        for check in trial.misses
    )
    return max(ratios, default=1)


def _area_expected_to_fit(misses: Sequence[tuple[ImageSize, float]]) -> float:
    """Whole tensors shrink with the area, and stripes only with the width: the last two misses say which."""
    area, needed = math.prod(misses[-1][0]), misses[-1][1]
    power = 1.0
    if len(misses) > 1:
        earlier_area, earlier_needed = math.prod(misses[-2][0]), misses[-2][1]
        power = min(max(math.log(earlier_needed / needed) / math.log(earlier_area / area), 0.3), 1.0)
    return float(area / needed ** (1 / power))


def _resize(old: ImageSize, new: ImageSize, why: str) -> AdvisedChange:
    title = f"reduce the input from {shape_text(old)} to {shape_text(new)}"
    return AdvisedChange("resize", Effort.ACCURACY, title, why, edit=Edit(resize_input, (new,)))
