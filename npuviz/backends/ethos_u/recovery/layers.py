"""Telling which operations are stripes of one layer.

An operation continues a layer if it has the same settings, reads the same data, and writes where the
layer's output goes on: in the next channels, the next columns or the next rows, or back at the start of
a rolling buffer. For the same channels it must also have the same weights.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from npuviz.compiler.ir import Node
from npuviz.compiler.ir.graph import Area
from npuviz.compiler.ops.window import Pads
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Box
from npuviz.compiler.targets.ethos_u.operation import Arithmetic, FeatureMap, Operation

Span = tuple[int, int]
"""A first address, and the one after the last."""
ContentsKind = Literal["input", "output", "state", "tensor", "weights"]

# A cascade may hold several layers with equal settings, but not this many.
_MOST_CANDIDATES = 32


@dataclass(eq=False)
class Occupant:
    """Bytes that hold one thing, from the moment that they are written until they are last read."""

    area: Area
    start: int
    end: int
    first: int
    last: int
    """Moments: positions in the run order."""
    kind: ContentsKind = "tensor"
    writers: tuple["StreamLayer", ...] = ()
    readers: dict["StreamLayer", None] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    """Of the file's tensors that it is, or is a part of."""
    loaded_from: int | None = None
    """For a copy of constants: the address of its first byte among them."""
    copy_of: tuple["Occupant", ...] = ()
    """For a tensor that the runtime copies to or from a stream's scratch memory."""


class Portion(NamedTuple):
    """What one operation computes of its layer's output."""

    moment: int
    corner: Box
    shape: Box
    operation: Operation | None


@dataclass(eq=False)
class StreamLayer:
    """Operations that make one tensor, a copy by DMA, or an operator on the CPU."""

    index: int
    operator: int
    """The file's operator that holds it."""
    first: int
    last: int
    chain: Sequence[Operation] = ()
    """Its first operation and, on a U85, those that take its results without going through memory."""
    node: Node | None = None
    """Only on the CPU."""
    label: int | None = None
    """The source model's operator, if the compiler has said which."""
    inputs: dict[Occupant, None] = field(default_factory=dict)
    outputs: list[Occupant] = field(default_factory=list)
    portions: list[Portion] = field(default_factory=list)
    weights: set[Span] = field(default_factory=set)
    """Among the constants: encoded weights, and scale records."""
    constants: set[Span] = field(default_factory=set)
    """Its other constants: tables and operands."""
    is_rolling: bool = False
    """Its later rows overwrite its earlier ones."""
    next_corners: dict[int, Box] = field(default_factory=dict)
    """By address, the place in its output of an operation that would continue it."""
    weights_by_channel: dict[int, Hashable] = field(default_factory=dict)
    tops: dict[tuple[int, int], int] = field(default_factory=dict)
    """By column and channel, the address of the first row."""

    @property
    def shape(self) -> Box:
        height, width, depth = (
            max(portion.corner[axis] + portion.shape[axis] for portion in self.portions) for axis in range(3)
        )
        return height, width, depth


class Candidate(NamedTuple):
    """An operation or a DMA, as far as it decides the layer."""

    settings: Hashable
    output: FeatureMap
    span: Span
    inputs: Collection[Occupant]
    weights: Hashable


def settings_of(chain: Sequence[Operation]) -> Hashable:
    """What all the stripes of a layer have in common."""
    ifm, ofm = chain[0].ifm, chain[-1].ofm
    arithmetic = [_without_position(operation.arithmetic) for operation in chain]
    return (*arithmetic, ifm.dtype, ifm.strides, ofm.region, ofm.dtype, ofm.strides, ofm.bricks)


@lru_cache(maxsize=1024)
def _without_position(arithmetic: Arithmetic) -> Arithmetic:
    window, table = arithmetic.window._replace(padding=Pads()), None if arithmetic.table is None else 0
    return arithmetic._replace(window=window, table=table, resize=None)


class OpenLayers:
    """The layers of one stream that an operation could still continue."""

    def __init__(self) -> None:
        self._by_settings: dict[Hashable, list[StreamLayer]] = {}
        self._latest: StreamLayer | None = None

    def continued(self, candidate: Candidate) -> tuple[StreamLayer, Box] | None:
        """The layer, and the corner of the operation's part in its output."""
        for layer in reversed(self._by_settings.get(candidate.settings, ())):
            if _reads_the_same(layer, candidate.inputs) and (corner := self._corner(layer, candidate)):
                return layer, corner
        return None

    def open(self, layer: StreamLayer, candidate: Candidate) -> None:
        alike = self._by_settings.setdefault(candidate.settings, [])
        alike.append(layer)
        del alike[:-_MOST_CANDIDATES]

    def add(self, layer: StreamLayer, portion: Portion, candidate: Candidate) -> None:
        output = candidate.output
        (row, column, channel), (height, width, depth) = portion.corner, portion.shape
        down, across, inwards = output.strides
        top = layer.tops.setdefault((column, channel), output.address)
        layer.is_rolling |= row > 0 and output.address == top
        below = output.address + height * down
        if output.tiles and output.tiles.height < height:
            layer.is_rolling, below = True, output.tiles.addresses[1] + (height - output.tiles.height) * down
        corners = layer.next_corners
        corners.pop(output.address, None)
        # A vector that is written again in the same place is a step of a recurrent layer, and not a row.
        if height * width > 1:
            corners[top] = row + height, column, channel
        corners[below] = row + height, column, channel
        if row == 0:
            size = output.element_bytes
            if output.bricks:
                has_columns = (column + width) * BRICK_DEPTH * size < inwards
                has_channels = (channel + depth) // BRICK_DEPTH * inwards < down and not depth % BRICK_DEPTH
                across, deeper = BRICK_DEPTH * size, depth // BRICK_DEPTH * inwards
            else:
                has_columns, has_channels = (
                    (column + width) * across < down,
                    (channel + depth) * size < across,
                )
                deeper = depth * size
            if has_columns:
                corners[output.address + width * across] = row, column + width, channel
            if has_channels:
                corners[output.address + deeper] = row, column, channel + depth
        layer.weights_by_channel.setdefault(channel, candidate.weights)
        layer.portions.append(portion)
        layer.last, self._latest = portion.moment, layer

    def _corner(self, layer: StreamLayer, candidate: Candidate) -> Box | None:
        corner = layer.next_corners.get(candidate.output.address)
        if corner is None and layer is self._latest:
            # A transposition or a batch goes on in no fixed direction. Its parts are counted as rows.
            written, last = layer.outputs[0], layer.portions[-1]
            touches = candidate.span[0] <= written.end and written.start <= candidate.span[1]
            if touches and last.shape[1:] == candidate.output.shape[1:]:
                corner = last.corner[0] + last.shape[0], *last.corner[1:]
        if corner and layer.weights_by_channel.get(corner[2], candidate.weights) == candidate.weights:
            return corner
        return None


def _reads_the_same(layer: StreamLayer, inputs: Collection[Occupant]) -> bool:
    """What began after the layer did may depend on it, and so cannot be its input."""
    if any(contents.first >= layer.first and not contents.copy_of for contents in inputs):
        return False
    return not layer.inputs.keys().isdisjoint(inputs) if inputs else not layer.inputs
