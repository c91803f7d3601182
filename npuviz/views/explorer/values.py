"""The Values view: the error along the network, and one operator's feature maps and histogram."""

import base64
import io
import math
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from npuviz.analysis.quantisation import QuantisationReport, presentation, quantisation_error
from npuviz.analysis.quantisation.records import OperatorValues
from npuviz.analysis.quantisation.tally import decibels
from npuviz.compiler.ir import Array, Layout
from npuviz.compiler.ops.arithmetic.encoding import Bounds, is_quantised, real_bounds, scale_of
from npuviz.compiler.pixels import IMAGE_SUFFIXES, open_image
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen
from npuviz.results import Model
from npuviz.text.labels import shape_label
from npuviz.views import palette
from npuviz.views.colouring import Colouring
from npuviz.views.explorer.common import Data

_BINS = 96
_CHANNELS_A_PAGE = 8
_LONGEST_SIDE, _LONGEST_SIDE_ALONE = 56, 256
_THUMBNAIL_SIDE = 192
# The edges between the five colours, from little error to much.
_OWN_EDGES, _SO_FAR_EDGES = (40, 35, 30, 25), (30, 25, 20, 15)
_NO_FIGURE = "#d7dbe0"


@frozen(eq=False)
class MeasuredValues:
    """A report, with what it was made from."""

    report: QuantisationReport
    files: tuple[Path, ...] = ()
    pixel_range: str = ""
    is_noise: bool = False

    @cached_property
    def data(self) -> Data:
        report = self.report
        return {
            "headline": presentation.headline(report)
            + " That was noise, which proves little." * self.is_noise,
            "notes": list(report.notes),
            "files": [file.name for file in self.files],
            "pixel_range": self.pixel_range,
            "picture": _thumbnail(self.files[0]) if self.files else None,
            "operators": [[row.snr_db, row.own_snr_db, row.saturated] for row in report.operators],
            "findings": [
                {"title": presentation.finding_title(finding), **vars(finding)} for finding in report.findings
            ],
            "colourings": {name: each._asdict() for name, each in self.colourings.items()},
        }

    @cached_property
    def colourings(self) -> dict[str, Colouring]:
        rows = self.report.operators
        return {
            "Quantisation error, own": _colouring([row.own_snr_db for row in rows], _OWN_EDGES),
            "Quantisation error so far": _colouring([row.snr_db for row in rows], _SO_FAR_EDGES),
        }


def measure(model: Model, files: tuple[Path, ...], pixel_range: str) -> MeasuredValues:
    """Without files, on seeded noise."""
    report = quantisation_error(model, list(files) or None, pixel_range=pixel_range or None, progress=False)
    return MeasuredValues(report, files, pixel_range, is_noise=not files)


def measurement_for(model: Model, report: object) -> MeasuredValues:
    if not isinstance(report, QuantisationReport) or report.model.graph.operators != model.graph.operators:
        raise NpuvizError(f"values takes the result of nv.quantisation_error for {model.name}.")
    return MeasuredValues(report)


def _thumbnail(file: Path) -> str | None:
    if file.suffix.lower() not in IMAGE_SUFFIXES:
        return None
    picture, encoded = open_image(file).convert("RGB"), io.BytesIO()
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.save(encoded, "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _colouring(figures: list[float | None], edges: tuple[int, ...]) -> Colouring:
    rising = [-edge for edge in edges]
    return Colouring(
        levels=[0 if figure is None else 1 + bisect_right(rising, -figure) for figure in figures],
        colours=[_NO_FIGURE, *palette.SCALE],
        keys=[("No figure", _NO_FIGURE, None)] if None in figures else [],
        ramp={"low": f"Over {edges[0]} dB", "high": f"Under {edges[-1]} dB", "colours": palette.SCALE},
    )


def operator_values(report: QuantisationReport, index: int, page: int = 0) -> Data:
    """The channels with the most error come first. The buffer has three planes of bytes for each."""
    try:
        values = report.values(index)
    except NpuvizError as refusal:
        return {"index": index, "lacks": str(refusal)}
    tensor = values.tensor
    quantised, reference = (_planes(each, values) for each in (values.quantised, values.reference))
    noises = np.square(quantised - reference, dtype=np.float64).sum(axis=(1, 2))
    pages = math.ceil(len(noises) / _CHANNELS_A_PAGE)
    page = min(max(page, 0), pages - 1)
    chosen = np.argsort(-noises, kind="stable")[page * _CHANNELS_A_PAGE :][:_CHANNELS_A_PAGE].tolist()
    longest = _LONGEST_SIDE if len(noises) > 1 else _LONGEST_SIDE_ALONE
    down, across = (math.ceil(side / longest) for side in reference.shape[1:])
    tiles, channels = [], []
    for channel in chosen:
        ours, exact = quantised[channel], reference[channel]
        low, high = float(min(ours.min(), exact.min())), float(max(ours.max(), exact.max()))
        error = float(np.abs(ours - exact).max())
        planes = (_shades(ours, low, high), _shades(exact, low, high), _shades(ours - exact, -error, error))
        tiles.append(np.stack(planes)[:, ::down, ::across])
        snr_db = decibels(float(np.square(exact, dtype=np.float64).sum()), float(noises[channel]))
        channels.append({"channel": channel, "low": low, "high": high, "error": error, "snr_db": snr_db})
    counts = histogram(values)
    return {
        "index": index,
        "tensor": f"{tensor.dtype} {shape_label(tensor.shape)}" + _step_text(values),
        "histogram": counts._asdict()
        | {key: getattr(counts, key).tolist() for key in ("quantised", "reference")},
        "channel_count": len(noises),
        "channels": channels,
        "page": page,
        "pages": pages,
        "size": list(tiles[0].shape[1:]),
        "buffers": [np.stack(tiles).tobytes()],
    }


class Histogram(NamedTuple):
    span: Bounds
    representable: Bounds | None
    quantised: Array
    reference: Array


def histogram(values: OperatorValues) -> Histogram:
    """Over all that the tensor can hold, and all that float gives."""
    held = real_bounds(values.tensor) if is_quantised(values.tensor) else None
    both = [_finite(values.quantised), _finite(values.reference)]
    ends = [*(held or ()), *(float(end) for each in both for end in (each.min(), each.max()))]
    margin = (max(ends) - min(ends)) / _BINS or max(abs(ends[0]), 1)
    span = min(ends) - margin, max(ends) + margin
    quantised, reference = (np.histogram(each.astype(np.float64), _BINS, span)[0] for each in both)
    return Histogram(span, held, quantised, reference)


def _planes(array: Array, values: OperatorValues) -> Array:
    """Channels, rows and columns. What is not an image is one plane, and a vector is folded into a square."""
    array = _finite(array)
    if array.ndim == 4 and max(array.shape[1:3]) > 1:
        return array[0] if values.tensor.layout is Layout.NCHW else array[0].transpose(2, 0, 1)
    if np.squeeze(array).ndim > 1:
        return array.reshape(1, -1, np.squeeze(array).shape[-1])
    side = math.isqrt(array.size - 1) + 1 if array.size > _LONGEST_SIDE else array.size
    return np.pad(array.ravel(), (0, -array.size % side)).reshape(1, -1, side)


def _finite(array: Array) -> Array:
    return np.nan_to_num(array.astype(np.float32), posinf=0, neginf=0)


def _shades(plane: Array, low: float, high: float) -> Array:
    shares = (plane - low) / (high - low) if high > low else np.full(plane.shape, 0.5)
    return np.rint(shares * 255).astype(np.uint8)


def _step_text(values: OperatorValues) -> str:
    return f", in steps of {scale_of(values.tensor):.3g}" if is_quantised(values.tensor) else ""
