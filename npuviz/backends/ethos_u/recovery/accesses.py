"""A payload's instructions, and the bytes that each of them touches."""

from collections.abc import Iterator
from functools import lru_cache

from npuviz.backends.ethos_u.decode import decode
from npuviz.backends.ethos_u.payload import read_payload
from npuviz.compiler.targets.ethos_u.operation import SHRAM, AddressRange, Dma, Instruction, Operation


@lru_cache(maxsize=16)
def instructions_of(payload: bytes) -> list[Instruction]:
    """Loading a file, timing it and running it all ask for these."""
    return decode(read_payload(payload))


def dma_spans(dma: Dma) -> tuple[AddressRange, AddressRange]:
    """From the lowest byte to the highest, of the source and of the destination."""
    spans = []
    for side, row in (("source", dma.source), ("destination", dma.destination)):
        low, high = row.address, row.end
        for level, repeat in enumerate(dma.repeats):
            is_indexed = level == 0 and dma.indices is not None and dma.indices.side == side
            last = dma.indices.highest if dma.indices and is_indexed else repeat.count - 1
            reach = last * (repeat.source_stride if side == "source" else repeat.destination_stride)
            low, high = low + min(reach, 0), high + max(reach, 0)
        spans.append(AddressRange(row.region, low, high - low))
    return spans[0], spans[1]


def accessed_ranges(instruction: Instruction) -> Iterator[AddressRange]:
    """In memory: what stays inside the NPU is left out."""
    if isinstance(instruction, Operation):
        for feature_map in (*instruction.inputs, instruction.ofm):
            yield from feature_map.spans()
        yield from (span for span in (*instruction.weights, *instruction.scales) if span.length)
    elif isinstance(instruction, Dma):
        yield from (span for span in dma_spans(instruction) if span.region != SHRAM)
