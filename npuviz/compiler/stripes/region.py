"""Exact boxes of a tensor."""

from npuviz.compiler.ir import Shape

Region = tuple[range, ...]
"""The indices covered on each axis."""


def whole(shape: Shape) -> Region:
    return tuple(map(range, shape))


def region_shape(region: Region) -> Shape:
    return tuple(map(len, region))


def slices(region: Region) -> tuple[slice, ...]:
    return tuple([slice(span.start, span.stop) for span in region])
