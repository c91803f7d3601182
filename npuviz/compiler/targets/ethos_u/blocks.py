"""The blocks in which an Ethos-U can work through an output, and what each makes the MAC array do.

The NPU computes one block of the output at a time. The block's accumulators and the input that it
reads must both fit the internal RAM twice over, so that one block loads while another is computed.
All the weights of a block's channels are decoded again for every block.
"""

import math
from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Accelerator, Box
from npuviz.compiler.targets.ethos_u.operation import (
    ACROSS_DEPTH,
    ELEMENTWISE,
    RESIZES,
    WEIGHTED,
    OperationKind as Kind,
)
from npuviz.compiler.targets.ethos_u.shram import LARGEST_SUBKERNEL, input_block_depth
from npuviz.compiler.targets.ethos_u.workload import Computation
from npuviz.text.units import round_up

DOT_PRODUCT = 8
"""Products summed per output and cycle."""
INPUT_BLOCK_BYTES = 32
"""In depth-first order, a convolution takes this much of each pixel's depth at a time."""
KERNEL_STEP = 4
"""Kernel positions are taken in fours, by a depthwise convolution and in part-kernel order."""
POOL_CYCLES = 4
"""Per microblock and kernel position."""
DECODED_WEIGHTS_PER_CYCLE = 8
STREAMING = ELEMENTWISE | RESIZES
"""These pass from input to output without the MAC array."""


class Blocks(NamedTuple):
    """Arrays with an entry for each block. A band is one row of blocks, across the width and the depth."""

    height: Array
    depth: Array
    """These two are cut to the output's size."""
    micro_height: Array
    across: Array
    per_band: Array
    row_cycles: Array
    """The MAC array's, for each row of the output."""
    decode_cycles: Array
    """The weight decoder's, for each band."""
    input_width: Array
    input_depth: Array
    input_pixels: Array
    """Fetched from each input row of a band, halo and repeats included. On a U85, from all its rows."""
    shapes: Array
    """As the registers give them: a row of integers for each block."""
    runs: Array
    """Blocks of one height lie together. This is where each such run starts."""


def given_block(
    accelerator: Accelerator, computation: Computation, block: Box, microblock: tuple[int, int] | None
) -> Blocks:
    height, width = microblock or accelerator.microblocks[0][:2]
    depth = max(accelerator.macs // (DOT_PRODUCT * height * width), 1)
    return describe_blocks(accelerator, computation, np.array([*block, height, width, depth])[:, None])


def describe_blocks(accelerator: Accelerator, computation: Computation, sizes: Array) -> Blocks:
    """`sizes` has rows of block heights, widths and depths, then of their microblocks'."""
    arithmetic, (rows, columns, channels) = computation.arithmetic, computation.output
    kind, window = arithmetic.kind, arithmetic.window
    height, width, depth = np.minimum(sizes[:3], np.array(computation.output, float)[:, None])
    micro_height, micro_width, micro_depth = sizes[3:].astype(float)
    if rows == 1 and window.size[0] == 1 and kind is Kind.CONVOLUTION and accelerator.family != "u85":
        # Over a single row, a square microblock is laid out flat.
        micro_height, micro_width = np.ones_like(micro_height), micro_width * micro_height
    across, deep = np.ceil(columns / width), np.ceil(channels / depth)
    steps = np.ceil(channels / micro_depth) * microblock_cycles(accelerator, computation)
    # Each set of weights serves the whole block. In a small block, the array waits for the decoder.
    decodes = kind in WEIGHTED or kind is Kind.DEPTH_SUM
    slowdown = decodes * DOT_PRODUCT / (DECODED_WEIGHTS_PER_CYCLE * accelerator.cores)
    if kind is Kind.DEPTHWISE:
        slowdown /= computation.input_bytes
    elif accelerator.family == "u85":
        # It has a faster format for the weights of deep layers.
        slowdown /= max(job_depth(accelerator, computation) * computation.input_bytes / INPUT_BLOCK_BYTES, 1)

    step, halo = reach(computation, 1)
    input_width = np.ceil(sizes[1] * step + halo)
    pieces = kernel_pieces(computation)
    input_pixels = np.minimum(columns * step + across * halo, across * computation.input[1]) * pieces
    if accelerator.family == "u85":
        # As Vela assumes, it reads whole blocks of whole microblocks, even at the edges of the image.
        row_step, row_halo = reach(computation, 0)
        high = np.ceil((sizes[0] * row_step + row_halo) / micro_height) * micro_height
        wide = np.ceil(input_width / micro_width) * micro_width
        input_pixels = np.minimum(high, computation.input[0]) * np.minimum(wide, computation.input[1])
        input_pixels *= across * pieces
    input_depth = depth
    if kind in ACROSS_DEPTH:
        input_depth = np.full_like(depth, job_depth(accelerator, computation))
        input_pixels *= deep
    changes = sizes[0, 1:] != sizes[0, :-1]
    return Blocks(
        *(height, depth, micro_height, across, across * deep),
        np.ceil(columns / micro_width) / micro_height * steps,
        across * steps * micro_depth * slowdown,
        *(input_width, input_depth, input_pixels),
        sizes[:3].T,
        np.concatenate(((True,), changes)).nonzero()[0],
    )


def kernel_pieces(computation: Computation) -> int:
    """A larger kernel is taken in pieces, and each reads its input again."""
    return math.prod(-(-side // LARGEST_SUBKERNEL) for side in computation.arithmetic.window.size)


def reach(computation: Computation, axis: int) -> tuple[float, float]:
    """On one axis, n outputs read n * step + halo inputs for each piece of the kernel."""
    window, upscale = computation.arithmetic.window, computation.upscale[axis]
    size = window.size[axis] / -(-window.size[axis] // LARGEST_SUBKERNEL)
    extent = (size - 1) * window.dilation[axis] + 1
    stride = window.stride[axis]
    return stride / upscale, (extent - stride) / upscale + (upscale - 1) / upscale


def job_depth(accelerator: Accelerator, computation: Computation) -> int:
    """The input channels that are fetched at a time, where each output depends on all of them."""
    depth, size = computation.input[2], computation.input_bytes
    if accelerator.family != "u85" or computation.part_kernel:
        return input_block_depth(depth, 8 * size, computation.part_kernel)
    return min(round_up(depth, BRICK_DEPTH), 2 * INPUT_BLOCK_BYTES // size)


def microblock_cycles(accelerator: Accelerator, computation: Computation) -> int:
    """How long the MAC array takes over one microblock of outputs; 0 if it is not used."""
    kind, (height, width) = computation.arithmetic.kind, computation.arithmetic.window.size
    depth, size = computation.input[2], computation.input_bytes
    if kind in STREAMING or kind is Kind.NULL_POOL:
        return 0
    pieces = [rows * columns for rows in _pieces(height) for columns in _pieces(width)]
    if kind is Kind.DEPTHWISE:
        return sum(round_up(piece, KERNEL_STEP) for piece in pieces) * size
    if kind not in ACROSS_DEPTH:
        per_position = 1 if accelerator.macs == 32 else POOL_CYCLES * min(size, 2)
        return sum(max(piece, KERNEL_STEP) for piece in pieces) * per_position
    if computation.part_kernel:
        return sum(round_up(piece * size, KERNEL_STEP) for piece in pieces) * -(-depth // DOT_PRODUCT)
    if size == 4:
        size = 1  # Only a sum over depth takes 32-bit inputs, and it needs no multiplier.
    return sum(pieces) * round_up(depth * size, INPUT_BLOCK_BYTES) // DOT_PRODUCT


def _pieces(side: int) -> list[int]:
    return [min(LARGEST_SUBKERNEL, side - start) for start in range(0, side, LARGEST_SUBKERNEL)]
