"""A memory's addresses against time, with a rectangle for each buffer."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.markers import CARETDOWN
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from npuviz.errors import choose
from npuviz.plots.canvas import axes_for, finish, message_figure, size_in_points
from npuviz.plots.lettering import FittedLabel, add_label
from npuviz.plots.marks import INK, add_boxes, byte_unit, checked_span, outline_colour, tint
from npuviz.results import Result
from npuviz.results.records import Buffer, Peak, Step
from npuviz.text.labels import operators_label, short_name
from npuviz.text.units import format_bytes
from npuviz.views import palette, wording
from npuviz.views.buffers import MEMORY_LABELS, limit_name, memory_bytes, peak_of, step_edges

_FILL = 0.45
_HATCH = "/////"
_MOST_LABELS = 80
_POINTS_PER_TICK = 44
_KIND_LABELS = {"rolling": "Rolling buffer", "weights": "Weight buffer", "staging": "Staging buffer"}
# A line further up than this many times the schedule's need would squash the buffers flat.
_HEADROOM = 2.5


class _Frame(NamedTuple):
    edges: list[float]
    """Step i runs from `edges[i]` to `edges[i + 1]`."""
    unit: float
    left: float
    """Of what is shown."""
    right: float

    def corners(self, buffer: Buffer, top_bytes: int | None = None) -> tuple[float, float, float, float]:
        """Of the whole buffer, or of its last `top_bytes`."""
        end = buffer.offset + buffer.size
        start = end - (top_bytes or buffer.size)
        return (
            max(self.edges[buffer.first_step], self.left),
            start / self.unit,
            min(self.edges[buffer.last_step + 1], self.right),
            end / self.unit,
        )

    def area(self, buffer: Buffer) -> float:
        left, _, right, _ = self.corners(buffer)
        return buffer.size * (right - left)


def memory_figure(
    result: Result, ax: Axes | None = None, memory: str = "sram", steps: tuple[float, float] | None = None
) -> Figure:
    """`steps` is the stretch of `result.steps` to show."""
    memory = choose("memory", memory, MEMORY_LABELS)
    name, size = MEMORY_LABELS[memory], memory_bytes(result, memory)
    title, findings = f"{name} use of {wording.title(result)}", wording.memories(result)
    buffers = [buffer for buffer in result.buffers if buffer.memory == memory and buffer.size]
    if not (buffers and size):
        reason = (
            wording.NO_SCHEDULE
            if result.precompiled and not result.steps
            else f"This schedule keeps nothing in {name}."
        )
        return message_figure(ax, title, " ".join(filter(None, [reason, *findings])), result.notes)
    ax = axes_for(ax)
    unit, unit_name = byte_unit(size)
    edges = step_edges(result.steps)
    shown = np.interp(checked_span("steps", steps, len(result.steps)), range(len(edges)), edges)
    frame = _Frame(edges, unit, *shown)
    legend = [*_draw_buffers(ax, buffers, frame), *_draw_peak(ax, peak_of(result, memory), frame)]
    levels = [level for level in _levels(result, memory) if level[0] <= _HEADROOM * size]
    for level, whose, colour, style in levels:
        label = f"{whose}, {format_bytes(level)}"
        legend.append(ax.axhline(level / unit, color=colour, linestyle=style, linewidth=1.2, label=label))
    top = max(level for level, *_ in levels) / unit
    # Panels that share their y axis must all keep their tops.
    others = [each for each in ax.get_shared_y_axes().get_siblings(ax) if each is not ax and each.has_data()]
    ax.set(
        ylim=(0, max(top * 1.07, ax.get_ylim()[1] if others else 0)), ylabel=f"{name} address ({unit_name})"
    )
    _label_steps(ax, result.steps, frame)
    return finish(ax, title, findings, legend, (*result.notes, wording.BOOKKEEPING))


def _levels(result: Result, memory: str) -> list[tuple[int, str, str, str]]:
    levels = [(memory_bytes(result, memory), "This schedule", palette.NEUTRAL, ":")]
    if memory == "sram":
        levels += [
            (result.sram_limit, limit_name(result), palette.OVER_BUDGET, "--"),
            (result.vela.sram_bytes if result.vela else None, "Vela's schedule", palette.VELA, "-."),
        ]
    return [(size, name, colour, style) for size, name, colour, style in levels if size]


def _draw_buffers(ax: Axes, buffers: Sequence[Buffer], frame: _Frame) -> Iterator[Artist]:
    buffers = [buffer for buffer in buffers if frame.area(buffer) > 0]
    for kind, colour in palette.BUFFERS.items():
        if corners := [frame.corners(buffer) for buffer in buffers if buffer.kind == kind]:
            fill = tint(colour, _FILL)
            add_boxes(ax, corners, facecolor=fill, edgecolor=colour, linewidth=0.5)
            yield Patch(facecolor=fill, edgecolor=colour, label=_KIND_LABELS.get(kind, kind.capitalize()))
    if padded := [frame.corners(buffer, buffer.padding_bytes) for buffer in buffers if buffer.padding_bytes]:
        add_boxes(ax, padded, facecolor="none", edgecolor=tint(INK, 0.6), linewidth=0, hatch=_HATCH)
        yield Patch(facecolor="none", edgecolor=tint(INK, 0.6), hatch=_HATCH, label="Padding")
    by_area = sorted(buffers, key=frame.area, reverse=True)
    for buffer in by_area[:_MOST_LABELS]:
        _label_buffer(ax, buffer, frame)


def _label_buffer(ax: Axes, buffer: Buffer, frame: _Frame) -> None:
    left, bottom, right, top = frame.corners(buffer)
    box = Bbox.from_extents(left, bottom, right, top - buffer.padding_bytes / frame.unit)
    size, source = format_bytes(buffer.size), operators_label(buffer.operators[:1])
    names = [short_name(buffer.tensors[0], limit) for limit in (32, 20, 16)] if buffer.tensors else []
    wordings = [f"{name}\n{size}" for name in (*names, source) if name]
    add_label(ax, FittedLabel(box, [*wordings, f"{source}, {size}", source], color=INK, fontsize=7))


def _draw_peak(ax: Axes, peak: Peak | None, frame: _Frame) -> Iterator[Artist]:
    """An outline round what is live then, and an arrowhead. A filled band would look like one more buffer."""
    if peak is None or not peak.buffers:
        return
    left, right = frame.edges[peak.step : peak.step + 2]
    if right <= frame.left or left >= frame.right:
        return
    spans = [frame.corners(buffer)[1::2] for buffer in peak.buffers]
    ink = outline_colour()
    add_boxes(
        ax, [(left, low, right, high) for low, high in spans], facecolor="none", edgecolor=ink, linewidth=1
    )
    label = f"Peak, {format_bytes(peak.live_bytes)} live at {operators_label(peak.operators, limit=2)}"
    middle, top = (max(left, frame.left) + min(right, frame.right)) / 2, max(high for _, high in spans)
    yield from ax.plot(
        middle, top, marker=CARETDOWN, markersize=9, linestyle="none", color=ink, label=label, clip_on=False
    )


def _label_steps(ax: Axes, steps: Sequence[Step], frame: _Frame) -> None:
    """A tick for each step that has room for one and is not named like the one before."""
    least_gap = (frame.right - frame.left) * _POINTS_PER_TICK / size_in_points(ax)[0]
    ticks: dict[str, float] = {}
    latest = -least_gap
    for step, (left, right) in zip(steps, pairwise(frame.edges), strict=True):
        label, middle = operators_label(step.operators, limit=1), (left + right) / 2
        if middle - latest >= least_gap and label not in ticks and frame.left <= middle <= frame.right:
            ticks[label] = latest = middle
    ax.set_xticks(list(ticks.values()), list(ticks))
    ax.set(xlim=(frame.left, frame.right), xlabel="Operators in run order")
