"""The padded windows that a stripe of a convolution or pool reads."""

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.stripes import Region

_LARGEST_DIRECT_WINDOW = 64


class Windows:
    def __init__(self, node: Node) -> None:
        self._size = node.op.window_size(node)
        self._stride, self._dilation = node.op.stride, node.op.dilation
        self._rows, self._columns = node.op.spatial_axes(node)

    def view(self, data: Array, region: Region, fill: float, dtype: np.dtype, zero_point: int = 0) -> Array:
        """[N, H, W, window height, window width, C], from `data` padded with `fill`, less `zero_point`."""
        rows, columns = self._rows.reach(region[1]), self._columns.reach(region[2])
        batches, height, width, channels = data.shape
        if height == len(rows) and width == len(columns):
            padded = data.astype(dtype, order="C")
        else:
            padded = np.empty((batches, len(rows), len(columns), channels), dtype)
            padded.fill(fill)
            top, left = max(-rows.start, 0), max(-columns.start, 0)
            padded[:, top : top + height, left : left + width] = data
        if zero_point:
            padded -= zero_point
        batch, row, column, channel = padded.strides
        (down, across), (row_gap, column_gap) = self._stride, self._dilation
        shape = batches, len(region[1]), len(region[2]), *self._size, channels
        strides = batch, row * down, column * across, row * row_gap, column * column_gap, channel
        return np.ndarray(shape, dtype, padded, 0, strides)

    def reduced(self, fold: np.ufunc, data: Array, region: Region, fill: float, dtype: np.dtype) -> Array:
        """Each window of a pool as one value. `fill` is the value that leaves `fold` unchanged."""
        if self._size[0] * self._size[1] <= _LARGEST_DIRECT_WINDOW:
            direct: Array = fold.reduce(self.view(data, region, fill, dtype), axis=(3, 4))
            return direct
        # Rows and then columns, without the padding: the work grows with the window's side, not its area.
        for axis, axis_map in (1, self._rows), (2, self._columns):
            origin = max(axis_map.reach(region[axis]).start, 0)
            spans = (axis_map.reach(range(index, index + 1)) for index in region[axis])
            lines = np.moveaxis(data, axis, 0)
            parts = (lines[max(span.start - origin, 0) : max(span.stop - origin, 0)] for span in spans)
            data = np.stack([fold.reduce(part, 0, dtype, initial=fill) for part in parts], axis)
        return data
