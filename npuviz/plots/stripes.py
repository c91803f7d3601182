"""One cascade's tensors side by side, part of the way through its stripes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from npuviz.plots.canvas import SIZE, axes_for, finish, message_figure, size_in_points
from npuviz.plots.lettering import FittedLabel, add_label
from npuviz.plots.marks import add_boxes, outline_colour, tint
from npuviz.plots.snapshot import Area, Snapshot, TensorState, snapshot
from npuviz.results import Result
from npuviz.results.records import Cascade, CascadePart, CascadeTensor, CascadeWalk
from npuviz.text.labels import counted, operators_label, shape_label, short_name
from npuviz.text.units import format_bytes, format_cycles
from npuviz.views import palette, wording

# Each tensor has a column one unit wide, and its picture runs from 0 down to 1.
_HALF_WIDTH = 0.36
_HEADING = 0.2
_FOOTING = 0.26
_LEAST_COLUMN_POINTS = 62
_ON_TOP = {"held": 3, "halo": 4}
_LAYERS: dict[str, dict[str, Any]] = {
    "done": {"label": "Computed", "facecolor": tint(palette.NEUTRAL, 0.35), "linewidth": 0},
    "stripe": {"label": "Current stripe", "facecolor": palette.NPU[0], "linewidth": 0},
    # The outline keeps a halo of one row in hundreds from vanishing.
    "halo": {"label": "Halo: read again", "color": palette.HALO, "linewidth": 1},
    "recomputed": {
        "label": "Recomputed",
        "facecolor": palette.RECOMPUTED,
        "edgecolor": "white",
        "linewidth": 0,
        "hatch": "////",
    },
}


def stripes_figure(result: Result, ax: Axes | None = None, cascade: int | None = None) -> Figure:
    """By default the cascade whose rolling buffers save the most."""
    if cascade is None and not result.cascades:
        return message_figure(ax, f"Stripes of {wording.title(result)}", _why_none(result), result.notes)
    walk = result.walk(_saving_most(result).id if cascade is None else cascade)
    ax = axes_for(ax, (max(SIZE[0], min(1.25 * len(walk.tensors), 16)), 4.8))
    moment = snapshot(walk)
    states = moment.tensors[: max(int(size_in_points(ax)[0] / _LEAST_COLUMN_POINTS), 2)]
    ax.set(xlim=(-0.5, max(len(states), 4) - 0.5), ylim=(1 + _FOOTING, -_HEADING))
    ax.set_axis_off()
    _draw_frames(ax, walk, states)
    legend = list(_draw_layers(ax, states))
    notes = ["Each tensor is drawn as its height by its width, stretched to one size.", *result.notes]
    if len(states) < len(walk.tensors):
        notes.insert(0, f"The first {len(states)} of the cascade's {len(walk.tensors)} tensors are shown.")
    title = f"Cascade {walk.cascade.id} of {wording.title(result)}"
    return finish(ax, title, [_describe(walk.cascade, moment)], legend, notes)


def _saving_most(result: Result) -> Cascade:
    tensors, saved = result.support.graph.tensors, Counter[int]()
    for buffer in result.buffers:
        if buffer.kind == "rolling" and buffer.tensors[0] in tensors:
            saved[buffer.first_step] += tensors[buffer.tensors[0]].nbytes - buffer.size
    return max(result.cascades, key=lambda cascade: saved[cascade.step])


def _why_none(result: Result) -> str:
    if result.precompiled:
        return wording.NO_SCHEDULE
    reason = "This schedule has no cascade: every operator runs whole."
    smallest = result.at_point(0)
    if not smallest.cascades:
        return reason
    size = format_bytes(smallest.sram_bytes)
    return f"{reason} The smallest schedule has some, and needs {size}: see result.at_point(0)."


def _describe(cascade: Cascade, moment: Snapshot) -> str:
    return (
        f"Operators {operators_label(cascade.operators)} at stripe {moment.number} of {cascade.stripes}, "
        f"each {shape_label(cascade.stripe_shape)}. With {cascade.buffering} buffering it needs "
        f"{format_bytes(cascade.sram_bytes)} of SRAM and an estimated {format_cycles(cascade.npu_cycles)}."
    )


def _draw_frames(ax: Axes, walk: CascadeWalk, states: Sequence[TensorState]) -> None:
    frames = [(column - _HALF_WIDTH, 0, column + _HALF_WIDTH, 1) for column in range(len(states))]
    add_boxes(ax, frames, facecolor="none", edgecolor=palette.NEUTRAL, linewidth=0.8, zorder=2)
    writers = {part.output: part for part in walk.parts}
    columns = {state.tensor.name: column for column, state in enumerate(states)}
    for column, (tensor, *_) in enumerate(states):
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


def _draw_layers(ax: Axes, states: Sequence[TensorState]) -> Iterator[Patch]:
    held = {
        "label": "Held in a rolling buffer",
        "facecolor": "none",
        "edgecolor": outline_colour(),
        "lw": 1.2,
    }
    for layer, style in (_LAYERS | {"held": held}).items():
        corners = [
            _corners(column, area) for column, state in enumerate(states) for area in getattr(state, layer)
        ]
        if corners:
            add_boxes(ax, corners, antialiased=layer == "held", zorder=_ON_TOP.get(layer, 1), **style)
            yield Patch(**style)


def _corners(column: int, area: Area) -> tuple[float, float, float, float]:
    left, right = (column + _HALF_WIDTH * (2 * share - 1) for share in (area.left, area.right))
    return left, area.top, right, area.bottom
