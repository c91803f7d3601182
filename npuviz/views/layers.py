"""Places a directed graph in rows, and wraps the rows into columns as a newspaper does.

Networks are long and thin while screens are wide, so wrapping shows many times more of one at a time.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

BOX_WIDTH = 148
BOX_HEIGHT = 34

_ROW_PITCH = 60
_BOX_PITCH = BOX_WIDTH + 28
_LANE_PITCH = 7
_GUTTER = 20
_MARGIN = 24
_ASPECT = 1.9
_FEWEST_ROWS = 8
# Swapping neighbours to remove crossings takes quadratic time in wide graphs.
_MOST_EDGES_TO_UNTANGLE = 1000

Point = tuple[float, float]
Link = tuple[int, int]


class Placement(NamedTuple):
    """In pixels, with y growing downwards."""

    centres: tuple[Point, ...]
    routes: dict[Link, tuple[Point, ...]]
    width: float
    height: float


class _Slot(NamedTuple):
    """Where a box, or an edge on its way past, lies before wrapping."""

    x: float
    row: int


class _Column(NamedTuple):
    rows: range
    shift: float
    right: float
    lanes: dict[float, int]
    """For the edges that go on to the next column: by their x in the last row, a lane in the gutter."""


@lru_cache(maxsize=32)
def place(count: int, links: tuple[Link, ...]) -> Placement:
    """Lay out boxes 0 to `count` - 1. Links are distinct, and none joins a box to itself."""
    if count == 0:
        return Placement((), {}, 2 * _MARGIN, 2 * _MARGIN)
    slots, paths = _stack_components(count, links)
    columns = _wrap(slots, list(paths.values()))
    column_of = [column for column in columns for _ in column.rows]
    top = _MARGIN + _LANE_PITCH * max(len(column.lanes) for column in columns) + BOX_HEIGHT / 2

    def centre(slot: _Slot) -> Point:
        column = column_of[slot.row]
        return round(slot.x + column.shift, 1), top + (slot.row - column.rows.start) * _ROW_PITCH

    def route(path: Sequence[_Slot]) -> Iterator[Point]:
        for upper, lower in pairwise(path):
            (x0, y0), (x1, y1) = centre(upper), centre(lower)
            start, end = (x0, y0 + BOX_HEIGHT / 2), (x1, y1 - BOX_HEIGHT / 2)
            column = column_of[upper.row]
            yield start
            if column is not column_of[lower.row]:
                yield from _through_gutter(start, end, column, column.lanes.get(upper.x, 0))
            yield end

    routes = {link: _straightened(list(route(path))) for link, path in paths.items()}
    height = 2 * top + (max(len(column.rows) for column in columns) - 0.75) * _ROW_PITCH
    return Placement(tuple(map(centre, slots)), routes, columns[-1].right + _MARGIN, height)


def _components(count: int, links: Sequence[Link]) -> list[tuple[list[int], list[Link]]]:
    leaders = list(range(count))

    def leader(box: int) -> int:
        while leaders[box] != box:
            leaders[box] = leaders[leaders[box]]
            box = leaders[box]
        return box

    for source, sink in links:
        leaders[leader(sink)] = leader(source)
    components: dict[int, tuple[list[int], list[Link]]] = {}
    for box in range(count):
        components.setdefault(leader(box), ([], []))[0].append(box)
    for link in links:
        components[leader(link[0])][1].append(link)
    return list(components.values())


def _stack_components(count: int, links: Sequence[Link]) -> tuple[list[_Slot], dict[Link, list[_Slot]]]:
    """Each box's slot and each link's path, with unconnected parts one below the other."""
    slots: dict[int, _Slot] = {}
    paths: dict[Link, list[_Slot]] = {}
    first_row = 0
    for boxes, inner in _components(count, links):
        local = {box: index for index, box in enumerate(boxes)}
        placed, hops = _sugiyama([(local[source], local[sink]) for source, sink in inner], first_row)
        slots.update((box, placed[local[box]]) for box in boxes)
        onward = dict(hops)
        for source, hop in hops:
            if source < len(boxes):
                path = [source, hop]
                while path[-1] >= len(boxes):
                    path.append(onward[path[-1]])
                paths[boxes[source], boxes[path[-1]]] = [placed[step] for step in path]
        first_row = max(slot.row for slot in placed.values()) + 1
    # The library turns a link round to break a cycle; that one is drawn directly.
    direct = {link: paths.get(link) or [slots[link[0]], slots[link[1]]] for link in links}
    return [slots[box] for box in range(count)], direct


def _sugiyama(links: list[Link], first_row: int) -> tuple[dict[int, _Slot], list[Link]]:
    """One connected graph. Numbers beyond its boxes are the points at which long edges pass a row."""
    if not links:
        return {0: _Slot(0, first_row)}, []
    from fast_sugiyama import from_edges  # Slow to import, and text reports never need it.

    untangle = len(links) <= _MOST_EDGES_TO_UNTANGLE
    [(points, _, _, hops)] = from_edges(links, vertex_spacing=_BOX_PITCH, transpose=untangle)
    top = max(y for _, (_, y) in points)
    left = min(x for _, (x, _) in points)
    slots = {int(box): _Slot(x - left, first_row + round((top - y) / _BOX_PITCH)) for box, (x, y) in points}
    return slots, [(int(source), int(sink)) for source, sink in hops or links]


def _wrap(slots: Sequence[_Slot], paths: Sequence[Sequence[_Slot]]) -> list[_Column]:
    row_count = max(slot.row for slot in slots) + 1
    extents: list[list[float]] = [[] for _ in range(row_count)]
    leaving: list[set[float]] = [set() for _ in range(row_count)]
    for slot in slots:
        extents[slot.row] += (slot.x - BOX_WIDTH / 2, slot.x + BOX_WIDTH / 2)
    for path in paths:
        for slot in path[:-1]:
            extents[slot.row].append(slot.x)
            leaving[slot.row].add(slot.x)

    columns, left = [], float(_MARGIN)
    for rows in _column_rows(extents, [len(xs) for xs in leaving]):
        xs = [x for row in rows for x in extents[row]]
        lanes = {x: lane for lane, x in enumerate(sorted(leaving[rows[-1]], reverse=True))}
        columns.append(_Column(rows, left - min(xs), left + max(xs) - min(xs), lanes))
        left = columns[-1].right + 2 * _GUTTER + _LANE_PITCH * max(len(lanes) - 1, 0)
    return columns


def _column_rows(extents: Sequence[Sequence[float]], crossings: Sequence[int]) -> Iterator[range]:
    """Columns of about the height that fills a screen, each ending where few edges are cut."""
    total = len(extents)
    widths = [max(xs) - min(xs) + 2 * _GUTTER for xs in extents]
    ideal = max(math.sqrt(1.3 * sum(widths) / (_ROW_PITCH * _ASPECT)), _FEWEST_ROWS)
    ideal = total / max(round(total / ideal), 1)
    # Where half the picture's width is one row, wrapping only adds detours.
    if max(widths) > ideal * _ROW_PITCH * _ASPECT and total < 3 * ideal:
        ideal = total
    heights: list[int] = []
    while (start := sum(heights)) + 1.35 * ideal < total:
        # Sharing out what is left keeps the last column from being a stub.
        share = (total - start) / max(round((total - start) / ideal), 2)
        candidates = range(math.ceil(0.8 * share), math.floor(1.15 * share) + 1)
        heights.append(min(candidates, key=lambda rows: (crossings[start + rows - 1], abs(rows - share))))
    return (range(*ends) for ends in pairwise([0, *accumulate(heights), total]))


def _through_gutter(start: Point, end: Point, column: _Column, lane: int) -> tuple[Point, ...]:
    """Down, right, up and right again. Outer edges take outer lanes, so that none cross on the way up."""
    x = round(column.right + _GUTTER + lane * _LANE_PITCH, 1)
    below = start[1] + 20 + lane * _LANE_PITCH
    above = end[1] - 14 - (len(column.lanes) - 1 - lane) * _LANE_PITCH
    return (start[0], below), (x, below), (x, above), (end[0], above)


def _straightened(points: list[Point]) -> tuple[Point, ...]:
    """Without the points in the middle of vertical runs."""
    triples = zip(points, points[1:], points[2:], strict=False)
    bends = (point for before, point, after in triples if not before[0] == point[0] == after[0])
    return (points[0], *bends, points[-1])
