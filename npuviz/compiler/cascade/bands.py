"""Cuts in width or depth. A cascade runs once for each band, and recomputes what bands share."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from npuviz.compiler.cascade.parts import DEPTH, WIDTH, Part
from npuviz.compiler.cascade.walk import Walk
from npuviz.compiler.stripes import AxisMap
from npuviz.frozen import frozen


class Cut(NamedTuple):
    axis: int
    size: int
    """Columns or channels of the last part's output in each band."""


class Band(NamedTuple):
    columns: range
    channels: range


@frozen
class Banding:
    cut: Cut | None
    spans: Mapping[int, list[range]]
    """By part: what each band covers along the cut's axis."""

    def bands(self, index: int, part: Part) -> list[Band]:
        _, columns, channels = part.plane
        if self.cut is None:
            return [Band(range(columns), range(channels))]
        if self.cut.axis == WIDTH:
            return [Band(span, range(channels)) for span in self.spans[index]]
        return [Band(range(columns), span) for span in self.spans[index]]

    def band_sizes(self, index: int, part: Part) -> Mapping[tuple[int, int], int]:
        """How many bands there are of each width and depth."""
        if self.cut is None:
            return {part.plane[1:]: 1}
        _, columns, channels = part.plane
        lengths = Counter(map(len, self.spans[index])).items()
        return {(n, channels) if self.cut.axis == WIDTH else (columns, n): count for n, count in lengths}


UNCUT = Banding(None, {})


def make_banding(walk: Walk, first: int, cut: Cut) -> Banding | None:
    """The bands of every part from `first` on, or None if the cut cannot pass through them all."""
    chain = walk.chain
    spans: dict[int, list[range]] = {}
    for index in range(walk.last, first - 1, -1):
        part = chain.parts[index]
        size = part.plane[cut.axis - 1]
        if index in chain.inline or not _can_cut(part, cut):
            return None
        if index == walk.last:
            spans[index] = [range(start, min(start + cut.size, size)) for start in range(0, size, cut.size)]
            continue
        uses = [
            (chain.parts[user].axis_map(read, cut.axis), spans[user])
            for user, read in walk.consumers.get(part.writes[0], ())
        ]
        if not uses or len(chain.storage(part.writes[0]).tensors) > 1:
            return None
        if not all(_passes(axis_map, cut, size, user_spans) for axis_map, user_spans in uses):
            return None
        needs = [[axis_map.read(span, size) for span in user_spans] for axis_map, user_spans in uses]
        spans[index] = _covering(list(zip(*needs, strict=True)), size)
        if not all(spans[index]):
            return None
    return Banding(cut, spans) if len(spans[walk.last]) > 1 else None


def _can_cut(part: Part, cut: Cut) -> bool:
    if cut.axis == WIDTH:
        return part.striped
    return part.divisible and (part.weights is None or cut.size % part.weights.group_channels == 0)


def _passes(axis_map: AxisMap, cut: Cut, size: int, user_spans: list[range]) -> bool:
    if cut.axis == DEPTH:
        return axis_map[1:] == (1, 0, 0) and axis_map.axis is not None and user_spans[-1].stop == size
    return axis_map.axis is not None


def _covering(needs: list[tuple[range, ...]], size: int) -> list[range]:
    """Each band's needs as one span, widened over what no band reads so that the whole tensor is computed."""
    starts = [0, *(min(span.start for span in band) for band in needs[1:])]
    stops = [max(span.stop for span in band) for band in needs]
    return [
        range(start, max(stop, following))
        for start, stop, following in zip(starts, stops, [*starts[1:], size], strict=True)
    ]
