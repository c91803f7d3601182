"""The memory that a stream addresses: reading and writing feature maps and byte ranges in it."""

from collections.abc import Iterator, Mapping

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH
from npuviz.compiler.targets.ethos_u.operation import SHRAM, AddressRange, FeatureMap


class AddressError(ValueError):
    """An access outside its region, or a write to constants."""


def describe_range(span: AddressRange) -> str:
    place = "SHRAM" if span.region == SHRAM else f"region {span.region}"
    return f"bytes {span.address:#x} to {span.end - 1:#x} of {place}"


class Regions:
    """Flat uint8 arrays by region number. They may be views of each other, and may be read-only."""

    def __init__(self, arrays: Mapping[int, Array]) -> None:
        self._arrays = arrays

    def bytes_at(self, span: AddressRange, writing: bool = False) -> Array:
        """A view."""
        memory = self._arrays.get(span.region)
        if memory is None or span.address < 0 or span.end > len(memory):
            size = "the model does not provide" if memory is None else f"has {len(memory):,} bytes"
            raise AddressError(f"it {'writes' if writing else 'reads'} {describe_range(span)}, which {size}")
        if writing and not memory.flags.writeable:
            raise AddressError(f"it writes {describe_range(span)}, which holds constants")
        return memory[span.address : span.end]

    def read(self, feature_map: FeatureMap) -> Array:
        """(height, width, depth). It may be a view."""
        parts = list(self._parts(feature_map, writing=False))
        if len(parts) == 1:
            return parts[0][1].reshape(feature_map.shape)
        values = np.empty(feature_map.shape, feature_map.dtype)
        for place, view in parts:
            values[place] = view.reshape(*view.shape[:2], -1)
        return values

    def write(self, feature_map: FeatureMap, values: Array) -> None:
        for place, view in self._parts(feature_map, writing=True):
            view[...] = values[place].reshape(view.shape)

    def fill(self, feature_map: FeatureMap, value: int) -> None:
        for _, view in self._parts(feature_map, writing=True):
            view[...] = value

    def _parts(self, feature_map: FeatureMap, writing: bool) -> Iterator[tuple[tuple[slice, ...], Array]]:
        """Views of memory, and the place of each in the feature map. Whole bricks have an axis more."""
        for top, left, tile in feature_map.pieces():
            (span,) = tile.spans()
            memory, start = self.bytes_at(span, writing), tile.address - span.address
            (height, width, depth), (down, across, step), size = tile.shape, tile.strides, tile.element_bytes
            rows, columns = slice(top, top + height), slice(left, left + width)
            bricks = depth // BRICK_DEPTH if tile.bricks else 0
            if whole := bricks * BRICK_DEPTH:
                shape, strides = (height, width, bricks, BRICK_DEPTH), (down, across, step, size)
                yield (rows, columns, slice(whole)), np.ndarray(shape, tile.dtype, memory, start, strides)
            if whole < depth:
                start += bricks * step
                view = np.ndarray(
                    (height, width, depth - whole), tile.dtype, memory, start, (down, across, size)
                )
                yield (rows, columns, slice(whole, depth)), view
