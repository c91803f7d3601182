"""What an Ethos-U operation moves over its buses, for every block that it could use."""

from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Accelerator
from npuviz.compiler.targets.ethos_u.blocks import STREAMING, Blocks, reach
from npuviz.compiler.targets.ethos_u.operation import OperationKind as Kind
from npuviz.compiler.targets.ethos_u.workload import Footprint, Workload
from npuviz.compiler.targets.memory import Memory
from npuviz.text.units import round_up

PIXEL_SLOT = 8
"""In the internal RAM, a pixel takes a multiple of this many channels."""


class Flow(NamedTuple):
    """One feature map's or one weight stream's way over a bus.

    A stripe moves `rows * step + bands * halo` lines, and no more than `most` for each band.
    """

    memory: Memory
    is_write: bool
    line_bytes: Array | float
    waste: Array | float
    """A run of bytes that is shorter than a burst holds the memory for as long as a whole one."""
    step: float
    halo: float
    most: float
    block_share: Array | float
    """How much of a band's bytes one job needs before it can start, or leaves when it ends."""

    def lines(self, rows: Array | int, bands: Array) -> Array:
        if not self.step:
            return bands * self.halo
        if not self.halo:
            return np.asarray(rows * self.step)
        return np.minimum(rows * self.step + bands * self.halo, bands * self.most)


def flows(accelerator: Accelerator, workload: Workload, blocks: Blocks) -> list[Flow]:
    found = []
    computation, output = workload.computation, workload.output
    kind, (rows, columns, channels) = computation.arithmetic.kind, computation.output
    one_block = 1 / blocks.per_band
    for position, source in enumerate(workload.inputs):
        if source.memory is None:
            continue
        height, width, depth = source.shape
        pixel_bytes = _stored_depth(source) * source.element_bytes
        if kind in STREAMING:
            # An input that is broadcast along an axis is read again by every block on that axis.
            pixels = blocks.across if width == 1 else width
            pixels = pixels * (blocks.per_band / blocks.across) if depth == 1 < channels else pixels
            waste = _waste(source, np.minimum(blocks.width, width), blocks.depth)
            step, halo = (0, 1) if height == 1 < rows else (height / rows, 0)
            found.append(Flow(source.memory, False, pixels * pixel_bytes, waste, step, halo, 1, one_block))
        elif kind is Kind.MATMUL and position == 1:
            nbytes = computation.input[2] * channels * source.element_bytes
            found.append(Flow(source.memory, False, blocks.across * nbytes, 1, 0, 1, 1, 0))
        else:
            waste = _waste(source, blocks.input_width, blocks.input_depth)
            share = one_block * np.minimum(blocks.input_depth / depth, 1) if kind in _DEEP else one_block
            share = share / (
                -(-computation.arithmetic.window.size[0] // 8)
                * -(-computation.arithmetic.window.size[1] // 8)
            )
            line_bytes = blocks.input_pixels * pixel_bytes
            found.append(Flow(source.memory, False, line_bytes, waste, *reach(computation, 0), height, share))
    if workload.weights is not None:
        found.append(Flow(workload.weights, False, blocks.across * workload.weight_bytes, 1, 0, 1, 1, 0))
    if output.memory is not None:
        # The output unit finishes a brick's depth across the block before it starts on the next.
        cores = 1 if accelerator.family == "u85" else accelerator.cores
        waste = _waste(output, blocks.width, np.minimum(blocks.depth, BRICK_DEPTH * cores))
        line_bytes = columns * _stored_depth(output) * output.element_bytes
        found.append(Flow(output.memory, True, line_bytes, waste, 1, 0, 1, one_block))
    return found


_DEEP = (Kind.CONVOLUTION, Kind.MATMUL, Kind.DEPTH_SUM)


def _stored_depth(footprint: Footprint) -> int:
    return round_up(footprint.shape[2], BRICK_DEPTH) if footprint.bricked else footprint.shape[2]


def _waste(footprint: Footprint, width: Array, depth: Array) -> Array:
    """In NHWC, a run goes on to the next pixel only if the block holds all channels and they fill their
    slots. So an RGB image moves a pixel at a time, which is slow in DRAM."""
    assert footprint.memory is not None
    channels, size = footprint.shape[2], footprint.element_bytes
    if footprint.bricked:
        run = width * BRICK_DEPTH
    elif channels % PIXEL_SLOT or footprint.pixel_bytes != channels * size:
        run = np.maximum(np.minimum(depth, round_up(channels, PIXEL_SLOT)), PIXEL_SLOT)
    else:
        run = np.where(depth >= channels, width * channels, depth)
    return np.maximum(footprint.memory.burst_bytes / size / run, 1)
