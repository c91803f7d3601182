"""The files that the explorer hands to the browser."""

import io
import re
import tempfile
from pathlib import Path

from npuviz.analysis.vela.command import file_name
from npuviz.errors import choose
from npuviz.results import Model, Result
from npuviz.results.building import UNTESTED_ON_HARDWARE, why_not_buildable
from npuviz.views import export
from npuviz.views.explorer.common import Data
from npuviz.widgets.page import page_html
from npuviz.widgets.screen import Screen
from npuviz.widgets.stored_figure import drawing_turn

BUILDS = {"tflite": "Built model as .tflite", "h": "Built model as a C array"}
"""By the file's suffix."""
_WITH_VALUES = "html_with_values"
EXPORTS = {
    "html": "Explorer as one HTML file",
    "json": "Report as JSON",
    "csv": "Operators as CSV",
    "trace": "Timeline for Perfetto",
    "png": "Figure as PNG",
    "svg": "Figure as SVG",
    "pdf": "Figure as PDF",
}


def offered(result: Result, has_values: bool = False) -> list[object]:
    """The entries of the Export menu."""
    built = {"label": f"To flash: {UNTESTED_ON_HARDWARE}", "choices": list(BUILDS.items())}
    with_values = [(_WITH_VALUES, "Explorer as HTML, with your input and its values")]
    return [
        *[built] * (why_not_buildable(result.support) is None),
        *EXPORTS.items(),
        *with_values * has_values,
    ]


def states_a_verdict(kind: str) -> bool:
    return kind in ("html", _WITH_VALUES, "json", "png", "svg", "pdf")


def exported(screen: Screen, kind: str) -> Data:
    """Tables and pictures are of the schedule that is drawn, which may be the vendor's."""
    if kind in BUILDS:
        return _built(screen.result, kind)
    result, drawn = screen.result, screen.shown.vendors or screen.result.by_layer
    stem = f"{_stem(result.model)}-{result.target.name}"
    drawn_stem = f"{stem}-vela" if screen.shown.vendors else stem
    if kind == _WITH_VALUES:
        return _file(f"{stem}-with-values.html", page_html(screen, with_values=True).encode())
    match choose("export", kind, EXPORTS):
        case "html":
            return _file(f"{stem}.html", page_html(screen).encode())
        case "json":
            return _file(f"{stem}.json", export.json_text(result).encode())
        case "csv":
            return _file(
                f"{drawn_stem}.csv", export.csv_text(drawn.operators, drawn.notes).encode("utf-8-sig")
            )
        case "trace":
            return _file(f"{drawn_stem}-trace.json", export.trace_text(drawn).encode())
        case image_format:
            image, name = io.BytesIO(), screen.figure_name
            with drawing_turn:
                screen.figure().savefig(image, format=image_format, dpi=200)
            stem = stem if name in ("tradeoff", "values") else drawn_stem
            return _file(f"{stem}-{name}.{image_format}", image.getvalue())


def advised_file(result: Result, kind: str) -> Data:
    """The edited model has the name that the advice's commands use."""
    if kind in BUILDS:
        return _built(result, kind)
    return {"file_name": file_name(result.model), "buffers": [result.model.to_bytes()]}


def _built(result: Result, kind: str) -> Data:
    built = result.build()
    name = _safe(f"{_stem(built)}.{kind}")
    with tempfile.TemporaryDirectory(prefix="npuviz-") as folder:
        built.save(Path(folder, name))
        contents = Path(folder, name).read_bytes()
    missed = [check.message for check in result.verdict.checks if not check.met]
    notice = f"{name} is npuviz's schedule for {built.compiled_for}. It was {UNTESTED_ON_HARDWARE}."
    return _file(name, contents) | {"notice": " ".join([notice, *missed])}


def _stem(model: Model) -> str:
    return re.sub(r"\.(tflite|onnx|pte|[ch](c|pp)?)$", "", model.name, flags=re.IGNORECASE)


def _file(name: str, contents: bytes) -> Data:
    return {"file_name": _safe(name), "buffers": [contents]}


def _safe(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", name)
