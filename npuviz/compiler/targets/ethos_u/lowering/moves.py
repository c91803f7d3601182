"""Operators that only move data, described as copies of boxes and fills."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.arithmetic.encoding import zero_point_of
from npuviz.compiler.stripes import Region, whole


class Move(NamedTuple):
    """Copies into a box of the tensor that the node writes: its output, or else its state."""

    output: Region
    """Only BATCH_TO_SPACE_ND has ranges with a step."""
    port: int
    start: tuple[int, ...]
    """The input's element that goes to the box's first."""
    follows: tuple[tuple[int | None, int], ...]
    """For each axis of the box: the input's axis that moves with it, if any, and by what step."""


class ConstantFill(NamedTuple):
    output: Region
    value: int
    """As stored."""


def moves(node: Node) -> list[Move | ConstantFill]:
    """Together they write each element once. The node's parameters must be constants."""
    return [move for move in MOVERS[type(node.op)](node) if all(move.output)]


def _plain(box: Region, port: int = 0, start: Sequence[int] | None = None) -> Move:
    return Move(box, port, tuple(start or (0,) * len(box)), tuple((axis, 1) for axis in range(len(box))))


def _parameter(node: Node, port: int) -> Array:
    return node.input(port).values


def _followed(node: Node) -> Iterator[Move]:
    """A slice or a transpose: one move, which its propagator gives."""
    axes = node.op.propagators(node)[0].axes
    follows = {each.axis: (axis, 1) for axis, each in enumerate(axes)}
    steps = tuple(follows.get(axis, (None, 1)) for axis in range(node.output.rank))
    yield Move(whole(node.output.shape), 0, tuple(each.shift for each in axes), steps)


def _strided_slice(node: Node) -> Iterator[Move]:
    start: list[int] = []
    follows: list[tuple[int | None, int]] = []
    for pick in node.op.picks(node.inputs):
        if not isinstance(pick, int):
            follows.append((None, 1) if pick is None else (len(start), pick.step))
        if pick is not None:
            start.append(pick if isinstance(pick, int) else pick.start)
    yield Move(whole(node.output.shape), 0, tuple(start), tuple(follows))


def _concatenation(node: Node) -> Iterator[Move]:
    return (_plain(box, port) for port, box in enumerate(node.op.boxes(node)))


def _pack(node: Node) -> Iterator[Move]:
    box, data = whole(node.output.shape), _plain(whole(node.input().shape))
    axis = node.op.axis % len(box)
    follows = (*data.follows[:axis], (None, 1), *data.follows[axis:])
    for port in box[axis]:
        yield Move((*box[:axis], range(port, port + 1), *box[axis + 1 :]), port, data.start, follows)


def _store_state(node: Node) -> Iterator[Move]:
    yield _plain(whole(node.input().shape))


def _border(outer: Region, inner: Region, value: int) -> Iterator[ConstantFill]:
    for axis, (span, kept) in enumerate(zip(outer, inner, strict=True)):
        for side in range(span.start, kept.start), range(kept.stop, span.stop):
            yield ConstantFill((*inner[:axis], side, *outer[axis + 1 :]), value)


def _pad(node: Node) -> Iterator[Move | ConstantFill]:
    befores, given = _parameter(node, 1).reshape(-1, 2)[:, 0].tolist(), node.optional_input(2)
    inner = tuple(
        range(before, before + size) for before, size in zip(befores, node.input().shape, strict=True)
    )
    yield _plain(inner)
    yield from _border(
        whole(node.output.shape), inner, given.values.item() if given else zero_point_of(node.output)
    )


def _remapping(node: Node) -> Iterator[Move]:
    """Each axis picks its elements by a table, which falls into runs that go forwards or backwards."""
    for runs in itertools.product(*(_runs(sources.tolist()) for sources in node.op.sources(node))):
        follows = tuple((axis, step) for axis, (_, _, step) in enumerate(runs))
        yield Move(tuple(span for span, _, _ in runs), 0, tuple(start for _, start, _ in runs), follows)


def _runs(sources: list[int]) -> Iterator[tuple[range, int, int]]:
    first = 0
    while first < len(sources):
        stop = first + 1
        step = -1 if sources[stop : stop + 1] == [sources[first] - 1] else 1
        while stop < len(sources) and sources[stop] == sources[stop - 1] + step:
            stop += 1
        yield range(first, stop), sources[first], step
        first = stop


def _phases(node: Node, spatial: Sequence[int]) -> Iterator[tuple[Region, Region]]:
    """For each group of batches: its box without borders, and the same elements in the spatial tensor."""
    blocks, befores = _parameter(node, 1).ravel().tolist(), _parameter(node, 2).reshape(-1, 2)[:, 0].tolist()
    batches, *sizes, channels = spatial
    for group, phase in enumerate(np.ndindex(*blocks)):
        batched, spaced = [range(group * batches, (group + 1) * batches)], [range(batches)]
        for offset, block, before, size in zip(phase, blocks, befores, sizes, strict=True):
            spaced.append(range((offset - before) % block, size, block))
            first = (spaced[-1].start + before) // block
            batched.append(range(first, first + len(spaced[-1])))
        yield (*batched, range(channels)), (*spaced, range(channels))


def _space_to_batch(node: Node) -> Iterator[Move | ConstantFill]:
    for batched, spaced in _phases(node, node.input().shape):
        follows = tuple((axis, span.step) for axis, span in enumerate(spaced))
        yield Move(batched, 0, tuple(span.start for span in spaced), follows)
        yield from _border((batched[0], *whole(node.output.shape[1:])), batched, zero_point_of(node.output))


def _batch_to_space(node: Node) -> Iterator[Move]:
    for batched, spaced in _phases(node, node.output.shape):
        yield _plain(spaced, start=[span.start for span in batched])


MOVERS: dict[type, Callable[[Node], Iterator[Move | ConstantFill]]] = {
    **dict.fromkeys((ops.Copy, ops.Slice, ops.Transpose), _followed),
    **dict.fromkeys((ops.MirrorPad, ops.ReverseV2, ops.Tile), _remapping),
    **dict.fromkeys((ops.Pad, ops.PadV2), _pad),
    ops.Concatenation: _concatenation,
    ops.StridedSlice: _strided_slice,
    ops.Pack: _pack,
    ops.StoreState: _store_state,
    ops.SpaceToBatchNd: _space_to_batch,
    ops.BatchToSpaceNd: _batch_to_space,
}
