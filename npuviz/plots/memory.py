"""SRAM addresses against time, with a rectangle for each buffer."""

from collections.abc import Iterator, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from npuviz.plots.canvas import axes_for, finish, message_figure, size_in_points
from npuviz.plots.lettering import FittedLabel, add_label
from npuviz.plots.marks import INK, add_boxes, byte_unit, tint
from npuviz.results import Result
from npuviz.results.records import Buffer, Step
from npuviz.units import format_bytes
from npuviz.views import palette, wording
from npuviz.views.labels import operators_label, short_name

_FILL = 0.45
_HATCH = "/////"
_MOST_LABELS = 80
_POINTS_PER_TICK = 44
_KIND_LABELS = {"rolling": "Rolling buffer", "weights": "Weight buffer", "staging": "Staging buffer"}
# A line further up than this many times the schedule's need would squash the buffers flat.
_HEADROOM = 2.5


def memory_figure(result: Result, ax: Axes | None = None) -> Figure:
    title = f"SRAM use of {wording.title(result)}"
    findings = [wording.fit(result), wording.vela_fit(result), wording.other_memories(result)]
    buffers = [buffer for buffer in result.buffers if buffer.memory == "sram" and buffer.size]
    if not (buffers and result.sram_bytes):
        reason = wording.NO_SCHEDULE if result.precompiled else "This schedule keeps nothing in SRAM."
        return message_figure(ax, title, " ".join(filter(None, [reason, *findings])), result.notes)
    ax = axes_for(ax)
    unit, unit_name = byte_unit(result.sram_bytes)
    legend = [*_draw_buffers(ax, buffers, unit), *_draw_peak(ax, result)]
    levels = [level for level in _levels(result) if level[0] <= _HEADROOM * result.sram_bytes]
    for size, name, colour, style in levels:
        label = f"{name}, {format_bytes(size)}"
        legend.append(ax.axhline(size / unit, color=colour, linestyle=style, linewidth=1.2, label=label))
    top = max(size for size, *_ in levels) / unit
    ax.set(ylim=(0, top * 1.05), ylabel=f"SRAM address ({unit_name})")
    _label_steps(ax, result.steps)
    return finish(ax, title, findings, legend, (*result.notes, wording.BOOKKEEPING))


def _levels(result: Result) -> list[tuple[int, str, str, str]]:
    levels = [
        (result.sram_bytes, "npuviz's schedule", palette.NEUTRAL, ":"),
        (wording.sram_limit(result), "Budget", palette.OVER_BUDGET, "--"),
        (result.vela and result.vela.sram_bytes, "Vela's schedule", palette.VELA, "-."),
    ]
    return [(size, name, colour, style) for size, name, colour, style in levels if size]


def _draw_buffers(ax: Axes, buffers: Sequence[Buffer], unit: float) -> Iterator[Artist]:
    for kind, colour in palette.BUFFERS.items():
        if corners := [_corners(buffer, buffer.size, unit) for buffer in buffers if buffer.kind == kind]:
            fill = tint(colour, _FILL)
            add_boxes(ax, corners, facecolor=fill, edgecolor=colour, linewidth=0.5)
            yield Patch(facecolor=fill, edgecolor=colour, label=_KIND_LABELS.get(kind, kind.capitalize()))
    if padded := [_corners(buffer, buffer.padding_bytes, unit) for buffer in buffers if buffer.padding_bytes]:
        add_boxes(ax, padded, facecolor="none", edgecolor=tint(INK, 0.6), linewidth=0, hatch=_HATCH)
        yield Patch(facecolor="none", edgecolor=tint(INK, 0.6), hatch=_HATCH, label="Padding")
    by_area = sorted(buffers, key=lambda buffer: -buffer.size * (buffer.last_step + 1 - buffer.first_step))
    for buffer in by_area[:_MOST_LABELS]:
        _label_buffer(ax, buffer, unit)


def _corners(buffer: Buffer, top_bytes: int, unit: float) -> tuple[float, float, float, float]:
    """Of the buffer's last `top_bytes`."""
    end = buffer.offset + buffer.size
    return buffer.first_step - 0.5, (end - top_bytes) / unit, buffer.last_step + 0.5, end / unit


def _label_buffer(ax: Axes, buffer: Buffer, unit: float) -> None:
    left, bottom, right, top = _corners(buffer, buffer.size, unit)
    box = Bbox.from_extents(left, bottom, right, top - buffer.padding_bytes / unit)
    size, source = format_bytes(buffer.size), operators_label(buffer.operators[:1])
    names = [short_name(buffer.tensors[0], limit) for limit in (32, 16)] if buffer.tensors else []
    wordings = [f"{name}\n{size}" for name in (*names, source) if name]
    add_label(ax, FittedLabel(box, [*wordings, size, source], color=INK, fontsize=7))


def _draw_peak(ax: Axes, result: Result) -> Iterator[Artist]:
    if peak := result.peak:
        label = f"Peak, at {operators_label(peak.operators, limit=2)}"
        yield ax.axvspan(
            peak.step - 0.5, peak.step + 0.5, color=palette.NEUTRAL, alpha=0.25, lw=0, zorder=0, label=label
        )


def _label_steps(ax: Axes, steps: Sequence[Step]) -> None:
    ax.set(xlim=(-0.5, len(steps) - 0.5), xlabel="Steps in run order, named by their operators")
    locator = MaxNLocator(max(int(size_in_points(ax)[0] / _POINTS_PER_TICK), 1), integer=True, min_n_ticks=1)
    ticks = [int(tick) for tick in locator.tick_values(-0.5, len(steps) - 0.5) if 0 <= tick < len(steps)]
    ax.set_xticks(ticks, [operators_label(steps[tick].operators, limit=1) for tick in ticks])
