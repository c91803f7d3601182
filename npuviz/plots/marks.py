"""Shapes, colours and scales that several figures use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex, to_rgb

from npuviz.errors import NpuvizError
from npuviz.text.units import KIB, MIB

INK = "#1b1f24"
"""For text on a tint, which is light whatever the style."""

Unit = tuple[float, str]


def add_boxes(ax: Axes, corners: npt.ArrayLike, **style: Any) -> PolyCollection:
    """Rectangles, each as (left, bottom, right, top). One collection draws far faster than patches."""
    outlines = np.reshape(corners, (-1, 4))[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    boxes = PolyCollection(list(outlines), **style)
    ax.add_collection(boxes, autolim=False)
    return boxes


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white; opaque, so that what lies behind does not show through."""
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return to_hex((red, green, blue))


def outline_colour() -> str:
    """Stands out from the page in a dark style as in a light one."""
    return to_hex(rcParams["text.color"])


def checked_span(option: str, span: Any, total: float) -> tuple[float, float]:
    """The stretch of an axis that the user asked for; None is all of it."""
    if span is None:
        return 0, total
    try:
        start, end = map(float, span)
    except (TypeError, ValueError):
        start = end = 0
    if not max(start, 0) < min(end, total):
        raise NpuvizError(f"{option}= takes a start and a later end, from 0 to {total:g}, not {span!r}.")
    return max(start, 0), min(end, total)


def byte_unit(largest: float) -> Unit:
    return _unit(largest, ((MIB, "MiB"), (KIB, "KiB"), (1, "bytes")))


def time_unit(longest: float) -> Unit:
    return _unit(longest, ((1, "s"), (1e-3, "ms"), (1e-6, "µs")))


def _unit(largest: float, units: Sequence[Unit]) -> Unit:
    return next((unit for unit in units if largest >= 2 * unit[0]), units[-1])
