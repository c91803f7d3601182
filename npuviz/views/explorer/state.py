"""What an explorer always holds, and the questions that its views ask when they are opened."""

from collections.abc import Callable
from typing import NamedTuple

from npuviz.compiler.targets import board_names, target_names
from npuviz.results import Result
from npuviz.views import palette
from npuviz.views.drawn import drawn_graph
from npuviz.views.explorer.common import Data, Subject, support_of
from npuviz.views.explorer.drawing import folded
from npuviz.views.explorer.model import model_data
from npuviz.views.explorer.passes import stage_data
from npuviz.views.explorer.result import result_data
from npuviz.views.explorer.schedule import schedule_data
from npuviz.views.explorer.settings import OF_ONE_MODEL, ViewSettings
from npuviz.views.explorer.stripes import stripes_data
from npuviz.views.explorer.support import support_data, verdicts
from npuviz.views.explorer.timeline import timeline_data
from npuviz.views.explorer.tradeoff import frontiers
from npuviz.views.explorer.vendor import vela_extremes, vendor_data, vendors_result

QUESTIONS: dict[str, Callable[..., Data]] = {
    "folded": folded,
    "frontiers": frontiers,
    "stage": stage_data,
    "stripes": stripes_data,
    "timeline": timeline_data,
    "vela_extremes": vela_extremes,
    "verdicts": verdicts,
}
_ABOUT_THE_DRAWN_SCHEDULE = ("folded", "graph", "memory", "stripes", "timeline")


class Shown(NamedTuple):
    """What an explorer has on show."""

    subject: Subject
    wants_vendors: bool = False
    """Draw the vendor's schedule in place of npuviz's, once there is one."""

    @property
    def vendors(self) -> Result | None:
        return (
            vendors_result(self.subject) if self.wants_vendors and isinstance(self.subject, Result) else None
        )

    @property
    def drawn(self) -> Subject:
        """Its operators are those that the views number, and that can be selected."""
        return self.vendors or (self.subject.by_layer if isinstance(self.subject, Result) else self.subject)

    def about(self, name: str) -> Subject:
        """What a question or a figure is about."""
        return self.drawn if name in _ABOUT_THE_DRAWN_SCHEDULE else self.subject


def setup_data(mode: str) -> Data:
    """`mode` is "cell", "alone" for one view in a cell, or "page" for a whole window."""
    return {
        "mode": mode,
        "palette": palette.to_dict(),
        "targets": [
            {"label": "Targets", "choices": target_names()},
            {"label": "Boards", "choices": board_names()},
        ],
        "model_settings": {name: getattr(ViewSettings(), name) for name in OF_ONE_MODEL},
    }


def state_data(shown: Shown | None, before: Shown | None = None) -> Data:
    """The parts of the state that may differ from those of `before`."""
    if shown is None:
        return dict.fromkeys(("model", "support", "result", "schedule", "vendor"))
    subject, support, state = shown.subject, support_of(shown.drawn), Data()
    earlier = before and support_of(before.drawn)
    if not earlier or drawn_graph(support) is not drawn_graph(earlier):
        state["model"] = model_data(support)
    if support is not earlier:
        state["support"] = support_data(support_of(subject), support)
    if not isinstance(subject, Result):
        return state | dict.fromkeys(("result", "schedule", "vendor"))
    schedule = schedule_data(shown.vendors, subject) if shown.vendors else schedule_data(subject.by_layer)
    return state | {"result": result_data(subject), "schedule": schedule, "vendor": vendor_data(subject)}
