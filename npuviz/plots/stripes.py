"""One cascade's tensors side by side, part of the way through its stripes."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from npuviz.errors import numbered
from npuviz.plots.canvas import SIZE, axes_for, finish, message_figure, size_in_points
from npuviz.plots.lettering import FittedLabel, add_label
from npuviz.plots.marks import add_boxes, tint
from npuviz.results import Result
from npuviz.results.records import Cascade, CascadePart, CascadeTensor, CascadeWalk
from npuviz.text.labels import counted, operators_label, shape_label, short_name
from npuviz.text.units import format_bytes, format_cycles
from npuviz.views import palette, wording
from npuviz.views.stripe_steps import (
    Area,
    leading_cascade,
    middle_step,
    plane,
    stored_at_first,
    stripe_steps,
    sum_of_sizes,
)

# Each tensor has a column one unit wide, and its picture runs from 0 down to 1.
_HALF_WIDTH = 0.36
_HEADING = 0.2
_FOOTING = 0.26
_LEAST_COLUMN_POINTS = 62
_STYLES: dict[str, dict[str, Any]] = {
    "dropped": {"label": "Dropped", "facecolor": tint(palette.NEUTRAL, 0.25), "linewidth": 0},
    "held": {"label": "Held", "facecolor": tint(palette.HALO, 0.55), "linewidth": 0},
    "written": {"label": "Written", "facecolor": palette.NPU[0], "linewidth": 0},
    "recomputed": {
        "label": "Recomputed",
        "facecolor": palette.RECOMPUTED,
        "edgecolor": "white",
        "linewidth": 0,
        "hatch": "////",
    },
    # The outlines keep one row in hundreds from vanishing.
    "read": {"label": "Read", "facecolor": "none", "edgecolor": palette.BUFFERS["input"], "linewidth": 1.2},
    "halo": {"label": "Halo: read again", "color": palette.BUFFERS["input"], "linewidth": 1},
}


def stripes_figure(
    result: Result, ax: Axes | None = None, cascade: int | None = None, step: int | None = None
) -> Figure:
    """By default the cascade whose rolling buffers save the most, with all the steps of its middle stripe."""
    number = leading_cascade(result) if cascade is None else cascade
    if number is None:
        return message_figure(ax, f"Stripes of {wording.title(result)}", _why_none(result), result.notes)
    walk = result.walk(number)
    steps = list(stripe_steps(walk))
    last = middle_step(steps) if step is None else numbered("step", step, range(len(steps)))
    stripe = steps[last].stripe
    shown = [each for each in steps if each.stripe == stripe] if step is None else [steps[last]]
    stored = {each.part: each.stored for each in steps[: last + 1]}
    areas = [*stored_at_first(walk), *chain(*stored.values()), *chain(*(each.areas for each in shown))]

    ax = axes_for(ax, (max(SIZE[0], min(1.25 * len(walk.tensors), 16)), 5.2))
    tensors = walk.tensors[: max(int(size_in_points(ax)[0] / _LEAST_COLUMN_POINTS), 2)]
    ax.set(xlim=(-0.5, max(len(tensors), 4) - 0.5), ylim=(1 + _FOOTING, -_HEADING))
    ax.set_axis_off()
    _draw_frames(ax, walk, tensors)
    legend = list(_draw_areas(ax, tensors, areas))
    notes = ["Each tensor is drawn as its height by its width, stretched to one size.", *result.notes]
    if len(tensors) < len(walk.tensors):
        notes.insert(0, f"The first {len(tensors)} of the cascade's {len(walk.tensors)} tensors are shown.")
    title = f"Cascade {walk.cascade.id} of {wording.title(result)}"
    moment = f"step {last + 1} of {len(steps)}, for " * (step is not None) + f"stripe {stripe}"
    return finish(ax, title, [_describe(walk.cascade, moment), sum_of_sizes(walk)], legend, notes)


def _why_none(result: Result) -> str:
    if result.precompiled and not result.steps:
        return wording.NO_SCHEDULE
    reason = "This schedule has no cascade: every operator runs whole."
    smallest = result.at_point(0) if result.frontier else result
    if not smallest.cascades:
        return reason
    size = format_bytes(smallest.sram_bytes)
    return f"{reason} The smallest schedule has some, and needs {size}: see result.at_point(0)."


def _describe(cascade: Cascade, moment: str) -> str:
    return (
        f"Operators {operators_label(cascade.operators)} at {moment} of {cascade.stripes}, "
        f"each {shape_label(cascade.stripe_shape)}. With {cascade.buffering} buffering they take "
        f"an estimated {format_cycles(cascade.npu_cycles)}."
    )


def _draw_frames(ax: Axes, walk: CascadeWalk, tensors: Sequence[CascadeTensor]) -> None:
    frames = [(column - _HALF_WIDTH, 0, column + _HALF_WIDTH, 1) for column in range(len(tensors))]
    add_boxes(ax, frames, facecolor="none", edgecolor=palette.NEUTRAL, linewidth=0.8, zorder=2)
    writers = {part.output: part for part in walk.parts}
    columns = {tensor.name: column for column, tensor in enumerate(tensors)}
    for column, tensor in enumerate(tensors):
        writer = writers.get(tensor.name)
        above = Bbox.from_extents(column - 0.5, -_HEADING, column + 0.5, 0)
        below = Bbox.from_extents(column - 0.5, 1, column + 0.5, 1 + _FOOTING)
        add_label(ax, FittedLabel(above, _headings(writer), fontsize=7.5))
        add_label(ax, FittedLabel(below, _footings(tensor), fontsize=7.5))
        if writer and column - 1 in map(columns.get, writer.inputs):
            tip, tail = (column - _HALF_WIDTH, 0.5), (column - 1 + _HALF_WIDTH, 0.5)
            ax.annotate("", tip, tail, arrowprops={"arrowstyle": "-|>", "color": palette.NEUTRAL})


def _headings(writer: CascadePart | None) -> list[str]:
    if writer is None:
        return ["Input"]
    indices = operators_label(writer.operators, limit=1)
    broken = writer.type.replace("_", "\n", 1)
    return [f"{indices}\n{writer.type}", f"{indices}\n{broken}", f"{indices} {writer.type}", indices]


def _footings(tensor: CascadeTensor) -> list[str]:
    held = counted(tensor.rows_held, "row") if tensor.role == "rolling" else "whole"
    shape, size = shape_label(tensor.shape), format_bytes(tensor.size)
    named = [f"{short_name(tensor.name, limit)}\n" for limit in (28, 20, 14, 10)]
    return [*(f"{name}{shape}\n{held}\n{size}" for name in (*named, "")), f"{held}\n{size}", held]


def _draw_areas(ax: Axes, tensors: Sequence[CascadeTensor], areas: Sequence[Area]) -> Iterator[Patch]:
    for kind, style in _STYLES.items():
        shown = (area for area in areas if area.kind == kind and area.tensor < len(tensors))
        if corners := [_corners(area, *plane(tensors[area.tensor].shape)) for area in shown]:
            add_boxes(ax, corners, antialiased=kind == "read", **style)
            yield Patch(**style)


def _corners(area: Area, rows: int, columns: int) -> tuple[float, float, float, float]:
    left, right = (area.tensor + _HALF_WIDTH * (2 * side / columns - 1) for side in (area.left, area.right))
    return left, area.top / rows, right, area.bottom / rows
