"""Which bytes an instruction touches, and in what order an operation's jobs touch them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Accelerator, Box
from npuviz.compiler.targets.ethos_u.operation import (
    ACROSS_DEPTH,
    SHRAM,
    AddressRange,
    Dma,
    FeatureMap,
    Operation,
)
from npuviz.compiler.targets.ethos_u.shram import (
    LARGEST_SUBKERNEL,
    input_block_depth,
    lends_table_banks,
    shram_bytes,
    table_range,
)

Aliases = Mapping[int, int]
"""Regions that are another region under a second number, as 2 is 1 when there is only one arena."""
Extent = tuple[range, range, range]
"""Rows, columns and channels of a feature map."""

_LONGEST_EXACT_BYTES = 1 << 26
_LONGEST_CACHED_BYTES = 1 << 20


class Footprint(NamedTuple):
    """From the first byte to the last of each thing that an instruction reads or writes."""

    reads: list[AddressRange]
    writes: list[AddressRange]

    def conflict(self, other: "Footprint") -> AddressRange | None:
        """Bytes that one writes, and the other reads or writes."""
        return (
            shared_range(self.reads, other.writes)
            or shared_range(self.writes, other.reads)
            or shared_range(self.writes, other.writes)
        )


def footprint(accelerator: Accelerator, instruction: Operation | Dma) -> Footprint:
    if isinstance(instruction, Dma):
        return Footprint([dma_span(instruction, "source")], [dma_span(instruction, "destination")])
    reads = [span for each in instruction.inputs for span in each.spans()]
    reads += (*instruction.weights, *instruction.scales)
    writes = instruction.ofm.spans()
    if table := table_range(accelerator, instruction):
        reads.append(table)
    elif accelerator.family != "u85" and lends_table_banks(accelerator):
        writes.append(AddressRange(SHRAM, 0, shram_bytes(accelerator)))
    return Footprint(reads, writes)


def dma_span(dma: Dma, side: str) -> AddressRange:
    region, address, length = getattr(dma, side)
    reaches = [(repeat.count - 1) * getattr(repeat, f"{side}_stride") for repeat in dma.repeats]
    if dma.indices and dma.indices.side == side:
        reaches[0] = dma.indices.highest * getattr(dma.repeats[0], f"{side}_stride")
    return AddressRange(
        region, address + sum(min(each, 0) for each in reaches), length + sum(map(abs, reaches))
    )


def shared_range(some: Iterable[AddressRange], others: list[AddressRange]) -> AddressRange | None:
    for region, start, length in some:
        for other_region, other_start, other_length in others:
            if region == other_region and start < other_start + other_length and other_start < start + length:
                first = max(start, other_start)
                if size := min(start + length, other_start + other_length) - first:
                    return AddressRange(region, first, size)
    return None


def with_aliases(instruction: Operation | Dma, aliases: Aliases) -> Operation | Dma:
    """With one number for each region."""

    def renamed(item: Any) -> Any:
        if item is None or item.region not in aliases or getattr(item, "chained", False):
            return item
        return item._replace(region=aliases[item.region])

    if not aliases:
        return instruction
    if isinstance(instruction, Dma):
        return Dma._make((*map(renamed, instruction[:2]), *instruction[2:]))
    lists = (tuple(map(renamed, ranges)) for ranges in (instruction.weights, instruction.scales))
    return Operation._make(
        (instruction.arithmetic, *map(renamed, instruction[1:4]), *lists, *instruction[6:])
    )


def blocks(operation: Operation, count: int, backwards: bool = False) -> Iterator[Extent]:
    """The first or last few of the output. They go through its depth first, then across, then down."""
    direction = -1 if backwards else 1
    rows, columns, channels = (
        [range(start, min(start + step, size)) for start in range(0, size, step)[::direction][:count]]
        for size, step in zip(operation.ofm.shape, operation.block, strict=True)
    )
    return islice(product(rows, columns, channels), count)


def first_jobs(operation: Operation, ifm: FeatureMap, count: int, split_kernels: bool) -> Iterator[Extent]:
    """What each of the first few jobs reads of an input.

    Where an output depends on every input channel, a block takes a job for each slice of them. With
    `split_kernels` it also takes one for each sub-kernel.
    """
    window, depth = operation.arithmetic.window, ifm.shape[2]
    factor = 2 if window.upscale else 1

    def reads(axis: int, outputs: range) -> list[range]:
        size, stride, extent = ifm.shape[axis], window.stride[axis], window.extent[axis]
        if size == 1:
            return [range(1)]
        first, last = (output * stride - window.padding[2 * axis] for output in (outputs[0], outputs[-1]))
        step = LARGEST_SUBKERNEL if split_kernels else extent
        return [
            range(
                max((first + tap) // factor, 0), min((last + min(tap + step, extent) - 1) // factor + 1, size)
            )
            for tap in range(0, extent, step)[:count]
        ]

    def jobs() -> Iterator[Extent]:
        for rows, columns, channels in blocks(operation, count):
            slices = [range(1) if depth == 1 else channels]
            if operation.arithmetic.kind in ACROSS_DEPTH:
                step = input_block_depth(depth, 8 * ifm.element_bytes, operation.part_kernel)
                slices = [range(first, min(first + step, depth)) for first in range(0, depth, step)[:count]]
            for part, down, across in product(slices, reads(0, rows), reads(1, columns)):
                yield down, across, part

    return islice(jobs(), count)


class Bytes(NamedTuple):
    """An exact set of addresses in one region: bit i of `mask` stands for `first` + i."""

    first: int
    mask: int

    def meets(self, other: "Bytes") -> bool:
        if self.first > other.first:
            return other.meets(self)
        return bool(self.mask >> other.first - self.first & other.mask)


def bytes_of(feature_map: FeatureMap, extent: Extent) -> list[Bytes]:
    """A set for each tile that the extent reaches."""
    rows, columns, channels = extent
    (down, across, step), size, found = feature_map.strides, feature_map.element_bytes, []
    bricks, skipped = divmod(channels.start, BRICK_DEPTH) if feature_map.bricks else (0, channels.start)
    for top, left, tile in feature_map.pieces():
        row, column = max(rows.start - top, 0), max(columns.start - left, 0)
        height, width = (
            min(rows.stop - top, tile.shape[0]) - row,
            min(columns.stop - left, tile.shape[1]) - column,
        )
        if height > 0 and width > 0:
            first = tile.address + row * down + column * across + bricks * step + skipped * size
            shape = height, width, len(channels)
            reach = height * abs(down) + width * abs(across) + len(channels) * abs(step) // BRICK_DEPTH
            if reach > _LONGEST_EXACT_BYTES:
                return [Bytes(0, -1)]  # All of them.
            make = _cached_pattern if reach <= _LONGEST_CACHED_BYTES else _pattern
            offset, mask = make(shape, feature_map.strides, size, BRICK_DEPTH - skipped if tile.bricks else 0)
            found.append(Bytes(first + offset, mask))
    return found


def _pattern(shape: Box, strides: Box, size: int, in_first_brick: int) -> Bytes:
    """The bytes of a box, counted from its first element."""
    height, width, depth = shape
    if 0 < in_first_brick < depth:
        skipped = (BRICK_DEPTH - in_first_brick) * size
        runs = [(0, in_first_brick)] + [
            (brick * strides[2] - skipped, min(depth - channel, BRICK_DEPTH))
            for brick, channel in enumerate(range(in_first_brick, depth, BRICK_DEPTH), 1)
        ]
    else:
        runs = [(0, depth)]
    first, mask = min(start for start, _ in runs), 0
    for start, channels in runs:
        mask |= (1 << channels * size) - 1 << start - first
    for count, stride in ((width, strides[1]), (height, strides[0])):
        first += min((count - 1) * stride, 0)
        done = 1
        while done < count:
            more = min(done, count - done)
            mask |= mask << more * abs(stride)
            done += more
    return Bytes(first, mask)


_cached_pattern = lru_cache(512)(_pattern)


def element_addresses(feature_map: FeatureMap) -> Array:
    addresses = np.empty(feature_map.shape, np.int64)
    (down, across, step), size = feature_map.strides, feature_map.element_bytes
    channels = np.arange(feature_map.shape[2])
    offsets = (
        channels // BRICK_DEPTH * step + channels % BRICK_DEPTH * size
        if feature_map.bricks
        else channels * size
    )
    for top, left, tile in feature_map.pieces():
        height, width, _ = tile.shape
        pixels = tile.address + np.arange(height)[:, None] * down + np.arange(width) * across
        addresses[top : top + height, left : left + width] = pixels[..., None] + offsets
    return addresses
