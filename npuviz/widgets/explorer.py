"""The explorer as a Jupyter widget."""

import base64
import itertools
import logging
import os
from collections.abc import Sequence
from threading import Thread
from typing import Any

import anywidget
import ipywidgets
import traitlets
from IPython import get_ipython
from IPython.display import display

from npuviz.compiler.targets import Target, get_target
from npuviz.errors import NpuvizError, choose, numbered
from npuviz.examples import example_names
from npuviz.results import ModelSource, Result, Run, Support, compile
from npuviz.results.request import Size
from npuviz.text.units import parse_size
from npuviz.views.explorer.common import Data, Subject, support_of
from npuviz.views.explorer.state import setup_data, state_data
from npuviz.widgets import bundle
from npuviz.widgets.changes import redone
from npuviz.widgets.downloads import EXPORTS, figure_name
from npuviz.widgets.session import SLOW_REQUESTS, Session

DEFAULT_TARGET = "ethos-u55-128"
VIEWS = ("graph", "support", "memory", "timeline", "stripes", "tradeoff", "passes", "advice", "inspector")
_VIEWS_WITHOUT_SCHEDULE = ("graph", "support", "inspector")

Source = ModelSource | Subject | Run | None

_compilations = itertools.count()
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
    _shown_schedule = traitlets.Any().tag(sync=True)
    _shown_vela = traitlets.Any().tag(sync=True)
    _shown_session = traitlets.Any().tag(sync=True)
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
        budget = None if sram is None else parse_size(sram)
        self._session = Session(self, get_target(target or DEFAULT_TARGET), budget)
        menus = {"examples": example_names(), "exports": list(EXPORTS.items())}
        super().__init__(view=first_view, _setup=setup_data("alone" if view else "cell") | menus)
        self.result = subject
        self.on_msg(self._receive)

    def __repr__(self) -> str:
        return "An explorer with no model yet." if self.result is None else repr(self.result)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """With a figure, for a notebook that is read without a kernel."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return data | self._figure(), metadata

    def _ipython_display_(self) -> None:
        """The figure takes longer than the explorer, so it follows in an output of its own.

        In JupyterLab the explorer's stylesheet hides it, so that it is back once the kernel has gone.
        Other hosts get an invisible widget in the same output, which they prefer to the figure.
        """
        in_lab = "JPY_SESSION_NAME" in os.environ
        if in_lab and self.result is not None:
            self.add_class("npuviz-before-figure")
        data, metadata = super()._repr_mimebundle_() or ({}, {})
        display(data, metadata=metadata, raw=True)
        if figure := self._figure():
            cover = {} if in_lab else ipywidgets.Box(layout={"display": "none"})._repr_mimebundle_()
            display(cover | figure | {"text/plain": "<the explorer as a figure>"}, raw=True)

    def _figure(self) -> Data:
        # Voila always has a kernel.
        if self.result is None or os.environ.get("SERVER_SOFTWARE", "").startswith("voila"):
            return {}
        from npuviz import plots  # Matplotlib is slow to import.

        name = figure_name(self.view) if isinstance(self.result, Result) else "graph"
        return {"image/png": base64.b64encode(plots.png_bytes(plots.figure(name, self.result))).decode()}

    def _fill_the_window(self) -> "Explorer":
        self._setup = self._setup | {"mode": "page"}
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
        operators = () if self.result is None else support_of(self.result).operators
        return None if index is None else numbered("operator", index, operators).index

    @traitlets.validate("view")
    def _check_view(self, proposal: Data) -> str:
        return _view_named(proposal["value"])

    @traitlets.observe("result")
    def _show(self, change: Data) -> None:
        state = state_data(change["new"], change["old"]) | {"session": self._session.data(change["new"])}
        if state.get("support"):
            # Views that depend on the compilation must hear of a new one, even if its verdicts are the same.
            state["support"]["compilation"] = next(_compilations)
        with self.hold_sync():
            if "model" in state:
                self.selected = None
            for part, data in state.items():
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

    `view` shows one view alone: graph, support, memory, timeline, stripes, tradeoff, passes, advice or
    inspector.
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
        return compile(source, target or DEFAULT_TARGET, sram)
    if isinstance(source, Support) and (sram is not None or view not in _VIEWS_WITHOUT_SCHEDULE):
        return compile(source.model, target or source.target, sram, cpu=source.cpu, quantise=source.quantise)
    subject = source if target is None else redone(source, target=target)
    return subject.with_sram(sram) if isinstance(subject, Result) and sram is not None else subject
