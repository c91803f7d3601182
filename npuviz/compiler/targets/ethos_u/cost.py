"""Ethos-U cycles. The MAC array, the output unit and each memory overlap: the slowest sets the pace."""

import numpy as np

from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.targets.cost import Access, StripeCost, StripeQuery, is_elementwise, plane
from npuviz.compiler.targets.ethos_u.accelerators import Accelerator
from npuviz.compiler.targets.ethos_u.blocks import Blocks, fitting_blocks
from npuviz.compiler.targets.ethos_u.constants import EthosUConstants
from npuviz.compiler.targets.ethos_u.traffic import port_cycles
from npuviz.compiler.targets.memory import Memory
from npuviz.compiler.targets.roofline import transfer_cycles
from npuviz.frozen import frozen
from npuviz.text.units import round_up

BLOCKS_IN_FLIGHT = 4
"""So many blocks' waits for memory overlap."""

# Cycles that one lane of the output unit takes per element. The U85 takes one for all.
_SCALE_CYCLES, _MULTIPLY_CYCLES, _WIDE_CYCLES, _ADD_CYCLES = 2, 3, 5, 7
_LANE_CYCLES = {"ADD": _ADD_CYCLES, "SUB": _ADD_CYCLES, "MUL": _MULTIPLY_CYCLES}

Operands = list[tuple[Tensor, Access]]


@frozen
class EthosUCost:
    accelerator: Accelerator
    constants: EthosUConstants

    @property
    def macs_per_cycle(self) -> int:
        return self.accelerator.macs

    def stripe(self, query: StripeQuery) -> StripeCost:
        result, operands = query.result(), query.operands()
        source = operands[0][0] if operands else result
        query = _as_executed(query, source)
        work = query.work
        full_height = max(plane(result.shape)[0], 1)
        stripe = (full_height, max(query.columns, 1), max(self._computed_depth(query, operands), 1))
        blocks = fitting_blocks(self.accelerator, work, stripe, plane(source.shape), source.itemsize)

        post = (
            query.columns * query.channels * self._lane_cycles(query, source) / self.accelerator.output_lanes
        )
        ports = port_cycles(query, blocks, operands)
        latency = max(access.memory.latency_cycles for access in (query.output, *[a for _, a in operands]))
        pace = np.maximum(
            np.maximum(blocks.mac_cycles, post), blocks.per_row * (2 * latency / BLOCKS_IN_FLIGHT)
        )
        stages = blocks.mac_cycles + post
        for busy in ports.values():
            pace, stages = np.maximum(pace, busy), stages + busy
        # While the pipeline fills and drains, one block passes through the faster stages on its own.
        overhead = np.maximum(stages - pace, 0) / blocks.per_row + (
            self.constants.command_cycles + _wait(query, latency)
        )

        chosen, rows = _choose(blocks, pace, overhead, query.rows, full_height)
        passes = work.depth if work.kind == "elementwise" else 1
        commands = max(len(operands), 1) if work.kind == "copy" else passes
        rows *= passes
        return StripeCost(
            cycles=rows * pace[chosen] + commands * overhead[chosen],
            mac=rows * blocks.mac_cycles[chosen],
            post=query.rows * (passes * post),
            ports={name: rows * busy[chosen] for name, busy in ports.items()},
            block=blocks.shapes[chosen],
        )

    def transfer(self, nbytes: Array, source: Memory, destination: Memory, bricked: bool) -> Array:
        return transfer_cycles(nbytes, source, destination)

    def _computed_depth(self, query: StripeQuery, operands: Operands) -> int:
        """A concatenation of channels copies each input on its own, in whole microblocks."""
        if query.work.kind != "copy" or len(operands) < 2:
            return query.channels
        depths = [plane(tensor.shape)[2] for tensor, _ in operands]
        if sum(depths) != query.channels:
            return query.channels
        step = self.accelerator.microblocks_for("copy")[0][2]
        return sum(round_up(depth, step) for depth in depths)

    def _lane_cycles(self, query: StripeQuery, source: Tensor) -> float:
        accelerator, kind = self.accelerator, query.work.kind
        if accelerator.family == "u85":
            return 1
        if kind == "lookup":
            return max(accelerator.output_lanes / accelerator.cores, _SCALE_CYCLES)
        if kind == "elementwise" and source.itemsize >= 4:
            return _WIDE_CYCLES
        return _LANE_CYCLES.get(query.node.type, _SCALE_CYCLES)


def _as_executed(query: StripeQuery, source: Tensor) -> StripeQuery:
    work = query.work
    if work.kind == "reduce" and work.depth > 1:
        # With the channels summed away, what is left of the last axis is pixels too.
        return query._replace(columns=query.columns * query.channels, channels=1)
    if work.kind == "depthwise" and source.shape[-1:] == (1,) and query.channels > 1:
        return query._replace(work=work._replace(kind="convolution"))
    return query


def _wait(query: StripeQuery, latency: int) -> float:
    """The MAC array stands still until its first inputs and weights arrive. Elementwise commands queue up."""
    if is_elementwise(query.work):
        return latency / BLOCKS_IN_FLIGHT
    return max(latency, query.weights.latency_cycles) if query.weights else latency


def _choose(
    blocks: Blocks, pace: Array, overhead: Array, rows: Array, full_height: int
) -> tuple[Array, Array]:
    """For each stripe height, the best block that is no taller, and the rows that its microblocks cover.

    A taller stripe may use any block that a shorter one may, so cutting a stripe never makes it cheaper.
    """
    # Complex numbers compare by their real part first, so one pass finds where each run's minimum is.
    ranked = (pace * full_height + overhead) + 1j * np.arange(len(pace))
    finalists = np.minimum.reduceat(ranked, blocks.runs).imag.astype(np.int64)
    micro_height = blocks.micro_height[finalists]
    covered = np.maximum(np.ceil(rows[:, None] / micro_height) * micro_height, blocks.height[finalists])
    best = (covered * pace[finalists] + overhead[finalists]).argmin(axis=1)
    return finalists[best], covered[np.arange(len(rows)), best]
