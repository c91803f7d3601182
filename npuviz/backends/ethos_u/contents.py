"""Following what each byte holds through a stream, to find reads of the wrong thing."""

import math
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np

from npuviz.backends.ethos_u.footprints import Footprint
from npuviz.backends.ethos_u.regions import Regions, describe_range
from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.accelerators import Accelerator
from npuviz.compiler.targets.ethos_u.operation import SHRAM, AddressRange, Dma, FeatureMap, Operation
from npuviz.compiler.targets.ethos_u.shram import table_range

Misreading = tuple[Literal["overwritten", "unwritten"], str]

_CONSTANTS = 0
_MOST_TRACKED_BYTES = 1 << 28
"""Of a region. A damaged address must not cost more memory than this."""

# What a byte holds: nothing, what a DMA or the CPU put there, an output, or weights that have been used.
_NOTHING, _COPIED, _COMPUTED, _WEIGHTS = range(4)


class Contents:
    def __init__(
        self, accelerator: Accelerator, footprints: Iterable[Footprint], written: list[AddressRange] | None
    ) -> None:
        """If `written` is None, memory may hold data from before, and only SHRAM is known to start empty."""
        self._accelerator, self._starts_empty, ends = accelerator, written is not None, dict[int, int]()
        for reads, writes in footprints:
            for region, address, length in reads + writes:
                if region != _CONSTANTS and ends.get(region, 0) < address + length <= _MOST_TRACKED_BYTES:
                    ends[region] = address + length
        self._states = {region: np.zeros(end, np.uint8) for region, end in ends.items()}
        self._memory = Regions(self._states)
        for span in written or ():
            self._view(span)[...] = _COPIED

    def follow(self, instruction: Operation | Dma, touched: Footprint) -> Iterator[Misreading]:
        if any(span.region == _CONSTANTS for span in touched.writes):
            yield "overwritten", "it writes to region 0, which holds constants"
        if isinstance(instruction, Dma):
            self._copy(instruction, touched)
            return
        yield from self._read_inputs(instruction)
        yield from self._read_weights(instruction)
        yield from self._read_table(instruction)
        if touched.writes and touched.writes[-1].region == SHRAM:
            self._states[SHRAM][...] = _COMPUTED
        if self._is_tracked(ofm := instruction.ofm):
            self._memory.fill(ofm, int.from_bytes(bytes([_COMPUTED]) * ofm.element_bytes))

    def _view(self, span: AddressRange) -> Array:
        return self._states.get(span.region, np.zeros(0, np.uint8))[max(span.address, 0) : max(span.end, 0)]

    def _is_tracked(self, feature_map: FeatureMap) -> bool:
        end = len(self._states.get(feature_map.region, ()))
        inside = all(span.address >= 0 and span.end <= end for span in feature_map.spans())
        return inside and not feature_map.chained and math.prod(feature_map.shape) <= end

    def _read_inputs(self, operation: Operation) -> Iterator[Misreading]:
        for feature_map in filter(self._is_tracked, operation.inputs):
            states = np.ascontiguousarray(self._memory.read(feature_map)).view(np.uint8)
            if self._starts_empty and states.min() == _NOTHING:
                yield "unwritten", f"nothing has written some of its input in {_place(feature_map)}"
            elif states.max() == _WEIGHTS:
                yield "overwritten", f"weights lie over some of its input in {_place(feature_map)}"

    def _read_weights(self, operation: Operation) -> Iterator[Misreading]:
        for span in (*operation.weights, *operation.scales):
            if span.region != _CONSTANTS and len(states := self._view(span)):
                if self._starts_empty and states.min() == _NOTHING:
                    yield "unwritten", f"no DMA has loaded all its weights in {describe_range(span)}"
                elif _COMPUTED in states:
                    yield "overwritten", f"an output lies over its weights in {describe_range(span)}"
                states[...] = _WEIGHTS

    def _read_table(self, operation: Operation) -> Iterator[Misreading]:
        if table := table_range(self._accelerator, operation):
            states = self._view(table)
            if _COMPUTED in states:
                yield "overwritten", "an operation without a table has used its table's banks since the DMA"
            elif _NOTHING in states:
                yield "unwritten", f"no DMA has loaded its table in {describe_range(table)}"

    def _copy(self, dma: Dma, touched: Footprint) -> None:
        """A DMA may copy padding that nothing wrote. It is a fault only if an operation then reads that."""
        source, destination = self._view(touched.reads[0]), self._view(touched.writes[0])
        if dma.repeats or len(source) != len(destination) or not self._starts_empty:
            destination[...] = _COPIED
        else:
            np.minimum(source, _COPIED, out=destination)


def _place(feature_map: FeatureMap) -> str:
    return describe_range(feature_map.spans()[0])
