"""How tensors lie in memory."""

import itertools
from collections.abc import Iterable
from typing import Literal, NamedTuple

from npuviz.compiler.ir import Shape, Tensor
from npuviz.text.units import round_up

MemoryName = Literal["sram", "dram", "flash"]

HEIGHT, WIDTH, DEPTH = 1, 2, 3
_MOST_ROWS = 1 << 17
"""Every stripe height is priced, so there must be a limit."""


def is_image(shape: Shape) -> bool:
    """Only these are cut in height and width, bricked, or kept in rolling buffers."""
    return len(shape) == 4 and shape[0] == 1 and 0 not in shape and shape[HEIGHT] <= _MOST_ROWS


def takes_memory(tensor: Tensor) -> bool:
    return tensor.dtype != "resource"


Brick = tuple[int, int, int]
"""The height, width and depth of the boxes in which an NPU stores an image."""
LINEAR: Brick = (1, 1, 1)


def padded(shape: Shape, brick: Brick) -> Shape:
    return shape if brick == LINEAR else (shape[0], *map(round_up, shape[1:], brick))


class Alias(NamedTuple):
    """A tensor is the box at `start` when the elements of `root` are seen in the shape `frame`."""

    root: Tensor
    frame: Shape
    start: tuple[int, ...]


def live_totals(lives: Iterable[tuple[int, int, int]], moments: int) -> list[int]:
    """Each life is a size, then the first and the last moment at which it counts."""
    changes = [0] * (moments + 1)
    for size, first, last in lives:
        changes[first] += size
        changes[last + 1] -= size
    return list(itertools.accumulate(changes[:-1]))
