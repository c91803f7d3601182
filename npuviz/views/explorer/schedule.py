"""The schedule that the views draw: its costs, cascades and buffers."""

from npuviz.results import Result
from npuviz.results.records import Cascade, CostedOperator
from npuviz.text.labels import counted, operators_label, shape_label
from npuviz.views import palette, wording
from npuviz.views.buffers import step_edges
from npuviz.views.colouring import schedule_colourings
from npuviz.views.explorer.common import Data
from npuviz.views.explorer.drawing import brief_type
from npuviz.views.explorer.memory import memories
from npuviz.views.explorer.peaks import PeakComparison
from npuviz.views.profile import TypeTime, softmaxes, time_by_type
from npuviz.views.stripe_steps import leading_cascade

_MOST_TYPES = 6
_COST_FIELDS = ("npu_cycles", "seconds", "macs", "mac_use", "bound", "sram_bytes", "cascade")


def schedule_data(result: Result, own: Result | None = None) -> Data:
    """With npuviz's `own` result, `result` is the vendor's for the same model."""
    is_closed = result.precompiled is not None and not result.steps
    listed, explanation = memories(result, own), result.explanation
    parts_of = {index: _softmax(layers) for layers in softmaxes(result) for index in layers}
    if result.peak and (part := next(filter(None, map(parts_of.get, result.peak.operators)), None)):
        listed[0]["summary"] += f" That is within {part}."
        explanation = (f"The peak is within {part}.", *explanation)
    if own and result.peak:
        # Its own remarks compare it with the schedule that npuviz had when it was made.
        kept = explanation[: len(explanation) - len(result.execution.remarks)]
        explanation = (*kept, *PeakComparison(result, own).own_figures())
    return {
        "lacks": [wording.NO_SCHEDULE, "Open the model that it was compiled from."] if is_closed else None,
        "whose": "Vela" if own else "npuviz",
        "is_vendors": own is not None,
        "is_editable": bool(result.frontier),
        "operators": [_cost(each) | {"part_of": parts_of.get(each.index)} for each in result.operators],
        "times": _times(result),
        "colourings": {name: each._asdict() for name, each in schedule_colourings(result).items()},
        "cascades": list(map(cascade_data, result.cascades)),
        "leading_cascade": leading_cascade(result),
        "steps": [step.operators for step in result.steps],
        "step_edges": step_edges(result.steps),
        "memories": listed,
        "explanation": explanation,
    }


def cascade_data(cascade: Cascade) -> Data:
    colour = palette.category_colour(cascade.id)
    return vars(cascade) | {"label": operators_label(cascade.operators, limit=2), "colour": colour}


def _softmax(layers: range) -> str:
    return f"what looks like one softmax, compiled into layers {operators_label(layers)}"


def _times(result: Result) -> list[Data]:
    """By operator type. The quickest share the last row."""
    totals = time_by_type(result)
    rows = [(_type_label(each), each.seconds) for each in totals]
    if len(rest := totals[_MOST_TYPES:]) > 1:
        others = counted(sum(each.operators for each in rest), "other")
        rows[_MOST_TYPES:] = [(others, sum(each.seconds for each in rest))]
    whole = sum(each.seconds for each in totals)
    return [{"label": label, "seconds": seconds, "share": seconds / whole} for label, seconds in rows]


def _type_label(total: TypeTime) -> str:
    where = " (CPU)" * (total.placement == "cpu")
    return f"{total.operators} \N{MULTIPLICATION SIGN} {brief_type(total.type)}{where}"


def _cost(operator: CostedOperator) -> Data:
    block = shape_label(operator.block) if operator.block else None
    return {field: getattr(operator, field) for field in _COST_FIELDS} | {"block": block}
