"""The Ethos-N78 variants, as Arm's support library 25.03 describes them."""

from typing import NamedTuple

from npuviz.text.units import KIB

MACS_PER_GROUP_PAIR = 8
_BANK_KIB = (32, 48, 56, 64, 80, 96, 112, 128, 256)


class Variant(NamedTuple):
    """Groups, banks and lanes are totals over all engines."""

    input_groups: int
    output_groups: int
    banks: int
    ple_lanes: int
    default_sram: int
    compiles: bool = True
    """The library ships PLE kernels for it."""

    @property
    def macs(self) -> int:
        return self.input_groups * self.output_groups * MACS_PER_GROUP_PAIR

    @property
    def sram_sizes(self) -> tuple[int, ...]:
        return tuple(size * KIB * self.banks for size in _BANK_KIB)

    @property
    def can_compress(self) -> bool:
        return self.banks >= 16


VARIANTS = {
    (1, 2): Variant(8, 8, 8, 2, 448 * KIB, compiles=False),
    (1, 4): Variant(8, 8, 8, 4, 448 * KIB),
    (2, 2): Variant(8, 16, 8, 4, 768 * KIB, compiles=False),
    (2, 4): Variant(8, 16, 8, 8, 768 * KIB, compiles=False),
    (4, 2): Variant(16, 16, 16, 8, 1024 * KIB),
    (4, 4): Variant(16, 16, 16, 16, 1024 * KIB),
    (8, 2): Variant(16, 32, 16, 16, 2048 * KIB),
}
"""By TOPS and PLE ratio."""
