"""The files that the explorer hands to the browser."""

import io
import re

from npuviz.errors import choose
from npuviz.results import Model, Result
from npuviz.views import export
from npuviz.views.explorer.common import Data
from npuviz.widgets.page import standalone_html

EXPORTS = {
    "html": "Explorer as one HTML file",
    "json": "Report as JSON",
    "csv": "Operators as CSV",
    "trace": "Timeline for Perfetto",
    "png": "Figure as PNG",
    "svg": "Figure as SVG",
    "pdf": "Figure as PDF",
}
_VIEWS_WITH_FIGURES = ("graph", "memory", "timeline", "stripes", "tradeoff")


def figure_name(view: str) -> str:
    """The graph stands in for a view that has no figure."""
    return view if view in _VIEWS_WITH_FIGURES else "graph"


def exported(result: Result, kind: str, view: str) -> Data:
    stem = f"{_stem(result.model)}-{result.target.name}"
    match choose("export", kind, EXPORTS):
        case "html":
            return _file(f"{stem}.html", standalone_html(result).encode())
        case "json":
            return _file(f"{stem}.json", export.json_text(result).encode())
        case "csv":
            return _file(f"{stem}.csv", export.csv_text(result.operators, result.notes).encode("utf-8-sig"))
        case "trace":
            return _file(f"{stem}-trace.json", export.trace_text(result).encode())
        case image_format:
            image = io.BytesIO()
            result.plot(figure_name(view)).savefig(image, format=image_format, dpi=200)
            return _file(f"{stem}-{figure_name(view)}.{image_format}", image.getvalue())


def model_file(model: Model) -> Data:
    return _file(f"{_stem(model)}.tflite", model.to_bytes())


def _stem(model: Model) -> str:
    return re.sub(r"\.(tflite|onnx)$", "", model.name, flags=re.IGNORECASE)


def _file(name: str, contents: bytes) -> Data:
    return {"file_name": re.sub(r"[^\w.+-]+", "_", name), "buffers": [contents]}
