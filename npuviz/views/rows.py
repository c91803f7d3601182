"""Puts the boxes of one connected graph in rows, so that its links point downwards."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

BOX_PITCH = 176
LANE_PITCH = 7

# Swapping neighbours to remove crossings takes quadratic time in wide graphs.
_MOST_LINKS_TO_UNTANGLE = 1000
# Sugiyama's method places a point wherever a link passes a row. Nested skips have quadratically many.
_MOST_PASSINGS_PER_BOX = 12

Link = tuple[int, int]


class Slot(NamedTuple):
    """Where a box, or a link on its way past, lies."""

    x: float
    row: int


class Rows(NamedTuple):
    slots: list[Slot]
    """Each box's."""
    paths: dict[Link, list[Slot]]
    """From box to box. Successive slots are in neighbouring rows, or have the same x."""


def in_rows(count: int, links: Sequence[Link]) -> Rows:
    """Boxes 0 to `count` - 1. A link that closes a cycle gets no path."""
    depths = _depths(count, links)
    passings = sum(max(depths[sink] - depths[source] - 1, 0) for source, sink in links)
    if links and passings <= _MOST_PASSINGS_PER_BOX * count:
        try:
            return _sugiyama(count, links)
        except ImportError:  # Its wheels need a recent C library.
            pass
    return _plain(depths, links)


def _sugiyama(count: int, links: Sequence[Link]) -> Rows:
    from fast_sugiyama import from_edges  # Slow to import, and text reports never need it.

    untangle = len(links) <= _MOST_LINKS_TO_UNTANGLE
    [(points, _, _, hops)] = from_edges(list(links), vertex_spacing=BOX_PITCH, transpose=untangle)
    top = max(y for _, (_, y) in points)
    left = min(x for _, (x, _) in points)
    # Numbers beyond the boxes are the points at which long links pass a row.
    slots = {int(box): Slot(x - left, round((top - y) / BOX_PITCH)) for box, (x, y) in points}
    steps = [(int(source), int(sink)) for source, sink in hops or links]
    onward, paths = dict(steps), {}
    for source, step in steps:
        if source < count:
            path = [source, step]
            while path[-1] >= count:
                path.append(onward[path[-1]])
            paths[source, path[-1]] = [slots[point] for point in path]
    return Rows([slots[box] for box in range(count)], paths)


def _depths(count: int, links: Sequence[Link]) -> list[int]:
    """The longest path to each box. Boxes are numbered in run order, so a link backwards closes a cycle."""
    depths = [0] * count
    for source, sink in sorted(links):
        if source < sink:
            depths[sink] = max(depths[sink], depths[source] + 1)
    return depths


def _plain(depths: Sequence[int], links: Sequence[Link]) -> Rows:
    """Each box lies below those that it reads, and links that pass a row run in lanes on the right."""
    rows: dict[int, list[int]] = defaultdict(list)
    sources: dict[int, list[int]] = defaultdict(list)
    for box, depth in enumerate(depths):
        rows[depth].append(box)
    downwards = [(source, sink) for source, sink in links if depths[source] < depths[sink]]
    for source, sink in downwards:
        sources[sink].append(source)
    slots = [Slot(0, depth) for depth in depths]
    for depth, boxes in sorted(rows.items()):
        boxes.sort(key=lambda box: fmean([slots[source].x for source in sources[box]] or [0]))
        for position, box in enumerate(boxes):
            slots[box] = Slot((position - len(boxes) + 1) * BOX_PITCH, depth)

    paths = {(source, sink): [slots[source], slots[sink]] for source, sink in downwards}
    passed = {link: range(depths[link[0]] + 1, depths[link[1]]) for link in downwards}
    lanes = _lanes({link: span for link, span in passed.items() if span})
    outermost = max(lanes.values(), default=0)
    for link, lane in lanes.items():
        # Of nested links the outer one starts first, so turning the lanes round keeps them from crossing.
        x = BOX_PITCH / 2 + (outermost - lane) * LANE_PITCH
        paths[link][1:1] = dict.fromkeys([Slot(x, passed[link][0]), Slot(x, passed[link][-1])])
    return Rows(slots, paths)


def _lanes(spans: dict[Link, range]) -> dict[Link, int]:
    """As few as will keep apart the links that pass the same row."""
    lanes: dict[Link, int] = {}
    ends: list[tuple[int, int]] = []
    for link, span in sorted(spans.items(), key=lambda item: (item[1].start, -item[1].stop)):
        lanes[link] = heapq.heappop(ends)[1] if ends and ends[0][0] < span.start else len(ends)
        heapq.heappush(ends, (span.stop, lanes[link]))
    return lanes
