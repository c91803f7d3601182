"""An emulated Ethos-U. It runs each operation whole and in order, so it cannot see a missing wait or a
block that overflows SHRAM: `hazards.py` looks for those."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from npuviz.backends.ethos_u.faults import StreamError
from npuviz.backends.ethos_u.mlw import WeightError
from npuviz.backends.ethos_u.regions import AddressError, Regions, describe_range
from npuviz.backends.ethos_u.weights import WeightOrder, decode_records, decode_weights, weight_shape
from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.accelerators import Accelerator
from npuviz.compiler.targets.ethos_u.arithmetic import Filters, ScaleRecords, compute
from npuviz.compiler.targets.ethos_u.operation import (
    POOLS,
    SHRAM,
    UNARY,
    AddressRange,
    Dma,
    FeatureMap,
    Instruction,
    Operation,
    OperationKind as Kind,
    Rounding,
    Window,
)
from npuviz.compiler.targets.ethos_u.shram import shram_bytes, table_range
from npuviz.errors import NpuvizError

Observer = Callable[[int, Array | None], None]
"""Called after each instruction with its index, and for an operation the values that it wrote."""

# No stream that Vela wrote for a TFLite model was found to use these.
_UNCONFIRMED_KINDS = {Kind.ARGMAX_Y, Kind.RESIZE_REPLICATE, Kind.LSR, Kind.XOR}
_UNCONFIRMED_ROUNDINGS = {Rounding.TRUNCATE, Rounding.DOUBLE_UPWARDS}
_MOST_TAPS = 1 << 16
_MOST_CACHED_WEIGHTS = 1 << 28


class Emulator:
    """Keep it between runs: it decodes each weight stream once, when that is first needed."""

    def __init__(self, accelerator: Accelerator, instructions: Sequence[Instruction]) -> None:
        self.accelerator, self.instructions = accelerator, instructions
        self._constants = _Constants(accelerator)

    @property
    def assumptions(self) -> list[str]:
        """What this stream needs of the hardware that Arm has not published, for the user to be told."""
        arithmetics = {each.arithmetic for each in self.instructions if isinstance(each, Operation)}
        notes = []
        if any(each.function and each.table is None for each in arithmetics):
            notes.append(
                "The NPU's built-in tanh and sigmoid are taken to equal TensorFlow Lite's for int16."
            )
        if any(each.kind is Kind.AVERAGE_POOL and any(each.window.padding) for each in arithmetics):
            notes.append("An average pool with padding is taken to round its halves away from zero.")
        unconfirmed = {each.kind for each in arithmetics} & _UNCONFIRMED_KINDS
        names = sorted(f"the operation {kind}" for kind in unconfirmed)
        names += sorted(
            f"the rounding {mode}"
            for mode in {each.rounding for each in arithmetics} & _UNCONFIRMED_ROUNDINGS
        )
        if any(
            isinstance(each, Dma) and each.indices and each.indices.side == "destination"
            for each in self.instructions
        ):
            names.append("a scatter")
        if names:
            notes.append(
                f"Emulated from the registers' names, with no reference to confirm it: {', '.join(names)}."
            )
        return notes

    def run(
        self,
        regions: Mapping[int, Array],
        observe: Observer | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        """`regions` are flat uint8 arrays, which change in place. They may be views of each other."""
        npu = _Npu(self.accelerator, regions, self._constants)
        for index, instruction in enumerate(self.instructions):
            values = None
            try:
                if isinstance(instruction, Operation):
                    values = npu.operate(instruction)
                elif isinstance(instruction, Dma):
                    npu.copy(instruction)
            except (AddressError, WeightError, NpuvizError) as error:
                raise StreamError(instruction.offset, str(error)) from None
            if observe:
                observe(index, values)
            if progress:
                progress(index + 1, len(self.instructions))


class _Constants:
    """Decoded weights and scale records. They are kept by content, since a DMA refills the same addresses."""

    def __init__(self, accelerator: Accelerator) -> None:
        self._accelerator = accelerator
        self._decoded: dict[Any, Any] = {}
        self._size = 0

    def filters(self, operation: Operation, memory: Regions) -> Filters:
        shape, order = weight_shape(operation), WeightOrder.of(operation)
        return self._get("weights", operation.weights, memory, _decode_filters, shape, order)

    def records(self, operation: Operation, memory: Regions) -> ScaleRecords:
        depth, bits = operation.output_shape[2], operation.accumulator_bits
        return self._get("scale records", operation.scales, memory, decode_records, depth, bits)

    def _get(
        self, what: str, ranges: Sequence[AddressRange], memory: Regions, decode: Callable, *details: Any
    ) -> Any:
        contents = tuple([memory.bytes_at(span).tobytes() if span.length else b"" for span in ranges])
        key = contents, details
        found = self._decoded.get(key)
        if found is None:
            if self._size > _MOST_CACHED_WEIGHTS:
                self._decoded, self._size = {}, 0
            try:
                found = self._decoded[key] = decode(self._accelerator, contents, *details)
            except WeightError as error:
                raise WeightError(f"the {what} at {describe_range(ranges[0])} are damaged: {error}") from None
            self._size += sum(map(len, contents)) + (math.prod(found.shape) if what == "weights" else 0)
        return found


def _decode_filters(*arguments: Any) -> Filters:
    return Filters(decode_weights(*arguments))


class _Npu:
    """The state of one run."""

    def __init__(self, accelerator: Accelerator, regions: Mapping[int, Array], constants: _Constants) -> None:
        self._accelerator, self._constants = accelerator, constants
        self._memory = Regions({**regions, SHRAM: np.zeros(shram_bytes(accelerator), np.uint8)})
        self._loaded = np.zeros(shram_bytes(accelerator), bool)
        self._chained: dict[int, Array] = {}
        self._sums: Array | None = None
        # Strides of 0 would let a damaged operation pass every check of its addresses, at any size.
        self._most_elements = 4 * sum(map(len, regions.values())) + (1 << 20)

    def operate(self, operation: Operation) -> Array | None:
        arithmetic, ofm, shape = operation.arithmetic, operation.ofm, operation.output_shape
        self._check(operation)
        only_scalar = arithmetic.kind in UNARY and arithmetic.scalar is not None
        ifm = np.zeros((1, 1, 1), operation.ifm.dtype) if only_scalar else self._read(operation.ifm)
        ifm2 = None if operation.ifm2 is None else self._read(operation.ifm2)
        sums = None
        if arithmetic.sums_from == "input2":
            sums, ifm2 = (ifm if ifm2 is None else ifm2).astype(np.int64), None
        elif arithmetic.sums_from == "kept":
            sums = self._sums
            if sums is None or sums.shape != shape:
                raise NpuvizError("it adds to sums that the operation before it did not keep")
        elif arithmetic.kind is Kind.NULL_POOL:
            sums = np.zeros(shape, np.int64)
        values = compute(
            arithmetic,
            ofm.dtype,
            ifm,
            ifm2,
            filters=self._constants.filters(operation, self._memory) if operation.weights else None,
            records=self._constants.records(operation, self._memory) if operation.scales else None,
            table=None if arithmetic.table is None else self._table(operation),
            size=shape[:2],
            sums=sums,
        )
        if values.shape != shape:
            values = np.broadcast_to(values, shape)
        if arithmetic.keeps_sums:
            self._sums = values
            return None
        if arithmetic.reverse is not None:
            values = np.flip(values, arithmetic.reverse)
        values = values.transpose(arithmetic.transpose)
        if ofm.chained:
            self._chained[ofm.region] = values
        else:
            self._memory.write(ofm, values)
        return values

    def _check(self, operation: Operation) -> None:
        """Before anything is allocated."""
        arithmetic = operation.arithmetic
        for each in (*operation.inputs, operation.ofm):
            height, width, depth = each.shape
            if height * width * depth > self._most_elements:
                raise AddressError(f"a feature map of {height} x {width} x {depth} is larger than all memory")
        (tall, wide), (height, width, _) = arithmetic.window.size, operation.ifm.shape
        if arithmetic.kind in POOLS and tall * wide > max(_MOST_TAPS, height * width):
            raise NpuvizError(f"its window of {tall} x {wide} is larger than any pool's")
        if arithmetic.kind is Kind.DEPTH_SUM and operation.output_shape[2] != 1:
            raise NpuvizError("a sum over depth has more than one output channel")
        if arithmetic.kind is Kind.DIV and operation.ifm.dtype != "int32":
            raise NpuvizError(f"it divides {operation.ifm.dtype} values, which npuviz cannot emulate")
        if arithmetic.kind is Kind.MATMUL and arithmetic.window != Window():
            raise NpuvizError("a matrix product has a window, which npuviz cannot emulate")

    def _read(self, feature_map: FeatureMap) -> Array:
        if not feature_map.chained:
            return self._memory.read(feature_map)
        values = self._chained.get(feature_map.region)
        if values is None or values.shape != feature_map.shape:
            raise NpuvizError(f"it reads chain buffer {feature_map.region}, which holds no such feature map")
        return values

    def _table(self, operation: Operation) -> Array:
        span = table_range(self._accelerator, operation)
        assert span is not None
        data = self._memory.bytes_at(span)
        if not self._loaded[span.address : span.end].all():
            raise NpuvizError(f"it looks up a table in {describe_range(span)}, which no DMA has loaded")
        wide_index = (operation.arithmetic.forced_range or operation.ofm.dtype).endswith("16")
        return data.view("int16" if wide_index else operation.ofm.dtype)

    def copy(self, dma: Dma) -> None:
        if dma.total_bytes > self._most_elements:
            raise AddressError(f"a DMA of {dma.total_bytes:,} bytes is larger than all memory")
        if dma.total_bytes == 0:
            return
        if not dma.repeats:
            self._memory.bytes_at(dma.destination, writing=True)[...] = self._memory.bytes_at(dma.source)
            if dma.destination.region == SHRAM:
                self._loaded[dma.destination.address : dma.destination.end] = True
            return
        source, source_rows = self._rows(dma, "source", dma.source)
        destination, destination_rows = self._rows(dma, "destination", dma.destination)
        destination[destination_rows] = source[source_rows]

    def _rows(self, dma: Dma, side: str, first: AddressRange) -> tuple[Array, Array]:
        """For one side of a strided DMA: a view with a row from every byte, and the rows that it takes."""
        counts = [repeat.count for repeat in dma.repeats]
        strides = [getattr(repeat, f"{side}_stride") for repeat in dma.repeats]
        planes, plane_stride = (counts[1], strides[1]) if len(counts) > 1 else (1, 0)
        rows = np.arange(counts[0])
        if dma.indices and dma.indices.side == side:
            _, region, address, highest, skip = dma.indices
            lists = FeatureMap(
                region, address, "uint32", (1, planes, counts[0]), (0, 4 * counts[0] + skip, 4)
            )
            rows = np.minimum(self._memory.read(lists)[0], highest).astype(np.int64)
        starts = (np.arange(planes)[:, None] * plane_stride + rows * strides[0]).ravel()
        low, high = int(starts.min()), int(starts.max())
        span = AddressRange(first.region, first.address + low, high - low + first.length)
        memory = self._memory.bytes_at(span, writing=side == "destination")
        return np.ndarray((high - low + 1, first.length), np.uint8, memory, 0, (1, 1)), starts - low
