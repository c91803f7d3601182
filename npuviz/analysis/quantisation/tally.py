"""The sums that one tensor's figures come from, over any number of samples."""

import math

import numpy as np

from npuviz.analysis.quantisation.comparing import Compared
from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Layout, Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import is_quantised, real_bounds

EXACT_DB = 150.0
"""Stands for no error at all. Float32 itself is good to about 144 dB."""

_MOST_CHANNELS = 1 << 14
_ALL = slice(None)


def decibels(signal: float, noise: float) -> float:
    if noise == 0:
        return EXACT_DB
    return min(max(10 * math.log10(signal / noise), -EXACT_DB), EXACT_DB) if signal else -EXACT_DB


class Tally:
    """Energies are sums of squares. Arrays have an entry per channel; for a concatenation, along its axis."""

    def __init__(self, node: Node, tensor: Tensor) -> None:
        self.node, self.tensor = node, tensor
        self._axis = _channel_axis(node, tensor)
        channels = 1 if self._axis is None else tensor.shape[self._axis]
        self.signal, self.own_noise, self._alone = np.zeros((3, channels))
        self.lows, self.highs = np.full(channels, np.inf), np.full(channels, -np.inf)
        """Of the operator's results before they are rounded and clipped."""
        self.noise = self.clipping_noise = 0.0
        self.weight_noise: float | None = None
        self.count = self.saturated = 0

    def add(self, compared: Compared) -> None:
        quantised, reference, alone = map(
            self._rows, (compared.quantised, compared.reference, compared.alone)
        )
        own = quantised - alone
        if compared.weight_error is not None:
            weight_error = self._rows(compared.weight_error)
            own += weight_error
            self.weight_noise = (self.weight_noise or 0) + float(_energies(weight_error).sum())
        self.signal += _energies(reference)
        self._alone += _energies(alone)
        self.own_noise += _energies(own)
        self.noise += float(_energies(quantised - reference).sum())
        lows, highs = alone.min(axis=0), alone.max(axis=0)
        self.lows, self.highs = np.minimum(self.lows, lows), np.maximum(self.highs, highs)
        self.count += alone.size
        if is_quantised(self.tensor) and (quantisation := self.tensor.quantisation):
            # A sigmoid's 1.0 lies one step past its range by design, so that much is still rounding.
            (low, high), margin = real_bounds(self.tensor), quantisation.scale * 1.01
            if not quantisation.per_channel and (lows.min() < low - margin or highs.max() > high + margin):
                beyond = alone[(alone < low - margin) | (alone > high + margin)].astype(np.float64)
                self.saturated += beyond.size
                self.clipping_noise += float(np.square(beyond - beyond.clip(low, high)).sum())

    def _rows(self, values: Array) -> Array:
        """A column per channel. Infinities and NaNs, which only float can hold, count as zeros."""
        moved = values if self._axis is None else np.moveaxis(values, self._axis, -1)
        rows = moved.reshape(-1, len(self.signal)).astype(np.float32, copy=False)
        return rows if np.isfinite(rows).all() else np.nan_to_num(rows, posinf=0, neginf=0)

    def own_signal(self, channels: Array | slice = _ALL) -> float:
        """Damage upstream can make the signal far weaker or stronger, which is not this operator's fault."""
        return float(max(self.signal[channels].sum(), self._alone[channels].sum()))

    def own_snr_db(self, channels: Array | slice = _ALL) -> float:
        return decibels(self.own_signal(channels), self.own_noise[channels].sum())

    def span(self, channels: Array | slice = _ALL) -> tuple[float, float]:
        """The range that these channels need, which always takes in zero."""
        return min(float(self.lows[channels].min()), 0), max(float(self.highs[channels].max()), 0)


def _channel_axis(node: Node, tensor: Tensor) -> int | None:
    if not tensor.rank:
        return None
    axis = 1 if tensor.layout is Layout.NCHW and tensor.rank == 4 else -1
    axis = node.op.axis if isinstance(node.op, ops.Concatenation) else axis
    return axis if tensor.shape[axis] <= _MOST_CHANNELS or isinstance(node.op, ops.Concatenation) else None


def _energies(rows: Array) -> Array:
    sums: Array = np.einsum("ij,ij->j", rows, rows, dtype=np.float64)
    return sums
