"""Steps and buffers, from the moments at which layers run and data is used."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from npuviz.backends.ethos_u.recovery.layers import Occupant, Span, StreamLayer
from npuviz.compiler.ir.graph import Area


@dataclass
class FoundBuffer:
    area: Area
    start: int
    end: int
    first_step: int
    last_step: int
    contents: dict[Occupant, None]


def find_steps(layers: Sequence[StreamLayer]) -> list[list[StreamLayer]]:
    """Layers whose operations alternate are a cascade, and so one step."""
    steps: list[list[StreamLayer]] = []
    busy_until = -1
    for layer in layers:
        if layer.first > busy_until:
            steps.append([])
        steps[-1].append(layer)
        busy_until = max(busy_until, layer.last)
    return steps


def step_ends(steps: Sequence[Sequence[StreamLayer]]) -> list[int]:
    """The last moment of each step but the last. What comes between two steps prepares the second."""
    return [max(layer.last for layer in step) for step in steps[:-1]]


def find_buffers(contents: Iterable[Occupant], ends: Sequence[int]) -> list[FoundBuffer]:
    """No two overlap. Contents that share bytes in a step, as an output does that is written over its input
    or the parts of a concatenation do, are one buffer for that step."""
    starting: list[list[tuple[Occupant, int]]] = [[] for _ in range(len(ends) + 1)]
    for each in contents:
        if each.end > each.start:
            starting[bisect_left(ends, each.first)].append((each, bisect_left(ends, each.last)))
    buffers: list[FoundBuffer] = []
    live: list[tuple[Occupant, int]] = []
    previous: dict[tuple[Area, int, int], FoundBuffer] = {}
    for step, new in enumerate(starting):
        live = [*((each, last) for each, last in live if last >= step), *new]
        live.sort(key=lambda item: (item[0].area, item[0].start))
        current = {}
        for group, end in _overlapping(each for each, _ in live):
            place = group[0].area, group[0].start, end
            buffer = previous.get(place)
            if buffer is None or buffer.contents.keys().isdisjoint(group):
                buffers.append(buffer := FoundBuffer(*place, step, step, {}))
            buffer.last_step = step
            buffer.contents.update(dict.fromkeys(group))
            current[place] = buffer
        previous = current
    return buffers


def _overlapping(by_address: Iterable[Occupant]) -> Iterator[tuple[list[Occupant], int]]:
    group: list[Occupant] = []
    end = 0
    for each in by_address:
        if group and (each.start >= end or each.area != group[0].area):
            yield group, end
            group = []
        end = max(end, each.end) if group else each.end
        group.append(each)
    if group:
        yield group, end


def merged(spans: Iterable[Span], gap: int = 0) -> list[Span]:
    """In order of address, with those joined that are no more than `gap` apart."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + gap:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined
