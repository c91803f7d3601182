"""SRAM against latency: the frontier, the unstriped schedule and Vela's real point."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from npuviz.errors import choose
from npuviz.plots.canvas import axes_for, finish, message_figure
from npuviz.plots.marks import byte_unit, outline_colour, time_unit
from npuviz.results import Result
from npuviz.text.units import format_bytes, format_seconds
from npuviz.views import palette, wording
from npuviz.views.buffers import limit_name
from npuviz.views.explorer.common import Data
from npuviz.views.explorer.tradeoff import frontier_data, frontiers, point_data
from npuviz.views.explorer.vendor import vela_extremes, vela_point

# Axes span at least this share of their values, so that a difference of nothing does not look large.
_LEAST_SPAN = 0.1
# A budget further out than this many times the largest schedule would squash the frontier.
_HEADROOM = 2
_TIMES = {"latency": "latency", "npu": "NPU time"}
_VELA_NOTE = "Vela's points have Vela's own estimate of NPU cycles. The CPU's time is npuviz's estimate."


class Mark(NamedTuple):
    name: str
    point: Data
    style: dict[str, Any]


def tradeoff_figure(
    result: Result,
    ax: Axes | None = None,
    time: str = "latency",
    overlay: str | Sequence[str] = (),
    vela: bool = False,
) -> Figure:
    """`time` is "latency" or "npu". `overlay` names other targets, and `vela` runs it for both its goals."""
    time = choose("time", time, _TIMES)
    title = f"SRAM against {_TIMES[time]} for {wording.title(result)}"
    if not (result.frontier and result.latency_seconds):
        reason = (
            "The file is already compiled, so it has only one schedule."
            if result.precompiled
            else "No operator takes a known time."
        )
        return message_figure(
            ax, title, f"{reason} {wording.fit(result)} {wording.other_memories(result)}", result.notes
        )
    others = frontiers(result, [overlay] if isinstance(overlay, str) else overlay)["frontiers"]
    series = [frontier_data(result), *others]
    ax, marks = axes_for(ax), list(_marks(result, vela))
    points = [*(mark.point for mark in marks), *(point for each in series for point in each["points"])]
    largest = max(point["sram_bytes"] for point in points)
    (per_size, size_name), (per_time, time_name) = (
        byte_unit(largest),
        time_unit(max(each[time] for each in points)),
    )
    legend: list[Artist] = []
    for index, frontier in enumerate(series):
        sizes, times = zip(
            *((each["sram_bytes"] / per_size, each[time] / per_time) for each in frontier["points"]),
            strict=True,
        )
        label = "npuviz's frontier" + f" on {frontier['target']}" * bool(others)
        colour = palette.SERIES[index % len(palette.SERIES)]
        legend += ax.step(sizes, times, where="post", color=colour, marker="o", markersize=4, label=label)
    for name, point, style in marks:
        label = f"{name}: {format_bytes(point['sram_bytes'])}, {format_seconds(point[time])}"
        legend += ax.plot(
            point["sram_bytes"] / per_size, point[time] / per_time, ls="none", label=label, **style
        )
    if (limit := result.sram_limit) and limit <= _HEADROOM * largest:
        label = f"{limit_name(result)}, {format_bytes(limit)}"
        legend.append(ax.axvline(limit / per_size, color=palette.OVER_BUDGET, ls="--", lw=1.2, label=label))
    ax.set(xlim=_widened(*ax.get_xlim()), ylim=_widened(*ax.get_ylim()))
    ax.set(xlabel=f"SRAM ({size_name})", ylabel=f"Estimated {_TIMES[time]} ({time_name})")
    ax.ticklabel_format(useOffset=False, style="plain")
    ax.grid(alpha=0.3, linewidth=0.6)
    vela_notes = [_VELA_NOTE] * any("caveat" in mark.point for mark in marks)
    return finish(
        ax, title, wording.memories(result), legend, (*result.notes, wording.accuracy(result), *vela_notes)
    )


def _marks(result: Result, with_extremes: bool) -> Iterator[Mark]:
    ring = {
        "marker": "o",
        "markersize": 12,
        "fillstyle": "none",
        "markeredgewidth": 2,
        "color": outline_colour(),
    }
    yield Mark("This schedule", point_data(result, result), ring)
    if whole := result.unstriped:
        square = {"marker": "s", "markersize": 7, "color": palette.NEUTRAL, "zorder": 1.9}
        yield Mark("Unstriped", point_data(result, whole), square)
    style = {"markersize": 7, "color": palette.VELA}
    if (vela := result.vela) and vela.sram_bytes and vela.npu_cycles:
        name = f"Vela {vela.version}"
        yield Mark(name, vela_point(result, vela, name), style | {"marker": "D"})
    for point, marker in zip(vela_extremes(result)["points"] if with_extremes else (), "<v", strict=False):
        yield Mark(point["label"], point, style | {"marker": marker})


def _widened(low: float, high: float) -> tuple[float, float]:
    extra = max(_LEAST_SPAN * high - (high - low), 0) / 2
    return max(low - extra, 0), high + extra
