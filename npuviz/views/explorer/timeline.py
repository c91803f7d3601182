"""The timeline's bars, as one binary buffer per column."""

from npuviz.compiler.program.timeline import LANES
from npuviz.results import Result
from npuviz.text.labels import counted, operators_label, shape_label
from npuviz.views import palette
from npuviz.views.explorer.common import Data
from npuviz.views.spans import step_spans

_COLUMNS = {
    "lane": "uint8",
    "start": "float64",
    "end": "float64",
    "busy": "float64",
    "operator": "int32",
    "unknown": "uint8",
}


def timeline_data(result: Result) -> Data:
    timeline = result.timeline
    spans = step_spans(timeline)
    return {
        "count": len(timeline.lane),
        "clock_hz": timeline.clock_hz,
        "total_cycles": int(timeline.total_cycles),
        "lanes": [{"name": name, "colour": palette.LANES[name]} for name in LANES],
        "operator_count": len(result.support.operators),
        "run_order": list(dict.fromkeys(index for index in timeline.operator.tolist() if index >= 0)),
        "bands": [
            {
                "id": cascade.id,
                "start": spans[cascade.step][0],
                "end": spans[cascade.step][1],
                "operator": cascade.operators[0],
                "colour": palette.category_colour(cascade.id),
                "title": f"Cascade {cascade.id}",
                "detail": f"{operators_label(cascade.operators, limit=2)} in "
                f"{counted(cascade.stripes, 'stripe')} of {shape_label(cascade.stripe_shape)}",
            }
            for cascade in result.cascades
            if cascade.step in spans
        ],
        "columns": list(_COLUMNS.items()),
        "buffers": [getattr(timeline, name).astype(dtype).tobytes() for name, dtype in _COLUMNS.items()],
    }
