"""SRAM against latency: the frontier, the unstriped schedule and Vela's real point."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from npuviz.analysis.figures import vela_latency_seconds
from npuviz.plots.canvas import axes_for, finish, message_figure
from npuviz.plots.marks import byte_unit, time_unit
from npuviz.results import Result
from npuviz.text.units import format_bytes, format_seconds
from npuviz.views import palette, wording

# Axes span at least this share of their values, so that a difference of nothing does not look large.
_LEAST_SPAN = 0.1
# A budget further out than this many times the largest schedule would squash the frontier.
_HEADROOM = 2
_VELA_NOTE = "Vela's point has Vela's own estimate of NPU cycles, plus npuviz's estimate of the CPU's time."


class Mark(NamedTuple):
    name: str
    sram_bytes: int
    seconds: float
    style: dict[str, Any]


def tradeoff_figure(result: Result, ax: Axes | None = None) -> Figure:
    title = f"SRAM against latency for {wording.title(result)}"
    if not (result.frontier and result.latency_seconds):
        reason = wording.NO_SCHEDULE if result.precompiled else "No operator takes a known time."
        return message_figure(
            ax, title, f"{reason} {wording.fit(result)} {wording.other_memories(result)}", result.notes
        )
    ax, marks = axes_for(ax), list(_marks(result, result.latency_seconds))
    sizes = [point.sram_bytes for point in result.frontier]
    times = [point.latency_seconds for point in result.frontier]
    largest = max(*sizes, *(mark.sram_bytes for mark in marks))
    (per_size, size_name), (per_time, time_name) = byte_unit(largest), time_unit(max(times))
    legend: list[Artist] = list(
        ax.step(
            [size / per_size for size in sizes],
            [seconds / per_time for seconds in times],
            where="post",
            color=palette.NPU[0],
            marker="o",
            markersize=4,
            label="npuviz's frontier",
        )
    )
    for name, size, seconds, style in marks:
        label = f"{name}: {format_bytes(size)}, {format_seconds(seconds)}"
        legend += ax.plot(size / per_size, seconds / per_time, linestyle="none", label=label, **style)
    if (limit := result.sram_limit) and limit <= _HEADROOM * largest:
        label = f"Budget, {format_bytes(limit)}"
        legend.append(ax.axvline(limit / per_size, color=palette.OVER_BUDGET, ls="--", lw=1.2, label=label))
    ax.set(xlim=_widened(*ax.get_xlim()), ylim=_widened(*ax.get_ylim()))
    ax.set(xlabel=f"SRAM ({size_name})", ylabel=f"Estimated latency ({time_name})")
    ax.ticklabel_format(useOffset=False, style="plain")
    ax.grid(alpha=0.3, linewidth=0.6)
    findings = wording.memories(result)
    vela_notes = [_VELA_NOTE] if result.vela and result.vela.npu_cycles else []
    return finish(ax, title, findings, legend, (*result.notes, wording.accuracy(result), *vela_notes))


def _marks(result: Result, latency: float) -> Iterator[Mark]:
    colour = palette.FITS if result.fits else palette.OVER_BUDGET
    ring = {"marker": "o", "markersize": 12, "fillstyle": "none", "markeredgewidth": 2, "color": colour}
    yield Mark("This schedule", result.sram_bytes or 0, latency, ring)
    if whole := result.unstriped:
        square = {"marker": "s", "markersize": 7, "color": palette.NEUTRAL, "zorder": 1.9}
        yield Mark("Unstriped", whole.sram_bytes, whole.latency_seconds, square)
    if (vela := result.vela) and vela.sram_bytes and vela.npu_cycles:
        seconds = vela_latency_seconds(result, vela)
        diamond = {"marker": "D", "markersize": 7, "color": palette.VELA}
        yield Mark(f"Vela {vela.version}", vela.sram_bytes, seconds, diamond)


def _widened(low: float, high: float) -> tuple[float, float]:
    extra = max(_LEAST_SPAN * high - (high - low), 0) / 2
    return max(low - extra, 0), high + extra
