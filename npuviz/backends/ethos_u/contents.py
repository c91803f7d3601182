"""Following what each byte holds through a stream, to find reads of the wrong thing."""

import math
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np

from npuviz.backends.ethos_u.footprints import (
    Footprint,
)
from npuviz.backends.ethos_u.regions import Regions, describe_range
from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.accelerators import Accelerator
from npuviz.compiler.targets.ethos_u.operation import (
    SHRAM,
    AddressRange,
    Dma,
    FeatureMap,
    Operation,
)
from npuviz.compiler.targets.ethos_u.shram import table_range

Misreading = tuple[Literal["overwritten", "unwritten"], str]

_CONSTANTS = 0
_MOST_TRACKED_BYTES = 1 << 30
_MOST_ELEMENTS = 1 << 28
_NOTHING, _COPIED, _COMPUTED, _WEIGHTS = (1 << bit for bit in range(4))


class Contents:
    """What each byte holds: nothing, what a DMA or the CPU put there, an output, or weights already used."""

    def __init__(
        self, accelerator: Accelerator, footprints: Iterable[Footprint], written: list[AddressRange] | None
    ) -> None:
        self._accelerator, ends = accelerator, dict[int, int]()
        for reads, writes in footprints:
            for region, address, length in reads + writes:
                if region != _CONSTANTS and ends.get(region, 0) < address + length <= _MOST_TRACKED_BYTES:
                    ends[region] = address + length
        self._states = {
            region: np.full(end, _COPIED if written is None and region != SHRAM else _NOTHING, np.uint8)
            for region, end in ends.items()
        }
        self._memory = Regions(self._states)
        for span in written or ():
            self._view(span)[...] = _COPIED

    def _view(self, span: AddressRange) -> Array:
        return self._states.get(span.region, np.zeros(0, np.uint8))[max(span.address, 0) : max(span.end, 0)]

    def _is_tracked(self, feature_map: FeatureMap) -> bool:
        end = len(self._states.get(feature_map.region, ()))
        inside = all(span.address >= 0 and span.end <= end for span in feature_map.spans())
        return (
            inside
            and not feature_map.chained
            and math.prod(feature_map.shape) <= min(4 * end, _MOST_ELEMENTS)
        )

    def follow(self, instruction: Operation | Dma, touched: Footprint) -> Iterator[Misreading]:
        if any(span.region == _CONSTANTS for span in touched.writes):
            yield "overwritten", "it writes to region 0, which holds constants"
        if isinstance(instruction, Dma):
            self._copy(instruction, touched)
            return
        for feature_map in filter(self._is_tracked, instruction.inputs):
            found, place = self._found_in(feature_map), describe_range(feature_map.spans()[0])
            if found & _NOTHING:
                yield "unwritten", f"nothing has written some of its input in {place}"
            elif found & _WEIGHTS:
                yield "overwritten", f"weights lie over some of its input in {place}"
        for span in (*instruction.weights, *instruction.scales):
            if span.region != _CONSTANTS and len(view := self._view(span)):
                found = np.bitwise_or.reduce(view)
                if found & _NOTHING:
                    yield "unwritten", f"no DMA has loaded all its weights in {describe_range(span)}"
                elif found & _COMPUTED:
                    yield "overwritten", f"an output lies over its weights in {describe_range(span)}"
                view[...] = _WEIGHTS
        table = table_range(self._accelerator, instruction)
        if table and (found := np.bitwise_or.reduce(self._view(table))) != _COPIED:
            if found & _COMPUTED:
                yield "overwritten", "an operation without a table has used its table's banks since the DMA"
            else:
                yield "unwritten", f"no DMA has loaded its table in {describe_range(table)}"
        if touched.writes and touched.writes[-1].region == SHRAM:
            self._states[SHRAM][...] = _COMPUTED
        if self._is_tracked(ofm := instruction.ofm):
            every_byte = np.full(ofm.element_bytes, _COMPUTED, np.uint8).view(ofm.dtype)[0]
            self._memory.fill(ofm, every_byte)

    def _found_in(self, feature_map: FeatureMap) -> int:
        elements = np.bitwise_or.reduce(self._memory.read(feature_map), axis=None)
        return int(np.bitwise_or.reduce(np.atleast_1d(elements).view(np.uint8)))

    def _copy(self, dma: Dma, touched: Footprint) -> None:
        """A DMA may copy padding that nothing wrote. It is a fault only if an operation then reads that."""
        source, destination = self._view(touched.reads[0]), self._view(touched.writes[0])
        if dma.repeats or len(source) != len(destination):
            destination[...] = _COPIED
        else:
            destination[...] = np.where(source == _NOTHING, _NOTHING, _COPIED)
