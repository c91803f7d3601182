"""The registers that a command stream sets, field by field. The decoder and the packer both use this table.

A command is one word, with its code in the low half and a parameter in the high half. If the code has the
bit `LONG`, a second word follows. A register keeps its value until it is set again. Here that value is the
parameter, or for a long command the second word with the parameter above it, from bit 32.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, NamedTuple

from npuviz.compiler.targets.ethos_u.operation import OperationKind as Kind, Rounding

LONG = 0x4000
Registers = dict[int, int]
"""Values by code."""


class Opcode(IntEnum):
    """The commands that act, and set no register."""

    STOP = 0x00
    INTERRUPT = 0x01
    CONVOLUTION = 0x02
    DEPTHWISE = 0x03
    POOL = 0x05
    ELEMENTWISE = 0x06
    RESIZE = 0x07
    DMA = 0x10
    DMA_WAIT = 0x11
    KERNEL_WAIT = 0x12
    COUNTER_MASK = 0x13
    BRANCH = LONG | 0x100


def _modes(opcode: Opcode, first: int, names: str) -> dict[tuple[int, int], Kind]:
    return {(opcode, mode): Kind(name) for mode, name in enumerate(names.split(), first)}


U55_KINDS = {
    **_modes(Opcode.CONVOLUTION, 0, "convolution"),
    **_modes(Opcode.DEPTHWISE, 0, "depthwise"),
    **_modes(Opcode.POOL, 0, "max_pool average_pool depth_sum"),
    **_modes(Opcode.ELEMENTWISE, 0, "mul add sub min max leaky_relu abs clz shr shl"),
}
"""By opcode and parameter. The U65 has the same."""
U85_KINDS = {
    **U55_KINDS,
    **_modes(Opcode.CONVOLUTION, 1, "matmul"),
    **_modes(Opcode.POOL, 3, "sum_pool null_pool min_pool argmax_x argmax_y"),
    **_modes(Opcode.ELEMENTWISE, 10, "lsr div"),
    **_modes(Opcode.ELEMENTWISE, 16, "equal not_equal greater_equal greater"),
    **_modes(Opcode.ELEMENTWISE, 33, "and or xor not"),
    **_modes(Opcode.ELEMENTWISE, 42, "and_not"),
    **_modes(Opcode.RESIZE, 0, "resize_bilinear resize_replicate resize_nearest"),
}


class FieldError(ValueError):
    """A value that a field cannot hold, or bits that have no meaning."""


FIELDS: list["Field"] = []


class Field:
    """Some bits of a register. `least` is the value that 0 stands for; `meanings` names each value."""

    __slots__ = ("code", "encodings", "families", "least", "low", "mask", "meanings", "name", "sign")

    def __init__(
        self,
        name: str,
        code: int,
        low: int = 0,
        bits: int = 16,
        *,
        least: int = 0,
        signed: bool = False,
        meanings: Mapping[int, Any] | tuple[Any, ...] | None = None,
        families: str = "u55 u65 u85",
    ) -> None:
        self.name, self.code, self.low, self.least, self.families = name, code, low, least, families
        self.mask, self.sign = (1 << bits) - 1, signed << bits - 1
        self.meanings = dict(enumerate(meanings)) if isinstance(meanings, tuple) else meanings
        self.encodings = self.meanings and {meaning: bits for bits, meaning in self.meanings.items()}
        FIELDS.append(self)

    def read(self, registers: Registers) -> Any:
        bits = registers[self.code] >> self.low & self.mask
        if self.meanings is None:
            return (bits ^ self.sign) - self.sign + self.least
        if bits not in self.meanings:
            raise FieldError(f"the {self.name} is {bits}, which npuviz does not know")
        return self.meanings[bits]

    def write(self, registers: Registers, value: Any) -> None:
        """Into a register that starts empty."""
        if self.encodings:
            bits = self.encodings.get(value)
        else:
            bits = int(value) - self.least
            bits = bits & self.mask if 0 <= bits + self.sign <= self.mask else None
        if bits is None:
            raise FieldError(f"the {self.name} cannot be {value}")
        registers[self.code] = registers.get(self.code, 0) | bits << self.low


_FLAG = (False, True)
_U55, _U65, _U85 = "u55 u65", "u65", "u85"


def _flag(name: str, code: int, bit: int, families: str = "u55 u65 u85") -> Field:
    return Field(name, code, bit, 1, meanings=_FLAG, families=families)


def _size(name: str, code: int, bits: int = 16, families: str = "u55 u65 u85") -> Field:
    return Field(name, code, bits=bits, least=1, families=families)


def _address(name: str, code: int, families: str = "u55 u65 u85", signed: bool = False) -> Field:
    return Field(name, LONG | code, bits=40, signed=signed, families=families)


class MapFields(NamedTuple):
    """Each of the three feature maps has these."""

    region: Field
    bases: tuple[Field, ...]
    strides: tuple[Field, ...]
    tile_height: Field
    right_tile_height: Field
    tile_width: Field
    zero_point: Field
    signed: Field
    element_bits: Field
    bricks: Field
    storage: Field


def _map_fields(name: str, short: int, long: int, zero_point: int, precision: int, bits_at: int) -> MapFields:
    axes = {"row": 5, "pixel": 4, "brick": 6}
    storages = {0: "memory", 2: "chained", 3: "none"}
    return MapFields(
        Field(f"{name} region", short + 0xF, bits=3),
        tuple(_address(f"{name} address of tile {tile}", long + tile) for tile in range(4)),
        tuple(_address(f"{name} {axis} stride", long + code, signed=True) for axis, code in axes.items()),
        _size(f"{name} tile height", short + 0xB),
        _size(f"{name} right tile height", short + 0xC),
        _size(f"{name} tile width", short + 0xA),
        Field(f"{name} zero point", zero_point),
        _flag(f"{name} sign", precision, 0),
        Field(f"{name} element size", precision, bits_at, 2, meanings=(8, 16, 32, 64)),
        Field(f"{name} brick layout", precision, 6, 2, meanings=_FLAG),
        Field(f"{name} storage", precision, 14, 2, meanings=storages, families=_U85),
    )


IFM = _map_fields("IFM", 0x100, 0x00, 0x109, 0x105, bits_at=2)
IFM2 = _map_fields("IFM2", 0x180, 0x80, 0x189, 0x185, bits_at=2)
OFM = _map_fields("OFM", 0x110, 0x10, 0x118, 0x114, bits_at=1)
IFM_DEPTH = _size("IFM depth", 0x104)
OFM_SHAPE = _size("OFM height", 0x112), _size("OFM width", 0x111), _size("OFM depth", 0x113)
BLOCK = _size("block height", 0x116, 7), _size("block width", 0x115, 7), _size("block depth", 0x117, 10)
BLOCK_DEPENDENCY = Field("block dependency", 0x12F, bits=3)
CORES = _size("number of cores", 0x123, 1, _U55)

# The window. Pairs are down, then across.
PADDING = (
    Field("top padding", 0x100, bits=7),
    Field("bottom padding", 0x103, bits=8),
    Field("left padding", 0x101, bits=7),
    Field("right padding", 0x102, bits=8),
)
UPSCALE = Field("upscaling", 0x107, bits=2, meanings=(None, "nearest", "zeros"))
KERNEL_EXTENT = _size("kernel height", 0x121), _size("kernel width", 0x120)
STRIDE_LOW = _flag("low bit of the stride down", 0x122, 1), _flag("low bit of the stride across", 0x122, 0)
STRIDE_HIGH = _flag("high bit of the stride down", 0x122, 9), _flag("high bit of the stride across", 0x122, 6)
DILATION = (
    Field("dilation down", 0x122, 4, 1, meanings=(1, 2)),
    Field("dilation across", 0x122, 3, 1, meanings=(1, 2)),
)
PART_KERNEL = _flag("part-kernel order", 0x122, 2)
SUBKERNEL = Field("sub-kernel size", 0x122, 5, 1, meanings=(8,))


class RangeFields(NamedTuple):
    address: Field
    length: Field


def _range_fields(name: str, code: int, length_bits: int, families: str = "u55 u65 u85") -> RangeFields:
    length = Field(f"{name} length", LONG | code + 1, bits=length_bits, families=families)
    return RangeFields(_address(f"{name} address", code, families), length)


WEIGHT_REGION = Field("weight region", 0x128, bits=3)
WEIGHTS = (
    _range_fields("weight", 0x20, 32),
    _range_fields("second weight", 0x90, 32),
    _range_fields("third weight", 0x92, 32, _U85),
    _range_fields("fourth weight", 0x94, 32, _U85),
)
SCALE_REGION = Field("scale region", 0x129, bits=3)
SCALES = _range_fields("scale", 0x22, 20), _range_fields("second scale", 0x92, 20, _U55)


class ScaleFields(NamedTuple):
    multiplier: Field
    shift: Field
    early_rounding: Field
    """By how many bits the first of two roundings comes before bit 31."""
    rounding: Field


def _scale_fields(name: str, code: int) -> ScaleFields:
    roundings = tuple(map(Rounding, "double natural double_upwards away_from_zero truncate floor".split()))  # noqa: SIM905
    return ScaleFields(
        Field(f"{name} multiplier", LONG | code, 0, 32),
        Field(f"{name} shift", LONG | code, 32, 6),
        Field(f"{name} first rounding", LONG | code, 38, 5, families=_U85),
        Field(f"{name} rounding", LONG | code, 45, 3, meanings=roundings, families=_U85),
    )


OUTPUT_SCALE = _scale_fields("output", 0x24)
A_SCALE = _scale_fields("first operand's", 0x25)
B_SCALE = _scale_fields("second operand's", 0x26)
GLOBAL_SCALE = _flag("global scale", 0x114, 8)
CLAMP = Field("lower clamp", 0x126), Field("upper clamp", 0x127)

DMA_SOURCE = _address("DMA source", 0x30)
DMA_DESTINATION = _address("DMA destination", 0x31)
DMA_LENGTH = _address("DMA length", 0x32)
DMA_REGIONS = Field("DMA source region", 0x130, bits=3), Field("DMA destination region", 0x131, bits=3)
DMA_IN_SHRAM = _flag("DMA from SHRAM", 0x130, 8), _flag("DMA to SHRAM", 0x131, 8)
DMA_DIMENSIONS = (
    Field("DMA source's dimensions", 0x130, 9, 2, meanings=(1, 2, 3)),
    Field("DMA destination's dimensions", 0x131, 9, 2, meanings=(1, 2, 3), families=_U55),
)
DMA_COUNTS = Field("DMA row count", 0x132), Field("DMA plane count", 0x133)
DMA_SKIPS = _address("DMA row skip", 0x33, _U65, True), _address("DMA plane skip", 0x34, _U65, True)

# The U55 and U65 only.
_ROUNDINGS = (Rounding.DOUBLE, Rounding.TRUNCATE, Rounding.NATURAL)
U55_ROUNDING = Field("rounding", 0x114, 14, 2, meanings=_ROUNDINGS, families=_U55)
U55_OPERAND_ROUNDING = Field("operand rounding", 0x105, 14, 2, meanings=_ROUNDINGS, families=_U55)
U55_FINE_OPERAND = Field("operand to scale", 0x105, 8, 2, meanings=(None, "a", "b"), families=_U55)
U55_BROADCAST = tuple(
    _flag(f"broadcast in {axis}", 0x180, bit, _U55) for bit, axis in enumerate(("height", "width", "depth"))
)
U55_SWAPPED = _flag("operand swap", 0x180, 6, _U55)
U55_USES_SCALAR = _flag("scalar operand", 0x180, 7, _U55)
U55_SCALAR = Field("scalar", 0x181, families=_U55)
_ACTIVATIONS = {0: None, 3: "tanh", 4: "sigmoid"} | {16 + slot: slot for slot in range(8)}
U55_ACTIVATION = Field("activation", 0x125, 0, 5, meanings=_ACTIVATIONS, families=_U55)
_FORCED_RANGES = {0: None, 2: "uint8", 3: "int8", 5: "int16"}
U55_FORCED_RANGE = Field("forced range", 0x125, 12, 3, meanings=_FORCED_RANGES, families=_U55)
U55_ACCUMULATOR_BITS = Field("accumulator size", 0x124, 0, 2, meanings=(32, 40, 16), families=_U55)
U55_INPUT_END = Field("end of the input buffer", 0x10D, bits=6, families=_U55)
U55_ACCUMULATOR_START = Field("start of the accumulators", 0x12D, bits=6, families=_U55)
U55_INPUT2_START = Field("start of the second input buffer", 0x18D, bits=6, families=_U55)

# The U85 only.
_BROADCASTS = {bits: (bits & 1, bits >> 1 & 1, bits >> 2) for bits in range(8)} | {8: "scalar"}
U85_BROADCAST = (
    Field("IFM broadcast", 0x108, bits=4, meanings=_BROADCASTS, families=_U85),
    Field("IFM2 broadcast", 0x180, bits=4, meanings=_BROADCASTS, families=_U85),
)
U85_SCALAR = Field("scalar", LONG | 0x27, bits=32, signed=True, families=_U85)
U85_REVERSE = Field("reversal", 0x114, 9, 2, meanings=(None, 0, 1, 2), families=_U85)
_TRANSPOSES = {0: (0, 1, 2), 1: (1, 0, 2), 2: (0, 2, 1), 3: (1, 2, 0), 6: (2, 0, 1), 7: (2, 1, 0)}
U85_TRANSPOSE = Field("transposition", 0x114, 11, 3, meanings=_TRANSPOSES, families=_U85)
_LOOKUPS = {
    0: None,
    1: ("uint8", 1, None),
    4: ("int8", 1, None),
    5: ("int8", 2, None),
    7: ("int8", 4, None),
    8: ("int16", 8, None),
    9: ("int16", 8, None),
    10: ("int16", 8, "tanh"),
    11: ("int16", 8, "sigmoid"),
}
U85_LOOKUP = Field("activation", 0x125, 0, 5, meanings=_LOOKUPS, families=_U85)
"""The index's type, the slots that the table takes, and the function that it is read as."""
U85_TABLE = Field("table", 0x125, 5, 3, families=_U85)
U85_UNCLAMPED = _flag("clamp switch", 0x125, 12, _U85)
U85_ACCUMULATOR_BITS = Field("accumulator size", 0x124, 0, 2, meanings=(32, 48), families=_U85)
U85_SUMS_FROM = Field("accumulator source", 0x124, 4, 2, meanings=("zero", "kept", "input2"), families=_U85)
U85_KEEPS_SUMS = _flag("accumulator output", 0x124, 6, _U85)
_MICROBLOCKS = ((1, 1), (1, 2), (1, 4), (2, 2), (2, 4), (4, 4))
U85_MICROBLOCK = Field("microblock", 0x124, 8, 3, meanings=_MICROBLOCKS, families=_U85)
U85_FAST_WEIGHTS = _flag("fast weight format", 0x12E, 0, _U85)
U85_SPARSE_WEIGHTS = _flag("weight sparsity", 0x12E, 4, _U85)


class ResizeFields(NamedTuple):
    unit: Field
    whole_step: Field
    part_step: Field
    offset: Field


U85_RESIZE = tuple(
    ResizeFields(
        _size(f"resize unit {axis}", 0x12A + number, 11, _U85),
        Field(f"resize step {axis}", LONG | 0x96 + number, 32, 4, families=_U85),
        Field(f"resize remainder {axis}", LONG | 0x96 + number, 0, 11, families=_U85),
        Field(f"resize offset {axis}", 0x12C + number, bits=12, signed=True, families=_U85),
    )
    for axis, number in (("down", 1), ("across", 0))
)
U85_DMA_STRIDES = tuple(
    (
        _address(f"DMA source {step} stride", 0x33 + level, _U85, True),
        _address(f"DMA destination {step} stride", 0x35 + level, _U85, True),
    )
    for level, step in enumerate(("row", "plane"))
)
U85_DMA_INDEXED = _flag("DMA gather", 0x130, 11, _U85), _flag("DMA scatter", 0x131, 11, _U85)
U85_DMA_INDEX_REGION = Field("DMA index region", 0x134, bits=3, families=_U85)
U85_DMA_INDEX_ADDRESS = _address("DMA index address", 0x37, _U85)
U85_DMA_HIGHEST_INDEX = Field("DMA index limit", LONG | 0x38, bits=31, families=_U85)
U85_DMA_INDEX_SKIP = _address("DMA index skip", 0x39, _U85, True)


def cleared_registers(family: str) -> Registers:
    """Every register that this family has."""
    return {field.code: 0 for field in FIELDS if family in field.families}


def to_signed(bits: int, dtype: str) -> int:
    """A zero point, clamp or scalar has 16 bits, with a sign if its type has one."""
    return bits if dtype.startswith("u") else (bits ^ 0x8000) - 0x8000


def from_signed(value: int, dtype: str) -> int:
    if to_signed(value & 0xFFFF, dtype) != value:
        raise FieldError(f"{value} does not fit a 16-bit register for {dtype}")
    return value & 0xFFFF
