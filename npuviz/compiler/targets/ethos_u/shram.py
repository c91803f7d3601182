"""Which blocks fit the SHRAM of a U55 or U65, and how it is then shared out.

    | output | input blocks ->      ...      <- accumulators | tables |
    0        2                                          banks - 2

Both the input block and the accumulators are held twice, so that one can fill while the other is used.
A block's height, width and depth may each be an int or a NumPy array of candidates.
"""

from typing import Any, NamedTuple

from npuviz.compiler.targets.ethos_u.accelerators import Accelerator, Box
from npuviz.compiler.targets.ethos_u.operation import (
    ACROSS_DEPTH,
    BINARY,
    ELEMENT_BYTES,
    ELEMENTWISE,
    POOLS,
    SHRAM,
    TABLE_SLOT_BYTES,
    AddressRange,
    Arithmetic,
    Operation,
    OperationKind,
    ShramLayout,
)

Sizes = Any
"""An int, or an array of them."""

BANK_BYTES = 1024
OUTPUT_BANKS = 2
TABLE_BANKS = 2
LARGEST_BLOCK = (32, 64, 128)
LARGEST_SUBKERNEL = 8
SPLIT_DEPTH = 16
"""A block that does not cover the output's depth is a multiple of this."""


class _Core(NamedTuple):
    microblock: Box
    banks: int
    input_granule: int
    """Buffers grow by this many banks; twice as many for 32-bit inputs."""
    accumulator_granules: dict[int, int]


_CORES = {
    32: _Core((1, 1, 4), 16, 2, {16: 4, 32: 4, 40: 4}),
    64: _Core((1, 1, 8), 16, 2, {16: 4, 32: 4, 40: 8}),
    128: _Core((1, 2, 8), 24, 4, {16: 4, 32: 8, 40: 12}),
    256: _Core((2, 2, 8), 48, 8, {16: 8, 32: 16, 40: 20}),
}


def _core(accelerator: Accelerator) -> _Core:
    return _CORES[accelerator.macs // accelerator.cores]


def bank_count(accelerator: Accelerator) -> int:
    """Of one core."""
    return _core(accelerator).banks


def core_microblock(accelerator: Accelerator) -> Box:
    return _core(accelerator).microblock


def lends_table_banks(accelerator: Accelerator) -> bool:
    """With only 16 banks, an operation that uses no table may overwrite the tables."""
    return _core(accelerator).banks == 16


def shram_bytes(accelerator: Accelerator) -> int:
    """All that a DMA can address. On the U85 that is a RAM for tables alone."""
    return (TABLE_BANKS if accelerator.family == "u85" else bank_count(accelerator)) * BANK_BYTES


def table_address(accelerator: Accelerator, slot: int) -> int:
    """Where in SHRAM a DMA must put the table of this slot."""
    return shram_bytes(accelerator) - TABLE_BANKS * BANK_BYTES + slot * TABLE_SLOT_BYTES


def table_range(accelerator: Accelerator, operation: Operation) -> AddressRange | None:
    """The table that the operation looks up in: 256 of its outputs, or all the slots for a 16-bit index."""
    arithmetic, ofm = operation.arithmetic, operation.ofm
    if arithmetic.table is None:
        return None
    narrow = ELEMENT_BYTES[arithmetic.forced_range or ofm.dtype] == 1
    length = TABLE_SLOT_BYTES * ofm.element_bytes if narrow else TABLE_BANKS * BANK_BYTES
    return AddressRange(SHRAM, table_address(accelerator, arithmetic.table), length)


def accumulator_bits(kind: OperationKind, input_bits: int) -> int:
    """As Vela chooses: 40 for 16-bit inputs, except to a pool that keeps its channels apart."""
    return 40 if input_bits == 16 and (kind not in POOLS or kind is OperationKind.DEPTH_SUM) else 32


def prefers_part_kernel(arithmetic: Arithmetic, input_depth: int, input_bits: int) -> bool:
    """Whether part-kernel order leaves fewer multipliers idle than depth-first order does."""
    if arithmetic.kind is not OperationKind.CONVOLUTION:
        return False
    taps = arithmetic.window.size[0] * arithmetic.window.size[1]
    depth_first = taps * _round_up(input_depth, 32 if input_bits == 8 else 16)
    part_kernel = _round_up(taps, 4 if input_bits == 8 else 2) * _round_up(input_depth, 8)
    return input_depth <= 8 or part_kernel <= depth_first


def input_block_depth(input_depth: int, input_bits: int, part_kernel: bool) -> int:
    """How many input channels one job takes, where each output depends on all of them."""
    if input_bits == 16:
        return _round_up(min(input_depth, 16), 4)
    return _round_up(min(input_depth, 16 if part_kernel else 32), 8)


class ShramRule(NamedTuple):
    """What decides the SHRAM that an operation needs, apart from its block."""

    accelerator: Accelerator
    arithmetic: Arithmetic
    output_shape: Box
    input_depth: int
    input_bits: int
    part_kernel: bool = False
    accumulator_bits: int | None = None
    """By default as `accumulator_bits` gives."""

    @classmethod
    def of(cls, accelerator: Accelerator, operation: Operation) -> "ShramRule":
        ifm = operation.ifm
        return cls(
            accelerator,
            operation.arithmetic,
            operation.ofm.shape,
            ifm.shape[2],
            8 * ifm.element_bytes,
            operation.part_kernel,
            operation.accumulator_bits,
        )

    @property
    def end_bank(self) -> int:
        """The first bank that the operation may not take."""
        borrows = lends_table_banks(self.accelerator) and self.arithmetic.table is None
        return bank_count(self.accelerator) - (0 if borrows else TABLE_BANKS)

    @property
    def input_count(self) -> int:
        arithmetic = self.arithmetic
        return 2 if arithmetic.kind in BINARY and (arithmetic.scalar is None or self.input_bits > 16) else 1

    def input_banks(self, height: Sizes, width: Sizes, depth: Sizes) -> Sizes:
        """For one input."""
        core, window = _core(self.accelerator), self.arithmetic.window
        pixels = 1
        for axis, outputs in enumerate((height, width)):
            inputs = (outputs - 1) * window.stride[axis] + min(window.extent[axis], LARGEST_SUBKERNEL)
            if window.upscale:
                inputs = (inputs + (window.upscale == "nearest") + 1) // 2
            pixels = pixels * _round_up(inputs, core.microblock[axis])
        if self.arithmetic.kind in ACROSS_DEPTH:
            depth = input_block_depth(self.input_depth, self.input_bits, self.part_kernel)
        granule = core.input_granule * (2 if self.input_bits == 32 else 1)
        return _double_banks(pixels * _round_up(depth * self.input_bits // 8, 8), granule)

    def accumulator_banks(self, height: Sizes, width: Sizes, depth: Sizes) -> Sizes:
        core, arithmetic = _core(self.accelerator), self.arithmetic
        if arithmetic.kind in ELEMENTWISE:
            return 0
        if self.output_shape[0] == 1 and arithmetic.window.size[0] == 1 and core.microblock[0] == 2:
            height = 1  # A single row takes only half of the microblock.
        bits = self.accumulator_bits or accumulator_bits(arithmetic.kind, self.input_bits)
        return _double_banks(
            height * width * _round_up(depth, 8) * bits // 8, core.accumulator_granules[bits]
        )

    def is_well_formed(self, height: Sizes, width: Sizes, depth: Sizes) -> Sizes:
        """Whether the block has a shape that the hardware takes, whatever its size in SHRAM."""
        legal = (depth % SPLIT_DEPTH == 0) | (depth >= self.output_shape[2])
        microblock = _core(self.accelerator).microblock
        for size, unit, largest in zip((height, width, depth), microblock, LARGEST_BLOCK, strict=True):
            legal = legal & (size > 0) & (size % unit == 0) & (size <= largest)
        return legal

    def allows(self, height: Sizes, width: Sizes, depth: Sizes) -> Sizes:
        banks = self.input_count * self.input_banks(height, width, depth)
        banks = banks + self.accumulator_banks(height, width, depth)
        return self.is_well_formed(height, width, depth) & (OUTPUT_BANKS + banks <= self.end_bank)

    def layout(self, block: Box) -> ShramLayout | None:
        """None if the block is not allowed."""
        if not self.allows(*block):
            return None
        input_end, end = OUTPUT_BANKS + int(self.input_banks(*block)), self.end_bank
        if self.arithmetic.kind not in ELEMENTWISE:
            return ShramLayout(input_end, end - int(self.accumulator_banks(*block)))
        has_input2 = self.arithmetic.kind in BINARY and self.arithmetic.scalar is None
        return ShramLayout(end, end, input_end if has_input2 else None)


def _round_up(size: Sizes, unit: int) -> Sizes:
    return (size + unit - 1) // unit * unit


def _double_banks(size_bytes: Sizes, granule: int) -> Sizes:
    return _round_up((size_bytes + BANK_BYTES - 1) // BANK_BYTES * 2, granule)
