"""Text in figures: names shown as they are, and labels that suit whatever size the axes end up with."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from npuviz.text.escaping import one_line

POINTS_PER_INCH = 72

_SMALLEST_POINTS = 2.5
_MARGIN_POINTS = 3
# Average widths in matplotlib's own font, in ems.
_WIDE, _CAPITAL, _OTHER = 1.0, 0.68, 0.55


def literal(*texts: Text) -> None:
    """Keep names from being read as TeX, and find fonts for their scripts.

    A character that no installed font has is written as its code point.
    """
    for text in texts:
        lines = "\n".join(map(one_line, text.get_text().split("\n")))
        rare = {character: _family_with(character) for character in lines if not character.isascii()}
        escapes = {ord(character): ascii(character)[1:-1] for character in rare if not rare[character]}
        families = dict.fromkeys([*text.get_fontfamily(), *filter(None, rare.values())])
        text.set(text=lines.translate(escapes), fontfamily=list(families), parse_math=False, usetex=False)


def estimated_width(text: str, size: float) -> float:
    """In the unit of `size`, without asking a renderer."""
    return size * sum(map(_ems, text))


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return _WIDE
    return _CAPITAL if character.isupper() or character.isdigit() else _OTHER


class ScaledLabel(Text):
    """Text whose size is in data units, so that it grows and shrinks with the drawing."""

    def __init__(self, x: float, y: float, text: str, height: float, **style: Any) -> None:
        super().__init__(x, y, text, **style)
        self._height = height

    def draw(self, renderer: RendererBase) -> None:
        (_, bottom), (_, top) = self.get_transform().transform([(0, 0), (0, self._height)])
        points = abs(top - bottom) / renderer.points_to_pixels(1.0)
        if points >= _SMALLEST_POINTS:
            self.get_fontproperties().set_size(float(points))
            super().draw(renderer)


class FittedLabel(Text):
    """The first of several wordings that fits in a box of the data, or none."""

    def __init__(self, box: Bbox, wordings: Sequence[str], **style: Any) -> None:
        super().__init__(box.intervalx.mean(), box.intervaly.mean(), "\n\n".join(wordings), **style)
        literal(self)
        self._box, self._wordings = box, self.get_text().split("\n\n")
        self.set_text(self._wordings[0])

    def draw(self, renderer: RendererBase) -> None:
        room = self._box.transformed(self.get_transform())
        pixels_per_point = self.figure.dpi / POINTS_PER_INCH
        width, height = (abs(side) - _MARGIN_POINTS * pixels_per_point for side in room.size)
        size = self.get_fontproperties().get_size_in_points() * pixels_per_point
        for wording in self._wordings:
            # Measuring is slow, so wordings that are plainly too large are not measured.
            if estimated_width(wording.split("\n")[0], size) * 0.7 > width or size > height:
                continue
            self.set_text(wording)
            extent = self.get_window_extent(renderer)
            if extent.width <= width and extent.height <= height:
                super().draw(renderer)
                return


def add_label(ax: Axes, label: Text) -> None:
    """Centre a label on its place. It lies within the axes, so the layout need not measure it."""
    label.set(horizontalalignment="center", verticalalignment="center", in_layout=False, clip_on=True)
    literal(label)
    ax.add_artist(label)


@cache
def _family_with(character: str) -> str | None:
    for family in _families():
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        if font_manager.get_font(path).get_char_index(ord(character)):
            return family
    return None


@cache
def _families() -> list[str]:
    """Installed text fonts, matplotlib's own first and then the other sans-serif ones."""
    fonts = font_manager.fontManager.ttflist
    names = {font.name for font in fonts if font.style == "normal" and font.weight == 400}
    # Last Resort has only placeholders, and matplotlib cannot draw colour bitmaps.
    usable = [name for name in names if not any(word in name for word in ("Last", "Color", "cmex", "cmsy"))]
    return sorted(usable, key=lambda name: (name != "DejaVu Sans", "Sans" not in name, name))
