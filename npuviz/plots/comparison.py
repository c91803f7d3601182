"""A comparison: the time of the operators that differ most, with a bar for each result."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from npuviz.analysis.comparison import Comparison
from npuviz.analysis.comparison.differences import layer_name
from npuviz.analysis.phrases import latency_text
from npuviz.plots.canvas import SIZE, SMALL_POINTS, axes_for, finish, message_figure
from npuviz.plots.lettering import literal
from npuviz.plots.marks import time_unit
from npuviz.text.escaping import one_line
from npuviz.views import palette, wording

_TITLE = "The operators whose time differs most"
_MOST_BARS = 28
_MOST_OPERATORS = 12
_GROUP_HEIGHT = 0.8
_ON_CPU: dict[str, Any] = {"hatch": "////", "edgecolor": "white", "linewidth": 0}


def comparison_figure(comparison: Comparison, ax: Axes | None = None) -> Figure:
    count = len(comparison.results)
    most = min(max(_MOST_BARS // count, 3), _MOST_OPERATORS)
    layers = [layer for layer in comparison.operators[:most] if layer.difference_seconds]
    notes = [*comparison.explanation, " ".join(comparison.notes)]
    if not layers:
        return message_figure(ax, _TITLE, "No operator's known time differs.", notes)
    ax, height = axes_for(ax, (SIZE[0], 6.4)), _GROUP_HEIGHT / count
    per_time, time_name = time_unit(max(seconds or 0 for layer in layers for seconds in layer.seconds))
    legend: list[Artist] = []
    for column, (name, result) in enumerate(zip(comparison.names, comparison.results, strict=True)):
        colour = palette.category_colour(column)
        latency = latency_text(result.latency_seconds, result.latency_is_partial)
        legend.append(Patch(color=colour, label=f"{name}: {latency}, {wording.need(result)}"))
        for row, layer in enumerate(layers):
            place = row + (column - (count - 1) / 2) * height
            placement, seconds = layer.placements[column], layer.seconds[column]
            if placement is None or seconds is None:
                word = " absent" if placement is None else " unknown"
                ax.text(0, place, word, color=colour, va="center", fontsize=SMALL_POINTS - 1)
            else:
                style = _ON_CPU if placement == "cpu" else {}
                ax.barh(place, seconds / per_time, height * 0.92, facecolor=colour, **style)
    if any("cpu" in layer.placements for layer in layers):
        legend.append(Patch(facecolor=palette.NEUTRAL, label="On the CPU", **_ON_CPU))
    ax.set_yticks(range(len(layers)), [one_line(layer_name(layer)) for layer in layers])
    literal(*ax.get_yticklabels())
    ax.set(ylim=(len(layers) - 0.5, -0.5), xlabel=f"Estimated time ({time_name})")
    ax.grid(axis="x", alpha=0.3, linewidth=0.6)
    return finish(ax, _TITLE, legend=legend, notes=notes)
