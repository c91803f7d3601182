"""What an explorer always holds, and the questions that its views ask when they are opened."""

from collections.abc import Callable

from npuviz.compiler.targets import target_names
from npuviz.results import Result
from npuviz.views import palette
from npuviz.views.explorer.common import Data, Subject, support_of
from npuviz.views.explorer.drawing import folded
from npuviz.views.explorer.model import model_data
from npuviz.views.explorer.passes import stage_data
from npuviz.views.explorer.schedule import schedule_data
from npuviz.views.explorer.stripes import stripes_data
from npuviz.views.explorer.support import support_data, verdicts
from npuviz.views.explorer.timeline import timeline_data
from npuviz.views.explorer.tradeoff import frontiers
from npuviz.views.explorer.vela import vela_data, vela_extremes

QUESTIONS: dict[str, Callable[..., Data]] = {
    "folded": folded,
    "frontiers": frontiers,
    "stage": stage_data,
    "stripes": stripes_data,
    "timeline": timeline_data,
    "vela_extremes": vela_extremes,
    "verdicts": verdicts,
}


def setup_data(mode: str) -> Data:
    """`mode` is "cell", "alone" for one view in a cell, or "page" for a whole window."""
    return {"mode": mode, "palette": palette.to_dict(), "targets": target_names()}


def state_data(subject: Subject | None, shown: Subject | None = None) -> Data:
    """The parts of the state that may differ from those of `shown`."""
    if subject is None:
        return dict.fromkeys(("model", "support", "schedule", "vela"))
    support, state = support_of(subject), Data()
    if shown is None or support.model is not support_of(shown).model:
        state["model"] = model_data(support.model)
    if shown is None or support is not support_of(shown):
        state["support"] = support_data(support)
    if isinstance(subject, Result):
        return state | {"schedule": schedule_data(subject), "vela": vela_data(subject)}
    return state | {"schedule": None, "vela": None}
