"""Carries out the requests of one explorer's front end."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Lock, RLock
from typing import TYPE_CHECKING, Any, Protocol

from npuviz.analysis.rknn import with_rknn
from npuviz.errors import NpuvizError
from npuviz.results import Model, Result, Support, check, compile, example
from npuviz.results.request import Request
from npuviz.views.explorer.common import Data, Subject
from npuviz.views.explorer.state import QUESTIONS, Shown
from npuviz.views.explorer.vendor import vendors_result, with_vendor
from npuviz.widgets import downloads
from npuviz.widgets.adviser import Adviser
from npuviz.widgets.changes import CHANGES, redone
from npuviz.widgets.hardware import ChosenOptions
from npuviz.widgets.screen import Screen
from npuviz.widgets.upload import Uploads

if TYPE_CHECKING:
    from npuviz.views.explorer.values import MeasuredValues

SLOW_REQUESTS = frozenset(
    {
        "advise",
        "advised_file",
        "export",
        "frontiers",
        "run_rknn",
        "measure_values",
        "operator_values",
        "run_vendor",
        "store_figure",
        "vela_extremes",
    }
)
"""These run on a thread of their own, so that the slider and the notebook go on working."""

# Running all of a notebook's cells would otherwise start a vendor's compiler for each at once.
_vendors_turn = Lock()


class Widget(Protocol):
    result: Any
    _progress: Any

    def _screen(self) -> Screen: ...
    def _refresh(self) -> None: ...
    def _store_figure(self) -> None: ...


class ExplorerSession:
    """The request lives in the widget's result, and nowhere else once there is one."""

    def __init__(self, widget: Widget, first_request: Request) -> None:
        self._widget = widget
        self._first_request = first_request
        self._options = ChosenOptions()
        self._uploads = Uploads()
        self._adviser = Adviser()
        self._draws_vendors = False
        self.changing = RLock()
        self.measurement: MeasuredValues | None = None

    def shown(self, subject: Subject) -> Shown:
        return Shown(subject, self._draws_vendors)

    def data(self) -> Data:
        return self._adviser.data(self._widget.result)

    def measurement_of(self, subject: Subject | None) -> "MeasuredValues | None":
        """The values that were measured, for as long as their model is on show."""
        if self.measurement and not (subject and subject.model is self.measurement.report.model):
            self.measurement = None
        return self.measurement

    def answer(self, name: str, arguments: Data, buffers: Sequence[bytes] = ()) -> Data:
        if name in QUESTIONS:
            return QUESTIONS[name](self.shown(self._widget.result).about(name), **arguments)
        if name in CHANGES:
            self._change(lambda subject: CHANGES[name](subject, **arguments))
            return {}
        handler = getattr(self, f"_on_{name}", None)
        if handler is None:
            raise NpuvizError(f"The explorer has no request {name!r}.")
        return handler(*buffers, **arguments) or {}

    def _change(self, change: Callable[[Any], Subject]) -> None:
        with self.changing:
            self._widget.result = change(self._widget.result)

    # Hardware

    def _on_set_target(self, name: str) -> Data:
        target, notice = self._options.moved(self._widget.result.target, name)
        self._change(lambda subject: redone(subject, target=target))
        return {"notice": notice}

    def _on_set_option(self, name: str, choice: int) -> None:
        target = self._options.with_choice(self._widget.result.target, name, choice)
        self._change(lambda subject: redone(subject, target=target))

    # Models

    def _on_upload(self, chunk: bytes, name: str, size: int, offset: int) -> None:
        self._uploads.add(name, size, offset, chunk)

    def _on_open_uploaded(self, names: Sequence[str] = (), shapes: dict[str, str] | None = None) -> Data:
        model = self._uploads.model(names, shapes or {})
        if not isinstance(model, Model):
            return {"missing": model}
        self._change(lambda shown: self._opened(shown, model))
        return {}

    def _on_open_example(self, name: str) -> None:
        self._change(lambda shown: self._opened(shown, example(name)))

    def _opened(self, shown: Subject | None, model: Model) -> Subject:
        """The hardware and the limits stay, and what was set for the last model's operators goes."""
        request = shown.request if isinstance(shown, Result) else self._first_request
        target = self._options.for_model(shown.target if shown else request.target, model)
        fresh: Data = {"cpu": (), "quantise": None, "skip_passes": ()} if shown else {}
        if isinstance(shown, Support) and not model.precompiled:
            return check(model, target or shown.target)
        arguments: Data = request.arguments | fresh | {"target": target}
        opened = compile(model, **arguments)
        self._adviser.forget()
        return opened

    # The vendor's compiler

    def _on_run_vendor(self) -> None:
        with _vendors_turn:
            asked = self._widget.result
            if isinstance(asked, Result) and (vela := with_vendor(asked).vela) is not asked.vela:
                self._add_figures(asked, vela=vela)

    def _on_run_rknn(self) -> None:
        asked = self._widget.result
        self._add_figures(asked, rknn=with_rknn(asked).rknn)

    def _on_read_rknn_log(self, name: str) -> None:
        self._change(lambda result: with_rknn(result, self._uploads.path(name)))

    def _add_figures(self, asked: Result, **figures: Any) -> None:
        """Unless the user has asked for something else while they were being worked out."""
        with self.changing:
            shown = self._widget.result
            if (
                isinstance(shown, Result)
                and shown.support is asked.support
                and shown.request == asked.request
            ):
                self._widget.result = replace(shown, **figures)

    def _on_draw_schedule(self, whose: str) -> None:
        with self.changing:
            # It is read before the switch is thrown, so that a failure leaves npuviz's on show.
            if whose == "vendor" and vendors_result(self._widget.result) is None:
                raise NpuvizError("This version of Vela does not say which operators its commands are for.")
            self._draws_vendors = whose == "vendor"
            self._widget._refresh()

    # Values

    def _on_measure_values(self, names: Sequence[str], pixel_range: str) -> None:
        from npuviz.views.explorer.values import measure

        measured = measure(self._widget.result.model, tuple(map(self._uploads.path, names)), pixel_range)
        with self.changing:
            self.measurement = measured
            self._widget._refresh()

    def _on_operator_values(self, index: int, page: int) -> Data:
        from npuviz.views.explorer.values import operator_values

        if (measured := self.measurement_of(self._widget.result)) is None:
            raise NpuvizError("Give the Values view an input first.")
        return operator_values(measured.report, index, page)

    # Exports

    def _on_export(self, kind: str) -> Data:
        screen = self._widget._screen()
        if downloads.states_a_verdict(kind):
            # Without the vendor's figure, a file would say less than the screen is about to.
            with _vendors_turn:
                screen = screen._replace(shown=screen.shown._replace(subject=with_vendor(screen.result)))
        return downloads.exported(screen, kind)

    def _on_store_figure(self) -> None:
        self._widget._store_figure()

    # Advice

    def _on_advise(self) -> Data:
        try:
            return self._adviser.search(self._widget.result, self._report)
        finally:
            self._report("")
            self._widget._refresh()

    def _report(self, text: str) -> None:
        self._widget._progress = text

    def _on_apply_advice(self, search: int, index: int) -> None:
        self._change(lambda shown: self._adviser.apply(shown, search, index))

    def _on_undo(self) -> None:
        self._change(self._adviser.undo)
        self._widget._refresh()

    def _on_advised_file(self, search: int, index: int, kind: str) -> Data:
        return downloads.advised_file(self._adviser.advised(self._widget.result, search, index), kind)
