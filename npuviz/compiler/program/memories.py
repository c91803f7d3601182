"""Byte arrays, read and written through the layouts that commands name."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.program.commands import Operand, Site
from npuviz.compiler.program.layout import HEIGHT, LINEAR, padded
from npuviz.compiler.stripes import region_shape

_Box = list[slice]


class Memories:
    """With `cell_bytes` above 1, it holds that many bytes for every simulated one."""

    def __init__(self, arrays: Mapping[str, Array], cell_bytes: int = 1) -> None:
        self.arrays = arrays
        self._cell_bytes = cell_bytes
        self._grids: dict[tuple[Site, np.dtype], _Linear | _Bricked] = {}

    def read(self, operand: Operand) -> Array:
        grid = self._grid(operand)
        pieces = [grid.read(box) for box in _boxes(operand)]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=HEIGHT)

    def write(self, operand: Operand, values: Array) -> None:
        grid = self._grid(operand)
        values = np.asarray(values).reshape(region_shape(operand.region))
        first, *wrapped = _boxes(operand)
        if wrapped:
            rows = first[HEIGHT].stop - first[HEIGHT].start
            grid.write(wrapped[0], values[:, rows:])
            values = values[:, :rows]
        grid.write(first, values)

    def copy(self, source: Operand, destination: Operand) -> None:
        self.write(destination, self.read(source))

    def _grid(self, operand: Operand) -> "_Linear | _Bricked":
        site, dtype = operand.site, operand.tensor.numpy_dtype
        if (site, dtype) not in self._grids:
            cell = dtype if self._cell_bytes == 1 else np.dtype((np.void, dtype.itemsize * self._cell_bytes))
            count = math.prod(padded(site.shape, site.brick))
            cells = np.ndarray(count, cell, self.arrays[site.memory], site.address * self._cell_bytes)
            self._grids[site, dtype] = (_Linear if site.brick == LINEAR else _Bricked)(cells, site)
        return self._grids[site, dtype]


def _boxes(operand: Operand) -> Iterator[_Box]:
    """The operand's indices in its site: two boxes if it runs over the end of a rolling buffer."""
    box = [
        slice(span.start + by, span.stop + by) for span, by in zip(operand.region, operand.shift, strict=True)
    ]
    if not all(operand.region):
        box = [slice(0, len(span)) for span in operand.region]
    elif operand.site.wraps:
        height = operand.site.shape[HEIGHT]
        start = box[HEIGHT].start % height
        stop = start + len(operand.region[HEIGHT])
        if stop > height:
            yield [box[0], slice(start, height), *box[HEIGHT + 1 :]]
            start, stop = 0, stop - height
        box[HEIGHT] = slice(start, stop)
    yield box


class _Linear:
    def __init__(self, cells: Array, site: Site) -> None:
        self._cells = cells.reshape(site.shape)

    def read(self, box: _Box) -> Array:
        return self._cells[tuple(box)] if box else self._cells

    def write(self, box: _Box, values: Array) -> None:
        self._cells[tuple(box)] = values


class _Bricked:
    """Bricks lie by row, then by channel, then by column. With bricks of 1x1x16 that is NHCWB16."""

    def __init__(self, cells: Array, site: Site) -> None:
        self._brick = site.brick
        rows, columns, channels = (
            -(-size // side) for size, side in zip(site.shape[1:], site.brick, strict=True)
        )
        # Axes: row of bricks, row within it, and likewise for columns and channels.
        self._cells = cells.reshape(rows, channels, columns, *site.brick).transpose(0, 3, 2, 4, 1, 5)

    def read(self, box: _Box) -> Array:
        bricks, inside = self._bricks(box)
        return _as_image(bricks)[inside]

    def write(self, box: _Box, values: Array) -> None:
        bricks, inside = self._bricks(box)
        if values.size < bricks.size:
            image = _as_image(bricks).copy()
            image[inside] = values
            values = image
        bricks[...] = values.reshape(bricks.shape)

    def _bricks(self, box: _Box) -> tuple[Array, tuple[slice, ...]]:
        """The bricks that hold a box, and its place among them."""
        outer, inside = [], [slice(None)]
        for span, side in zip(box[1:], self._brick, strict=True):
            first = span.start // side
            outer.append(slice(first, -(-span.stop // side)))
            inside.append(slice(span.start - first * side, span.stop - first * side))
        return self._cells[outer[0], :, outer[1], :, outer[2]], tuple(inside)


def _as_image(bricks: Array) -> Array:
    shape = bricks.shape
    return bricks.reshape(1, shape[0] * shape[1], shape[2] * shape[3], shape[4] * shape[5])
