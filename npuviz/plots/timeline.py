"""What each engine does when. The solid part of a bar is the share of it that is not a stall."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from npuviz.compiler.ir import Array
from npuviz.compiler.program.timeline import LANES, Timeline
from npuviz.errors import choose
from npuviz.plots.canvas import SIZE, axes_for, finish, message_figure
from npuviz.plots.lettering import FittedLabel, add_label, literal
from npuviz.plots.marks import INK, add_boxes, checked_span, time_unit, tint
from npuviz.results import Result
from npuviz.text.labels import operators_label
from npuviz.text.units import format_bytes
from npuviz.views import palette, wording
from npuviz.views.explorer.drawing import brief_type
from npuviz.views.spans import step_spans

_MOST_BARS = 1000
_MOST_LABELS = 60
_MOST_LANES = 40
_LANE_INCHES = 0.2
_HALF_LANE = 0.38
_STALLED = 0.25
_CASCADE_FILL = palette.SCALE[1]
_STEP_FILLS = {"npu": tint(palette.NEUTRAL, 0.25), "cpu": tint(palette.CPU[0], 0.3)}
# A bar narrower than this share of the axis would vanish behind a line between it and its neighbour.
_SEPARATED_SHARE = 0.004


class Bars(NamedTuple):
    start: Array
    end: Array
    occupied: Array
    """The share of the time in which the engine holds a command."""
    busy: Array
    """The share in which it works."""


def timeline_figure(
    result: Result, ax: Axes | None = None, lanes: str = "engine", seconds: tuple[float, float] | None = None
) -> Figure:
    """`lanes` is "engine" or "operator", and `seconds` the stretch of time to show."""
    title, timeline = f"Timeline of {wording.title(result)}", result.timeline
    is_by_engine = choose("kind of lane", lanes, ("engine", "operator")) == "engine"
    if not timeline.total_cycles:
        reason = (
            wording.NO_SCHEDULE
            if result.precompiled and not result.steps
            else "No operator takes a known time."
        )
        return message_figure(ax, title, reason, result.notes)
    shown = checked_span("seconds", seconds, timeline.total_cycles / timeline.clock_hz)
    first, last = (time * timeline.clock_hz for time in shown)
    per_unit, unit_name = time_unit(shown[1])
    unit = per_unit * timeline.clock_hz
    in_sight = (timeline.end >= first) & (timeline.start <= last)
    rows = _engine_lanes(timeline) if is_by_engine else _operator_lanes(result, in_sight)
    ax = axes_for(ax, (SIZE[0], max(5, 2.6 + _LANE_INCHES * len(rows))))
    ax.set(
        xlim=(first / unit, last / unit), ylim=(len(rows) + 1.5, -0.5), xlabel=f"Estimated time ({unit_name})"
    )
    for row, chosen in enumerate(rows.values(), start=1):
        for lane in np.unique(timeline.lane[chosen]).tolist():
            bars = lane_bars(timeline, chosen & in_sight & (timeline.lane == lane), first, last)
            _draw_lane(ax, bars, row, palette.LANES[LANES[lane]], unit)
    fills = (
        {"Working": palette.NPU[0], "Stalled": tint(palette.NPU[0], _STALLED)} if result.npu_cycles else {}
    )
    legend = [
        *(Patch(color=fill, label=label) for label, fill in fills.items()),
        *_draw_steps(ax, result, unit),
    ]
    if is_by_engine:
        legend += _draw_hand_overs(ax, timeline, len(rows), unit)
        legend += _draw_unknown(ax, timeline, in_sight, len(rows), unit)
    ax.set_yticks(
        range(len(rows) + 2), ["Operators", *rows, _draw_live_sram(ax, result, len(rows) + 1, unit)]
    )
    literal(*ax.get_yticklabels())
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return finish(ax, title, [wording.latency(result), wording.accuracy(result)], legend, result.notes)


def _engine_lanes(timeline: Timeline) -> dict[str, Array]:
    """By its label, which bars lie in each lane."""
    return {LANES[lane]: timeline.lane == lane for lane in np.unique(timeline.lane).tolist()}


def _operator_lanes(result: Result, in_sight: Array) -> dict[str, Array]:
    """Where there are too many operators, neighbours share a lane."""
    operators = result.timeline.operator
    order = [index for index in dict.fromkeys(operators[in_sight].tolist()) if index >= 0]
    size = max(math.ceil(len(order) / _MOST_LANES), 1)
    groups = [order[start : start + size] for start in range(0, len(order), size)]

    def label(group: list[int]) -> str:
        is_alone = len(group) == 1
        return operators_label(group, limit=2) + f" {brief_type(result.operators[group[0]].type)}" * is_alone

    return {label(group): np.isin(operators, group) for group in groups}


def lane_bars(timeline: Timeline, chosen: Array, first: float, last: float) -> Bars:
    """Some bars of one engine or, where they are too many to see, slices of time with the same areas."""
    chosen = chosen & (timeline.end > timeline.start)
    start, end, busy = timeline.start[chosen], timeline.end[chosen], timeline.busy[chosen]
    if len(start) <= _MOST_BARS:
        return Bars(start, end, np.ones(len(start)), np.minimum(busy / (end - start), 1))
    edges = np.linspace(first, last, _MOST_BARS + 1)
    times = np.column_stack([start, end]).ravel()

    def share(cycles: Array) -> Array:
        totals = np.cumsum(cycles)
        so_far = np.interp(edges, times, np.column_stack([totals - cycles, totals]).ravel())
        return np.diff(so_far) / np.diff(edges)

    return Bars(edges[:-1], edges[1:], share(end - start), share(busy))


def _draw_live_sram(ax: Axes, result: Result, row: int, unit: float) -> str:
    """Returns the row's label."""
    levels = [(*span, result.steps[index].live_bytes) for index, span in step_spans(result.timeline).items()]
    peak, floor = max(size for *_, size in levels), row + 0.5
    corners = [
        (start / unit, floor, end / unit, floor - 0.9 * size / (peak or 1)) for start, end, size in levels
    ]
    add_boxes(ax, corners, facecolor=tint(palette.HALO, 0.75), linewidth=0, antialiased=False)
    return f"SRAM, to {format_bytes(peak)}"


def _draw_lane(ax: Axes, bars: Bars, row: int, colour: str, unit: float) -> None:
    floor = np.full(len(bars.start), row + _HALF_LANE)
    for share, fill in ((bars.occupied, tint(colour, _STALLED)), (bars.busy, colour)):
        corners = np.column_stack([bars.start / unit, floor, bars.end / unit, floor - 2 * _HALF_LANE * share])
        # Smoothing would let the background show between bars that touch.
        add_boxes(ax, corners, facecolor=fill, linewidth=0, antialiased=False)
    _separate(ax, bars.start / unit, bars.end / unit, row)


def _separate(ax: Axes, start: Array, end: Array, row: int) -> None:
    wide = end - start > _SEPARATED_SHARE * np.ptp(ax.get_xlim())
    ends = np.union1d(start[wide], end[wide])
    ax.vlines(ends, row - _HALF_LANE, row + _HALF_LANE, color=ax.get_facecolor(), linewidth=0.5)


def _draw_steps(ax: Axes, result: Result, unit: float) -> Iterator[Artist]:
    spans = step_spans(result.timeline)
    steps = [result.steps[index] for index in spans]
    start, end = np.clip(np.array(list(spans.values())).T / unit, *ax.get_xlim())
    corners = [(left, -_HALF_LANE, right, _HALF_LANE) for left, right in zip(start, end, strict=True)]
    fills = [_STEP_FILLS[step.device] if step.cascade is None else _CASCADE_FILL for step in steps]
    add_boxes(ax, corners, facecolors=fills, linewidth=0, antialiased=False)
    _separate(ax, start, end, 0)
    for position in np.argsort(start - end)[:_MOST_LABELS]:
        step = steps[position]
        indices = operators_label(step.operators, limit=1)
        what = wording.type_counts((result.support.operators[index] for index in step.operators), limit=2)
        what = what if step.cascade is None else f"cascade {step.cascade}"
        box = Bbox.from_extents(*corners[position])
        add_label(ax, FittedLabel(box, [f"{indices}\n{what}", indices], color=INK, fontsize=7))
    bands = [(start[at], 0, end[at], 1) for at, step in enumerate(steps) if step.cascade is not None]
    if bands:
        band = {"facecolor": _CASCADE_FILL, "alpha": 0.25, "linewidth": 0, "zorder": 0}
        add_boxes(ax, bands, transform=ax.get_xaxis_transform(), **band)
        yield Patch(color=_CASCADE_FILL, label="Cascade")


def _draw_hand_overs(ax: Axes, timeline: Timeline, cpu_row: int, unit: float) -> Iterator[Artist]:
    chosen = timeline.command < 0
    spans = zip(timeline.start[chosen] / unit, timeline.end[chosen] / unit, strict=True)
    if corners := [(left, cpu_row - _HALF_LANE, right, cpu_row + _HALF_LANE) for left, right in spans]:
        style: dict[str, Any] = {"facecolor": palette.CPU[1], "edgecolor": "white", "hatch": "////", "lw": 0}
        add_boxes(ax, corners, antialiased=False, **style)
        yield Patch(label="Hand-over", **style)


def _draw_unknown(ax: Axes, timeline: Timeline, in_sight: Array, cpu_row: int, unit: float) -> list[Artist]:
    times = timeline.start[timeline.unknown & in_sight] / unit
    if not len(times):
        return []
    rows, label = np.full(len(times), cpu_row), "CPU operator whose time is unknown"
    return [
        ax.scatter(
            times, rows, marker="D", fc="white", ec=palette.CPU[0], clip_on=False, zorder=3, label=label
        )
    ]
