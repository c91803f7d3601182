"""The Ethos-U configurations, as Vela's architecture description gives them."""

from typing import Literal, NamedTuple

from npuviz.frozen import frozen
from npuviz.text.units import KIB

Family = Literal["u55", "u65", "u85"]
Box = tuple[int, int, int]

BRICK_DEPTH = 16
LONGEST_SIDE = 1 << 16
"""Of a feature map, on each axis."""
LONGEST_STRIDE = 3
"""On the U55 and U65."""
RECORD_BYTES = 10
"""Of an output channel's scale record: a 40-bit bias, a 32-bit scale and a shift."""
FLATTENS_BELOW = 8
"""Vela regroups the elements of a shallower tensor into full bricks for elementwise work."""


class Readers(NamedTuple):
    """A figure for each of the units that read from a memory on their own."""

    streams: float
    """The DMA, and the inputs of work that does not use the MAC array."""
    windows: float
    """The inputs of the MAC array."""
    weights: float
    scales: float


class U85Buffers(NamedTuple):
    """In bytes."""

    inputs: int
    accumulators: int
    outputs: int
    readers: Readers
    """How much each can have asked for and not yet used."""


_U85_BUFFERS = {
    128: U85Buffers(8 * KIB, 8 * KIB, 2 * KIB, Readers(1024, 1664, 2048, 256)),
    256: U85Buffers(16 * KIB, 16 * KIB, 2 * KIB, Readers(1664, 2048, 2048, 256)),
    512: U85Buffers(16 * KIB, 32 * KIB, 4 * KIB, Readers(2048, 2048, 4096, 256)),
    1024: U85Buffers(16 * KIB, 64 * KIB, 4 * KIB, Readers(4096, 4096, 6656, 256)),
    2048: U85Buffers(32 * KIB, 128 * KIB, 8 * KIB, Readers(4096, 4096, 8192, 256)),
}


@frozen
class Accelerator:
    family: Family
    macs: int
    microblocks: tuple[Box, ...]
    """The outputs (height, width, depth) that the MAC array can work on in one cycle, 8 products each."""
    output_lanes: int
    """How many elements the output unit works on at once."""
    cores: int = 1
    """Each has a weight decoder and a look-up table."""

    @property
    def name(self) -> str:
        return f"ethos-{self.family}-{self.macs}"

    def microblocks_for(self, keeps_channels_apart: bool, element_bytes: int) -> tuple[Box, ...]:
        """A U85 takes channels that stay apart in whole bricks. The two smallest take the rest in halves."""
        depth = BRICK_DEPTH if keeps_channels_apart else None
        if self.macs <= 256 and (element_bytes > 1 or not keeps_channels_apart):
            depth = BRICK_DEPTH // 2
        return tuple(box for box in self.microblocks if depth in (None, box[2]))

    @property
    def u85_buffers(self) -> U85Buffers:
        return _U85_BUFFERS[self.macs]

    @property
    def port_bytes(self) -> int:
        """The width of an AXI port."""
        return 8 if self.family == "u55" else 16


ACCELERATORS = {
    accelerator.name: accelerator
    for accelerator in (
        Accelerator("u55", 32, ((1, 1, 4),), 1),
        Accelerator("u55", 64, ((1, 1, 8),), 2),
        Accelerator("u55", 128, ((1, 2, 8),), 4),
        Accelerator("u55", 256, ((2, 2, 8),), 8),
        Accelerator("u65", 256, ((2, 2, 8),), 8),
        Accelerator("u65", 512, ((2, 2, 16),), 16, cores=2),
        Accelerator("u85", 128, ((1, 2, 8), (1, 1, 16)), 2),
        Accelerator("u85", 256, ((1, 2, 16), (1, 4, 8), (2, 2, 8)), 4),
        Accelerator("u85", 512, ((2, 2, 16), (1, 4, 16)), 8, cores=2),
        Accelerator("u85", 1024, ((2, 2, 32), (1, 4, 32), (2, 4, 16)), 16, cores=4),
        Accelerator("u85", 2048, ((2, 2, 64), (1, 4, 64), (4, 4, 16)), 32, cores=4),
    )
}
