"""The registers that the U55 and U65 have, and the U85 does not."""

from npuviz.backends.ethos_u import registers as reg
from npuviz.backends.ethos_u.register_reader import RegisterReader, broadcast_shape
from npuviz.backends.ethos_u.registers import FieldError, to_signed
from npuviz.compiler.targets.ethos_u.accelerators import Box
from npuviz.compiler.targets.ethos_u.operation import (
    BINARY,
    ELEMENT_BYTES,
    WEIGHTED,
    AddressRange,
    Arithmetic,
    Dma,
    DmaRepeat,
    FeatureMap,
    OperandScale,
    Operation,
    OperationKind as Kind,
    Scale,
    ShramLayout,
    fine_operand_scales,
)


class U55Reader(RegisterReader):
    def arithmetic(self, kind: Kind) -> Arithmetic:
        registers, dtype = self.registers, self.dtype(reg.OFM)
        activation, forced_range = self.read((reg.U55_ACTIVATION, reg.U55_FORCED_RANGE))
        arithmetic = self.common_arithmetic(kind)._replace(
            rounding=reg.U55_ROUNDING.read(registers),
            clamp=self.clamp(forced_range or dtype) if forced_range or ELEMENT_BYTES[dtype] <= 2 else None,
            forced_range=forced_range,
            table=activation if isinstance(activation, int) else None,
            function=None if isinstance(activation, int) else activation,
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

    def configured(self, operation: Operation) -> Operation:
        input_end, accumulator_start, input2_start, bits = self.read(
            (reg.U55_INPUT_END, reg.U55_ACCUMULATOR_START, reg.U55_INPUT2_START, reg.U55_ACCUMULATOR_BITS)
        )
        has_input2 = operation.arithmetic.kind in BINARY and operation.arithmetic.scalar is None
        shram = ShramLayout(input_end, accumulator_start, input2_start if has_input2 else None)
        return operation._replace(shram=shram, accumulator_bits=bits)

    def inputs(self, arithmetic: Arithmetic, shape: Box) -> tuple[FeatureMap, FeatureMap | None]:
        ifm = self.windowed_input(arithmetic, shape)
        if arithmetic.kind not in BINARY or arithmetic.scalar is not None:
            return ifm, None
        return ifm, self.feature_map(reg.IFM2, broadcast_shape(shape, self.read(reg.U55_BROADCAST)))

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
