"""All that decides what an explorer's screen shows, for an export to show the same."""

from typing import TYPE_CHECKING, Any, NamedTuple

from npuviz.errors import NpuvizError
from npuviz.results import Result
from npuviz.views.explorer.settings import ViewSettings
from npuviz.views.explorer.state import Shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from npuviz.views.explorer.values import MeasuredValues

_VIEWS_WITH_FIGURES = ("graph", "memory", "timeline", "stripes", "tradeoff")


class Screen(NamedTuple):
    shown: Shown
    view: str = "graph"
    selected: int | None = None
    settings: ViewSettings = ViewSettings()
    measurement: "MeasuredValues | None" = None

    @property
    def result(self) -> Result:
        if not isinstance(self.shown.subject, Result):
            raise NpuvizError("That needs a schedule. Use nv.compile in place of nv.check.")
        return self.shown.subject

    @property
    def figure_name(self) -> str:
        """The graph stands in for a view that has no figure."""
        if self.view == "values" and self.measurement:
            return "values"
        has_figure = self.view in _VIEWS_WITH_FIGURES and isinstance(self.shown.subject, Result)
        return self.view if has_figure else "graph"

    @property
    def figure_options(self) -> dict[str, Any]:
        colourings = self.measurement.colourings if self.measurement else {}
        return self.settings.figure_options(self.figure_name, self.shown.about(self.figure_name), colourings)

    def figure(self) -> "Figure":
        from npuviz import plots  # Matplotlib is slow to import.

        name = self.figure_name
        subject = self.measurement.report if self.measurement and name == "values" else self.shown.about(name)
        return plots.figure(name, subject, **self.figure_options)
