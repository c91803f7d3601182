"""Labels for points that may crowd together."""

from collections.abc import Iterator

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from npuviz.plots.lettering import literal

_GAP_POINTS = 7
_RINGS = 14


class PointLabels(Artist):
    """Moves each label to the nearest free place just before it is drawn, when the axes have their size."""

    zorder = 0

    def __init__(self, ax: Axes, size: float) -> None:
        super().__init__()
        self._ax, self._size = ax, size
        self._labels: list[Annotation] = []
        self.set_in_layout(False)
        ax.add_artist(self)

    def add(self, text: str, point: tuple[float, float], colour: str) -> None:
        leader = {"arrowstyle": "-", "color": colour, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 4}
        label = self._ax.annotate(
            text, point, (_GAP_POINTS, 0), textcoords="offset points", arrowprops=leader
        )
        label.set(color=colour, fontsize=self._size, verticalalignment="center", in_layout=False)
        literal(label)
        self._labels.append(label)

    def draw(self, renderer: RendererBase) -> None:
        pixels = float(np.asarray(renderer.points_to_pixels(1.0)))
        points = self._ax.transData.transform(np.reshape([label.xy for label in self._labels], (-1, 2)))
        taken = [Bbox.from_bounds(x, y, 0, 0).padded(4 * pixels) for x, y in points]
        room = self._ax.bbox
        for label, (x, y) in zip(self._labels, points, strict=True):
            width, height = Text.get_window_extent(label, renderer).size
            for across, up in self._offsets(width / pixels):
                box = Bbox.from_bounds(x + across * pixels, y + up * pixels - height / 2, width, height)
                if room.contains(*box.min) and room.contains(*box.max) and not box.count_overlaps(taken):
                    break
            label.xyann = (across, up)
            taken.append(box.padded(pixels))

    def _offsets(self, width: float) -> Iterator[tuple[float, float]]:
        """Of the label's left end, nearest first."""
        for ring in range(_RINGS):
            for reach in range(ring + 1):
                gap, rise = _GAP_POINTS * (1 + 3 * reach), (ring - reach) * self._size * 0.7
                yield from ((across, up) for up in (rise, -rise) for across in (gap, -gap - width))
