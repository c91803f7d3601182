"""The register modes that a stream uses, in words.

With no board to test on, the evidence that silicon accepts a mode is that Vela writes it too.
"""

from collections.abc import Iterable, Iterator

from npuviz.compiler.targets.ethos_u.operation import (
    SHRAM,
    Dma,
    FeatureMap,
    Instruction,
    OperandScale,
    Operation,
    OperationKind as Kind,
    Wait,
)


def register_modes(instructions: Iterable[Instruction]) -> set[str]:
    """Such as "add: int8 to int32". Sizes, addresses and scales are values, and not modes."""
    modes: set[str] = set()
    for instruction in instructions:
        if isinstance(instruction, Wait):
            modes.add(f"wait: {instruction.on}, {instruction.outstanding} unfinished")
        elif isinstance(instruction, Dma):
            source, destination = ("SHRAM" if span.region == SHRAM else "memory" for span in instruction[:2])
            modes.add(f"DMA: {source} to {destination}, {len(instruction.repeats) + 1}D")
        else:
            modes.update(f"{instruction.arithmetic.kind}: {mode}" for mode in _modes_of_kind(instruction))
            modes.update(_general_modes(instruction))
    return modes


def _modes_of_kind(operation: Operation) -> Iterator[str]:
    """Those whose meaning depends on the kind of operation."""
    arithmetic, ifm, ofm, ifm2 = operation[:4]
    window = arithmetic.window
    yield f"{' and '.join(dict.fromkeys(each.dtype for each in operation.inputs))} to {ofm.dtype}"
    yield f"{8 * ifm.element_bytes}-bit input with {operation.accumulator_bits}-bit accumulators"
    yield "global scale" if arithmetic.scale else "scale records" if arithmetic.takes_records else "no scale"
    yield f"{arithmetic.rounding} rounding"
    if arithmetic.kind in (Kind.ADD, Kind.SUB):
        scales = {"a": arithmetic.a_scale, "b": arithmetic.b_scale}
        fine = [name for name, scale in scales.items() if scale != OperandScale(scale.multiplier)]
        yield f"fine scale on operand {fine[0]}" if fine else "whole operand scales"
    switches = {
        "padding": any(window.padding),
        "dilation": window.dilation != (1, 1),
        f"stride {max(window.stride)}": window.stride != (1, 1),
        f"upscaling by {window.upscale}": window.upscale,
        "part-kernel order": operation.part_kernel,
        "swapped operands": arithmetic.swapped,
        "broadcast": ifm2 and ifm2.shape != ofm.shape,
    }
    yield from (name for name, is_on in switches.items() if is_on)


def _general_modes(operation: Operation) -> Iterator[str]:
    """Those of the units that every operation goes through."""
    arithmetic, ifm, ofm, ifm2 = operation[:4]
    for name, feature_map in (("IFM", ifm), ("IFM2", ifm2), ("OFM", ofm)):
        if feature_map:
            yield from (f"{name}: {mode}" for mode in _layout_modes(feature_map))
    if ifm2:
        axes = zip(("height", "width", "depth"), ifm2.shape, ofm.shape, strict=True)
        yield from (f"IFM2: broadcast in {axis}" for axis, own, size in axes if own != size)
    if arithmetic.scalar is not None:
        yield f"IFM2: {ifm.dtype} scalar"
    if arithmetic.table is not None or arithmetic.function or arithmetic.forced_range:
        function = arithmetic.function or ("clamp" if arithmetic.table is None else "table")
        yield f"activation: {function} from {arithmetic.forced_range or ofm.dtype} to {ofm.dtype}"
    yield f"block dependency: {operation.block_dependency}"


def _layout_modes(feature_map: FeatureMap) -> Iterator[str]:
    yield f"{8 * feature_map.element_bytes}-bit {'bricks' if feature_map.bricks else 'NHWC'}"
    if feature_map.tiles:
        yield (
            "tiles side by side"
            if feature_map.tiles.width < feature_map.shape[1]
            else "two tiles in a column"
        )
    for stride, size in zip(feature_map.strides[:2], feature_map.shape, strict=False):
        if stride <= 0 and size > 1:
            yield "negative stride" if stride else "zero stride"
