"""The sums of products of the three convolutions."""

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.arithmetic.layer import WeightedKernel
from npuviz.compiler.ops.arithmetic.output_stage import Stage
from npuviz.compiler.ops.arithmetic.windows import Windows
from npuviz.compiler.stripes import Region, region_shape, slices

# A tall stripe is computed in bands of about this many outputs, so that the temporaries stay in the cache.
_BAND_ELEMENTS = 1 << 15


class _Spatial(WeightedKernel):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._rows, self._columns = node.op.spatial_axes(node)

    def read_part(self, data: Array, region: Region) -> Array:
        spans = self._rows.read(region[1], data.shape[1]), self._columns.read(region[2], data.shape[2])
        return data[:, *slices(spans)]


class _Sliding(_Spatial):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._windows = Windows(node)

    def sums(self, windows: Array, weights: Array, channels: range) -> Array:
        raise NotImplementedError

    def compute(self, data: Array, weights: Array, finish: Stage, region: Region) -> Array:
        windows = self._windows.view(data, region, self.zero_point, weights.dtype, self.zero_point)
        _, rows, columns, channels = region
        band = _BAND_ELEMENTS // (len(columns) * len(channels)) + 1
        if len(rows) <= band:
            return finish(self.sums(windows, weights, channels))
        bands = (windows[:, top : top + band] for top in range(0, len(rows), band))
        return np.concatenate([finish(self.sums(part, weights, channels)) for part in bands], axis=1)


class Convolution(_Sliding):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._groups = node.op.groups(node)
        quantisation = node.input(1).quantisation
        self.asymmetric_inputs = quantisation is not None and len(set(quantisation.scales)) > 1

    def sums(self, windows: Array, weights: Array, channels: range) -> Array:
        if self._groups == 1:
            return _window_products(windows, weights)
        per_group, depth = self.node.output.shape[3] // self._groups, weights.shape[3]
        parts = []
        for group in range(channels.start // per_group, channels[-1] // per_group + 1):
            first = group * per_group - channels.start
            filters = weights[max(first, 0) : first + per_group]
            parts.append(_window_products(windows[..., group * depth : (group + 1) * depth], filters))
        return np.concatenate(parts, axis=3)


def _window_products(windows: Array, weights: Array) -> Array:
    matrix = weights.reshape(len(weights), -1)
    return (windows.reshape(-1, matrix.shape[1]) @ matrix.T).reshape(*windows.shape[:3], -1)


class Depthwise(_Sliding):
    channel_axis = 3

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._multiplier = node.output.shape[3] // node.input().shape[3]

    def compute(self, data: Array, weights: Array, finish: Stage, region: Region) -> Array:
        if self._multiplier > 1:
            first = region[3].start % self._multiplier
            data = data.repeat(self._multiplier, axis=3)[..., first : first + len(region[3])]
        return super().compute(data, weights, finish, region)

    def sums(self, windows: Array, weights: Array, channels: range) -> Array:
        return np.einsum("nhwijc,ijc->nhwc", windows, weights[0])


class Transposed(_Spatial):
    """Each tap of the window scatters the input to every stride-th output."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._pads = node.op.pads(node)

    def compute(self, data: Array, weights: Array, finish: Stage, region: Region) -> Array:
        _, height, width, _ = self.node.input().shape
        _, window_height, window_width, depth = weights.shape
        down, across = self.node.op.stride
        row_taps = _taps(self._rows.read(region[1], height), region[1], window_height, down, self._pads.top)
        column_taps = _taps(
            self._columns.read(region[2], width), region[2], window_width, across, self._pads.left
        )
        centred = data.astype(weights.dtype) - self.zero_point
        sums = np.zeros(region_shape(region), weights.dtype)
        for row, from_rows, to_rows in row_taps:
            for column, from_columns, to_columns in column_taps:
                part = centred[:, from_rows, from_columns]
                products = part.reshape(-1, depth) @ weights[:, row, column].T
                sums[:, to_rows, to_columns] += products.reshape(*part.shape[:3], -1)
        return finish(sums)


def _taps(
    inputs: range, outputs: range, window: int, stride: int, pad: int
) -> list[tuple[int, slice, slice]]:
    """On one axis: each tap that reaches the stripe, with the inputs that it takes and their outputs."""
    taps = []
    for tap in range(window):
        origin = inputs.start * stride + tap - pad - outputs.start
        first, stop = max(-(origin // stride), 0), min(-((origin - len(outputs)) // stride), len(inputs))
        if first < stop:
            taps.append(
                (tap, slice(first, stop), slice(origin + first * stride, origin + stop * stride, stride))
            )
    return taps
