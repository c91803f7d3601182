"""Rockchip's NPUs. Little is published, so each chip says which of its figures are assumed."""

from typing import NamedTuple

from npuviz.text.units import KIB


class Chip(NamedTuple):
    generation: int
    macs: int
    """Per core."""
    clock_hz: float
    """As Rockchip's benchmark script sets it."""
    buffer_bytes: int
    dram_bytes_per_cycle: float
    """Sustained. Rockchip publishes none, so these were chosen with its published latencies in view."""
    assumed: str
    cores: int = 1


CHIPS = {
    "rk1808": Chip(1, 1920, 792e6, 512 * KIB, 2.5, "DRAM bandwidth"),
    "rv1126": Chip(1, 1024, 934e6, 512 * KIB, 2.5, "MAC count, on-chip buffer and DRAM bandwidth"),
    "rk3566": Chip(2, 512, 1e9, 256 * KIB, 4, "MAC count, on-chip buffer and DRAM bandwidth"),
    "rk3588": Chip(2, 1024, 1e9, 384 * KIB, 12, "DRAM bandwidth", cores=3),
}
