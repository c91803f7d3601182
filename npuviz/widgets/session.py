"""Carries out the requests of one explorer's front end."""

from collections.abc import Sequence
from dataclasses import replace
from threading import Lock, RLock
from typing import Any, Protocol

from npuviz.analysis.vela import with_vela
from npuviz.compiler.targets import Target
from npuviz.errors import NpuvizError
from npuviz.results import Model, Result, compile, example
from npuviz.results.request import Size
from npuviz.views.explorer.common import Data, Subject
from npuviz.views.explorer.state import QUESTIONS
from npuviz.widgets import downloads
from npuviz.widgets.adviser import Adviser
from npuviz.widgets.changes import CHANGES, redone
from npuviz.widgets.upload import Upload

SLOW_REQUESTS = frozenset({"advise", "export", "frontiers", "vela", "vela_extremes"})
"""These run on a thread of their own, so that the slider and the notebook go on working."""

# Running all of a notebook's cells would otherwise start a Vela for each at once.
_vela_turn = Lock()


class Host(Protocol):
    result: Any
    _progress: Any


class Session:
    def __init__(self, host: Host, target: Target, sram: Size) -> None:
        """`target` and `sram` are for the first model, if the host has none yet."""
        self._host = host
        self._first_settings = (target, sram)
        self._upload = Upload()
        self._adviser = Adviser()
        self._changing = RLock()

    def data(self, subject: Subject | None) -> Data:
        question = self._adviser.question(subject) if isinstance(subject, Result) else None
        return {"question": question, "can_undo": bool(self._adviser.history)}

    def answer(self, name: str, arguments: Data, buffers: Sequence[bytes] = ()) -> Data:
        if name in QUESTIONS:
            return QUESTIONS[name](self._host.result, **arguments)
        if name in CHANGES:
            with self._changing:
                self._host.result = CHANGES[name](self._host.result, **arguments)
            return {}
        handler = getattr(self, f"_on_{name}", None)
        if handler is None:
            raise NpuvizError(f"The explorer has no request {name!r}.")
        return handler(*buffers, **arguments) or {}

    def _on_upload(self, chunk: bytes, name: str, size: int, offset: int) -> None:
        if model := self._upload.add(name, size, offset, chunk):
            self._open(model)

    def _on_open_example(self, name: str) -> None:
        self._open(example(name))

    def _open(self, model: Model) -> None:
        """The hardware and the budget stay, and what was set for the last model's operators goes."""
        with self._changing:
            shown = self._host.result
            if shown is None:
                opened: Subject = compile(model, *self._first_settings)
            else:
                unskipped = {"skip_passes": ()} if isinstance(shown, Result) else {}
                opened = redone(shown, model=model, cpu=(), quantise=None, **unskipped)
            self._adviser.history.clear()
            self._host.result = opened

    def _on_export(self, kind: str, view: str) -> Data:
        return downloads.exported(self._host.result, kind, view)

    def _on_vela(self) -> None:
        with _vela_turn:
            asked = self._host.result
            if not isinstance(asked, Result):
                return
            figures = with_vela(asked).vela
        with self._changing:
            shown = self._host.result
            if self.data(shown)["question"] == self._adviser.question(asked):
                self._host.result = replace(shown, vela=figures)

    def _on_advise(self) -> Data:
        try:
            return self._adviser.search(self._host.result, self._report)
        finally:
            self._report("")

    def _report(self, text: str) -> None:
        self._host._progress = text

    def _on_apply_advice(self, index: int) -> None:
        with self._changing:
            advised = self._adviser.advised(index)
            self._adviser.history.append(self._host.result)
            self._host.result = advised

    def _on_undo(self) -> None:
        with self._changing:
            if self._adviser.history:
                self._host.result = self._adviser.history.pop()

    def _on_advised_model(self, index: int) -> Data:
        return downloads.model_file(self._adviser.advised(index).model)
