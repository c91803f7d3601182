"""Operations and DMAs for a U55 or U65, written as a command stream.

A register is written only when it must change. Those that an operation does not use keep their value, and
so do those that hold a value as good as the right one, such as a tile that is taller than the feature map.
"""

from array import array
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from npuviz.backends.ethos_u import registers as reg
from npuviz.backends.ethos_u.footprints import Aliases
from npuviz.backends.ethos_u.limits import broken_limits, shram_faults
from npuviz.backends.ethos_u.ordering import synchronise
from npuviz.backends.ethos_u.pack_arithmetic import arithmetic_registers, require
from npuviz.backends.ethos_u.registers import (
    LONG,
    Field,
    FieldError,
    MapFields,
    Opcode,
    Registers,
)
from npuviz.backends.ethos_u.weights import ALIGNMENT
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Accelerator
from npuviz.compiler.targets.ethos_u.operation import (
    ACROSS_DEPTH,
    BINARY,
    SHRAM,
    WEIGHTED,
    AddressRange,
    Dma,
    FeatureMap,
    Instruction,
    Operation,
    OperationKind as Kind,
    Wait,
)
from npuviz.compiler.targets.ethos_u.shram import ShramRule
from npuviz.errors import NpuvizError

_OPCODES = {kind: command for command, kind in reg.U55_KINDS.items()}
_BOTH_CORES = 3
"""In place of the region of a DMA to SHRAM."""
_ONE_ARENA: Mapping[int, int] = {2: 1}


def pack(
    accelerator: Accelerator,
    instructions: Iterable[Instruction],
    aliases: Aliases = _ONE_ARENA,
    overlap: bool = True,
) -> bytes:
    """With the waits and block dependencies that `synchronise` gives."""
    return pack_exactly(accelerator, synchronise(accelerator, instructions, aliases, overlap))


def pack_exactly(accelerator: Accelerator, instructions: Iterable[Instruction]) -> bytes:
    """With only the waits given. An operation without a SHRAM layout gets the usual one."""
    if accelerator.family == "u85":
        raise NpuvizError("npuviz writes command streams for the Ethos-U55 and U65 only.")
    writer = _Writer(accelerator)
    for number, instruction in enumerate(instructions):
        try:
            writer.add(instruction)
        except FieldError as error:
            what = instruction.arithmetic.kind if isinstance(instruction, Operation) else "DMA"
            raise NpuvizError(
                f"Instruction {number} ({what}) cannot run on {accelerator.name}: {error}."
            ) from None
    return writer.finish()


class _Writer:
    def __init__(self, accelerator: Accelerator) -> None:
        self._accelerator, self._words = accelerator, array("I")
        self._held: Registers = {}
        self._wanted: Registers = {}
        self._arithmetics: dict[Any, Registers] = {}
        self._blockings: dict[Any, Registers] = {}
        self._geometries: dict[Field, tuple] = {}
        """What the stride and tile registers of each feature map were last set for."""
        self._checked: set[Operation | Dma] = set()
        if accelerator.family == "u65":
            self._set(reg.CORES, accelerator.cores)

    def finish(self) -> bytes:
        self._issue(Opcode.STOP, 0xFFFF)
        return np.asarray(self._words, "<u4").tobytes()

    def add(self, instruction: Instruction) -> None:
        if isinstance(instruction, Wait):
            self._issue(
                Opcode.DMA_WAIT if instruction.on == "dma" else Opcode.KERNEL_WAIT, instruction.outstanding
            )
            return
        if instruction not in self._checked:
            for fault in broken_limits(self._accelerator, instruction):
                raise FieldError(fault)
            self._checked.add(instruction)
        if isinstance(instruction, Dma):
            self._dma(instruction)
        else:
            self._operation(instruction)

    def _set(self, field: Field, value: Any) -> None:
        field.write(self._wanted, value)

    def _set_all(self, fields: Iterable[Field], values: Iterable[Any]) -> None:
        for field, value in zip(fields, values, strict=True):
            field.write(self._wanted, value)

    def _set_unused(self, field: Field, value: int) -> None:
        """A whole register that does not matter now. It is still set once, so that none is left undefined."""
        if field.code not in self._held:
            self._set(field, value)

    def _set_at_least(self, field: Field, value: int) -> None:
        if field.code not in self._held or field.read(self._held) < value:
            self._set(field, value)

    def _issue(self, opcode: int, parameter: int = 0) -> None:
        held, words = self._held, self._words
        for code, value in self._wanted.items():
            if held.get(code) != value:
                held[code] = value
                if code & LONG:
                    words.extend((code | value >> 32 << 16, value & 0xFFFFFFFF))
                else:
                    words.append(code | value << 16)
        self._wanted = {}
        words.append(opcode | parameter << 16)

    def _dma(self, dma: Dma) -> None:
        source, destination = dma[:2]
        require(not dma.repeats and not dma.indices, "npuviz writes no strided DMA")
        require(
            0 < source.length == destination.length,
            "its source and destination differ in length, or are empty",
        )
        # Vela's C++ core does write other lengths, but its Python core says that the U55 cannot take them.
        whole = self._accelerator.family != "u55" or source.length % ALIGNMENT == 0
        require(whole, f"its length {source.length} is not a multiple of 16")
        for side, span in enumerate((source, destination)):
            self._set(reg.DMA_REGIONS[side], _BOTH_CORES if span.region == SHRAM else span.region)
            self._set(reg.DMA_IN_SHRAM[side], span.region == SHRAM)
        self._set_all((reg.DMA_SOURCE, reg.DMA_DESTINATION), (source.address, destination.address))
        self._set(reg.DMA_LENGTH, source.length)
        self._issue(Opcode.DMA)

    def _operation(self, operation: Operation) -> None:
        arithmetic, ifm, ofm, ifm2 = operation[:4]
        _check_shapes(operation)
        key = arithmetic, ifm.dtype, ofm.dtype, (ifm2 or ifm).dtype
        if key not in self._arithmetics:
            self._arithmetics[key] = arithmetic_registers(*key)
        self._wanted |= self._arithmetics[key]

        self._feature_map(reg.IFM, ifm)
        self._feature_map(reg.OFM, ofm)
        self._set(reg.IFM_DEPTH, ifm.shape[2])
        self._set_all(reg.OFM_SHAPE, ofm.shape)
        if ifm2:
            self._feature_map(reg.IFM2, ifm2)
            self._set_all(
                reg.U55_BROADCAST, (own != size for own, size in zip(ifm2.shape, ofm.shape, strict=True))
            )
        if operation.part_kernel:
            require(arithmetic.kind is Kind.CONVOLUTION, "only a convolution has a part-kernel order")
            self._set(reg.PART_KERNEL, True)
        self._ranges(
            "weights", operation.weights, arithmetic.kind in WEIGHTED, reg.WEIGHT_REGION, reg.WEIGHTS
        )
        self._ranges(
            "scale records", operation.scales, arithmetic.takes_records, reg.SCALE_REGION, reg.SCALES
        )
        self._blocking(operation)
        self._issue(*_OPCODES[arithmetic.kind])

    def _feature_map(self, fields: MapFields, feature_map: FeatureMap) -> None:
        region, address, _, (height, width, _), strides, bricks, tiles, chained = feature_map
        require(not chained, "only the U85 chains operations")
        self._set(fields.region, region)
        self._set(fields.bricks, bricks)
        self._set(fields.bases[0], address)
        if self._geometries.get(fields.region) == feature_map[2:]:
            return
        self._geometries[fields.region] = feature_map[2:]
        fixed, size = 1 if bricks else 2, feature_map.element_bytes
        require(
            strides[fixed] == size * (BRICK_DEPTH if bricks else 1),
            f"its layout cannot have strides {strides}",
        )
        for axis, (field, stride) in enumerate(zip(fields.strides, strides, strict=True)):
            (self._set_unused if axis == fixed else self._set)(field, stride)

        left_rows, right_rows, left_columns, addresses = tiles or (height, height, width, (0, 0, 0))
        split = left_columns < width
        in_use = split, left_rows < height, split and right_rows < height
        for field, base, used in zip(fields.bases[1:], addresses, in_use, strict=True):
            (self._set if used else self._set_unused)(field, base)
        (self._set if in_use[1] else self._set_at_least)(fields.tile_height, left_rows)
        (self._set if split else self._set_at_least)(fields.tile_width, left_columns)
        (self._set if split else self._set_unused)(fields.right_tile_height, right_rows)

    def _ranges(
        self,
        name: str,
        ranges: tuple[AddressRange, ...],
        used: bool,
        region: Field,
        fields: tuple[reg.RangeFields, ...],
    ) -> None:
        count = self._accelerator.cores * used
        if len(ranges) != count or len({span.region for span in ranges}) > 1:
            raise FieldError(f"it needs {count} ranges of {name}, in one region")
        if used:
            self._set(region, ranges[0].region)
        for (address, length), span in zip(fields, ranges, strict=False):
            self._set(address, span.address if span.length else ranges[0].address)
            self._set(length, span.length)

    def _blocking(self, operation: Operation) -> None:
        key = ShramRule.of(self._accelerator, operation), operation.block, operation.shram, not operation.ifm2
        if key not in self._blockings:
            self._blockings[key] = _block_registers(self._accelerator, operation)
        self._wanted |= self._blockings[key]
        require(operation.block_dependency <= 3, "its block dependency is more than 3")
        self._set(reg.BLOCK_DEPENDENCY, operation.block_dependency)


def _block_registers(accelerator: Accelerator, operation: Operation) -> Registers:
    if operation.shram:
        for fault in shram_faults(accelerator, operation):
            raise FieldError(fault)
    layout = operation.shram or ShramRule.of(accelerator, operation).layout(operation.block)
    if layout is None:
        raise FieldError(f"its block {operation.block} has no legal shape, or does not fit SHRAM")
    registers: Registers = {}
    for field, size in zip(reg.BLOCK, operation.block, strict=True):
        field.write(registers, size)
    reg.U55_INPUT_END.write(registers, layout.input_end)
    reg.U55_ACCUMULATOR_START.write(registers, layout.accumulator_start)
    if operation.ifm2:
        reg.U55_INPUT2_START.write(registers, layout.input2_start)
    reg.U55_ACCUMULATOR_BITS.write(registers, operation.accumulator_bits)
    return registers


def _check_shapes(operation: Operation) -> None:
    """No register holds an input's size, so one that the output does not imply would be misread."""
    arithmetic, ifm, ofm, ifm2 = operation[:4]
    height, width, depth = ofm.shape
    implied = (
        *arithmetic.window.input_size(height, width),
        ifm.shape[2] if arithmetic.kind in ACROSS_DEPTH else depth,
    )
    if ifm.shape != implied:
        raise FieldError(f"its input is {ifm.shape}, but an output of {ofm.shape} reads {implied}")
    if (ifm2 is not None) != (arithmetic.kind in BINARY and arithmetic.scalar is None):
        raise FieldError("it needs a second input or a scalar if, and only if, it has two operands")
    if ifm2 and any(own not in (1, size) for own, size in zip(ifm2.shape, ofm.shape, strict=True)):
        raise FieldError(f"its second input of {ifm2.shape} does not broadcast to {ofm.shape}")
