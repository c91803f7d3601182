"""What an Ethos-U is told to do, as plain records with no register encoding in them.

Lowering makes an `Arithmetic`, which says what one operation computes. An `Operation` adds where its data
lies and how the work is cut into blocks. A command stream is a sequence of operations, DMAs and waits.
These are named tuples because a stream can hold tens of thousands.

Shapes and blocks are (height, width, depth). IFM and OFM are the input and output feature maps.
"""

from collections.abc import Iterator
from enum import StrEnum
from typing import Literal, NamedTuple

from npuviz.compiler.ops.window import Pads
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Box

SHRAM = -1
"""In place of a region's number: the NPU's own RAM, into which tables are loaded."""
TABLE_SLOT_BYTES = 256
IN_ORDER = (0, 1, 2)
"""The axes of an output that is not transposed."""
ELEMENT_BYTES = {f"{sign}int{8 * size}": size for sign in ("", "u") for size in (1, 2, 4, 8)}


class OperationKind(StrEnum):
    CONVOLUTION = "convolution"
    DEPTHWISE = "depthwise"
    MAX_POOL = "max_pool"
    AVERAGE_POOL = "average_pool"
    """A sum, which the scale must divide, unless `Arithmetic.divides`."""
    DEPTH_SUM = "depth_sum"
    MUL = "mul"
    ADD = "add"
    SUB = "sub"
    MIN = "min"
    MAX = "max"
    LEAKY_RELU = "leaky_relu"
    ABS = "abs"
    CLZ = "clz"
    SHR = "shr"
    SHL = "shl"
    # The rest are the U85's.
    MATMUL = "matmul"
    """A convolution whose weights are the second input."""
    SUM_POOL = "sum_pool"
    MIN_POOL = "min_pool"
    NULL_POOL = "null_pool"
    """Adds nothing to the accumulators, so that only the output stage acts."""
    ARGMAX_X = "argmax_x"
    ARGMAX_Y = "argmax_y"
    RESIZE_BILINEAR = "resize_bilinear"
    RESIZE_REPLICATE = "resize_replicate"
    RESIZE_NEAREST = "resize_nearest"
    LSR = "lsr"
    DIV = "div"
    EQUAL = "equal"
    NOT_EQUAL = "not_equal"
    GREATER_EQUAL = "greater_equal"
    GREATER = "greater"
    AND = "and"
    OR = "or"
    XOR = "xor"
    NOT = "not"
    AND_NOT = "and_not"


def _kinds(names: str) -> frozenset[OperationKind]:
    return frozenset(map(OperationKind, names.split()))


WEIGHTED = _kinds("convolution depthwise")
ACROSS_DEPTH = _kinds("convolution matmul depth_sum")
"""Each output depends on all input channels."""
POOLS = _kinds("max_pool average_pool depth_sum sum_pool min_pool null_pool argmax_x argmax_y")
RESIZES = _kinds("resize_bilinear resize_replicate resize_nearest")
UNARY = _kinds("leaky_relu abs clz not")
BINARY = _kinds(
    "mul add sub min max shr shl lsr div equal not_equal greater_equal greater and or xor and_not"
)
ELEMENTWISE = UNARY | BINARY


class Rounding(StrEnum):
    DOUBLE = "double"
    """As TensorFlow Lite: to nearest at bit 31, then again, with halves away from zero."""
    NATURAL = "natural"
    """To nearest, with halves upwards."""
    TRUNCATE = "truncate"
    """Towards zero."""
    # The rest are the U85's.
    DOUBLE_UPWARDS = "double_upwards"
    AWAY_FROM_ZERO = "away_from_zero"
    FLOOR = "floor"


class Scale(NamedTuple):
    """multiplier / 2**shift. The multiplier has 32 bits and no sign, the shift 6 bits."""

    multiplier: int = 1
    shift: int = 0


class OperandScale(NamedTuple):
    """What an elementwise operand is multiplied by first.

    The U55 and U65 scale only to add or subtract, and in two ways: both operands by whole numbers of
    16 bits, or as `fine_operand_scales` gives.
    """

    multiplier: int = 1
    shift: int = 0
    rounding: Rounding = Rounding.DOUBLE
    first_rounding_bit: int = 31


def fine_operand_scales(scale: Scale, input_bits: int) -> tuple[OperandScale, OperandScale]:
    """For an add on the U55 or U65: the scale of the operand that takes `scale`, then that of the other.

    The other is always multiplied by 2**19 (8-bit inputs) or 2**14 (16-bit), which is TensorFlow Lite's
    left shift of 20 or 15 times its multiplier of one half. `scale` must include that left shift too.
    """
    left_shift = 20 if input_bits == 8 else 15
    return OperandScale(*scale, Rounding.DOUBLE, 31 - left_shift), OperandScale(1 << left_shift - 1)


def clamp_limits(dtype: str) -> tuple[int, int]:
    """The widest clamp that the registers hold for this type."""
    count = 1 << 8 * min(ELEMENT_BYTES[dtype], 2)
    return (0, count - 1) if dtype.startswith("u") else (-count // 2, count // 2 - 1)


class Window(NamedTuple):
    size: tuple[int, int] = (1, 1)
    """Taps down and across, without dilation."""
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    padding: Pads = Pads()
    """Counted after any upscaling. Only what the windows really cover."""
    upscale: Literal["nearest", "zeros"] | None = None
    """Doubles the input's height and width first: each pixel is repeated, or is followed by a zero."""

    @property
    def extent(self) -> tuple[int, int]:
        """The size with dilation."""
        return (self.size[0] - 1) * self.dilation[0] + 1, (self.size[1] - 1) * self.dilation[1] + 1

    def input_size(self, height: int, width: int) -> tuple[int, int]:
        """The rows and columns that the hardware reads for an output of this size."""
        top, bottom, left, right = self.padding
        rows = (height - 1) * self.stride[0] + (self.size[0] - 1) * self.dilation[0] + 1 - top - bottom
        columns = (width - 1) * self.stride[1] + (self.size[1] - 1) * self.dilation[1] + 1 - left - right
        return ((rows + 1) // 2, (columns + 1) // 2) if self.upscale else (rows, columns)


class ResizeAxis(NamedTuple):
    """Output i samples the input at (i * step + offset) / unit."""

    unit: int
    step: int
    offset: int


class Arithmetic(NamedTuple):
    """One operation: subtract the inputs' zero points, combine, add the bias, scale and round, add the
    output's zero point, clamp, look up.

    A product of 32-bit inputs uses only the shift of its scale. On the U55 and U65 so does any elementwise
    operation with a 32-bit input or output, and its operands are not scaled. There a 32-bit output also takes
    neither zero point nor clamp, unless its range is forced.
    """

    kind: OperationKind
    window: Window = Window()
    input_zero_point: int = 0
    input2_zero_point: int = 0
    output_zero_point: int = 0
    scale: Scale | None = None
    """One scale for all channels. See `takes_records` for None. A leaky ReLU on the U55 or U65 applies it
    to negative values only."""
    rounding: Rounding = Rounding.DOUBLE
    a_scale: OperandScale = OperandScale()
    b_scale: OperandScale = OperandScale()
    """For the operands of `a + b`, after any swap. A leaky ReLU on the U85 applies `b_scale` below zero."""
    swapped: bool = False
    """The second input is operand a. On the U55 and U65 only the second can be broadcast."""
    scalar: int | None = None
    """Stands for the last input, as stored: its zero point is still to be subtracted."""
    clamp: tuple[int, int] | None = None
    """As stored, within 16 bits. None is the whole range."""
    forced_range: str | None = None
    """The type that is clamped to and looked up, when it is narrower than the output's."""
    table: int | None = None
    """The first slot of the table to look up in, 0 to 7."""
    function: Literal["tanh", "sigmoid"] | None = None
    """Built into the U55 and U65. On the U85, a way to read the table."""
    # The rest are the U85's.
    u85: bool = False
    sums_from: Literal["zero", "kept", "input2"] = "zero"
    """What the accumulators start with."""
    keeps_sums: bool = False
    """The result stays in the accumulators, and nothing is written."""
    resize: tuple[ResizeAxis, ResizeAxis] | None = None
    transpose: tuple[int, int, int] = IN_ORDER
    reverse: int | None = None
    """The output is written with its axes in another order, or with one backwards."""

    @property
    def divides(self) -> bool:
        """Whether the hardware divides by the number of inputs in each window, in place of any scale."""
        return self.kind is OperationKind.AVERAGE_POOL and (self.u85 or any(self.window.padding))

    @property
    def takes_records(self) -> bool:
        """Whether each channel has its own bias and scale. If not, and `scale` is None, nothing is scaled."""
        if self.scale is not None or self.kind in ELEMENTWISE or self.divides:
            return False
        return self.u85 or self.kind is not OperationKind.MAX_POOL


class AddressRange(NamedTuple):
    region: int
    address: int
    length: int

    @property
    def end(self) -> int:
        return self.address + self.length


class Tiles(NamedTuple):
    """A feature map in up to four pieces. Coordinates restart in each, and an unused one has address 0.

        +--- width ---+-------+
        | 0    height |   1   | right_height
        +-------------+       |
        | 2           +-------+
        |             |   3   |

    A rolling buffer that wraps is tiles 0 and 2.
    """

    height: int
    right_height: int
    width: int
    addresses: tuple[int, int, int]
    """Of tiles 1 to 3."""


class FeatureMap(NamedTuple):
    """The part of a tensor that one operation reads or writes."""

    region: int
    address: int
    dtype: str
    shape: Box
    """An input that is broadcast has size 1 on those axes."""
    strides: Box
    """Bytes to the next row, the next pixel, and the next channel (NHWC) or brick of 16 channels.
    The hardware fixes the last for NHWC, and the second for bricks."""
    bricks: bool = False
    tiles: Tiles | None = None
    chained: bool = False
    """Never in memory (U85): `region` names a buffer inside the NPU."""

    @classmethod
    def dense(
        cls,
        region: int,
        address: int,
        dtype: str,
        shape: Box,
        bricks: bool = False,
        within: Box | None = None,
    ) -> "FeatureMap":
        """With the strides of a tensor of shape `within`, by default its own."""
        _, width, depth = within or shape
        size = ELEMENT_BYTES[dtype]
        if not bricks:
            return cls(region, address, dtype, shape, (width * depth * size, depth * size, size))
        brick = BRICK_DEPTH * size
        strides = (width * brick * -(-depth // BRICK_DEPTH), brick, width * brick)
        return cls(region, address, dtype, shape, strides, True)

    @property
    def element_bytes(self) -> int:
        return ELEMENT_BYTES[self.dtype]

    def wrapped(self, rows: int, address: int) -> "FeatureMap":
        """In a rolling buffer: after so many rows, the rest start at `address`."""
        if rows >= self.shape[0]:
            return self
        return self._replace(tiles=Tiles(rows, rows, self.shape[1], (0, address, 0)))

    def pieces(self) -> Iterator[tuple[int, int, "FeatureMap"]]:
        """Each tile in use: its first row and column, and itself as a feature map without tiles."""
        if self.tiles is None:
            yield 0, 0, self
            return
        height, width, depth = self.shape
        left_rows, right_rows, left_columns, addresses = self.tiles
        for address, top, bottom, left, right in (
            (self.address, 0, left_rows, 0, left_columns),
            (addresses[0], 0, right_rows, left_columns, width),
            (addresses[1], left_rows, height, 0, left_columns),
            (addresses[2], right_rows, height, left_columns, width),
        ):
            shape = (min(bottom, height) - top, min(right, width) - left, depth)
            if min(shape) > 0:
                yield (
                    top,
                    left,
                    FeatureMap(self.region, address, self.dtype, shape, self.strides, self.bricks),
                )

    def spans(self) -> list[AddressRange]:
        """For each tile, from its lowest byte to its highest. Other data may lie between its rows."""
        if self.chained:
            return []
        if self.tiles:
            return [span for _, _, piece in self.pieces() for span in piece.spans()]
        height, width, depth = self.shape
        size = ELEMENT_BYTES[self.dtype]
        down, across = (height - 1) * self.strides[0], (width - 1) * self.strides[1]
        low, high = min(down, 0) + min(across, 0), max(down, 0) + max(across, 0)
        if self.bricks and depth > BRICK_DEPTH:
            last, channel = divmod(depth - 1, BRICK_DEPTH)
            step = self.strides[2]
            low += min(last * step, 0)
            high += max(last * step + (channel + 1) * size, max((last - 1) * step, 0) + BRICK_DEPTH * size)
        else:
            high += depth * size
        return [AddressRange(self.region, self.address + low, high - low)]


class ShramLayout(NamedTuple):
    """How a U55 or U65 shares out its SHRAM for one operation, in banks of 1 KiB."""

    input_end: int
    accumulator_start: int
    input2_start: int | None = None
    """Only with a second input in memory."""


class Operation(NamedTuple):
    arithmetic: Arithmetic
    ifm: FeatureMap
    ofm: FeatureMap
    ifm2: FeatureMap | None = None
    weights: tuple[AddressRange, ...] = ()
    """One stream for each core or weight decoder. One that has no channels has length 0."""
    scales: tuple[AddressRange, ...] = ()
    """The scale records: a list for each core of a U55 or U65, and one list on the U85."""
    block: Box = (1, 1, 1)
    """The outputs that are computed at a time. The order of the weights depends on its depth."""
    part_kernel: bool = False
    """The weights are in part-kernel order, and not depth first."""
    shram: ShramLayout | None = None
    accumulator_bits: int = 32
    block_dependency: int = 0
    """How many jobs of the previous operation may be unfinished when this one starts to read."""
    offset: int = 0
    """Of the word that starts it, in bytes from the start of the stream."""
    # The rest are the U85's.
    microblock: tuple[int, int] | None = None
    sparse_weights: bool = False
    fast_weights: bool = False

    @property
    def output_shape(self) -> Box:
        """As computed, before any transposition."""
        order = self.arithmetic.transpose
        if order == IN_ORDER:
            return self.ofm.shape
        return self.ofm.shape[order.index(0)], self.ofm.shape[order.index(1)], self.ofm.shape[order.index(2)]

    @property
    def inputs(self) -> tuple[FeatureMap, ...]:
        return (self.ifm,) if self.ifm2 is None else (self.ifm, self.ifm2)


class DmaRepeat(NamedTuple):
    count: int  # type: ignore[assignment]
    source_stride: int
    destination_stride: int


class DmaIndex(NamedTuple):
    """A list of 32-bit row numbers for one side of a DMA (U85): a gather or a scatter."""

    side: Literal["source", "destination"]
    region: int
    address: int
    highest: int
    skip: int = 0
    """Bytes from one outer repeat's list to the next."""


class Dma(NamedTuple):
    source: AddressRange
    destination: AddressRange
    offset: int = 0
    repeats: tuple[DmaRepeat, ...] = ()
    """For a strided copy, innermost first. The ranges are then its first row."""
    indices: DmaIndex | None = None

    @property
    def total_bytes(self) -> int:
        total = self.source.length
        for repeat in self.repeats:
            total *= repeat.count
        return total


class Wait(NamedTuple):
    """Holds the stream until no more than `outstanding` DMAs, or operations, are unfinished."""

    on: Literal["dma", "operation"]
    outstanding: int = 0
    offset: int = 0


Instruction = Operation | Dma | Wait
