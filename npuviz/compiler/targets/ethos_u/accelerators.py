"""The Ethos-U configurations, as Vela's architecture description gives them."""

from typing import Literal

from npuviz.frozen import frozen
from npuviz.text.units import KIB

Family = Literal["u55", "u65", "u85"]
Box = tuple[int, int, int]

BRICK_DEPTH = 16
FLATTENS_BELOW = 8
"""Vela regroups the elements of a shallower tensor into full bricks for elementwise work."""


@frozen
class Accelerator:
    family: Family
    macs: int
    microblocks: tuple[Box, ...]
    """The outputs (height, width, depth) that the MAC array can work on in one cycle, 8 products each."""
    buffer_bytes: int
    """The internal RAM for input blocks and accumulators."""
    output_lanes: int
    """How many elements the output unit works on at once."""
    cores: int = 1
    """Each has a weight decoder and a look-up table."""

    @property
    def name(self) -> str:
        return f"ethos-{self.family}-{self.macs}"

    def microblocks_for(self, keeps_channels_apart: bool) -> tuple[Box, ...]:
        """On the U85, work that keeps its channels apart takes them a brick at a time."""
        if self.family == "u85" and keeps_channels_apart:
            return tuple(box for box in self.microblocks if box[2] == BRICK_DEPTH)
        return self.microblocks

    @property
    def read_buffer_bytes(self) -> int:
        """How much of one operand a U85 can have asked for and not yet used."""
        return 4 * KIB if self.macs >= 1024 else 2 * KIB

    @property
    def port_bytes(self) -> int:
        """The width of an AXI port."""
        return 8 if self.family == "u55" else 16


ACCELERATORS = {
    accelerator.name: accelerator
    for accelerator in (
        Accelerator("u55", 32, ((1, 1, 4),), 14 * KIB, 1),
        Accelerator("u55", 64, ((1, 1, 8),), 14 * KIB, 2),
        Accelerator("u55", 128, ((1, 2, 8),), 20 * KIB, 4),
        Accelerator("u55", 256, ((2, 2, 8),), 44 * KIB, 8),
        Accelerator("u65", 256, ((2, 2, 8),), 44 * KIB, 8),
        Accelerator("u65", 512, ((2, 2, 16),), 88 * KIB, 16, cores=2),
        Accelerator("u85", 128, ((1, 2, 8), (1, 1, 16)), 16 * KIB, 2),
        Accelerator("u85", 256, ((1, 2, 16), (1, 4, 8), (2, 2, 8)), 32 * KIB, 4),
        Accelerator("u85", 512, ((2, 2, 16), (1, 4, 16)), 48 * KIB, 8, cores=2),
        Accelerator("u85", 1024, ((2, 2, 32), (1, 4, 32), (2, 4, 16)), 80 * KIB, 16, cores=4),
        Accelerator("u85", 2048, ((2, 2, 64), (1, 4, 64), (4, 4, 16)), 160 * KIB, 32, cores=4),
    )
}
