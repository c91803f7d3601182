"""Rockchip's NPUs. Little is published, so each chip says which of its figures are assumed."""

from typing import NamedTuple

from npuviz.text.units import KIB


class Abilities(NamedTuple):
    """Where the chapters of RKNN-Toolkit2's operator list differ from that of the RK3588."""

    floats: bool = True
    """It computes in float16."""
    small_runtime: bool = False
    """Its runtime has CPU kernels for only a few operators."""
    softmax: bool = True
    transposes: bool = True
    any_reshape: bool = False
    any_upsampling_stride: bool = False
    newest: bool = False
    """It has a comparison, and an average of integers that leaves out its padding."""
    longest_transpose: int = 8192
    """The `p` in the list's limits on a transpose."""
    block_bytes: int = 16
    """Channels are stored in blocks of this size."""
    convolution_bytes: int = 32
    """A convolution writes its channels in groups of this size, and a depthwise one in twice that."""
    fixed_bytes: int = 0
    """What the toolkit adds to the weight memory of even the smallest model."""


class Costs(NamedTuple):
    """The constants of the cost model. All are assumed: Rockchip publishes no cycle model."""

    dram_bytes_per_cycle: float
    """Sustained, and chosen with Rockchip's published latencies in view."""
    lanes: tuple[int, int] = (16, 16)
    """The input and output channels that the MAC array takes at once."""
    elements_per_cycle: float = 8
    command_cycles: int = 1000
    dram_latency_cycles: int = 200
    buffer_bytes_per_cycle: int = 64
    handover_seconds: float = 100e-6


class RknpuChip(NamedTuple):
    macs: int
    """Per core, in int8."""
    clock_hz: float
    """As Rockchip's benchmark script sets it."""
    buffer_bytes: int
    costs: Costs
    abilities: Abilities | None = None
    """None for the first generation, which has another toolkit."""
    assumed: str = "MAC count, on-chip buffer and DRAM bandwidth"
    cores: int = 1

    @property
    def generation(self) -> int:
        return 2 if self.abilities else 1


_FIRST_COSTS = Costs(2.5, lanes=(4, 8))
_LATER = Abilities(any_reshape=True, any_upsampling_stride=True, longest_transpose=2**28)
_NEWEST = _LATER._replace(newest=True, fixed_bytes=19 * KIB)
_CAMERA = Abilities(
    floats=False, small_runtime=True, any_reshape=True, any_upsampling_stride=True, convolution_bytes=16
)
_RK356X = RknpuChip(
    512,
    1e9,
    256 * KIB,
    Costs(4),
    Abilities(softmax=False, transposes=False, block_bytes=8, convolution_bytes=16),
)
_RV110X = RknpuChip(512, 500e6, 128 * KIB, Costs(3), _CAMERA)

CHIPS = {
    "rk1808": RknpuChip(1920, 792e6, 512 * KIB, _FIRST_COSTS, assumed="DRAM bandwidth"),
    "rv1109": RknpuChip(1024, 594e6, 512 * KIB, _FIRST_COSTS),
    "rv1126": RknpuChip(1024, 934e6, 512 * KIB, _FIRST_COSTS),
    "rk3562": RknpuChip(512, 1e9, 256 * KIB, Costs(6), _LATER),
    "rk3566": _RK356X,
    "rk3568": _RK356X,
    "rk3576": RknpuChip(1536, 1e9, 512 * KIB, Costs(10), _NEWEST, cores=2),
    "rk3588": RknpuChip(
        1024, 1e9, 384 * KIB, Costs(12), Abilities(fixed_bytes=2 * KIB), "DRAM bandwidth", cores=3
    ),
    "rv1103": _RV110X,
    "rv1106": _RV110X,
    "rv1126b": RknpuChip(1536, 950e6, 512 * KIB, Costs(6), _NEWEST),
}
