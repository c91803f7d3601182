"""A sweep: SRAM against latency, with a colour for each target and a marker for each model and size."""

from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from npuviz.analysis.figures import both_fit
from npuviz.analysis.sweeps import Sweep
from npuviz.analysis.sweeps.cases import SweepRow
from npuviz.analysis.sweeps.records import footnote, grouped
from npuviz.plots.canvas import SMALL_POINTS, axes_for, finish, message_figure
from npuviz.plots.lettering import literal
from npuviz.plots.marks import byte_unit, time_unit
from npuviz.text.escaping import one_line
from npuviz.text.units import format_seconds
from npuviz.views import palette

_TITLE = "SRAM against latency across the sweep"
_MARKERS = "os^DvPX<>p*h"
# Values that span more than this factor would crowd one end of a linear axis.
_LINEAR_SPAN = 8
_MOST_VERDICTS = 3
_TOLD_BY_COLOUR = 3
_MOST_LABELS = 24


def sweep_figure(sweep: Sweep, ax: Axes | None = None, deadline: float | None = None) -> Figure:
    rows = [row for row in sweep.table if row.sram_bytes and row.latency_seconds]
    if not rows:
        errors = (row.error for row in sweep.table if row.error)
        return message_figure(ax, _TITLE, next(errors, "No case has a known latency."))
    ax, subjects = axes_for(ax), grouped(rows)
    sizes, times = [row.sram_bytes or 0 for row in rows], [row.latency_seconds or 0 for row in rows]
    (per_size, size_name), (per_time, time_name) = byte_unit(max(sizes)), time_unit(max(times))
    targets = dict.fromkeys(row.target for row in rows)
    colours = {target: palette.category_colour(index) for index, target in enumerate(targets)}
    markers = {name: _MARKERS[index % len(_MARKERS)] for index, name in enumerate(subjects)}
    for name, group in subjects.items():
        for target, colour in colours.items():
            line = sorted((row for row in group if row.target == target), key=lambda row: row.sram_bytes or 0)
            points = [
                ((row.sram_bytes or 0) / per_size, (row.latency_seconds or 0) / per_time) for row in line
            ]
            ax.plot([x for x, _ in points], [y for _, y in points], color=colour, linewidth=1, alpha=0.6)
            for row, point in zip(line, points, strict=True):
                fill = "full" if both_fit(row) else "none"
                ax.plot(*point, color=colour, marker=markers[name], markersize=7, fillstyle=fill)
            if points and len(targets) > _TOLD_BY_COLOUR and len(targets) * len(subjects) <= _MOST_LABELS:
                style: dict[str, Any] = {
                    "color": colour,
                    "fontsize": SMALL_POINTS,
                    "textcoords": "offset points",
                }
                literal(ax.annotate(one_line(target), points[-1], (7, 2), **style))
    ax.margins(x=0.12)
    legend = list(_keys(colours, markers, rows))
    if deadline:
        label = f"Limit, {format_seconds(deadline)}"
        legend.append(
            ax.axhline(deadline / per_time, color=palette.OVER_BUDGET, ls="--", lw=1.2, label=label)
        )
    if max(sizes) > _LINEAR_SPAN * min(sizes):
        ax.set_xscale("log")
        _plain_ticks(ax.xaxis)
    if max(*times, deadline or 0) > _LINEAR_SPAN * min(times):
        ax.set_yscale("log")
        _plain_ticks(ax.yaxis)
    ax.set(xlabel=f"SRAM ({size_name})", ylabel=f"Estimated latency ({time_name})")
    ax.grid(alpha=0.3, linewidth=0.6)
    answers = sweep._answers(deadline) if deadline and len(grouped(sweep.table)) <= _MOST_VERDICTS else []
    return finish(ax, _TITLE, answers, legend, _notes(sweep, rows))


def _keys(colours: dict[str, str], markers: dict[str, str], rows: Sequence[SweepRow]) -> Iterator[Artist]:
    for target, colour in colours.items():
        yield Line2D([], [], color=colour, linewidth=3, label=target)
    for name, marker in markers.items():
        yield Line2D([], [], color=palette.NEUTRAL, linestyle="none", marker=marker, label=name)
    if not all(map(both_fit, rows)):
        label = "Hollow: over its budget"
        yield Line2D(
            [], [], color=palette.NEUTRAL, linestyle="none", marker="o", fillstyle="none", label=label
        )


def _plain_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def _notes(sweep: Sweep, drawn: Sequence[SweepRow]) -> Iterator[str]:
    yield footnote(drawn)
    if len(drawn) < len(sweep.table):
        yield f"Not drawn, for want of figures: {len(sweep.table) - len(drawn)} of {len(sweep.table)} rows."
    if any(row.latency_is_partial for row in drawn):
        yield "Some latencies leave out CPU operators whose time is unknown."
