"""The blocks that a plan considers: all that fit a U55 or U65, and those that Vela would take on a U85."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Accelerator, Box
from npuviz.compiler.targets.ethos_u.blocks import (
    STREAMING,
    Blocks,
    describe_blocks,
    job_depth,
    kernel_pieces,
    reach,
)
from npuviz.compiler.targets.ethos_u.operation import ACROSS_DEPTH
from npuviz.compiler.targets.ethos_u.shram import ShramRule
from npuviz.compiler.targets.ethos_u.workload import Computation
from npuviz.text.units import round_up

_HEIGHTS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32)
_WIDTHS = (1, 2, 3, 4, 6, 8, 10, 12, 16, 24, 32, 64)
_DEPTHS = (16, 32, 48, 64, 128)
_U85_LARGEST = (128, 128, 1024)
_U85_COPY_SIDE = 4
_TIE = 1e-6
"""The weight of a figure that decides only between blocks that are otherwise equal."""


@lru_cache(maxsize=4096)
def fitting_blocks(accelerator: Accelerator, computation: Computation, depth: int | None) -> Blocks:
    """A U55's or U65's legal blocks that are worth trying, of one depth if that is given."""
    arithmetic, output, (*_, input_depth), size, part_kernel, _ = computation
    largest = min(output[0], _HEIGHTS[-1]), min(output[1], _WIDTHS[-1]), min(output[2], _DEPTHS[-1])
    sizes = _sizes(accelerator.microblocks[0], largest, depth)
    fits = ShramRule(accelerator, arithmetic, output, input_depth, 8 * size, part_kernel).allows(*sizes[:3])
    return describe_blocks(accelerator, computation, sizes[:, fits] if fits.any() else sizes[:, :1])


@lru_cache(maxsize=4096)
def velas_blocks(accelerator: Accelerator, computation: Computation) -> Blocks:
    """A U85's blocks, by rising height. A stripe takes the last one that is no higher than itself."""
    kind, output = computation.arithmetic.kind, computation.output
    microblock = min(
        accelerator.microblocks_for(
            kind not in ACROSS_DEPTH and kind not in STREAMING, computation.input_bytes
        ),
        key=lambda box: math.prod(map(round_up, output, box)),
    )
    if kind in STREAMING:
        # A row of the block fills the output buffer, and goes across the image before it goes deeper.
        width = min(output[1], _U85_LARGEST[1])
        bricks = accelerator.u85_buffers.outputs // (width * BRICK_DEPTH * computation.input_bytes)
        block = min(output[0], _U85_LARGEST[0]), width, max(bricks, 1) * BRICK_DEPTH
        return describe_blocks(accelerator, computation, np.array([*block, *microblock])[:, None])
    steps = (*microblock[:2], max(microblock[2], BRICK_DEPTH))
    heights, widths, depths = map(_u85_side, range(3), output, steps)
    scores = _scores(accelerator, computation, heights[:, None, None], widths[:, None], depths)
    # For each height, the best block of that height, if it is better than all lower ones.
    chosen: list[tuple[int, ...]] = []
    least = math.inf
    for height, plane in zip(heights.tolist(), scores.reshape(len(heights), -1), strict=True):
        if plane[best := plane.argmin()] < least or not chosen:
            least, (column, layer) = plane[best], divmod(best, len(depths))
            chosen.append((height, widths[column], depths[layer], *microblock))
    return describe_blocks(accelerator, computation, np.array(chosen).T)


def _scores(
    accelerator: Accelerator, computation: Computation, height: Array, width: Array, depth: Array
) -> Array:
    """The least is the nearest to Vela's choice. Each side of the blocks runs along its own axis."""
    arithmetic, output, size = computation.arithmetic, computation.output, computation.input_bytes
    (row_step, row_halo), (step, halo) = reach(computation, 0), reach(computation, 1)
    pixels = np.ceil(height * row_step + row_halo) * np.ceil(width * step + halo)
    cut = list(map(np.minimum, (height, width, depth), output))
    bands, across, deep = (np.ceil(whole / part) for whole, part in zip(output, cut, strict=True))
    input_depth: Array | int
    input_depth, copies = depth, 2
    if arithmetic.kind in ACROSS_DEPTH:
        # It fetches as few inputs and weights as it can.
        inputs = pixels * kernel_pieces(computation) / (cut[0] * cut[1]) * deep
        weights = math.prod(arithmetic.window.size) * output[2] * across / (cut[0] * output[1])
        scores = inputs + weights - _TIE * cut[2]
        input_depth = round_up(job_depth(accelerator, computation), BRICK_DEPTH)
    elif arithmetic.window.size == (1, 1) and arithmetic.table is None:
        scores = np.where(np.maximum(height, width) <= _U85_COPY_SIDE, bands * across * deep, math.inf)
    else:
        # The block has the image's proportions and both halves of each buffer, and is deepened last.
        scores = np.maximum(bands, across) + _TIE * (bands * across * pixels + deep)
        scores[(cut[2] > BRICK_DEPTH) & (bands * across > 1)] = math.inf
        copies = 1
    buffers, sum_bytes = accelerator.u85_buffers, 4 if size == 1 else 6
    fits = copies * size * pixels * input_depth <= buffers.inputs
    fits = fits & (copies * sum_bytes * height * width * depth <= buffers.accumulators)
    return np.where(fits, scores, math.inf)


@lru_cache(maxsize=1024)
def _sizes(microblock: Box, output: Box, depth: int | None) -> Array:
    sides = list(map(_multiples, (_HEIGHTS, _WIDTHS, _DEPTHS), output, microblock))
    sides[2] = [depth] if depth else sides[2]
    grid = np.empty((6, *map(len, sides)), np.int64)
    grid[0], grid[1], grid[2] = np.ix_(*sides)
    grid[3], grid[4], grid[5] = microblock
    return grid.reshape(6, -1)


@lru_cache(maxsize=1024)
def _u85_side(axis: int, side: int, step: int) -> Array:
    """The usual sizes, and those that cut the output into a few equal parts."""
    sizes = (*(_HEIGHTS, _WIDTHS, _DEPTHS)[axis], *(-(-side // parts) for parts in range(1, 5)))
    return np.array(_multiples(sizes, min(side, _U85_LARGEST[axis]), step))


def _multiples(sizes: Iterable[int], limit: int, step: int) -> list[int]:
    return sorted({round_up(min(size, limit), step) for size in sizes})
