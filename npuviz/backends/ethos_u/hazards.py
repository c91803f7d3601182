"""Faults that give wrong values on silicon, but not on an emulator that runs each operation whole.

The rules are those that Vela follows for the U55 and U65. On the U85 only the contents of memory are checked.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from npuviz.backends.ethos_u.contents import Contents
from npuviz.backends.ethos_u.faults import StreamError
from npuviz.backends.ethos_u.footprints import (
    Aliases,
    Footprint,
    dma_span,
    element_addresses,
    footprint,
    shared_range,
    with_aliases,
)
from npuviz.backends.ethos_u.limits import broken_limits, shram_faults
from npuviz.backends.ethos_u.ordering import InFlight, safe_block_dependency
from npuviz.backends.ethos_u.regions import describe_range
from npuviz.compiler.targets.ethos_u.accelerators import Accelerator
from npuviz.compiler.targets.ethos_u.operation import (
    ACROSS_DEPTH,
    AddressRange,
    Dma,
    FeatureMap,
    Instruction,
    Operation,
    Wait,
    Window,
)

HazardKind = Literal["wait", "block dependency", "overwritten", "unwritten", "shram", "limit"]
_Finding = tuple[HazardKind, str]

MOST_HAZARDS = 100
_MOST_ELEMENTS_IN_PLACE = 1 << 24


class Hazard(NamedTuple):
    offset: int
    kind: HazardKind
    message: str

    def error(self) -> StreamError:
        return StreamError(self.offset, self.message)


def find_hazards(
    accelerator: Accelerator,
    instructions: Sequence[Instruction],
    aliases: Aliases | None = None,
    written: Iterable[AddressRange] | None = None,
) -> list[Hazard]:
    """The first `MOST_HAZARDS` of them.

    `written` is what holds data when the stream starts, apart from region 0: its inputs and any state.
    Without it, every byte is taken to hold data. Vela leaves tensors in the arena for a later stream without
    naming them in the file, so give it only for a file's first stream.
    """
    aliases = aliases or {}
    plain = [each if isinstance(each, Wait) else with_aliases(each, aliases) for each in instructions]
    footprints = [None if isinstance(each, Wait) else footprint(accelerator, each) for each in plain]
    if written is not None:
        written = [span._replace(region=aliases.get(span.region, span.region)) for span in written]
    contents, in_flight = Contents(accelerator, filter(None, footprints), written), InFlight(accelerator)
    hazards: list[Hazard] = []
    for instruction, touched in zip(plain, footprints, strict=True):
        if isinstance(instruction, Wait):
            in_flight.wait(instruction)
            continue
        assert touched is not None
        findings = list[_Finding](contents.follow(instruction, touched))
        if accelerator.family != "u85":
            findings += _timing_hazards(accelerator, in_flight, instruction, touched)
            findings += _own_hazards(accelerator, instruction)
        hazards += (Hazard(instruction.offset, *finding) for finding in findings)
        if len(hazards) >= MOST_HAZARDS:
            break
    return hazards[:MOST_HAZARDS]


def _timing_hazards(
    accelerator: Accelerator, in_flight: InFlight, instruction: Operation | Dma, touched: Footprint
) -> Iterator[_Finding]:
    for wait, other, shared in list(in_flight.races(instruction, touched)):
        if isinstance(other, Dma) and isinstance(instruction, Dma):
            # DMAs start in order, and a U55 finishes one before the next. Only a read can overtake.
            overtakes = shared_range(touched.reads, [dma_span(other, "destination")])
            if accelerator.family == "u55" or wait.outstanding > 0 or not overtakes:
                continue
        in_flight.wait(wait)
        name = "DMA" if isinstance(other, Dma) else "operation"
        yield (
            "wait",
            f"it does not wait for the {name} at {other.offset:#x}, and both use {describe_range(shared)}",
        )
    if isinstance(instruction, Operation) and (before := in_flight.last_operation):
        given = instruction.block_dependency
        safe = safe_block_dependency(accelerator, before, instruction, min(given, 3), split_kernels=True)
        if safe < given:
            problem = f"its block dependency is {given}, but after the operation at {before.offset:#x}"
            yield "block dependency", f"{problem} at most {safe} is safe"
    in_flight.start(instruction, touched)


def _own_hazards(accelerator: Accelerator, instruction: Operation | Dma) -> Iterator[_Finding]:
    yield from (("limit", fault) for fault in broken_limits(accelerator, instruction))
    if isinstance(instruction, Dma):
        source, destination = instruction[:2]
        if source.region == destination.region and source.address < destination.address < source.end:
            yield "overwritten", "the DMA writes over bytes of its source that it has yet to read"
        return
    yield from (("shram", fault) for fault in shram_faults(accelerator, instruction))
    writes = instruction.ofm.spans()
    for feature_map in instruction.inputs:
        shared = shared_range(feature_map.spans(), writes)
        if shared and _overtakes_input(instruction, feature_map):
            yield "overwritten", f"it writes over input that a later block reads, in {describe_range(shared)}"


def _overtakes_input(operation: Operation, ifm: FeatureMap) -> bool:
    """Whether some block writes bytes that a later block reads."""
    ofm, window = operation.ofm, operation.arithmetic.window
    across_depth = operation.arithmetic.kind in ACROSS_DEPTH
    same_place = ifm._replace(dtype=ofm.dtype) == ofm and ifm.element_bytes == ofm.element_bytes
    if same_place and not across_depth and window == Window():
        return False
    if max(math.prod(ifm.shape), math.prod(ofm.shape)) > _MOST_ELEMENTS_IN_PLACE:
        return True

    # Blocks are numbered in their order. For each input, find the last block that reads it.
    counts = [-(-size // step) for size, step in zip(ofm.shape, operation.block, strict=True)]
    places = counts[1] * counts[2], counts[2], 1
    writer, reader, is_read = np.zeros((1, 1, 1), np.int64), np.zeros((1, 1, 1), np.int64), np.True_
    for axis, (outputs, inputs) in enumerate(zip(ofm.shape, ifm.shape, strict=True)):
        along = [-1 if each == axis else 1 for each in range(3)]
        last = np.full(inputs, outputs - 1)
        if inputs > 1 and axis < 2:
            factor, stride = 2 if window.upscale else 1, window.stride[axis]
            position = np.arange(inputs) * factor + window.padding[2 * axis]
            last = np.minimum((position + factor - 1) // stride, outputs - 1)
            is_read = is_read & (position < last * stride + window.extent[axis]).reshape(along)
        elif inputs > 1 and not across_depth:
            last = np.arange(inputs)
        reader = reader + (last // operation.block[axis] * places[axis]).reshape(along)
        writer = writer + (np.arange(outputs) // operation.block[axis] * places[axis]).reshape(along)

    writes, reads = element_addresses(ofm).ravel(), element_addresses(ifm).ravel()
    order = np.argsort(writes, kind="stable")
    writes, writers, readers = writes[order], writer.ravel()[order], np.where(is_read, reader, -1).ravel()
    for byte in range(0, ifm.element_bytes, ofm.element_bytes):
        nearest = np.searchsorted(writes, reads + byte, side="right") - 1
        is_written = (nearest >= 0) & (reads + byte < writes[nearest] + ofm.element_bytes)
        if np.any(is_written & (writers[nearest] < readers)):
            return True
    return False
