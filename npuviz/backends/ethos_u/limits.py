"""What a U55 or U65 demands of each instruction by itself: alignments, sizes, and room in SHRAM."""

from collections.abc import Iterator

from npuviz.backends.ethos_u.weights import ALIGNMENT
from npuviz.compiler.targets.ethos_u.accelerators import LONGEST_STRIDE, RECORD_BYTES, Accelerator
from npuviz.compiler.targets.ethos_u.operation import (
    ELEMENTWISE,
    SHRAM,
    AddressRange,
    Dma,
    FeatureMap,
    Operation,
    OperationKind as Kind,
)
from npuviz.compiler.targets.ethos_u.shram import OUTPUT_BANKS, ShramRule, shram_bytes, table_range

_LARGEST_PADDED_AVERAGE = 8


def broken_limits(accelerator: Accelerator, instruction: Operation | Dma) -> Iterator[str]:
    if isinstance(instruction, Dma):
        yield from _dma_faults(accelerator, instruction)
        return
    for name, feature_map in (("IFM", instruction.ifm), ("IFM2", instruction.ifm2), ("OFM", instruction.ofm)):
        if feature_map:
            yield from _feature_map_faults(accelerator, name, feature_map)
    yield from _constant_faults(accelerator, instruction)
    if instruction.arithmetic.kind in ELEMENTWISE:
        yield from _operand_faults(instruction)
    else:
        yield from _kernel_faults(accelerator, instruction)


def _range_faults(accelerator: Accelerator, name: str, span: AddressRange) -> Iterator[str]:
    end = (
        shram_bytes(accelerator) if span.region == SHRAM else 1 << (32 if accelerator.family == "u55" else 40)
    )
    if span.address < 0 or span.address + span.length > end:
        yield f"the {name} reaches from {span.address:#x} to {span.end:#x}, outside what the NPU can address"


def _feature_map_faults(accelerator: Accelerator, name: str, feature_map: FeatureMap) -> Iterator[str]:
    unit = ALIGNMENT if feature_map.bricks else feature_map.element_bytes
    addresses = (feature_map.address, *(feature_map.tiles.addresses if feature_map.tiles else ()))
    if unit > 1 and any(each % unit for each in (*addresses, *feature_map.strides)):
        yield f"the {name}'s addresses and strides are not all multiples of {unit}"
    if feature_map.element_bytes > 4:
        yield f"the {name} has elements of 64 bits"
    for span in feature_map.spans():
        yield from _range_faults(accelerator, name, span)


def _constant_faults(accelerator: Accelerator, operation: Operation) -> Iterator[str]:
    for span in operation.weights:
        if span.address % ALIGNMENT or span.length % ALIGNMENT:
            yield f"the weights' address {span.address:#x} or length {span.length} is not a multiple of 16"
    depth = operation.ofm.shape[2]
    for core, span in enumerate(operation.scales):
        needed = RECORD_BYTES * len(range(core, depth, len(operation.scales)))
        if span.length % ALIGNMENT or span.length < needed:
            yield f"the scale records' length {span.length} is not a multiple of 16 that is at least {needed}"
    if table := table_range(accelerator, operation):
        yield from _range_faults(accelerator, "table", table)


def _operand_faults(operation: Operation) -> Iterator[str]:
    arithmetic, ifm, ofm, ifm2 = operation[:4]
    if ifm2 and ifm2.dtype != ifm.dtype:
        yield f"its inputs are {ifm.dtype} and {ifm2.dtype}, and must be of one type"
    wide = (ifm, ofm) if arithmetic.kind in (Kind.CLZ, Kind.SHL) else (ifm,) * (arithmetic.kind is Kind.SHR)
    if any(each.dtype != "int32" for each in wide):
        yield f"{arithmetic.kind} cannot go from {ifm.dtype} to {ofm.dtype}"
    if ifm.element_bytes == 4 and (arithmetic.input_zero_point or arithmetic.input2_zero_point):
        yield "a 32-bit input cannot have a zero point"


def _kernel_faults(accelerator: Accelerator, operation: Operation) -> Iterator[str]:
    kind, window, ifm = operation.arithmetic.kind, operation.arithmetic.window, operation.ifm
    height, width = window.extent
    if max(window.stride) > LONGEST_STRIDE:
        yield f"its stride {window.stride} is more than {LONGEST_STRIDE}"
    if kind is Kind.AVERAGE_POOL and any(window.padding) and max(height, width) > _LARGEST_PADDED_AVERAGE:
        yield f"an average with padding divides for at most 8 x 8 positions, not {height} x {width}"
    arithmetic = operation.arithmetic
    if (kind is Kind.MAX_POOL or arithmetic.divides) and arithmetic.scale:
        multiplier, shift = arithmetic.scale
        if multiplier != 1 << shift:
            yield "a max pool, or an average with padding, cannot scale its output"
    if kind is Kind.DEPTH_SUM:
        if ifm.bricks and (ifm.element_bytes == 4 or accelerator.cores > 1):
            yield "a sum over depth cannot read bricks of this type on this NPU"
    elif ifm.element_bytes > 2:
        yield f"a {kind.replace('_', ' ')} cannot read {ifm.dtype}"


def _dma_faults(accelerator: Accelerator, dma: Dma) -> Iterator[str]:
    for name, span in (("source", dma.source), ("destination", dma.destination)):
        aligned = accelerator.family == "u55" or span.region == SHRAM
        if aligned and span.address % ALIGNMENT:
            yield f"the DMA's {name} {span.address:#x} is not a multiple of 16"
        if span.region == SHRAM and span.length % ALIGNMENT:
            yield f"the length {span.length} of a DMA with SHRAM is not a multiple of 16"
        yield from _range_faults(accelerator, f"DMA's {name}", span)


def shram_faults(accelerator: Accelerator, operation: Operation) -> Iterator[str]:
    rule, block, layout = ShramRule.of(accelerator, operation), operation.block, operation.shram
    name = f"its block of {block[0]} x {block[1]} x {block[2]}"
    assert layout is not None
    if not rule.is_well_formed(*block):
        yield f"{name} is not one that {accelerator.name} takes"
        return
    needed = rule.input_banks(*block)
    if layout.input2_start is None:
        rooms = [layout.input_end - OUTPUT_BANKS]
    else:
        rooms = [layout.input2_start - OUTPUT_BANKS, layout.input_end - layout.input2_start]
    if needed > min(rooms):
        yield f"{name} needs {needed} KiB of SHRAM for an input, and has {max(min(rooms), 0)}"
    if layout.input_end > min(layout.accumulator_start, rule.end_bank):
        yield f"its input buffer ends at SHRAM bank {layout.input_end}, inside the accumulators or tables"
    needed, room = rule.accumulator_banks(*block), rule.end_bank - layout.accumulator_start
    if needed > max(room, 0):
        yield f"{name} needs {needed} KiB of SHRAM for accumulators, and has {max(room, 0)}"
