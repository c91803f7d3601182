"""The explorer as one HTML file, with the answers to its views' questions worked out beforehand."""

import base64
import gzip
import html
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from npuviz.results import Result
from npuviz.text.escaping import for_html
from npuviz.views import wording
from npuviz.views.explorer.common import Data, chip
from npuviz.views.explorer.passes import stage_list
from npuviz.views.explorer.result import request_text, result_data
from npuviz.views.explorer.schedule import schedule_data
from npuviz.views.explorer.settings import ViewSettings
from npuviz.views.explorer.state import QUESTIONS, Shown, setup_data, state_data
from npuviz.views.explorer.vendor import vendors_result
from npuviz.widgets import bundle
from npuviz.widgets.screen import Screen

if TYPE_CHECKING:
    from npuviz.analysis.quantisation import QuantisationReport

_SAVED_POINTS = 6
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<noscript>{title}. {fit} The explorer needs JavaScript.</noscript>
<script type="text/plain" id="npuviz-data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def standalone_html(result: Result, values: "QuantisationReport | None" = None) -> str:
    if values is None:
        return page_html(Screen(Shown(result)))
    from npuviz.views.explorer.values import measurement_for

    screen = Screen(Shown(result), "values", measurement=measurement_for(result.model, values))
    return page_html(screen, with_values=True)


def page_html(screen: Screen, with_values: bool = False) -> str:
    """It opens as the screen was, but holds the user's input and its values only if they ask."""
    screen = screen if with_values else screen._replace(measurement=None)
    result = screen.result
    packed = gzip.compress(json.dumps(page_data(screen), separators=(",", ":")).encode(), 6, mtime=0)
    return _PAGE.format(
        policy=_POLICY,
        title=for_html(wording.title(result)),
        fit=html.escape(wording.fit(result)),
        style=bundle.stylesheet(),
        data=_base64(packed),
        script=bundle.script("page.js"),
    )


def page_data(screen: Screen) -> Data:
    """The result's own schedule comes first."""
    result, settings = screen.result, screen.settings
    results = [result, *(result.at_point(point) for point in _saved_points(result) if point != result.point)]
    by_size = sorted(results, key=lambda each: each.sram_bytes or 0)
    setup = setup_data("page") | {
        "request": request_text(result),
        "saved_schedules": [{"point": each.point, "sram_bytes": each.sram_bytes} for each in by_size],
    }
    state = state_data(Shown(result))
    own = {part: state.pop(part) for part in ("result", "schedule")}
    parts = [own, *({"result": result_data(each), "schedule": schedule_data(each)} for each in results[1:])]
    state |= {"setup": setup, "selected": screen.selected, "view": screen.view}
    state["values"] = screen.measurement and screen.measurement.data
    vendors = vendors_result(result)
    return {
        "state": state | {"vendor": state["vendor"] and _settled(state["vendor"], settings)},
        "settings": vars(settings),
        "answers": [*_answers_for_all(result, settings), *_answers_about_values(screen)],
        "schedules": [
            data | {"answers": list(_answers(each.by_layer, settings))}
            for each, data in zip(results, parts, strict=True)
        ],
        "vendor_schedule": vendors
        and {
            "is_drawn": screen.shown.vendors is not None,
            "schedule": schedule_data(vendors, result),
            "answers": list(_answers(vendors, settings)),
        },
    }


def _settled(vendor: Data, settings: ViewSettings) -> Data:
    """A page cannot run the vendor's compiler."""
    if not vendor.get("is_awaited"):
        return vendor | {"has_extremes": settings.vela_extremes}
    detail = f"{vendor['name']}'s own schedule may need more. The explorer in a notebook runs it."
    return {"name": vendor["name"], "verdict": chip(f"{vendor['name']} was not run", None, detail)}


def _saved_points(result: Result) -> list[int]:
    """The result's own, and those nearest to evenly spaced sizes from the smallest to the fastest."""
    sizes = [point.sram_bytes for point in result.frontier]
    points = set() if result.point is None else {result.point}
    for step in range(_SAVED_POINTS if sizes else 0):
        wanted = sizes[0] + (sizes[-1] - sizes[0]) * step / (_SAVED_POINTS - 1)
        points.add(min((abs(size - wanted), point) for point, size in enumerate(sizes))[1])
    return sorted(points)


def _answers_for_all(result: Result, settings: ViewSettings) -> Iterator[Data]:
    yield from _foldings(result.by_layer, "partition", settings)
    for stages in stage_list(result).values():
        yield from (_answer(result, "stage", key=stage["key"]) for stage in stages)
    if settings.compared and not result.precompiled:
        yield _answer(result, "verdicts", targets=settings.compared)
    if settings.overlaid:
        yield _answer(result, "frontiers", targets=settings.overlaid)
    if settings.vela_extremes:
        yield _answer(result, "vela_extremes")


def _answers_about_values(screen: Screen) -> Iterator[Data]:
    if screen.measurement:
        from npuviz.views.explorer.values import operator_values

        for row in screen.measurement.report.operators:
            answer = operator_values(screen.measurement.report, row.index)
            yield _saved("operator_values", {"index": row.index, "page": 0}, answer)


def _answers(result: Result, settings: ViewSettings) -> Iterator[Data]:
    yield _answer(result, "timeline")
    yield from _foldings(result, "cascade", settings)
    for cascade in result.cascades:
        yield _answer(result, "stripes", cascade=cascade.id)


def _foldings(result: Result, by: str, settings: ViewSettings) -> Iterator[Data]:
    yield _answer(result, "folded", by=by, everything=True, toggled=[])
    if settings.fold["by"] == by and settings.fold["toggled"]:
        yield _answer(result, "folded", **settings.fold)


def _answer(result: Result, name: str, **arguments: Any) -> Data:
    return _saved(name, arguments, QUESTIONS[name](result, **arguments))


def _saved(name: str, arguments: Data, answer: Data) -> Data:
    buffers = list(map(_base64, answer.pop("buffers", ())))
    return {"name": name, "args": arguments, "answer": answer, "buffers": buffers}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
