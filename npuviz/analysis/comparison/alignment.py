"""Which operators of several models are the same layer. Exports rename tensors, so shapes decide."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from npuviz.compiler.ir import Graph, Shape


class _LayerKey(NamedTuple):
    type: str
    weights: tuple[Shape, ...]
    output: Shape


def aligned(graphs: Sequence[Graph]) -> list[list[int | None]]:
    """A row per layer, with its operator's index in each graph, or None where a graph lacks it."""
    rows: list[list[int | None]] = []
    known: list[_LayerKey] = []
    for column, graph in enumerate(graphs):
        signatures = _signatures(graph)
        row_of = _matches(known, signatures)
        for index, signature in enumerate(signatures):
            if index not in row_of:
                row_of[index] = len(rows)
                rows.append([None] * len(graphs))
                known.append(signature)
            rows[row_of[index]][column] = index
    return rows


def _signatures(graph: Graph) -> list[_LayerKey]:
    nodes = {index: node for node in reversed(graph.nodes) for index in node.sources}
    return [
        _LayerKey(
            operator.type,
            tuple(tensor.shape for tensor in nodes[index].inputs if tensor and tensor.is_constant),
            nodes[index].output.shape if nodes[index].outputs else (),
        )
        for index, operator in enumerate(graph.operators)
    ]


def _matches(known: Sequence[_LayerKey], new: Sequence[_LayerKey]) -> dict[int, int]:
    """For positions in `new`, the position in `known`: identical layers first, then similar ones."""
    matched = dict(_in_order(known, new))
    # Converters order parallel branches as they please.
    free: dict[_LayerKey, deque[int]] = defaultdict(deque)
    for position in sorted(set(range(len(known))) - set(matched.values())):
        free[known[position]].append(position)
    for position, signature in enumerate(new):
        if position not in matched and free[signature]:
            matched[position] = free[signature].popleft()
    # The same weights at another resolution, then the same type at another width.
    for fields in (2, 1):
        rows = {row: row for row in matched.values()}
        left = [rows.get(position, signature[:fields]) for position, signature in enumerate(known)]
        right = [matched.get(position, signature[:fields]) for position, signature in enumerate(new)]
        matched.update(_in_order(left, right))
    return matched


def _in_order(left: Sequence[Hashable], right: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """Positions in `right` and `left` of equal items. A common start is skipped: the matcher is quadratic."""
    differing = (place for place, (one, other) in enumerate(zip(left, right, strict=False)) if one != other)
    start = next(differing, min(len(left), len(right)))
    yield from ((place, place) for place in range(start))
    matcher = SequenceMatcher(None, left[start:], right[start:], autojunk=False)
    for at_left, at_right, length in matcher.get_matching_blocks():
        yield from ((start + at_right + step, start + at_left + step) for step in range(length))
