"""Moving a box of elements with operations that have only a height, a width and a depth.

The hardware has no copy, so a 1x1 average pool stands in. Its rows and pixels may lie any number of bytes
apart, but its channels must be adjacent. A slice, a transpose or a concatenation is therefore a matter of
which axes take those three places. Any further axis becomes a loop of operations.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from npuviz.backends.ethos_u.emit.addressing import Stored
from npuviz.compiler.program.layout import DEPTH, HEIGHT
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, LONGEST_SIDE
from npuviz.compiler.targets.ethos_u.operation import (
    Arithmetic,
    FeatureMap,
    Operation,
    OperationKind,
    Rounding,
    Scale,
)

_POOL = Arithmetic(OperationKind.AVERAGE_POOL, scale=Scale(), rounding=Rounding.NATURAL)
# Pools take no 32-bit input.
_ADD_ZERO = Arithmetic(OperationKind.ADD, scale=Scale(), scalar=0)


class Path(NamedTuple):
    """The elements of a tensor that a copy visits."""

    stored: Stored
    start: Sequence[int]
    follows: Sequence[tuple[int | None, int]]
    """For each axis of the copy: the tensor's axis that it moves along, and by how much."""

    def index_at(self, position: Sequence[int]) -> list[int]:
        index = list(self.start)
        for (axis, step), at in zip(self.follows, position, strict=True):
            if axis is not None:
                index[axis] += step * at
        return index

    def stride(self, copy_axis: int, in_bricks: bool) -> int:
        axis, step = self.follows[copy_axis]
        if axis is None:
            return 0
        within_brick = self.stored.bricks and axis == DEPTH and not in_bricks
        return step * (self.stored.itemsize if within_brick else self.stored.strides[axis])

    def piece(self, copy_axis: int, at: int, in_bricks: bool) -> int:
        """Changes where the stride does not hold: at the end of a rolling buffer, or of a brick."""
        axis, step = self.follows[copy_axis]
        stored = self.stored
        if axis == HEIGHT and stored.ring_rows:
            return (self.start[axis] + stored.shift[axis] + step * at) // stored.ring_rows
        if axis == DEPTH and stored.bricks and not in_bricks:
            return (self.start[axis] + stored.shift[axis] + step * at) // BRICK_DEPTH
        return 0

    def on_brick_corner(self) -> bool:
        starts_brick = (self.start[-1] + self.stored.shift[-1]) % BRICK_DEPTH == 0 if self.start else True
        return self.follows[-1] == (len(self.start) - 1, 1) and (starts_brick or not self.stored.bricks)


class _Axis(NamedTuple):
    length: int
    source: int
    destination: int
    """Strides, in bytes."""


def copy_operations(counts: Sequence[int], source: Path, destination: Path) -> Iterator[Operation]:
    """`counts` is the length of each axis of the copy."""
    source, destination = _reading_forwards(counts, source, destination)
    paths = source, destination
    in_bricks = _moves_whole_bricks(counts, source, destination)
    cuts = [_runs(axis, count, paths, in_bricks) for axis, count in enumerate(counts)]
    for box in itertools.product(*cuts):
        origin, target = (path.stored.address(path.index_at([run.start for run in box])) for path in paths)
        axes = [
            _Axis(len(run), source.stride(axis, in_bricks), destination.stride(axis, in_bricks))
            for axis, run in enumerate(box)
        ]
        stays = origin == target and all(axis.source == axis.destination for axis in axes)
        if not (stays and source.stored.region == destination.stored.region):
            stored = source.stored._replace(base=origin), destination.stored._replace(base=target)
            yield from (_brick_copies if in_bricks else _plain_copies)(axes, *stored)


def _reading_forwards(counts: Sequence[int], source: Path, destination: Path) -> tuple[Path, Path]:
    """Vela reverses an axis by writing it backwards, and never by reading it so."""
    backwards = [step < 0 for _, step in source.follows]
    far_end = [(count - 1) * flips for count, flips in zip(counts, backwards, strict=True)]

    def flipped(path: Path) -> Path:
        pairs = zip(path.follows, backwards, strict=True)
        follows = [(axis, -step if flips else step) for (axis, step), flips in pairs]
        return Path(path.stored, path.index_at(far_end), follows)

    return (flipped(source), flipped(destination)) if any(backwards) else (source, destination)


def _moves_whole_bricks(counts: Sequence[int], source: Path, destination: Path) -> bool:
    """If not, a tensor in bricks is taken one brick at a time, each as NHWC with 16 channels."""
    written = destination.stored
    if not (source.stored.bricks or written.bricks) or source.stored.itemsize > 4:
        return False
    end = destination.start[-1] + written.shift[-1] + counts[-1]
    # The hardware may write all of the last brick.
    ends_brick = not written.bricks or end % BRICK_DEPTH == 0 or end == written.channels
    return source.on_brick_corner() and destination.on_brick_corner() and ends_brick


def _runs(axis: int, count: int, paths: Sequence[Path], in_bricks: bool) -> list[range]:
    def pieces(at: int) -> list[int]:
        return [path.piece(axis, at, in_bricks) for path in paths]

    if pieces(0) == pieces(count - 1):
        return [range(count)]
    starts = [next(run) for _, run in itertools.groupby(range(count), pieces)]
    return [range(*ends) for ends in itertools.pairwise([*starts, count])]


def _brick_copies(axes: list[_Axis], source: Stored, destination: Stored) -> Iterator[Operation]:
    *outer, depth = axes
    size = source.itemsize
    pixel = BRICK_DEPTH * size
    outer = _merged(outer)
    adjacent = (
        axis
        for axis in outer
        if (axis.source == pixel or not source.bricks)
        and (axis.destination == pixel or not destination.bricks)
    )
    width = next(adjacent, _Axis(1, pixel, pixel))
    height, *loops = _longest_first([axis for axis in outer if axis is not width], pixel)
    dtype = source.dtype if source.dtype in ("uint8", "int16") else f"int{8 * size}"
    return _operations((height, width, depth), loops, source, destination, dtype, in_bricks=True)


def _plain_copies(axes: list[_Axis], source: Stored, destination: Stored) -> Iterator[Operation]:
    """Elements wider than 16 bits go as several."""
    size = min(source.itemsize, 2)
    outer = _merged([*axes, _Axis(source.itemsize // size, size, size)])
    depth = outer.pop() if outer and outer[-1][1:] == (size, size) else _Axis(1, size, size)
    # A long run as pixels of one brick, and those in two rows, fills the hardware's microblocks.
    if len(outer) < 2 and depth.length > BRICK_DEPTH and depth.length % BRICK_DEPTH == 0:
        outer.append(_Axis(depth.length // BRICK_DEPTH, BRICK_DEPTH * size, BRICK_DEPTH * size))
        depth = depth._replace(length=BRICK_DEPTH)
    if len(outer) == 1 and outer[0].length % 2 == 0:
        half = outer[0]._replace(length=outer[0].length // 2)
        outer = [_Axis(2, half.length * half.source, half.length * half.destination), half]
    first, second, *loops = _longest_first(outer, depth.length * size, least=2)
    height, width = sorted((first, second), key=lambda axis: (axis.length > 1, -abs(axis.destination)))
    dtype = "uint8" if source.dtype == "uint8" else f"int{8 * size}"
    return _operations((height, width, depth), loops, source, destination, dtype, in_bricks=False)


def _merged(axes: Sequence[_Axis]) -> list[_Axis]:
    """Without axes of length 1, and with those that continue each other as one."""
    merged: list[_Axis] = []
    for axis in axes:
        length, source, destination = axis
        continues = merged and merged[-1][1:] == (length * source, length * destination)
        if continues and merged[-1].length * length <= LONGEST_SIDE:
            merged[-1] = axis._replace(length=merged[-1].length * length)
        elif length > 1:
            merged.append(axis)
    return merged


def _longest_first(axes: Sequence[_Axis], idle_stride: int, least: int = 1) -> list[_Axis]:
    idle = [_Axis(1, idle_stride, idle_stride)] * (least - len(axes))
    return [*sorted(axes, key=lambda axis: -axis.length), *idle]


def _operations(
    box: Sequence[_Axis],
    loops: Sequence[_Axis],
    source: Stored,
    destination: Stored,
    dtype: str,
    in_bricks: bool,
) -> Iterator[Operation]:
    arithmetic = _ADD_ZERO if dtype == "int32" else _POOL
    steps = [*(range(axis.length) for axis in loops), *(range(0, a.length, LONGEST_SIDE) for a in box)]
    for position in itertools.product(*steps):
        corner = position[len(loops) :]
        height, width, depth = (min(a.length - at, LONGEST_SIDE) for a, at in zip(box, corner, strict=True))
        maps = []
        for side, stored in ((1, source), (2, destination)):
            bricks = in_bricks and stored.bricks
            indices = (*position[:-1], position[-1] // BRICK_DEPTH if bricks else position[-1])
            offset = sum(axis[side] * at for axis, at in zip((*loops, *box), indices, strict=True))
            strides = (box[0][side], box[1][side], box[2][side])
            maps.append(
                FeatureMap(
                    stored.region, stored.base + offset, dtype, (height, width, depth), strides, bricks
                )
            )
        yield Operation(arithmetic, maps[0], maps[1])
