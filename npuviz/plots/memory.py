"""SRAM addresses against time, with a rectangle for each buffer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from npuviz.plots.canvas import axes_for, finish, message_figure, size_in_points
from npuviz.plots.lettering import FittedLabel, add_label
from npuviz.plots.marks import INK, add_boxes, byte_unit, outline_colour, tint
from npuviz.results import Result
from npuviz.results.records import Buffer, Step
from npuviz.text.labels import operators_label, short_name
from npuviz.text.units import format_bytes
from npuviz.views import palette, wording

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

    def corners(self, buffer: Buffer, top_bytes: int | None = None) -> tuple[float, float, float, float]:
        """Of the whole buffer, or of its last `top_bytes`."""
        end = buffer.offset + buffer.size
        start = end - (top_bytes or buffer.size)
        return (
            self.edges[buffer.first_step],
            start / self.unit,
            self.edges[buffer.last_step + 1],
            end / self.unit,
        )

    def area(self, buffer: Buffer) -> float:
        return buffer.size * (self.edges[buffer.last_step + 1] - self.edges[buffer.first_step])


def memory_figure(result: Result, ax: Axes | None = None) -> Figure:
    title = f"SRAM use of {wording.title(result)}"
    findings = wording.memories(result)
    buffers = [buffer for buffer in result.buffers if buffer.memory == "sram" and buffer.size]
    if not (buffers and result.sram_bytes):
        reason = wording.NO_SCHEDULE if result.precompiled else "This schedule keeps nothing in SRAM."
        return message_figure(ax, title, " ".join(filter(None, [reason, *findings])), result.notes)
    ax = axes_for(ax)
    unit, unit_name = byte_unit(result.sram_bytes)
    frame = _Frame(_step_edges(result.steps), unit)
    legend = [*_draw_buffers(ax, buffers, frame), *_draw_peak(ax, result, frame)]
    levels = [level for level in _levels(result) if level[0] <= _HEADROOM * result.sram_bytes]
    for size, name, colour, style in levels:
        label = f"{name}, {format_bytes(size)}"
        legend.append(ax.axhline(size / unit, color=colour, linestyle=style, linewidth=1.2, label=label))
    top = max(size for size, *_ in levels) / unit
    # Panels that share their y axis must all keep their tops.
    others = [each for each in ax.get_shared_y_axes().get_siblings(ax) if each is not ax and each.has_data()]
    ax.set(ylim=(0, max(top * 1.05, ax.get_ylim()[1] if others else 0)), ylabel=f"SRAM address ({unit_name})")
    _label_steps(ax, result.steps, frame.edges)
    return finish(ax, title, findings, legend, (*result.notes, wording.BOOKKEEPING))


def _step_edges(steps: Sequence[Step]) -> list[float]:
    """Every operator is one unit wide: a cascade is wider, and the steps of one operator share its unit."""
    shares = Counter(index for step in steps for index in step.operators)
    return [0, *accumulate(sum(1 / shares[index] for index in step.operators) or 1 for step in steps)]


def _levels(result: Result) -> list[tuple[int, str, str, str]]:
    levels = [
        (result.sram_bytes, "npuviz's schedule", palette.NEUTRAL, ":"),
        (result.sram_limit, "Budget", palette.OVER_BUDGET, "--"),
        (result.vela and result.vela.sram_bytes, "Vela's schedule", palette.VELA, "-."),
    ]
    return [(size, name, colour, style) for size, name, colour, style in levels if size]


def _draw_buffers(ax: Axes, buffers: Sequence[Buffer], frame: _Frame) -> Iterator[Artist]:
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


def _draw_peak(ax: Axes, result: Result, frame: _Frame) -> Iterator[Artist]:
    if peak := result.peak:
        left, right = frame.edges[peak.step : peak.step + 2]
        label = f"Peak, at {operators_label(peak.operators, limit=2)}"
        ink = outline_colour()
        yield ax.axvspan(left, right, facecolor=(ink, 0.1), edgecolor=(ink, 0.7), linewidth=0.7, label=label)


def _label_steps(ax: Axes, steps: Sequence[Step], edges: Sequence[float]) -> None:
    """A tick for each step that has room for one and is not named like the one before."""
    least_gap = edges[-1] * _POINTS_PER_TICK / size_in_points(ax)[0]
    ticks: dict[str, float] = {}
    latest = -least_gap
    for step, (left, right) in zip(steps, pairwise(edges), strict=True):
        label, middle = operators_label(step.operators, limit=1), (left + right) / 2
        if middle - latest >= least_gap and label not in ticks:
            ticks[label] = latest = middle
    ax.set_xticks(list(ticks.values()), list(ticks))
    ax.set(xlim=(0, edges[-1]), xlabel="Operators in run order")
