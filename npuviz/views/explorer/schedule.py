"""The schedule that the views draw: its costs, cascades and buffers."""

from npuviz.results import Result
from npuviz.results.records import Cascade, CostedOperator
from npuviz.text.labels import operators_label, shape_label
from npuviz.views import palette, wording
from npuviz.views.buffers import step_edges
from npuviz.views.colouring import schedule_colourings
from npuviz.views.explorer.common import Data
from npuviz.views.explorer.memory import memories
from npuviz.views.stripe_steps import leading_cascade

_COST_FIELDS = ("npu_cycles", "seconds", "macs", "mac_use", "bound", "sram_bytes", "cascade")


def schedule_data(result: Result, own: Result | None = None) -> Data:
    """With npuviz's `own` result, `result` is the vendor's for the same model."""
    is_closed = result.precompiled is not None and not result.steps
    listed, explanation = memories(result, own), result.explanation
    if own:
        # Its own remarks compare it with the schedule that npuviz had when it was made.
        explanation = (*explanation[: len(explanation) - len(result.execution.remarks)], listed[0]["summary"])
    return {
        "lacks": [wording.NO_SCHEDULE, "Open the model that it was compiled from."] if is_closed else None,
        "whose": "Vela" if own else "npuviz",
        "is_vendors": own is not None,
        "is_editable": bool(result.frontier),
        "operators": list(map(_cost, result.operators)),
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


def _cost(operator: CostedOperator) -> Data:
    block = shape_label(operator.block) if operator.block else None
    return {field: getattr(operator, field) for field in _COST_FIELDS} | {"block": block}
