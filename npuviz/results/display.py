"""How results show themselves. The only module that imports from the layers above, and only when called."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Summarised:
    """A short summary, in a terminal and in a notebook."""

    def __repr__(self: Any) -> str:
        from npuviz.views import text

        return text.summary(self)

    def _repr_html_(self: Any) -> str:
        from npuviz.views import html

        return html.summary(self)


class Explorable:
    """A short summary in a terminal, and the explorer in a notebook."""

    __repr__ = Summarised.__repr__

    def _repr_mimebundle_(self: Any, **options: Any) -> Any:
        from npuviz import widgets

        return widgets.mimebundle(self, **options)

    def _ipython_display_(self: Any) -> None:
        from npuviz import widgets

        widgets.Explorer(self)._ipython_display_()


def figure(name: str, subject: Any, ax: "Axes | None" = None, **options: Any) -> "Figure":
    from npuviz import plots

    return plots.figure(name, subject, ax, **options)


def html_text(result: Any, values: Any = None) -> str:
    from npuviz import widgets

    return widgets.standalone_html(result, values)


def json_text(result: Any) -> str:
    from npuviz.views import export

    return export.json_text(result)


def csv_text(table: Any, notes: tuple[str, ...]) -> str:
    from npuviz.views import export

    return export.csv_text(table, notes)


def trace_text(result: Any) -> str:
    from npuviz.views import export

    return export.trace_text(result)
