"""The explorer as a Jupyter widget."""

import itertools
import logging
from collections.abc import Sequence
from threading import Thread
from typing import Any

import anywidget
import traitlets
from IPython import get_ipython
from IPython.display import display

from npuviz.compiler.targets import Target
from npuviz.errors import NpuvizError, choose, numbered
from npuviz.examples import example_names
from npuviz.results import ModelSource, Result, Run, Support, as_model, compile
from npuviz.results.request import Request, Size, make_request
from npuviz.views.explorer.common import Data, Subject, support_of
from npuviz.views.explorer.settings import ViewSettings
from npuviz.views.explorer.state import Shown, setup_data, state_data
from npuviz.widgets import bundle, downloads
from npuviz.widgets.changes import redone
from npuviz.widgets.screen import Screen
from npuviz.widgets.session import SLOW_REQUESTS, ExplorerSession
from npuviz.widgets.stored_figure import StoredFigure, figure_bundle, is_jupyterlab, is_voila

DEFAULT_TARGET = "ethos-u55-128"
VIEWS = (
    "graph",
    "support",
    "memory",
    "timeline",
    "stripes",
    "tradeoff",
    "passes",
    "values",
    "advice",
    "inspector",
)
_VIEWS_WITHOUT_SCHEDULE = ("graph", "support", "values", "inspector")

Source = ModelSource | Subject | Run | None

_serials = itertools.count()
_log = logging.getLogger(__name__)


class Explorer(anywidget.AnyWidget):
    """Every view of a result, linked by one selection. Given `view`, that view alone.

    `result`, `selected` (an operator's index, or None) and `view` can be read, set, observed and linked.
    """

    _esm = bundle.script("notebook.js")
    _css = bundle.stylesheet()

    result = traitlets.Any(None)
    selected = traitlets.Any(None).tag(sync=True)
    view = traitlets.Any("graph").tag(sync=True)

    _setup = traitlets.Any().tag(sync=True)
    _shown_model = traitlets.Any().tag(sync=True)
    _shown_support = traitlets.Any().tag(sync=True)
    _shown_result = traitlets.Any().tag(sync=True)
    _shown_schedule = traitlets.Any().tag(sync=True)
    _shown_vendor = traitlets.Any().tag(sync=True)
    _shown_session = traitlets.Any().tag(sync=True)
    _shown_values = traitlets.Any().tag(sync=True)
    _settings = traitlets.Any().tag(sync=True)
    _progress = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        model: Source = None,
        target: Target | str | None = None,
        sram: Size = None,
        view: str | None = None,
    ) -> None:
        # Whatever can be refused comes before the widget opens its connection to the browser.
        first_view = _view_named(view or "graph")
        subject = _subject(model, target, sram, first_view)
        self._session = ExplorerSession(self, make_request(target or DEFAULT_TARGET, sram))
        self._shown: Shown | None = None
        self._stored_figure = StoredFigure()
        setup = setup_data("alone" if view else "cell") | {"examples": example_names()}
        super().__init__(view=first_view, _setup=setup, _settings=vars(ViewSettings()))
        self.result = subject
        self.on_msg(self._receive)

    def __repr__(self) -> str:
        return "An explorer with no model yet." if self.result is None else repr(self.result)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """With a figure, for a notebook that is read without a kernel."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        has_figure = self.result is not None and not is_voila()
        return data | (figure_bundle(self._screen()) if has_figure else {}), metadata

    def _ipython_display_(self) -> None:
        """The figure takes longer than the explorer, and changes with it, so it has an output of its own."""
        if is_jupyterlab():
            self.add_class("npuviz-before-figure")
        data, metadata = super()._repr_mimebundle_() or ({}, {})
        display(
            data | {"text/plain": "<the explorer, which needs a running kernel>"}, metadata=metadata, raw=True
        )
        self._stored_figure.display(self._shown and self._screen())

    def _store_figure(self) -> None:
        if self._shown:
            self._stored_figure.update(self._screen())

    def _screen(self) -> Screen:
        if self._shown is None:
            raise NpuvizError("Open a model first.")
        measured = self._session.measurement_of(self._shown.subject)
        return Screen(self._shown, self.view, self.selected, ViewSettings(**self._settings), measured)

    def _fill_the_window(self, first_request: Request) -> "Explorer":
        self._setup = self._setup | {"mode": "page"}
        self._session = ExplorerSession(self, first_request)
        self._refresh()
        return self

    @traitlets.validate("result")
    def _check_result(self, proposal: Data) -> Subject | None:
        if not isinstance(proposal["value"], Result | Support | None):
            kind = type(proposal["value"]).__name__
            raise NpuvizError(f"An explorer's result comes from nv.compile or nv.check, and is not a {kind}.")
        return proposal["value"]

    @traitlets.validate("selected")
    def _check_selected(self, proposal: Data) -> int | None:
        index = proposal["value"]
        operators = support_of(self._shown.drawn).operators if self._shown else ()
        return None if index is None else numbered("operator", index, operators).index

    @traitlets.validate("view")
    def _check_view(self, proposal: Data) -> str:
        return _view_named(proposal["value"])

    @traitlets.observe("result")
    def _show(self, _change: Data) -> None:
        self._refresh()

    def _refresh(self) -> None:
        """Send the front end what has changed since the last time."""
        with self._session.changing, self.hold_sync():
            shown = None if self.result is None else self._session.shown(self.result)
            before, state = self._shown, {} if shown == self._shown else state_data(shown, self._shown)
            self._shown = shown
            if "model" in state:
                is_new = not (shown and before and shown.subject.model is before.subject.model)
                self.selected = None if is_new else self.selected
                if state["model"]:
                    state["model"]["opened"] = next(_serials) if is_new else self._shown_model["opened"]
            if state.get("support"):
                # Views must hear of a new compilation, even if its verdicts are the same.
                state["support"]["compilation"] = next(_serials)
            measured = self._session.measurement_of(self.result)
            state["values"] = measured and measured.data
            if measured and "result" not in state and self._shown_result:
                state["result"] = dict(self._shown_result)
            if state.get("result"):
                state["result"]["exports"] = downloads.offered(self.result, has_values=bool(measured))
            for part, data in (state | {"session": self._session.data()}).items():
                setattr(self, f"_shown_{part}", data)

    def _receive(self, _widget: object, request: Data, buffers: Sequence[bytes]) -> None:
        if request["name"] in SLOW_REQUESTS:
            Thread(target=self._reply, args=(request, buffers), daemon=True).start()
        else:
            self._reply(request, buffers)

    def _reply(self, request: Data, buffers: Sequence[bytes]) -> None:
        try:
            answer = self._session.answer(request["name"], request["args"], buffers)
            attached = answer.pop("buffers", None)
            self.send({"id": request["id"], "answer": answer}, attached)
        except NpuvizError as error:
            self.send({"id": request["id"], "error": str(error)})
        except Exception as error:  # Without a reply, the front end would wait for ever.
            _log.exception("The request %r failed", request["name"])
            self.send({"id": request["id"], "error": f"npuviz met a fault of its own: {error!r}"})


def explore(
    model: Source = None, target: Target | str | None = None, sram: Size = None, view: str | None = None
) -> Explorer:
    """The explorer for a model or a result. With neither, it offers the examples and an upload.

    `view` shows one view alone: graph, support, memory, timeline, stripes, tradeoff, passes, values, advice
    or inspector.
    """
    return Explorer(model, target, sram, view)


def mimebundle(subject: Subject, **options: Any) -> Any:
    shell = get_ipython()
    if shell is not None and not hasattr(shell, "kernel"):  # IPython in a terminal.
        return {"text/plain": repr(subject)}
    return Explorer(subject)._repr_mimebundle_(**options)


def _view_named(name: object) -> str:
    return choose("view", str(name).replace("-", ""), VIEWS)


def _subject(source: Source, target: Target | str | None, sram: Size, view: str) -> Subject | None:
    if source is None:
        return None
    if isinstance(source, Run):
        source = source.result
    if not isinstance(source, Result | Support):
        model = as_model(source)
        return compile(model, target or (None if model.compiled_for else DEFAULT_TARGET), sram)
    if isinstance(source, Support) and (sram is not None or view not in _VIEWS_WITHOUT_SCHEDULE):
        return compile(source.model, target or source.target, sram, cpu=source.cpu, quantise=source.quantise)
    subject = source if target is None else redone(source, target=target)
    return subject.with_sram(sram) if isinstance(subject, Result) and sram is not None else subject
