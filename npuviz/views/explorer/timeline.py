"""The timeline's bars, as one binary buffer per column."""

import heapq

import numpy as np

from npuviz.compiler.program.timeline import LANES
from npuviz.results import Result
from npuviz.results.records import CostedOperator
from npuviz.text.labels import counted, operators_label, shape_label
from npuviz.views import palette
from npuviz.views.explorer.common import Data
from npuviz.views.spans import step_spans

_RANKED = 50
# A budget further above the peak than this would squash the picture.
_MOST_HEADROOM = 2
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
        "why_empty": "This model runs no command"
        if result.npu_cycles is not None
        else "The file does not run on this target",
        "clock_hz": timeline.clock_hz,
        "total_cycles": int(timeline.total_cycles),
        "npu_cycles": int(timeline.npu_cycles),
        "lanes": [{"name": name, "colour": palette.LANES[name]} for name in LANES],
        "used_lanes": np.unique(timeline.lane).tolist(),
        "sram": _sram(result, spans),
        "ranking": _ranking(result),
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


def _sram(result: Result, spans: dict[int, tuple[int, int]]) -> Data:
    steps = [result.steps[index] for index in spans]
    peak, budget = max((step.live_bytes for step in steps), default=0), result.sram_limit
    return {
        "levels": [[*spans[step.index], step.live_bytes, next(iter(step.operators), None)] for step in steps],
        "peak": peak,
        "budget": budget,
        "ceiling": budget if budget and peak < budget <= _MOST_HEADROOM * peak else peak or 1,
    }


def _ranking(result: Result) -> list[Data]:
    timed = ((each.seconds, each) for each in result.operators if each.seconds)
    return [
        {
            "operator": operator.index,
            "seconds": seconds,
            "share": seconds / (result.latency_seconds or seconds),
            "remark": _remark(operator),
        }
        for seconds, operator in heapq.nlargest(_RANKED, timed, key=lambda pair: pair[0])
    ]


def _remark(operator: CostedOperator) -> str:
    if operator.placement == "cpu":
        return "on the CPU"
    bound = operator.bound and (
        operator.bound.upper() if operator.bound in ("mac", "sram", "dram") else operator.bound
    )
    parts = [bound and f"bound by {bound}", operator.cascade is not None and f"in cascade {operator.cascade}"]
    return ", ".join(part for part in parts if isinstance(part, str))
