"""The U85's own registers: chaining, kept sums, resizing, transposition and indexed DMA."""

from npuviz.backends.ethos_u import registers as reg
from npuviz.backends.ethos_u.register_reader import RegisterReader, broadcast_shape
from npuviz.backends.ethos_u.registers import FieldError, MapFields
from npuviz.compiler.targets.ethos_u.accelerators import Box
from npuviz.compiler.targets.ethos_u.operation import (
    BINARY,
    ELEMENTWISE,
    RESIZES,
    WEIGHTED,
    AddressRange,
    Arithmetic,
    Dma,
    DmaIndex,
    DmaRepeat,
    FeatureMap,
    OperandScale,
    Operation,
    OperationKind as Kind,
    ResizeAxis,
)


class U85Reader(RegisterReader):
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

    def configured(self, operation: Operation) -> Operation:
        bits, microblock, sparse, fast = self.read(
            (reg.U85_ACCUMULATOR_BITS, reg.U85_MICROBLOCK, reg.U85_SPARSE_WEIGHTS, reg.U85_FAST_WEIGHTS)
        )
        weighted = operation.arithmetic.kind in WEIGHTED
        return operation._replace(
            accumulator_bits=bits,
            microblock=microblock,
            sparse_weights=sparse and weighted,
            fast_weights=fast and weighted,
        )

    def inputs(self, arithmetic: Arithmetic, shape: Box) -> tuple[FeatureMap, FeatureMap | None]:
        kind = arithmetic.kind
        if kind in ELEMENTWISE:
            operands = list(zip((reg.IFM, reg.IFM2), self.read(reg.U85_BROADCAST), strict=True))
            maps = [
                self.feature_map(fields, broadcast_shape(shape, axes))
                for fields, axes in operands[: 1 + (kind in BINARY)]
                if axes != "scalar"
            ]
            maps = maps or [FeatureMap(0, 0, self.dtype(reg.IFM), (1, 1, 1), (0, 0, 0), chained=True)]
            return maps[0], maps[1] if len(maps) > 1 else None
        if kind in RESIZES:
            height, width = self.read(reg.KERNEL_EXTENT)
            return self.feature_map(reg.IFM, (height, width, shape[2])), None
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
        region, address, highest, skip = self.read(
            (
                reg.U85_DMA_INDEX_REGION,
                reg.U85_DMA_INDEX_ADDRESS,
                reg.U85_DMA_HIGHEST_INDEX,
                reg.U85_DMA_INDEX_SKIP,
            )
        )
        indices = DmaIndex(
            "source" if gathers else "destination", region, address, highest, skip * (dimensions == 3)
        )
        return super().dma(offset)._replace(repeats=tuple(repeats[: max(dimensions - 1, 1)]), indices=indices)
