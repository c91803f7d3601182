"""Matplotlib figures: the explorer's static fallback, and pictures for papers and slides."""

import inspect
from importlib import import_module
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from npuviz.errors import NpuvizError, choose
from npuviz.plots.canvas import png_bytes
from npuviz.results import Result, Support

__all__ = ["figure", "png_bytes"]

_VIEWS = ("graph", "memory", "timeline", "stripes", "tradeoff")


def figure(name: str, subject: Any, ax: Axes | None = None, **options: Any) -> Figure:
    """Draw a view on `ax`, or on a new figure. The module `name` has the function `<name>_figure`."""
    if ax is not None and not isinstance(ax, Axes):
        raise NpuvizError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    if isinstance(subject, Result | Support):
        name = choose("view", str(name).replace("-", "").replace("_", ""), _VIEWS)
    if isinstance(subject, Support) and name != "graph":
        raise NpuvizError(f"The {name} view needs a schedule. Use nv.compile in place of nv.check.")
    draw = getattr(import_module(f"{__name__}.{name}"), f"{name}_figure")
    known = list(inspect.signature(draw).parameters)[2:]
    if unknown := sorted(options.keys() - known):
        takes = ", ".join(f"{option}=" for option in ("ax", *known))
        raise NpuvizError(f"The {name} figure has no option {unknown[0]}=. It takes {takes}.")
    return draw(subject.by_layer if isinstance(subject, Result) else subject, ax, **options)
