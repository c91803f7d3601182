"""Ethos-N78 cycles, after the estimator in Arm's support library.

Every pass runs the convolution engine (MCE) and then the programmable layer engine (PLE), block by
block and overlapped. Firmware starts each stripe and each DMA, which gives both a high floor.
"""

import math
from typing import NamedTuple

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Node
from npuviz.compiler.targets.constants import constant
from npuviz.compiler.targets.cost import StripeCost, StripeQuery, reads_all_channels
from npuviz.compiler.targets.ethos_n.variants import MACS_PER_GROUP_PAIR, Variant
from npuviz.compiler.targets.memory import Memory
from npuviz.compiler.targets.roofline import transfer_cycles
from npuviz.frozen import frozen
from npuviz.text.units import round_up

_PATCH = 4
_BRICK_GROUP = 8
_MCE_ROWS, _MCE_COLUMNS = 4, 2
# Winograd's method takes a kernel in pieces of three taps a side, at two cycles per tile of outputs.
_WINOGRAD_TAPS, _WINOGRAD_TILE_CYCLES = 3, 2

# PLE cycles per 4x4 patch.
_PASS_THROUGH, _INTERLEAVE, _PLAIN_ADD, _RESCALING_ADD = 6, 13, 15, 35
_POOL_2X2, _POOL_3X3, _SLIDING_MAX_POOL, _SLIDING_AVERAGE_POOL = 13, 37, 40, 97
_PATCH_CYCLES = {
    ops.Transpose: 14,
    ops.Mul: 35,
    ops.LeakyRelu: 37,
    ops.Mean: 37,
    ops.Logistic: 41,
    ops.Tanh: 41,
}


@frozen(kw_only=True)
class EthosNConstants:
    partition_us: float = constant(50, 0, 1e7)
    """An assumption: a call into the kernel driver, cache maintenance and an interrupt."""
    stripe_cycles: float = constant(100, 0, 1e6)
    """Added to every stripe's work, and to every DMA."""
    addition_stripe_cycles: float = constant(1500, 0, 1e6)
    least_stripe_cycles: float = constant(2500, 0, 1e6)
    ple_block_cycles: float = constant(110, 0, 1e6)
    compressed_share: float = constant(0.5, 0.01, 1)
    """Of an intermediate tensor's traffic, as the library assumes when it compiles."""


class Block(NamedTuple):
    """The tile that the MCE hands to the PLE."""

    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


BLOCKS = tuple(Block(*sides) for sides in ((16, 16), (32, 8), (8, 32), (16, 8), (8, 16), (8, 8)))


def suits_winograd(node: Node) -> bool:
    op = node.op
    return isinstance(op, ops.Conv2D) and op.stride == (1, 1) and max(op.window_size(node)) > 1


@frozen
class EthosNCost:
    variant: Variant
    blocks: tuple[Block, ...]
    winograd: bool
    compression: bool
    constants: EthosNConstants

    @property
    def macs_per_cycle(self) -> int:
        return self.variant.macs

    def stripe(self, query: StripeQuery) -> StripeCost:
        """A block is always computed whole, but a stripe's last row of blocks may be cut at a brick group."""
        blocks = np.array(self.blocks)
        rows = query.rows[:, np.newaxis]
        mce = (
            np.ceil(rows / _MCE_ROWS) * _MCE_ROWS * [self._mce_per_row(query, block) for block in self.blocks]
        )
        covered = np.maximum(np.ceil(rows / _BRICK_GROUP) * _BRICK_GROUP, blocks[:, 1])
        ple = covered * [self._ple_per_row(query, block) for block in self.blocks]
        busy = np.maximum(mce, ple)
        best = np.arange(len(rows)), busy.argmin(axis=1)
        is_add = isinstance(query.node.op, ops.Add)
        overhead = self.constants.addition_stripe_cycles if is_add else self.constants.stripe_cycles
        sizes = np.column_stack([blocks[:, ::-1], np.full(len(blocks), self.variant.output_groups)])
        cycles = np.maximum(busy[best] + overhead, self.constants.least_stripe_cycles)
        return StripeCost(cycles, mce[best], ple[best], {}, sizes[best[1]])

    def transfer(self, nbytes: Array, source: Memory, destination: Memory, bricked: bool) -> Array:
        moved = nbytes * (self.constants.compressed_share if bricked and self.compression else 1)
        return np.maximum(
            transfer_cycles(moved, source, destination) + self.constants.stripe_cycles,
            self.constants.least_stripe_cycles,
        )

    def _mce_per_row(self, query: StripeQuery, block: Block) -> float:
        """Work that has no weights passes through the MCE as a depthwise identity."""
        work, variant = query.work, self.variant
        if work.macs and reads_all_channels(work):
            rounds = math.ceil(work.depth / variant.input_groups) * math.ceil(
                query.channels / variant.output_groups
            )
        else:
            rounds = math.ceil(query.channels / variant.input_groups)
        taps = math.prod(work.window) if work.macs else 1
        direct = taps * round_up(query.columns, _MCE_COLUMNS) * rounds / MACS_PER_GROUP_PAIR
        method = getattr(query.node.op, "method", "auto")
        if not (self.winograd and suits_winograd(query.node)) or method == "direct":
            return direct
        transformed = self._winograd_per_row(query, block, rounds)
        if transformed is None:
            return direct
        return transformed if method == "winograd" else min(direct, transformed)

    def _winograd_per_row(self, query: StripeQuery, block: Block, rounds: int) -> float | None:
        """None if the block's transformed accumulators do not fit."""
        window = query.work.window
        largest_block, tile = (256, 8) if 1 in window else (128, 4)
        if block.width * block.height > largest_block:
            return None
        pieces = math.prod(math.ceil(side / _WINOGRAD_TAPS) for side in window)
        products = round_up(query.columns, _MCE_COLUMNS) / tile * rounds
        # The weights are transformed again for every block.
        blocks = math.ceil(query.columns / block.width) / block.height
        transforms = blocks * query.work.depth * math.ceil(query.channels / self.variant.output_groups)
        return _WINOGRAD_TILE_CYCLES * pieces * max(products, transforms)

    def _ple_per_row(self, query: StripeQuery, block: Block) -> float:
        work = query.work

        def kernel(patch_cycles: int, channels: int, shrink: tuple[int, int]) -> float:
            blocks = math.ceil(query.columns * shrink[1] / block.width) * shrink[0] / block.height
            block_cycles = (
                block.width * block.height / _PATCH**2 * patch_cycles + self.constants.ple_block_cycles
            )
            return blocks * block_cycles * math.ceil(channels / self.variant.ple_lanes)

        if not work.macs:
            return kernel(_patch_cycles(query.node), query.channels, work.stride)
        cycles = kernel(_PASS_THROUGH, query.channels, (1, 1))
        if work.stride != (1, 1):
            # The MCE has no stride: the PLE first deals the input's pixels out into channels.
            depth = work.depth if reads_all_channels(work) else query.channels
            cycles += kernel(_INTERLEAVE, depth, work.stride)
        return cycles


def _patch_cycles(node: Node) -> int:
    op = node.op
    if isinstance(op, ops.Add):
        same_scale = len({tensor.quantisation for tensor in (*node.runtime_inputs, node.output)}) == 1
        return _PLAIN_ADD if same_scale else _RESCALING_ADD
    if isinstance(op, ops.MaxPool2D):
        return _SLIDING_MAX_POOL if op.stride == (1, 1) else _POOL_3X3 if max(op.window) > 2 else _POOL_2X2
    if isinstance(op, ops.AveragePool2D):
        return _PATCH_CYCLES[ops.Mean] if node.output.shape[1:3] == (1, 1) else _SLIDING_AVERAGE_POOL
    return _PATCH_CYCLES.get(type(op), _PASS_THROUGH)
