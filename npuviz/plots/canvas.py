"""What every figure has: axes, a heading above them, and a legend and notes below.

All of it belongs to the axes, so a view looks the same as one panel of a user's own figure.
"""

import io
import math
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubplotParams
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from npuviz.plots.lettering import POINTS_PER_INCH, estimated_width, literal
from npuviz.text.escaping import one_line, wrapped

SIZE = (10.0, 5.6)
"""In inches."""
TITLE_POINTS = 11
TEXT_POINTS = 9
SMALL_POINTS = 8

_MARGIN_INCHES = 0.12
_PNG_DPI = 110
_LINE_SPACING = 1.3
_GAP_POINTS = 6
_AXIS_POINTS = 34
_LEGEND_HANDLE_POINTS = 36


class NotebookFigure(Figure):
    """Shows itself in a notebook, which a plain figure does only once pyplot has set up its backend."""

    def __repr__(self) -> str:
        titles = (one_line(ax.get_title("left")) for ax in self.axes)
        return f"<Figure: {', '.join(filter(None, titles))}>"

    def _repr_png_(self) -> bytes:
        return png_bytes(self)


def png_bytes(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=_PNG_DPI)
    return image.getvalue()


def axes_for(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """The user's axes, or those of a new figure that pyplot does not keep alive."""
    if ax is None:
        # Text is wrapped before the layout runs, so the axes start about as wide as they will end.
        margins = SubplotParams(left=0.09, right=0.99)
        layout = ConstrainedLayoutEngine(w_pad=_MARGIN_INCHES, h_pad=_MARGIN_INCHES)
        ax = NotebookFigure(size, subplotpars=margins, layout=layout).add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=SMALL_POINTS)
    ax.set_axisbelow(True)
    return ax


def size_in_points(ax: Axes) -> tuple[float, float]:
    """Before any layout, which changes it a little."""
    width, height = ax.get_position(original=True).transformed(ax.figure.transSubfigure).size
    return width * POINTS_PER_INCH / ax.figure.dpi, height * POINTS_PER_INCH / ax.figure.dpi


def finish(
    ax: Axes,
    title: str,
    findings: Iterable[str | None] = (),
    legend: Sequence[Artist] = (),
    notes: Iterable[str] = (),
) -> Figure:
    """Put `title` and `findings` above the axes and the rest below them, and return the whole figure."""
    _add_heading(ax, title, " ".join(filter(None, findings)))
    for label in (ax.xaxis.label, ax.yaxis.label):
        label.set_fontsize(TEXT_POINTS)
    drop: float = _AXIS_POINTS if ax.axison and ax.get_xlabel() else _GAP_POINTS
    if legend:
        drop += _add_legend(ax, legend, drop) + _GAP_POINTS
    if lines := [line for note in notes for line in _wrapped(ax, note, SMALL_POINTS)]:
        _add_text(ax, lines, (0, 0), -drop, SMALL_POINTS).set(verticalalignment="top", alpha=0.75)
    figure = ax.figure.figure
    assert isinstance(figure, Figure)
    return figure


def make_room(figure: Figure, inches: float) -> None:
    """Give a figure the height that leaves `inches` to its one axes, whatever is written around it.

    The layout engine alone cuts text off when the axes have a fixed aspect.
    """
    [ax] = figure.axes
    with_text = ax.get_tightbbox(for_layout_only=True)
    assert with_text is not None
    figure.set_figheight(inches + (with_text.height - ax.bbox.height) / figure.dpi + 2 * _MARGIN_INCHES)


def message_figure(ax: Axes | None, title: str, message: str, notes: Iterable[str] = ()) -> Figure:
    """For a view that has nothing to draw: the reason, so that a loop over models does not stop."""
    ax = axes_for(ax, (SIZE[0], 2))
    ax.set_axis_off()
    lines = "\n".join(_wrapped(ax, message, TEXT_POINTS))
    literal(ax.text(0, 0.5, lines, transform=ax.transAxes, va="center", fontsize=TEXT_POINTS))
    return finish(ax, title, notes=notes)


def _add_heading(ax: Axes, title: str, findings: str) -> None:
    lines = _wrapped(ax, findings, TEXT_POINTS)
    if lines:
        _add_text(ax, lines, (0, 1), _GAP_POINTS, TEXT_POINTS).set(verticalalignment="bottom")
    pad = _GAP_POINTS + len(lines) * TEXT_POINTS * _LINE_SPACING + (_GAP_POINTS if lines else 0)
    heading = "\n".join(_wrapped(ax, title, TITLE_POINTS * 1.15))
    literal(ax.set_title(heading, loc="left", y=1, pad=pad, fontsize=TITLE_POINTS, fontweight="bold"))


def _add_legend(ax: Axes, handles: Sequence[Artist], drop: float) -> float:
    """Returns its height in points."""
    labels = [one_line(str(handle.get_label())) for handle in handles]
    widths = [estimated_width(label, SMALL_POINTS) + _LEGEND_HANDLE_POINTS for label in labels]
    columns = _most_columns(widths, size_in_points(ax)[0])
    legend = ax.legend(
        handles,
        labels,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=ax.transAxes
        + ScaledTranslation(0, -drop / POINTS_PER_INCH, ax.figure.dpi_scale_trans),
        ncols=columns,
        fontsize=SMALL_POINTS,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        handlelength=1.6,
        handletextpad=0.6,
        columnspacing=1.6,
        labelspacing=0.5,
    )
    literal(*legend.get_texts())
    return math.ceil(len(handles) / columns) * SMALL_POINTS * 1.6


def _most_columns(widths: Sequence[float], room: float) -> int:
    """Matplotlib fills a legend column by column."""
    for count in range(len(widths), 1, -1):
        if sum(column.max() for column in np.array_split(widths, count)) <= room:
            return count
    return 1


def _add_text(ax: Axes, lines: Sequence[str], corner: tuple[int, int], rise: float, size: float) -> Text:
    text = ax.annotate(
        "\n".join(lines), corner, (0, rise), xycoords="axes fraction", textcoords="offset points", size=size
    )
    literal(text)
    return text


def _wrapped(ax: Axes, text: str, size: float) -> list[str]:
    line = one_line(text)
    share = size_in_points(ax)[0] / max(estimated_width(line, size), 1)
    return wrapped(line, max(int(len(line) * share), 20))
