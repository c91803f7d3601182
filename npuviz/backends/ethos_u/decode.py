"""A command stream's words, read into operations, DMAs and waits. No weights are decoded.

Registers persist, so each record takes only the registers that its kind of operation uses. What the
hardware ignores is made uniform: a clamp that covers the whole range is None, and so are tiles when the
first holds everything.
"""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from npuviz.backends.ethos_u import registers as reg
from npuviz.backends.ethos_u.faults import StreamError
from npuviz.backends.ethos_u.payload import Payload
from npuviz.backends.ethos_u.registers import LONG, FieldError, MapFields, Opcode, Registers, to_signed
from npuviz.compiler.ops.window import Pads
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Accelerator, Box
from npuviz.compiler.targets.ethos_u.operation import (
    ACROSS_DEPTH,
    BINARY,
    ELEMENT_BYTES,
    ELEMENTWISE,
    RESIZES,
    SHRAM,
    WEIGHTED,
    AddressRange,
    Arithmetic,
    Dma,
    DmaIndex,
    DmaRepeat,
    FeatureMap,
    Instruction,
    OperandScale,
    Operation,
    OperationKind as Kind,
    ResizeAxis,
    Scale,
    ShramLayout,
    Tiles,
    Wait,
    Window,
    clamp_limits,
    fine_operand_scales,
)

MOST_INSTRUCTIONS = 1 << 20
"""A stream of 16 MiB could hold four times as many, but only if none of them set a register."""


def decode(payload: Payload) -> list[Instruction]:
    """Up to the stop command."""
    accelerator = payload.accelerator
    registers = reg.cleared_registers(accelerator.family)
    reader = (_U85Reader if accelerator.family == "u85" else _U55Reader)(accelerator, registers)
    instructions: list[Instruction] = []
    offset = 0
    try:
        for offset, code, value in split_commands(payload.stream):
            if code in registers:
                registers[code] = value
            elif code == Opcode.STOP:
                return instructions
            elif code not in (Opcode.INTERRUPT, Opcode.COUNTER_MASK):
                instructions.append(reader.instruction(code, value, offset))
                if len(instructions) > MOST_INSTRUCTIONS:
                    raise FieldError(f"npuviz reads at most {MOST_INSTRUCTIONS:,} operations, DMAs and waits")
    except FieldError as error:
        raise StreamError(offset, str(error)) from None
    raise StreamError(len(payload.stream), "it ends without a stop command")


def split_commands(stream: bytes) -> Iterator[tuple[int, int, int]]:
    """Each command's offset, code and value."""
    words = np.frombuffer(stream, "<u4", len(stream) // 4)
    # The word after one without the bit is always a command. From there, commands and values alternate.
    positions = np.arange(len(words), dtype=np.int32)
    follows_short = np.concatenate([[True], words[:-1] & LONG == 0])[: len(words)]
    starts = np.flatnonzero((positions - np.maximum.accumulate(positions * follows_short)) % 2 == 0)
    if len(starts) and starts[-1] == len(words) - 1 and words[-1] & LONG:
        starts = starts[:-1]
    for first in range(0, len(starts), 1 << 16):
        part = starts[first : first + (1 << 16)]
        codes, values = words[part] & 0xFFFF, (words[part] >> 16).astype(np.int64)
        values = np.where(codes & LONG, values << 32 | words.take(part + 1, mode="clip"), values)
        yield from zip((4 * part).tolist(), codes.tolist(), values.tolist(), strict=True)


def _codes(*groups: Any) -> set[int]:
    """The registers of these fields, however they are nested."""
    return {
        code
        for group in groups
        for code in ({group.code} if isinstance(group, reg.Field) else _codes(*group))
    }


class _Reader:
    """What the families share."""

    kinds = reg.U55_KINDS

    def __init__(self, accelerator: Accelerator, registers: Registers) -> None:
        self.accelerator, self.registers = accelerator, registers
        # The stripes of a layer differ in little but addresses and sizes, so the rest is read only once.
        placing = _codes(*(m[:6] for m in (reg.IFM, reg.IFM2, reg.OFM)), reg.OFM_SHAPE, reg.IFM_DEPTH)
        placing |= _codes(reg.WEIGHTS, reg.SCALES, reg.DMA_SOURCE, reg.DMA_DESTINATION, reg.DMA_LENGTH)
        self._settings = itemgetter(*(registers.keys() - placing))
        self._templates: dict[Any, tuple[Arithmetic, tuple[Any, ...], tuple[Any, ...]]] = {}

    def read(self, fields: tuple[reg.Field, ...]) -> Any:
        return tuple([field.read(self.registers) for field in fields])

    def instruction(self, code: int, parameter: int, offset: int) -> Instruction:
        kind = self.kinds.get((code, parameter))
        if kind is not None:
            return self.operation(kind, offset)
        if code == Opcode.DMA:
            return self.dma(offset)
        if code in (Opcode.DMA_WAIT, Opcode.KERNEL_WAIT):
            return Wait("dma" if code == Opcode.DMA_WAIT else "operation", parameter & 15, offset)
        if code == Opcode.BRANCH and self.accelerator.family == "u85":
            raise FieldError("it branches, and npuviz reads only streams that run from start to end")
        raise FieldError(f"{self.accelerator.name} has no command {code:#06x} with parameter {parameter:#x}")

    def operation(self, kind: Kind, offset: int) -> Operation:
        key = kind, self._settings(self.registers)
        if key not in self._templates:
            if len(self._templates) > 1 << 12:
                self._templates.clear()
            self._templates[key] = self.arithmetic(kind), *self.configuration(kind)
        arithmetic, before_offset, after_offset = self._templates[key]
        shape = self.read(reg.OFM_SHAPE)
        ifm, ifm2 = self.inputs(arithmetic, shape)
        if arithmetic.transpose != (0, 1, 2):
            shape = tuple(shape[axis] for axis in arithmetic.transpose)
        weights, scales = self.constants(arithmetic)
        ofm = self.feature_map(reg.OFM, shape)
        return Operation(arithmetic, ifm, ofm, ifm2, weights, scales, *before_offset, offset, *after_offset)

    def arithmetic(self, kind: Kind) -> Arithmetic:
        raise NotImplementedError

    def configuration(self, kind: Kind) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        """An operation's fields from its block to its offset, and those after."""
        raise NotImplementedError

    def inputs(self, arithmetic: Arithmetic, shape: Box) -> tuple[FeatureMap, FeatureMap | None]:
        raise NotImplementedError

    def constants(self, arithmetic: Arithmetic) -> tuple[tuple[AddressRange, ...], tuple[AddressRange, ...]]:
        raise NotImplementedError

    def dma(self, offset: int) -> Dma:
        length = reg.DMA_LENGTH.read(self.registers)
        source, destination = (
            AddressRange(SHRAM if in_shram else region, address, length)
            for in_shram, region, address in zip(
                self.read(reg.DMA_IN_SHRAM),
                self.read(reg.DMA_REGIONS),
                self.read((reg.DMA_SOURCE, reg.DMA_DESTINATION)),
                strict=True,
            )
        )
        return Dma(source, destination, offset)

    def common_arithmetic(self, kind: Kind) -> Arithmetic:
        is_global = reg.GLOBAL_SCALE.read(self.registers)
        return Arithmetic(
            kind,
            Window() if kind in ELEMENTWISE or kind in RESIZES else self.window(),
            self.zero_point(reg.IFM),
            self.zero_point(reg.IFM2) if kind in BINARY or kind is Kind.MATMUL else 0,
            self.zero_point(reg.OFM),
            Scale(*self.read(reg.OUTPUT_SCALE[:2])) if is_global else None,
        )

    def window(self) -> Window:
        reg.SUBKERNEL.read(self.registers)
        (tall, wide), dilation = self.read(reg.KERNEL_EXTENT), self.read(reg.DILATION)
        low, high = self.read(reg.STRIDE_LOW), self.read(reg.STRIDE_HIGH)
        return Window(
            ((tall - 1) // dilation[0] + 1, (wide - 1) // dilation[1] + 1),
            (1 + low[0] + 2 * high[0], 1 + low[1] + 2 * high[1]),
            dilation,
            Pads(*self.read(reg.PADDING)),
            reg.UPSCALE.read(self.registers),
        )

    def dtype(self, fields: MapFields) -> str:
        return _DTYPES[fields.signed.read(self.registers), fields.element_bits.read(self.registers)]

    def zero_point(self, fields: MapFields) -> int:
        return to_signed(fields.zero_point.read(self.registers), self.dtype(fields))

    def clamp(self, dtype: str) -> tuple[int, int] | None:
        low, high = (to_signed(bits, dtype) for bits in self.read(reg.CLAMP))
        return None if ELEMENT_BYTES[dtype] <= 2 and (low, high) == clamp_limits(dtype) else (low, high)

    def windowed_input(self, arithmetic: Arithmetic, shape: Box) -> FeatureMap:
        depth = reg.IFM_DEPTH.read(self.registers) if arithmetic.kind in ACROSS_DEPTH else shape[2]
        height, width = arithmetic.window.input_size(shape[0], shape[1])
        if height < 1 or width < 1:
            raise FieldError("the padding leaves the operation no input")
        return self.feature_map(reg.IFM, (height, width, depth))

    def feature_map(self, fields: MapFields, shape: Box) -> FeatureMap:
        registers, dtype = self.registers, self.dtype(fields)
        size, bricks = ELEMENT_BYTES[dtype], fields.bricks.read(registers)
        row, pixel, brick = fields.strides
        if bricks:
            strides = row.read(registers), BRICK_DEPTH * size, brick.read(registers)
        else:
            strides = row.read(registers), pixel.read(registers), size
        tiles = None
        if fields.tile_height.read(registers) < shape[0] or fields.tile_width.read(registers) < shape[1]:
            tiles = self.tiles(fields, shape)
        region, address = fields.region.read(registers), fields.bases[0].read(registers)
        return FeatureMap(region, address, dtype, shape, strides, bricks, tiles)

    def tiles(self, fields: MapFields, shape: Box) -> Tiles:
        height = min(fields.tile_height.read(self.registers), shape[0])
        width = min(fields.tile_width.read(self.registers), shape[1])
        split = width < shape[1]
        right_height = min(fields.right_tile_height.read(self.registers), shape[0]) if split else height
        right, lower, corner = self.read(fields.bases[1:])
        addresses = right * split, lower * (height < shape[0]), corner * (split and right_height < shape[0])
        return Tiles(height, right_height, width, addresses)

    def ranges(
        self, region_field: reg.Field, fields: tuple[reg.RangeFields, ...]
    ) -> tuple[AddressRange, ...]:
        region = region_field.read(self.registers)
        pairs = map(self.read, fields)
        return tuple([AddressRange(region, address if length else 0, length) for address, length in pairs])


_DTYPES = {(not name.startswith("u"), 8 * size): name for name, size in ELEMENT_BYTES.items()}


def _broadcast(shape: Box, axes: Box) -> Box:
    return 1 if axes[0] else shape[0], 1 if axes[1] else shape[1], 1 if axes[2] else shape[2]


class _U55Reader(_Reader):
    """And the U65's."""

    def arithmetic(self, kind: Kind) -> Arithmetic:
        registers, dtype = self.registers, self.dtype(reg.OFM)
        activation, forced_range = self.read((reg.U55_ACTIVATION, reg.U55_FORCED_RANGE))
        arithmetic = self.common_arithmetic(kind)._replace(
            rounding=reg.U55_ROUNDING.read(registers),
            clamp=self.clamp(forced_range or dtype) if forced_range or ELEMENT_BYTES[dtype] <= 2 else None,
            forced_range=forced_range,
            table=activation if isinstance(activation, int) else None,
            function=activation if isinstance(activation, str) else None,
        )
        if kind in BINARY:
            arithmetic = arithmetic._replace(swapped=reg.U55_SWAPPED.read(registers))
            if reg.U55_USES_SCALAR.read(registers):
                scalar = to_signed(reg.U55_SCALAR.read(registers), self.dtype(reg.IFM2))
                arithmetic = arithmetic._replace(scalar=scalar)
        if kind in (Kind.ADD, Kind.SUB):
            a_scale, b_scale = self.operand_scales()
            arithmetic = arithmetic._replace(a_scale=a_scale, b_scale=b_scale)
        return arithmetic

    def operand_scales(self) -> tuple[OperandScale, OperandScale]:
        scale, operand = Scale(*self.read(reg.A_SCALE[:2])), reg.U55_FINE_OPERAND.read(self.registers)
        if operand is None:
            other = reg.B_SCALE.multiplier.read(self.registers)
            return OperandScale(scale.multiplier & 0xFFFF), OperandScale(other & 0xFFFF)
        fine, plain = fine_operand_scales(scale, reg.IFM.element_bits.read(self.registers))
        fine = fine._replace(rounding=reg.U55_OPERAND_ROUNDING.read(self.registers))
        return (fine, plain) if operand == "a" else (plain, fine)

    def configuration(self, kind: Kind) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        has_input2 = kind in BINARY and not reg.U55_USES_SCALAR.read(self.registers)
        shram = ShramLayout(
            *self.read((reg.U55_INPUT_END, reg.U55_ACCUMULATOR_START)),
            reg.U55_INPUT2_START.read(self.registers) if has_input2 else None,
        )
        part_kernel = kind is Kind.CONVOLUTION and reg.PART_KERNEL.read(self.registers)
        rest = self.read((reg.U55_ACCUMULATOR_BITS, reg.BLOCK_DEPENDENCY))
        return (self.read(reg.BLOCK), part_kernel, shram, *rest), ()

    def inputs(self, arithmetic: Arithmetic, shape: Box) -> tuple[FeatureMap, FeatureMap | None]:
        ifm = self.windowed_input(arithmetic, shape)
        if arithmetic.kind not in BINARY or arithmetic.scalar is not None:
            return ifm, None
        return ifm, self.feature_map(reg.IFM2, _broadcast(shape, self.read(reg.U55_BROADCAST)))

    def constants(self, arithmetic: Arithmetic) -> tuple[tuple[AddressRange, ...], tuple[AddressRange, ...]]:
        cores = min(reg.CORES.read(self.registers), self.accelerator.cores)
        weights = self.ranges(reg.WEIGHT_REGION, reg.WEIGHTS[:cores]) if arithmetic.kind in WEIGHTED else ()
        return weights, self.ranges(reg.SCALE_REGION, reg.SCALES[:cores]) if arithmetic.takes_records else ()

    def dma(self, offset: int) -> Dma:
        dma, dimensions = super().dma(offset), self.read(reg.DMA_DIMENSIONS)
        if dimensions == (1, 1):
            return dma
        if min(dimensions) > 1 or self.accelerator.family == "u55":
            raise FieldError(f"{self.accelerator.name} has no DMA with these strides")
        # One side is contiguous. The other skips bytes after each row, or else after each plane.
        repeats, contiguous = [], dma.source.length
        levels = zip(self.read(reg.DMA_COUNTS), self.read(reg.DMA_SKIPS), strict=True)
        for count, skip in list(levels)[: max(dimensions) - 1]:
            repeats.append(DmaRepeat(count, *(contiguous + skip * (side > 1) for side in dimensions)))
            contiguous *= count
        return dma._replace(repeats=tuple(repeats))


class _U85Reader(_Reader):
    kinds = reg.U85_KINDS

    def arithmetic(self, kind: Kind) -> Arithmetic:
        registers, dtype = self.registers, self.dtype(reg.OFM)
        if reg.OUTPUT_SCALE.early_rounding.read(registers):
            raise FieldError("the output is rounded at a bit that npuviz has not seen used")
        index_type, slots, function = reg.U85_LOOKUP.read(registers) or (dtype, 0, None)
        arithmetic = self.common_arithmetic(kind)._replace(
            rounding=reg.OUTPUT_SCALE.rounding.read(registers),
            clamp=None if reg.U85_UNCLAMPED.read(registers) else self.clamp(index_type),
            forced_range=None if index_type == dtype else index_type,
            table=reg.U85_TABLE.read(registers) * slots if slots else None,
            function=function,
            u85=True,
            transpose=reg.U85_TRANSPOSE.read(registers),
            reverse=reg.U85_REVERSE.read(registers),
        )
        if kind in RESIZES:
            down, across = (
                ResizeAxis(unit, whole * unit + part, offset)
                for unit, whole, part, offset in map(self.read, reg.U85_RESIZE)
            )
            return arithmetic._replace(resize=(down, across))
        if kind in ELEMENTWISE:
            return self.with_operands(arithmetic)
        sums_from, keeps_sums = self.read((reg.U85_SUMS_FROM, reg.U85_KEEPS_SUMS))
        return arithmetic._replace(sums_from=sums_from, keeps_sums=keeps_sums)

    def with_operands(self, arithmetic: Arithmetic) -> Arithmetic:
        binary = arithmetic.kind in BINARY
        a_scale, b_scale = (
            OperandScale(multiplier, shift, rounding, 31 - early)
            for multiplier, shift, early, rounding in map(self.read, (reg.A_SCALE, reg.B_SCALE))
        )
        uses_b_scale = binary or arithmetic.kind is Kind.LEAKY_RELU
        arithmetic = arithmetic._replace(a_scale=a_scale, b_scale=b_scale if uses_b_scale else OperandScale())
        first, second = (each == "scalar" for each in self.read(reg.U85_BROADCAST))
        if first or (second and binary):
            arithmetic = arithmetic._replace(scalar=reg.U85_SCALAR.read(self.registers))
        if first and binary:
            # The records have a scalar only as the second input.
            return arithmetic._replace(
                swapped=True,
                input_zero_point=arithmetic.input2_zero_point,
                input2_zero_point=arithmetic.input_zero_point,
            )
        return arithmetic

    def configuration(self, kind: Kind) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        part_kernel = kind is Kind.CONVOLUTION and reg.PART_KERNEL.read(self.registers)
        rest = self.read((reg.U85_ACCUMULATOR_BITS, reg.BLOCK_DEPENDENCY))
        formats = self.read((reg.U85_SPARSE_WEIGHTS, reg.U85_FAST_WEIGHTS)) if kind in WEIGHTED else ()
        microblock = reg.U85_MICROBLOCK.read(self.registers)
        return (self.read(reg.BLOCK), part_kernel, None, *rest), (microblock, *formats)

    def inputs(self, arithmetic: Arithmetic, shape: Box) -> tuple[FeatureMap, FeatureMap | None]:
        kind = arithmetic.kind
        if kind in ELEMENTWISE:
            operands = list(zip((reg.IFM, reg.IFM2), self.read(reg.U85_BROADCAST), strict=True))
            maps = [
                self.feature_map(fields, _broadcast(shape, axes))
                for fields, axes in operands[: 1 + (kind in BINARY)]
                if axes != "scalar"
            ]
            maps = maps or [FeatureMap(0, 0, self.dtype(reg.IFM), (1, 1, 1), (0, 0, 0), chained=True)]
            return maps[0], maps[1] if len(maps) > 1 else None
        if kind in RESIZES:
            return self.feature_map(reg.IFM, (*self.read(reg.KERNEL_EXTENT), shape[2])), None
        if kind is Kind.NULL_POOL and arithmetic.sums_from == "input2":
            return self.feature_map(reg.IFM2, shape), None  # The first input is not read.
        ifm = self.windowed_input(arithmetic, shape)
        if kind is Kind.MATMUL:
            return ifm, self.feature_map(reg.IFM2, (shape[0], shape[2], ifm.shape[2]))
        return ifm, self.feature_map(reg.IFM2, shape) if arithmetic.sums_from == "input2" else None

    def feature_map(self, fields: MapFields, shape: Box) -> FeatureMap:
        if fields.storage.read(self.registers) == "memory":
            return super().feature_map(fields, shape)
        region = fields.region.read(self.registers)
        return FeatureMap(region, 0, self.dtype(fields), shape, (0, 0, 0), chained=True)

    def constants(self, arithmetic: Arithmetic) -> tuple[tuple[AddressRange, ...], tuple[AddressRange, ...]]:
        streams = 1 if reg.U85_FAST_WEIGHTS.read(self.registers) else self.accelerator.cores
        weights = self.ranges(reg.WEIGHT_REGION, reg.WEIGHTS[:streams]) if arithmetic.kind in WEIGHTED else ()
        has_records = arithmetic.takes_records and not arithmetic.keeps_sums
        return weights, self.ranges(reg.SCALE_REGION, reg.SCALES[:1]) if has_records else ()

    def dma(self, offset: int) -> Dma:
        dimensions, (gathers, scatters) = (
            reg.DMA_DIMENSIONS[0].read(self.registers),
            self.read(reg.U85_DMA_INDEXED),
        )
        levels = zip(self.read(reg.DMA_COUNTS), map(self.read, reg.U85_DMA_STRIDES), strict=True)
        repeats = [DmaRepeat(count, *strides) for count, strides in levels]
        if not gathers and not scatters:
            return super().dma(offset)._replace(repeats=tuple(repeats[: dimensions - 1]))
        if dimensions == 1:
            repeats[0] = repeats[0]._replace(count=1)
        indices = DmaIndex(
            "source" if gathers else "destination",
            *self.read((reg.U85_DMA_INDEX_REGION, reg.U85_DMA_INDEX_ADDRESS, reg.U85_DMA_HIGHEST_INDEX)),
            reg.U85_DMA_INDEX_SKIP.read(self.registers) if dimensions == 3 else 0,
        )
        return super().dma(offset)._replace(repeats=tuple(repeats[: max(dimensions - 1, 1)]), indices=indices)
