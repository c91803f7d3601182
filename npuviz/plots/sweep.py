"""A sweep: SRAM against latency, with a colour for each target and a marker for each model and size."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from npuviz.analysis.sweeps import Sweep
from npuviz.analysis.sweeps.cases import SweepRow, subject
from npuviz.analysis.sweeps.records import footnote, grouped
from npuviz.plots.canvas import SIZE, SMALL_POINTS, axes_for, finish, message_figure
from npuviz.plots.marks import byte_unit, time_unit
from npuviz.plots.point_labels import PointLabels
from npuviz.text.escaping import one_line
from npuviz.text.units import format_seconds
from npuviz.views import palette

_TITLE = "SRAM against latency across the sweep"
_MARKERS = "os^DvPX<>p*h"
# Values that span more than this factor would crowd one end of a linear axis.
_LINEAR_SPAN = 8
_MOST_VERDICTS = 3
_TOLD_BY_COLOUR = 3
_INCHES_PER_TARGET = 0.15
_MOST_LABELS = 48


def sweep_figure(sweep: Sweep, ax: Axes | None = None, deadline: float | None = None) -> Figure:
    rows = [row for row in sweep.table if row.sram_bytes and row.latency_seconds]
    if not rows:
        errors = (row.error for row in sweep.table if row.error)
        return message_figure(ax, _TITLE, next(errors, "No case has a known latency."))
    subjects, targets = grouped(rows), dict.fromkeys(row.target for row in rows)
    ax = axes_for(
        ax, (SIZE[0], SIZE[1] + _INCHES_PER_TARGET * max(len(targets) - len(palette.CATEGORIES), 0))
    )
    sizes, times = [row.sram_bytes or 0 for row in rows], [row.latency_seconds or 0 for row in rows]
    (per_size, size_name), (per_time, time_name) = byte_unit(max(sizes)), time_unit(max(times))
    colours, labels = dict(zip(targets, _colours(len(targets)), strict=True)), PointLabels(ax, SMALL_POINTS)
    markers = {name: _MARKERS[index % len(_MARKERS)] for index, name in enumerate(subjects)}
    for name, group in subjects.items():
        for target, colour in colours.items():
            line = sorted((row for row in group if row.target == target), key=lambda row: row.sram_bytes or 0)
            points = [
                ((row.sram_bytes or 0) / per_size, (row.latency_seconds or 0) / per_time) for row in line
            ]
            ax.plot([x for x, _ in points], [y for _, y in points], color=colour, linewidth=1, alpha=0.6)
            for row, point in zip(line, points, strict=True):
                fill = "full" if row.status == "met" else "none"
                ax.plot(*point, color=colour, marker=markers[name], markersize=7, fillstyle=fill)
            if points and len(targets) > _TOLD_BY_COLOUR and len(targets) * len(subjects) <= _MOST_LABELS:
                labels.add(one_line(target), points[-1], colour)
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
    if any(row.status != "met" for row in rows):
        label = "Hollow: misses a limit, or cannot be judged"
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
        yield from _not_drawn([row for row in sweep.table if row not in drawn], len(grouped(sweep.table)) > 1)
    if any(row.latency_is_partial for row in drawn):
        yield "Some latencies leave out CPU operators whose time is unknown."


def _not_drawn(rows: Sequence[SweepRow], names_models: bool) -> Iterator[str]:
    cases: dict[str, dict[str, None]] = {}
    for row in rows:
        reason = "the latency is unknown" if row.sram_bytes else "no SRAM is in use"
        name = f"{subject(row)} on {row.target}" if names_models else row.target
        cases.setdefault((row.error or reason).rstrip("."), {})[name] = None
    for reason, names in cases.items():
        yield f"Not drawn: {', '.join(names)} ({reason})."


def _colours(count: int) -> list[str]:
    """No two are the same. Beyond the palette, it is the labels that tell targets apart."""
    if count <= len(palette.CATEGORIES):
        return list(palette.CATEGORIES[:count])
    return [to_hex(colormaps["turbo"](share)[:3] * np.array(0.8)) for share in np.linspace(0.03, 0.97, count)]
