"""The one palette of the figures and the explorer.

The hues come from Okabe and Ito's and Paul Tol's colour-blind-safe sets. The NPU is cool and the CPU warm.
"""

from typing import Any

NPU = ("#0072b2", "#1f9e9a", "#5661c4")
CPU = ("#d55e00", "#e69f00")
CATEGORIES = ("#0072b2", "#009e73", "#aa4499", "#56b4e9", "#5661c4", "#999933", "#44aa99", "#cc79a7")
"""For things with no order, such as cascades or targets. None looks like the CPU."""
SCALE = ("#e4def1", "#c0b1de", "#9678c4", "#6a3d9a", "#3f1168")
"""From little to much, for cycles, SRAM and MAC use."""

NEUTRAL = "#8a939e"
FITS = "#00875f"
OVER_BUDGET = "#cc3311"
VELA = "#aa4499"
SERIES = tuple(colour for colour in CATEGORIES if colour != VELA)
"""For frontiers, which are drawn beside Vela's points."""
HALO = "#56b4e9"
RECOMPUTED = "#cc79a7"

LANES = {"MAC": "#0072b2", "Post-processing": "#1f9e9a", "DMA": "#5661c4", "CPU": CPU[0]}
BUFFERS = {
    "input": "#009e73",
    "output": "#999933",
    "tensor": "#0072b2",
    "rolling": "#56b4e9",
    "temporary": "#cc79a7",
    "state": "#aa4499",
    "staging": "#44aa99",
    "weights": "#5661c4",
    "constants": NEUTRAL,
}


def partition_colour(device: str, partition: int = 0) -> str:
    """Devices take turns, so halving the id gives a device's successive partitions different shades."""
    shades = NPU if device == "npu" else CPU
    return shades[partition // 2 % len(shades)]


def category_colour(index: int) -> str:
    return CATEGORIES[index % len(CATEGORIES)]


def to_dict() -> dict[str, Any]:
    """The palette as the explorer's modules read it."""
    return {
        "npu": NPU[0],
        "cpu": CPU[0],
        "series": SERIES,
        "neutral": NEUTRAL,
        "fits": FITS,
        "over": OVER_BUDGET,
        "vela": VELA,
        "halo": HALO,
        "recomputed": RECOMPUTED,
        "lanes": LANES,
        "buffers": BUFFERS,
    }
