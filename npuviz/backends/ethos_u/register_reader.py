"""Records from the registers' present values: what is the same for every Ethos-U."""

from operator import itemgetter
from typing import Any

from npuviz.backends.ethos_u import registers as reg
from npuviz.backends.ethos_u.registers import FieldError, MapFields, Opcode, Registers, to_signed
from npuviz.compiler.ops.window import Pads
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Accelerator, Box
from npuviz.compiler.targets.ethos_u.operation import (
    ACROSS_DEPTH,
    BINARY,
    ELEMENT_BYTES,
    ELEMENTWISE,
    IN_ORDER,
    RESIZES,
    SHRAM,
    AddressRange,
    Arithmetic,
    Dma,
    FeatureMap,
    Instruction,
    Operation,
    OperationKind as Kind,
    Scale,
    Tiles,
    Wait,
    Window,
    clamp_limits,
)


def _codes(*groups: Any) -> set[int]:
    """The registers of these fields, however they are nested."""
    return {
        code
        for group in groups
        for code in ({group.code} if isinstance(group, reg.Field) else _codes(*group))
    }


class RegisterReader:
    """What the families share."""

    kinds = reg.U55_KINDS

    def __init__(self, accelerator: Accelerator, registers: Registers) -> None:
        self.accelerator, self.registers = accelerator, registers
        # The stripes of a layer differ in little but addresses and sizes, so the rest is read only once.
        placing = _codes(*(m[:6] for m in (reg.IFM, reg.IFM2, reg.OFM)), reg.OFM_SHAPE, reg.IFM_DEPTH)
        placing |= _codes(reg.WEIGHTS, reg.SCALES, reg.DMA_SOURCE, reg.DMA_DESTINATION, reg.DMA_LENGTH)
        self._settings = itemgetter(*(registers.keys() - placing))
        self._templates: dict[Any, Operation] = {}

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
            self._templates[key] = self.configured(self.unplaced(kind))
        template = self._templates[key]
        arithmetic = template.arithmetic
        shape = self.read(reg.OFM_SHAPE)
        ifm, ifm2 = self.inputs(arithmetic, shape)
        if arithmetic.transpose != IN_ORDER:
            shape = tuple(shape[axis] for axis in arithmetic.transpose)
        weights, scales = self.constants(arithmetic)
        ofm = self.feature_map(reg.OFM, shape)
        return template._replace(ifm=ifm, ofm=ofm, ifm2=ifm2, weights=weights, scales=scales, offset=offset)

    def arithmetic(self, kind: Kind) -> Arithmetic:
        raise NotImplementedError

    def unplaced(self, kind: Kind) -> Operation:
        """Without its feature maps and weights."""
        return Operation(
            self.arithmetic(kind),
            _NOWHERE,
            _NOWHERE,
            block=self.read(reg.BLOCK),
            part_kernel=kind is Kind.CONVOLUTION and reg.PART_KERNEL.read(self.registers),
            block_dependency=reg.BLOCK_DEPENDENCY.read(self.registers),
        )

    def configured(self, operation: Operation) -> Operation:
        """With the family's own settings."""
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


_NOWHERE = FeatureMap.dense(0, 0, "int8", (1, 1, 1))
_DTYPES = {(not name.startswith("u"), 8 * size): name for name, size in ELEMENT_BYTES.items()}


def broadcast_shape(shape: Box, axes: Box) -> Box:
    return 1 if axes[0] else shape[0], 1 if axes[1] else shape[1], 1 if axes[2] else shape[2]
