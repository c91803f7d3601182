"""The explorer as one HTML file, with the answers to its views' questions worked out beforehand."""

import base64
import gzip
import html
import json
from collections.abc import Iterator
from typing import Any

from npuviz.results import Result
from npuviz.text.escaping import for_html
from npuviz.views import wording
from npuviz.views.explorer.common import Data
from npuviz.views.explorer.passes import stage_list
from npuviz.views.explorer.schedule import schedule_data
from npuviz.views.explorer.state import QUESTIONS, setup_data, state_data
from npuviz.widgets import bundle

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


def standalone_html(result: Result) -> str:
    packed = gzip.compress(json.dumps(page_data(result), separators=(",", ":")).encode(), 6, mtime=0)
    return _PAGE.format(
        policy=_POLICY,
        title=for_html(wording.title(result)),
        fit=html.escape(wording.fit(result)),
        style=bundle.stylesheet(),
        data=_base64(packed),
        script=bundle.script("page.js"),
    )


def page_data(result: Result) -> Data:
    """The result's own schedule comes first."""
    points = _saved_points(result)
    state = state_data(result) | {"selected": None, "view": "graph"}
    del state["schedule"]
    if result.vela is None:
        state["vela"] = None
    schedules = [result, *(result.at_point(point) for point in points if point != result.point)]
    stages = [stage["key"] for stages in stage_list(result).values() for stage in stages]
    return {
        "state": state | {"setup": setup_data("page") | {"saved_points": points}},
        "answers": [_folded(result, "partition"), *(_answer(result, "stage", key=key) for key in stages)],
        "schedules": [
            {"schedule": schedule_data(each), "answers": list(_answers(each))} for each in schedules
        ],
    }


def _saved_points(result: Result) -> list[int]:
    """The result's own, and those nearest to evenly spaced sizes from the smallest to the fastest."""
    sizes = [point.sram_bytes for point in result.frontier]
    points = set() if result.point is None else {result.point}
    for step in range(_SAVED_POINTS if sizes else 0):
        wanted = sizes[0] + (sizes[-1] - sizes[0]) * step / (_SAVED_POINTS - 1)
        points.add(min((abs(size - wanted), point) for point, size in enumerate(sizes))[1])
    return sorted(points)


def _answers(result: Result) -> Iterator[Data]:
    yield _answer(result, "timeline")
    yield _folded(result, "cascade")
    for cascade in result.cascades:
        yield _answer(result, "stripes", cascade=cascade.id)


def _folded(result: Result, by: str) -> Data:
    return _answer(result, "folded", by=by, everything=True, toggled=[])


def _answer(result: Result, name: str, **arguments: Any) -> Data:
    answer = QUESTIONS[name](result, **arguments)
    buffers = list(map(_base64, answer.pop("buffers", ())))
    return {"name": name, "args": arguments, "answer": answer, "buffers": buffers}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
