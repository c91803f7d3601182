"""Places a directed graph in rows, and wraps the rows into columns as a newspaper does.

Networks are long and thin while screens are wide, so wrapping shows many times more of one at a time.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from npuviz.views.rows import LANE_PITCH, Link, Rows, Slot, in_rows

BOX_WIDTH = 148
BOX_HEIGHT = 34

_ROW_PITCH = 60
_GUTTER = 20
_MARGIN = 24
_ASPECT = 1.9
_FEWEST_ROWS = 8

Point = tuple[float, float]


class Positions(NamedTuple):
    """In pixels, with y growing downwards."""

    centres: tuple[Point, ...]
    routes: dict[Link, tuple[Point, ...]]
    width: float
    height: float


class _Column(NamedTuple):
    rows: range
    shift: float
    right: float
    lanes: dict[float, int]
    """For the edges that go on to the next column: by their x in the last row, a lane in the gutter."""


@lru_cache(maxsize=32)
def place(count: int, links: tuple[Link, ...]) -> Positions:
    """Lay out boxes 0 to `count` - 1. Links are distinct, and none joins a box to itself."""
    if count == 0:
        return Positions((), {}, 2 * _MARGIN, 2 * _MARGIN)
    slots, paths = _stack_components(count, links)
    columns = _wrap(slots, list(paths.values()))
    column_of = [column for column in columns for _ in column.rows]
    top = _MARGIN + LANE_PITCH * max(len(column.lanes) for column in columns) + BOX_HEIGHT / 2

    def centre(slot: Slot) -> Point:
        column = column_of[slot.row]
        return round(slot.x + column.shift, 1), top + (slot.row - column.rows.start) * _ROW_PITCH

    def route(path: Sequence[Slot]) -> Iterator[Point]:
        for upper, lower in pairwise(_cut(path, columns)):
            (x0, y0), (x1, y1) = centre(upper), centre(lower)
            start, end = (x0, y0 + BOX_HEIGHT / 2), (x1, y1 - BOX_HEIGHT / 2)
            column = column_of[upper.row]
            yield start
            if column is not column_of[lower.row]:
                yield from _through_gutter(start, end, column, column.lanes.get(upper.x, 0))
            yield end

    routes = {link: _straightened(list(route(path))) for link, path in paths.items()}
    height = 2 * top + (max(len(column.rows) for column in columns) - 0.75) * _ROW_PITCH
    return Positions(tuple(map(centre, slots)), routes, columns[-1].right + _MARGIN, height)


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


def _stack_components(count: int, links: Sequence[Link]) -> Rows:
    """With unconnected parts one below the other."""
    slots: dict[int, Slot] = {}
    paths: dict[Link, list[Slot]] = {}
    first_row = 0
    for boxes, inner in _components(count, links):
        local = {box: index for index, box in enumerate(boxes)}
        rows = in_rows(len(boxes), [(local[source], local[sink]) for source, sink in inner])
        slots.update(zip(boxes, _lowered(rows.slots, first_row), strict=True))
        for (source, sink), path in rows.paths.items():
            paths[boxes[source], boxes[sink]] = _lowered(path, first_row)
        first_row += max(slot.row for slot in rows.slots) + 1
    # A link that closes a cycle is drawn directly.
    direct = {link: paths.get(link) or [slots[link[0]], slots[link[1]]] for link in links}
    return Rows([slots[box] for box in range(count)], direct)


def _lowered(slots: list[Slot], rows: int) -> list[Slot]:
    return [Slot(x, row + rows) for x, row in slots] if rows else slots


def _runs(path: Sequence[Slot]) -> Iterator[tuple[float, range]]:
    """The rows that a link passes without a slot of its own, and its x there."""
    return ((a.x, range(a.row + 1, b.row)) for a, b in pairwise(path) if b.row > a.row + 1 and a.x == b.x)


def _cut(path: Sequence[Slot], columns: Sequence[_Column]) -> Sequence[Slot]:
    """With a slot on either side of each column's end that it runs through."""
    ends = [row for column in columns for row in (column.rows[0], column.rows[-1])]
    added = {Slot(x, row) for x, rows in _runs(path) for row in ends if row in rows}
    return sorted([*path, *added], key=lambda slot: slot.row) if added else path


def _wrap(slots: Sequence[Slot], paths: Sequence[Sequence[Slot]]) -> list[_Column]:
    row_count = max(slot.row for slot in slots) + 1
    extents: list[list[float]] = [[] for _ in range(row_count)]
    leaving: list[set[float]] = [set() for _ in range(row_count)]
    for slot in slots:
        extents[slot.row] += (slot.x - BOX_WIDTH / 2, slot.x + BOX_WIDTH / 2)
    for path in paths:
        for slot in path[:-1]:
            extents[slot.row].append(slot.x)
            leaving[slot.row].add(slot.x)
    runs = [run for path in paths for run in _runs(path)]
    crossings, rightmost = np.array([len(xs) for xs in leaving]), np.array([max(xs) for xs in extents])
    for x, rows in runs:
        passed = slice(rows.start, rows.stop)
        crossings[passed] += 1
        rightmost[passed] = np.maximum(rightmost[passed], x)
    for xs, x in zip(extents, rightmost.tolist(), strict=True):
        xs.append(x)

    columns, left = [], float(_MARGIN)
    for rows in _column_rows(extents, crossings.tolist()):
        xs = [x for row in rows for x in extents[row]]
        going_on = leaving[rows[-1]].union(x for x, passed_rows in runs if rows[-1] in passed_rows)
        lanes = {x: lane for lane, x in enumerate(sorted(going_on, reverse=True))}
        columns.append(_Column(rows, left - min(xs), left + max(xs) - min(xs), lanes))
        left = columns[-1].right + 2 * _GUTTER + LANE_PITCH * max(len(lanes) - 1, 0)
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
    x = round(column.right + _GUTTER + lane * LANE_PITCH, 1)
    below = start[1] + 20 + lane * LANE_PITCH
    above = end[1] - 14 - (len(column.lanes) - 1 - lane) * LANE_PITCH
    return (start[0], below), (x, below), (x, above), (end[0], above)


def _straightened(points: list[Point]) -> tuple[Point, ...]:
    """Without the points in the middle of vertical runs."""
    triples = zip(points, points[1:], points[2:], strict=False)
    bends = (point for before, point, after in triples if not before[0] == point[0] == after[0])
    return (points[0], *bends, points[-1])
