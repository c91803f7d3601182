"""The nodes that an Ethos-U computes: each holds an `Arithmetic`, and its kernel runs just that.

Once lowered for a U55 or U65, a node is a `HardwareOp`, a reshape, or movement that `moves` describes.
A region of a `HardwareOp`'s output takes one hardware operation for each of its `pieces`. Usually there
is one. A batch, a stride above 3 or a side above 65,536 takes several, and still plans as one node.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops import Kernel, Op, Pads, Work
from npuviz.compiler.ops.reads import broadcast_read, data_reads, weighted_reads
from npuviz.compiler.stripes import AxisMap, Propagator, Region, region_shape
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, LONGEST_SIDE, LONGEST_STRIDE, Box
from npuviz.compiler.targets.ethos_u.operation import Arithmetic, OperationKind, Scale
from npuviz.frozen import frozen

if TYPE_CHECKING:
    from npuviz.compiler.targets.ethos_u.arithmetic import Filters, ScaleRecords

WIDEST_PADDING = 127
"""Above and to the left. The other sides take one more."""

Axes = tuple[int | None, int | None, int | None]
ChannelScales = Callable[[], tuple[Array, Array]]
"""Gives multipliers and shifts: one of each, or one for each output channel."""


class Unwritable(Exception):
    """An operator has no lowering. The message says why, in a sentence for users."""


class Patch(NamedTuple):
    """The part of a tensor that one hardware operation reads or writes."""

    port: int
    """Of the node's inputs; 0 for the output."""
    region: Region
    axes: Axes
    """The tensor's axes that serve as height, width and depth. The region has length 1 on all others."""
    dtype: str
    offset: int = 0
    """Bytes into each element, where `dtype` is narrower than the tensor's type."""

    @property
    def shape(self) -> Box:
        height, width, depth = (1 if axis is None else len(self.region[axis]) for axis in self.axes)
        return height, width, depth


class Piece(NamedTuple):
    """One hardware operation, without addresses."""

    arithmetic: Arithmetic
    ifm: Patch
    ifm2: Patch | None
    ofm: Patch


@frozen(eq=False)
class LookupTable:
    """Computed only when it is needed, which a plan never does."""

    nbytes: int
    make: Callable[[], Array]

    @cached_property
    def entries(self) -> Array:
        return self.make()


TableUser = Literal["earlier", "previous"] | None


@frozen
class HardwareOp(Op):
    name: str
    arithmetic: Arithmetic
    """For the whole output. Only a piece's is within the hardware's limits."""
    lookup: LookupTable | None = field(default=None, compare=False)
    table_used_by: TableUser = field(default=None, kw_only=True)
    """The step that last used its table, if no step in between uses another."""

    @property
    def type(self) -> str:
        return self.name

    @property
    def table(self) -> bytes | None:
        return self.lookup.entries.tobytes() if self.lookup else None

    @property
    def table_bytes(self) -> int:
        return self.lookup.nbytes if self.lookup else 0

    def propagators(self, node: Node) -> Sequence[Propagator | None]:
        raise NotImplementedError

    def pieces(self, node: Node, region: Region) -> list[Piece]:
        """The operations that compute a region of the output. With weights, each has all its channels."""
        raise NotImplementedError

    def piece_count(self, node: Node, region: Region) -> int:
        return len(self.pieces(node, region))

    def kernel(self, node: Node) -> Kernel:
        from npuviz.compiler.targets.ethos_u.arithmetic import compute

        reads, table = self.propagators(node), self.lookup.entries if self.lookup else None
        constants = self._constants(node)

        def run(inputs: Sequence[Array], region: Region) -> list[Array]:
            def values(patch: Patch) -> Array:
                read = reads[patch.port]
                assert read is not None
                held = read.region(region, node.input(patch.port).shape)
                return inputs[patch.port][_within(patch.region, held)].reshape(patch.shape)

            filters, records = constants(inputs, region)
            output = np.empty(region_shape(region), node.output.numpy_dtype)
            for arithmetic, ifm, ifm2, ofm in self.pieces(node, region):
                result = compute(
                    arithmetic,
                    ofm.dtype,
                    values(ifm),
                    values(ifm2) if ifm2 else None,
                    filters=filters,
                    records=records,
                    table=table,
                    size=ofm.shape[:2],
                )
                words = output[..., np.newaxis].view(ofm.dtype)[..., ofm.offset // result.itemsize]
                words[_within(ofm.region, region)] = result.reshape(region_shape(ofm.region))
            return [output]

        return run

    def _constants(self, node: Node) -> "_Constants":
        return lambda inputs, region: (None, None)


_Constants = Callable[[Sequence[Array], Region], tuple["Filters | None", "ScaleRecords | None"]]


def _within(region: Region, held: Region) -> tuple:
    spans = zip(region, held, strict=True)
    return (*[slice(span.start - outer.start, span.stop - outer.start) for span, outer in spans], ...)


def _cut(span: range, length: int) -> list[range]:
    return [span[start : start + length] for start in range(0, len(span), length)]


def _patch(port: int, tensor: Tensor, region: Region) -> Patch:
    height, width, depth = (axis if axis >= 0 else None for axis in range(tensor.rank - 3, tensor.rank))
    return Patch(port, region, (height, width, depth), tensor.dtype)


@frozen
class PixelOp(HardwareOp):
    """Ports: IFM, IFM2?. Each output pixel needs one pixel of each input, whatever their ranks."""

    reads: tuple[tuple[AxisMap, ...], ...] | None = None
    """By port, where the inputs are not simply broadcast to the output."""

    @property
    def linear_only(self) -> bool:
        starts_inside_a_brick = any(axes[-1].shift % BRICK_DEPTH for axes in self.reads or ())
        return starts_inside_a_brick or self.arithmetic.kind is OperationKind.DEPTH_SUM

    def propagators(self, node: Node) -> Sequence[Propagator]:
        if self.reads:
            return [Propagator.from_axes(node.output.rank, axes) for axes in self.reads]
        return [broadcast_read(node.input(port).shape, node.output.shape) for port in range(len(node.inputs))]

    def work(self, node: Node) -> Work:
        if self.arithmetic.kind is OperationKind.DEPTH_SUM:
            return Work("reduce", depth=node.input().shape[-1])
        return Work("lookup" if self.lookup else "elementwise")

    def piece_count(self, node: Node, region: Region) -> int:
        return math.prod(map(len, self._cuts(node, region)))

    def _cuts(self, node: Node, region: Region) -> list[list[range]]:
        """The hardware has three axes, and can broadcast only its second input."""
        last_three = set(range(len(region) - 3, len(region)))
        spanned = {axis.axis for axis in self.propagators(node)[0].axes} & last_three
        return [_cut(span, LONGEST_SIDE if axis in spanned else 1) for axis, span in enumerate(region)]

    def pieces(self, node: Node, region: Region) -> list[Piece]:
        reads, pieces = self.propagators(node), []
        for part in itertools.product(*self._cuts(node, region)):
            ifm, *others = (
                _patch(port, node.input(port), read.region(part, node.input(port).shape))
                for port, read in enumerate(reads)
            )
            pieces.append(
                Piece(self.arithmetic, ifm, others[0] if others else None, _patch(0, node.output, part))
            )
        return pieces


@frozen
class DepthMaximum(PixelOp):
    """Ports: IFM. Pools cannot cross channels, so this one takes each pixel as a row of one channel."""

    linear_only = True
    piece_count = HardwareOp.piece_count

    def work(self, node: Node) -> Work:
        return Work("pool", depth=node.input().shape[-1])

    def pieces(self, node: Node, region: Region) -> list[Piece]:
        data, last = node.input(), len(region) - 1
        rows = max(range(last), key=lambda axis: len(region[axis]), default=None)
        cuts = [_cut(span, LONGEST_SIDE if axis == rows else 1) for axis, span in enumerate(region)]
        return [
            Piece(
                self.arithmetic,
                Patch(0, (*part[:-1], range(data.shape[-1])), (rows, last, None), data.dtype),
                None,
                Patch(0, part, (rows, last, None), node.output.dtype),
            )
            for part in itertools.product(*cuts)
        ]


@frozen
class WidenedIndex(PixelOp):
    """Ports: IFM. Multiplies by one into the low half of each int64, and by zero into the high half."""

    linear_only = True

    def piece_count(self, node: Node, region: Region) -> int:
        return 2 * super().piece_count(node, region)

    def pieces(self, node: Node, region: Region) -> list[Piece]:
        return [
            Piece(arithmetic._replace(scalar=scalar), ifm, None, ofm._replace(dtype="int32", offset=offset))
            for arithmetic, ifm, _, ofm in super().pieces(node, region)
            for scalar, offset in ((1, 0), (0, 4))
        ]


class _Run(NamedTuple):
    """What a piece covers along the height or the width."""

    outputs: range
    inputs: range
    before: int
    after: int


@frozen
class WindowOp(HardwareOp):
    """Ports: IFM. A window that slides over an image, or over each of a batch.

    The hardware starts to upscale at an even position. Where a piece starts at an odd one, its first tap is
    taken from the padding. So a window of several taps over repeated pixels must begin with a zero weight.
    """

    origin: tuple[int, int] = (0, 0)
    """Where the first window starts in the input, after any upscaling. It is negative in the padding."""

    def propagators(self, node: Node) -> Sequence[Propagator | None]:
        return data_reads(node, [AxisMap(0), self._axis_map(0), self._axis_map(1), AxisMap(3)])

    def work(self, node: Node) -> Work:
        window = self.arithmetic.window
        return Work("pool", window.size, window.stride, upscale=(2, 2) if window.upscale else (1, 1))

    def pieces(self, node: Node, region: Region) -> list[Piece]:
        data, window = node.input(), self.arithmetic.window
        down, across = (step if step <= LONGEST_STRIDE else 1 for step in window.stride)
        channels = self._input_channels(node, region[3])
        pieces = []
        for batch, rows, columns in itertools.product(
            _cut(region[0], 1),
            self._runs(0, region[1], data.shape[1]),
            self._runs(1, region[2], data.shape[2]),
        ):
            padding = Pads(rows.before, rows.after, columns.before, columns.after)
            arithmetic = self.arithmetic._replace(
                window=window._replace(stride=(down, across), padding=padding)
            )
            if arithmetic.kind is OperationKind.AVERAGE_POOL and any(padding):
                arithmetic = arithmetic._replace(scale=Scale())  # The hardware counts and divides.
            ifm = _patch(0, data, (batch, rows.inputs, columns.inputs, channels))
            ofm = _patch(0, node.output, (batch, rows.outputs, columns.outputs, region[3]))
            pieces.append(Piece(arithmetic, ifm, None, ofm))
        return pieces

    def _input_channels(self, node: Node, channels: range) -> range:
        return channels

    def _only_repeats(self, axis: int) -> bool:
        return self.arithmetic.window.upscale == "nearest" and self.arithmetic.window.size[axis] == 1

    def _axis_map(self, axis: int) -> AxisMap:
        window, origin = self.arithmetic.window, self.origin[axis]
        if not window.upscale:
            return AxisMap(axis + 1, window.stride[axis], window.extent[axis] - window.stride[axis], origin)
        shift = (origin + (not self._only_repeats(axis))) // 2
        return AxisMap(axis + 1, Fraction(1, 2), Fraction(origin + window.extent[axis] - 1, 2) - shift, shift)

    def _runs(self, axis: int, outputs: range, size: int) -> Iterator[_Run]:
        window, origin = self.arithmetic.window, self.origin[axis]
        stride, extent, factor = window.stride[axis], window.extent[axis], 2 if window.upscale else 1
        if self._only_repeats(axis) and (outputs.start + origin) % 2:
            pixel = (outputs.start + origin) // 2
            yield _Run(outputs[:1], range(pixel, pixel + 1), 0, 0)
            outputs = outputs[1:]
        for span in _cut(outputs, (LONGEST_SIDE - extent) // stride + 1 if stride <= LONGEST_STRIDE else 1):
            first, stop = span.start * stride + origin, span[-1] * stride + origin + extent
            before, after = -first if first < 0 else first % factor, max(stop - size * factor, 0)
            yield _Run(span, range((first + before) // factor, -((after - stop) // factor)), before, after)


@frozen
class WeightedOp(WindowOp):
    """Ports: IFM, weights, bias?. Weights are [O, H, W, I] or [O, I], or [1, H, W, O] if depthwise."""

    weight_ports = (1, 2)

    scales: ChannelScales = field(kw_only=True, compare=False)
    weight_zero_point: int = 0
    first_channel: int = 0
    """Of the input, for a convolution that reads only some."""

    @property
    def is_depthwise(self) -> bool:
        return self.arithmetic.kind is OperationKind.DEPTHWISE

    def propagators(self, node: Node) -> Sequence[Propagator | None]:
        every = AxisMap(None, 0, node.input(1).shape[-1], self.first_channel)
        axes = [AxisMap(0), self._axis_map(0), self._axis_map(1), AxisMap(3) if self.is_depthwise else every]
        return weighted_reads(node, axes, channel_axis=3 if self.is_depthwise else 0)

    def work(self, node: Node) -> Work:
        weights, work = node.input(1), super().work(node)._replace(dilation=self.arithmetic.window.dilation)
        if self.is_depthwise:
            return work._replace(kind="depthwise")
        return work._replace(kind="matrix" if weights.rank == 2 else "convolution", depth=weights.shape[-1])

    def weights(self, node: Node, channels: range) -> Array:
        """[O, H, W, I] without the zero point. A depthwise convolution's have one input channel."""
        stored, cut = node.input(1).values, slice(channels.start, channels.stop)
        return self._centred(stored[..., cut] if self.is_depthwise else stored[cut])

    def scale_records(self, node: Node, channels: range) -> "ScaleRecords":
        bias = node.optional_input(2)
        return self._records(bias.values.ravel()[channels.start : channels.stop] if bias else None, channels)

    def _input_channels(self, node: Node, channels: range) -> range:
        if self.is_depthwise:
            return channels
        return range(self.first_channel, self.first_channel + node.input(1).shape[-1])

    def _centred(self, stored: Array) -> Array:
        ordered = stored.swapaxes(0, 3) if self.is_depthwise else stored
        shape = (len(ordered), *self.arithmetic.window.size, -1)
        return (ordered.astype(np.int16, order="C") - self.weight_zero_point).reshape(shape)

    @cached_property
    def _scales(self) -> tuple[Array, Array]:
        return self.scales()

    def _records(self, bias: Array | None, channels: range) -> "ScaleRecords":
        from npuviz.compiler.targets.ethos_u.arithmetic import ScaleRecords

        cut = slice(channels.start, channels.stop)
        scales = [column[cut] if column.size > 1 else column for column in map(np.ravel, self._scales)]
        columns = (0 if bias is None else bias.ravel(), *scales)
        return ScaleRecords(*(np.full(len(channels), column, np.int64) for column in columns))

    def _constants(self, node: Node) -> _Constants:
        from npuviz.compiler.targets.ethos_u.arithmetic import Filters

        prepared: dict[range, tuple[Array, Array | None, tuple[Filters, ScaleRecords]]] = {}

        def constants(inputs: Sequence[Array], region: Region) -> tuple["Filters", "ScaleRecords"]:
            weights, bias, channels = inputs[1], inputs[2] if len(inputs) > 2 else None, region[3]
            known = prepared.get(channels)
            if known and known[0] is weights and known[1] is bias:
                return known[2]
            made = Filters(self._centred(weights)), self._records(bias, channels)
            if region_shape(region[:3]) != node.output.shape[:3]:  # Only another stripe needs them again.
                prepared[channels] = weights, bias, made
            return made

        return constants
