"""How long an Ethos-U command keeps each memory busy, for every block that it could use."""

import numpy as np

from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.targets.cost import Access, StripeQuery, is_elementwise, plane, reads_all_channels
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, FLATTENS_BELOW
from npuviz.compiler.targets.ethos_u.blocks import Blocks
from npuviz.compiler.targets.memory import Memory
from npuviz.text.units import round_up

PIXEL_SLOT = 8
"""In the internal RAM, a pixel takes a multiple of this many channels."""


def port_cycles(
    query: StripeQuery, blocks: Blocks, operands: list[tuple[Tensor, Access]]
) -> dict[str, Array]:
    """By memory, per row of the stripe."""
    result, work, output = query.result(), query.work, query.output
    elements = _row_elements(query, output)
    burst_waste = _no_waste if _is_flattened(query, operands) else _burst_waste
    # The output unit finishes a brick's depth across the block before it starts on the next.
    waste = burst_waste(result, output, blocks.width, np.minimum(blocks.depth, BRICK_DEPTH))
    ports: dict[str, Array] = {
        output.memory.name: waste * (elements * result.itemsize / output.memory.write_bytes_per_cycle)
    }

    def read(memory: Memory, repeats: Array, nbytes: float) -> None:
        ports[memory.name] = ports.get(memory.name, 0) + repeats * (nbytes / memory.read_bytes_per_cycle)

    for position, (tensor, access) in enumerate(operands):
        if work.kind in ("elementwise", "lookup", "copy"):
            if tensor.is_constant and tensor.size == 1:
                continue  # The command itself holds it.
            # A transposed or joined input is read in its own order, whatever the block's depth.
            reordered = work.kind == "copy" and tensor.shape[-1:] != result.shape[-1:]
            depth = np.full_like(blocks.depth, np.inf) if reordered else blocks.input_depth
            # The inputs of a concatenation, and broadcast ones, are a share of the output.
            share = min(tensor.size / max(result.size, 1), 1)
            waste = burst_waste(tensor, access, blocks.input_width, depth)
            read(access.memory, waste, _row_elements(query, access) * tensor.itemsize * share)
        elif position == 0:
            channels = _stored_depth(work.depth if reads_all_channels(work) else query.channels, access)
            waste = _burst_waste(tensor, access, blocks.input_width, blocks.input_depth)
            read(access.memory, waste * blocks.input_pixels, channels * tensor.itemsize)
        elif position == 1:  # Weights that are not encoded.
            taps = work.window[0] * work.window[1] * work.depth
            read(access.memory, blocks.weight_passes, taps * query.channels * tensor.itemsize)
    if query.weights:
        read(query.weights, blocks.weight_passes, query.weight_bytes)
    return ports


def _is_flattened(query: StripeQuery, operands: list[tuple[Tensor, Access]]) -> bool:
    """Whether it works through shallow tensors as unbroken runs of elements, which broadcasting prevents."""
    shape = query.result().shape
    if not is_elementwise(query.work) or plane(shape)[2] >= FLATTENS_BELOW:
        return False
    return all(tensor.shape == shape or tensor.size == 1 for tensor, _ in operands)


def _no_waste(tensor: Tensor, access: Access, width: Array, depth: Array) -> Array:
    return np.ones_like(width)


def _row_elements(query: StripeQuery, access: Access) -> int:
    return query.columns * _stored_depth(query.channels, access)


def _stored_depth(depth: int, access: Access) -> int:
    return round_up(depth, BRICK_DEPTH) if access.bricked else depth


def _burst_waste(tensor: Tensor, access: Access, width: Array, depth: Array) -> Array:
    """A run of bytes that is shorter than a burst holds the memory for as long as a whole one.

    In NHWC, a run goes on to the next pixel only if the block holds all channels and they fill their
    slots. So an RGB image moves a pixel at a time, which is slow in DRAM.
    """
    channels = plane(tensor.shape)[2]
    if access.bricked:
        run = width * BRICK_DEPTH
    elif channels % PIXEL_SLOT:
        run = np.clip(depth, PIXEL_SLOT, round_up(channels, PIXEL_SLOT))
    else:
        run = np.where(depth >= channels, width * channels, depth)
    return np.maximum(access.memory.burst_bytes / tensor.itemsize / np.maximum(run, 1), 1)
