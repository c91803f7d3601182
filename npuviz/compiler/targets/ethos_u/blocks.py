"""The blocks in which an Ethos-U can work through an output, and what each makes the MAC array do.

The NPU computes one block of the output at a time. The block's accumulators and the input that it
reads must both fit the internal RAM twice over, so that one block loads while another is computed.
All the weights of a block's channels are decoded again for every block.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.ops import Work
from npuviz.compiler.targets.cost import is_elementwise, reads_all_channels
from npuviz.compiler.targets.ethos_u.accelerators import Accelerator, Box
from npuviz.text.units import round_up

DOT_PRODUCT = 8
"""Products summed per output and cycle."""
SUBKERNEL = 8
"""Larger kernels are cut into pieces of at most this height and width."""
INPUT_BLOCK_BYTES = 32
"""A convolution reads this much of each pixel's depth at a time."""
KERNEL_STEP = 4
"""Kernel positions are taken in fours, by a depthwise convolution and by one over a shallow input."""
POOL_CYCLES = 4
"""Per microblock and kernel position."""
DECODED_WEIGHTS_PER_CYCLE = 8

_HEIGHTS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32)
_WIDTHS = (1, 2, 4, 6, 8, 12, 16, 32, 64)
_DEPTHS = (8, 16, 32, 48, 64, 128)


class Blocks(NamedTuple):
    """One entry per block that fits. Rates are per row of the stripe."""

    height: Array
    width: Array
    depth: Array
    micro_height: Array
    per_row: Array
    weight_passes: Array
    mac_cycles: Array
    input_pixels: Array
    """Pixels fetched per row, halo and repeats included."""
    input_width: Array
    input_depth: Array
    shapes: Array
    """Height, width and depth again, as one row of integers per block."""
    runs: Array
    """Blocks of one height and microblock height lie together. This is where each such run starts."""


@lru_cache(maxsize=4096)
def fitting_blocks(accelerator: Accelerator, work: Work, stripe: Box, source: Box, itemsize: int) -> Blocks:
    """For stripes up to `stripe`, that read a feature map of the shape `source`."""
    _, columns, channels = stripe
    height, width, depth, micro_height, micro_width, micro_depth = _sizes(
        accelerator.microblocks_for(work.kind), stripe, work.window[0] == 1
    )
    sums_over_depth = reads_all_channels(work)
    input_height, input_width = (
        _reach(side, work, axis, source[axis]) for axis, side in enumerate((height, width))
    )
    input_depth = (
        np.full_like(depth, min(work.depth, INPUT_BLOCK_BYTES // itemsize)) if sums_over_depth else depth
    )

    steps = microblock_cycles(accelerator, work, itemsize)
    accumulator_bytes = 0 if not steps else 4 if itemsize == 1 else 5
    needed = 2 * (
        input_height * input_width * input_depth * itemsize + height * width * depth * accumulator_bytes
    )
    fits = needed <= max(accelerator.buffer_bytes, needed.min())

    across, deep = np.ceil(columns / width), np.ceil(channels / depth)
    weight_passes = across / height
    microblocks = np.ceil(columns / micro_width) / micro_height
    if work.macs:
        # Each set of weights serves the whole block. In a small block, the array waits for the decoder.
        decode_cycles = micro_depth * DOT_PRODUCT / (DECODED_WEIGHTS_PER_CYCLE * accelerator.cores)
        microblocks = np.maximum(microblocks, weight_passes * decode_cycles)
    mac_cycles = microblocks * np.ceil(channels / micro_depth) * steps
    pieces = math.prod(-(-side // SUBKERNEL) for side in work.window)
    input_pixels = weight_passes * input_height * input_width * pieces * (deep if sums_over_depth else 1)
    fields = (height, width, depth, micro_height, weight_passes * deep, weight_passes, mac_cycles)
    kept = np.array((*fields, input_pixels, input_width, input_depth))[:, fits]
    changes = (kept[0, 1:] != kept[0, :-1]) | (kept[3, 1:] != kept[3, :-1])
    runs = np.concatenate(((True,), changes)).nonzero()[0]
    return Blocks._make((*kept, kept[:3].T.astype(np.int64), runs))


def microblock_cycles(accelerator: Accelerator, work: Work, itemsize: int) -> int:
    """How long the MAC array takes over one microblock of outputs; 0 if it is not used."""
    if is_elementwise(work):
        return 0
    pieces = [rows * columns for rows in _pieces(work.window[0]) for columns in _pieces(work.window[1])]
    if work.kind in ("pool", "copy") or (work.kind == "reduce" and work.depth == 1):
        return sum(max(piece * work.depth, KERNEL_STEP) for piece in pieces) * POOL_CYCLES * min(itemsize, 2)
    by_fours = sum(round_up(piece, KERNEL_STEP) for piece in pieces)
    if work.kind == "depthwise":
        return by_fours * itemsize
    depth_first = sum(pieces) * round_up(work.depth * itemsize, INPUT_BLOCK_BYTES) // DOT_PRODUCT
    kernel_first = by_fours * -(-work.depth // DOT_PRODUCT) * itemsize
    return min(depth_first, kernel_first)


def _pieces(side: int) -> list[int]:
    return [min(SUBKERNEL, side - start) for start in range(0, side, SUBKERNEL)]


def _reach(outputs: Array, work: Work, axis: int, size: int) -> Array:
    kernel = (min(work.window[axis], SUBKERNEL) - 1) * work.dilation[axis] + 1
    return np.minimum(np.ceil(((outputs - 1) * work.stride[axis] + kernel) / work.upscale[axis]), size)


@lru_cache(maxsize=1024)
def _sizes(microblocks: tuple[Box, ...], stripe: Box, flat_kernel: bool) -> Array:
    """Rows of block heights, widths and depths, then of their microblocks'."""
    if stripe[0] == 1 and flat_kernel:
        # Over a single row, a square microblock is laid out flat.
        microblocks = tuple(dict.fromkeys((1, height * width, depth) for height, width, depth in microblocks))
    grids = []
    for microblock in microblocks:
        sides = [
            sorted({round_up(min(size, limit), step) for size in sizes})
            for sizes, limit, step in zip((_HEIGHTS, _WIDTHS, _DEPTHS), stripe, microblock, strict=True)
        ]
        counts = [len(side) for side in sides]
        grid = np.empty((6, *counts))
        grid[0], grid[1], grid[2] = np.ix_(*sides)
        grid[3], grid[4], grid[5] = microblock
        grids.append(grid.reshape(6, -1))
    blocks = np.concatenate(grids, axis=1)
    return blocks[:, np.lexsort((blocks[3], blocks[0]))] if len(grids) > 1 else blocks
