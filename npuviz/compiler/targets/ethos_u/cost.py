"""Ethos-U cycles. The MAC array, the output unit and each memory overlap: the slowest sets the pace."""

from dataclasses import dataclass

import numpy as np

from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.targets.cost import Access, StripeCost, StripeQuery, plane, reads_all_channels
from npuviz.compiler.targets.ethos_u.accelerators import Accelerator
from npuviz.compiler.targets.ethos_u.blocks import Blocks, fitting_blocks
from npuviz.compiler.targets.memory import Memory
from npuviz.compiler.targets.roofline import transfer_cycles
from npuviz.units import round_up

COMMAND_CYCLES = 16
"""Reading one operation's registers from the command stream."""
BLOCKS_IN_FLIGHT = 4
"""So many blocks' waits for memory overlap."""
BRICK_DEPTH = 16

# Cycles that one lane of the U55's and U65's output unit takes per element. The U85 takes one for all.
_SCALE_CYCLES, _MULTIPLY_CYCLES, _WIDE_CYCLES, _ADD_CYCLES = 2, 3, 5, 6
_LANE_CYCLES = {"ADD": _ADD_CYCLES, "SUB": _ADD_CYCLES, "MUL": _MULTIPLY_CYCLES}


@dataclass(frozen=True)
class EthosUCost:
    accelerator: Accelerator

    @property
    def macs_per_cycle(self) -> int:
        return self.accelerator.macs

    def stripe(self, query: StripeQuery) -> StripeCost:
        result, operands = query.result(), query.operands()
        source = operands[0][0] if operands else result
        full_height = max(plane(result.shape)[0], 1)
        stripe = (full_height, max(query.columns, 1), max(query.channels, 1))
        blocks = fitting_blocks(self.accelerator, query.work, stripe, plane(source.shape), source.itemsize)

        post = query.columns * query.channels * self._output_cycles(query, source)
        ports = _port_cycles(query, blocks, operands)
        latency = max(access.memory.latency_cycles for access in (query.output, *[a for _, a in operands]))
        pace = np.maximum(
            np.maximum(blocks.mac_cycles, post), blocks.count * (2 * latency / BLOCKS_IN_FLIGHT)
        )
        for busy in ports.values():
            pace = np.maximum(pace, busy)
        # The last block's output stage has nothing to overlap with.
        overhead = np.minimum(blocks.mac_cycles, post) / blocks.count + (
            COMMAND_CYCLES + latency / BLOCKS_IN_FLIGHT
        )

        chosen, rows = _choose(blocks, pace, overhead, query.rows, full_height)
        commands = query.work.depth if query.work.kind == "elementwise" else 1
        rows *= commands
        return StripeCost(
            cycles=rows * pace[chosen] + commands * overhead[chosen],
            mac=rows * blocks.mac_cycles[chosen],
            post=query.rows * (commands * post),
            ports={name: rows * busy[chosen] for name, busy in ports.items()},
            block=np.array((blocks.height, blocks.width, blocks.depth), np.int64).T[chosen],
        )

    def transfer(self, nbytes: Array, source: Memory, destination: Memory, bricked: bool) -> Array:
        return transfer_cycles(nbytes, source, destination)

    def _output_cycles(self, query: StripeQuery, source: Tensor) -> float:
        accelerator = self.accelerator
        if accelerator.family == "u85":
            return 1 / accelerator.output_lanes
        if query.work.kind == "lookup":
            return max(1 / accelerator.cores, _SCALE_CYCLES / accelerator.output_lanes)
        if query.work.kind == "elementwise" and source.itemsize >= 4:
            return _WIDE_CYCLES / accelerator.output_lanes
        return _LANE_CYCLES.get(query.node.type, _SCALE_CYCLES) / accelerator.output_lanes


def _choose(
    blocks: Blocks, pace: Array, overhead: Array, rows: Array, full_height: int
) -> tuple[Array, Array]:
    """For each stripe height, the best block that is no taller, and the rows that its microblocks cover.

    A taller stripe may use any block that a shorter one may, so cutting a stripe never makes it cheaper.
    """
    order = np.argsort(pace * full_height + overhead, kind="stable")
    kinds = (blocks.height * 8 + blocks.micro_height)[order]
    finalists = order[np.unique(kinds, return_index=True)[1]]
    micro_height = blocks.micro_height[finalists]
    covered = np.ceil(np.maximum(rows, 1)[:, None] / micro_height) * micro_height
    cycles = np.maximum(covered, blocks.height[finalists]) * pace[finalists] + overhead[finalists]
    best = cycles.argmin(axis=1)
    return finalists[best], np.maximum(covered[np.arange(len(rows)), best], blocks.height[finalists[best]])


def _port_cycles(
    query: StripeQuery, blocks: Blocks, operands: list[tuple[Tensor, Access]]
) -> dict[str, Array]:
    """How long each memory is busy per row of the stripe."""
    result, work, output = query.result(), query.work, query.output
    elements = query.columns * _stored_depth(query.channels, output)
    waste = _burst_waste(result, output, blocks.width, blocks.depth)
    ports: dict[str, Array] = {
        output.memory.name: waste * (elements * result.itemsize / output.memory.write_bytes_per_cycle)
    }

    def read(memory: Memory, nbytes: Array) -> None:
        ports[memory.name] = ports.get(memory.name, 0) + nbytes / memory.read_bytes_per_cycle

    for position, (tensor, access) in enumerate(operands):
        waste = _burst_waste(tensor, access, blocks.input_width, blocks.input_depth)
        if work.kind in ("elementwise", "lookup", "copy"):
            # The inputs of a concatenation, and broadcast ones, are a share of the output.
            read(
                access.memory,
                waste * (elements * tensor.itemsize * min(tensor.size / max(result.size, 1), 1)),
            )
        elif position == 0:
            depth = work.depth if reads_all_channels(work) else query.channels
            read(
                access.memory, waste * blocks.input_pixels * (_stored_depth(depth, access) * tensor.itemsize)
            )
        elif position == 1:  # Weights that are not encoded.
            depth = work.window[0] * work.window[1] * work.depth
            read(access.memory, blocks.weight_passes * (depth * query.channels * tensor.itemsize))
    if query.weights:
        read(query.weights, blocks.weight_passes * query.weight_bytes)
    return ports


def _stored_depth(depth: int, access: Access) -> int:
    return round_up(depth, BRICK_DEPTH) if access.bricked else depth


def _burst_waste(tensor: Tensor, access: Access, width: Array, depth: Array) -> Array:
    """A run of bytes that is shorter than a burst holds the memory for as long as a whole one."""
    channels = plane(tensor.shape)[2]
    run = width * BRICK_DEPTH if access.bricked else np.where(depth >= channels, width * channels, depth)
    return np.maximum(access.memory.burst_bytes / np.maximum(run * tensor.itemsize, 1), 1)
