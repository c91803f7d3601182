"""The advice that an explorer has on show, and the way back from what was applied."""

import itertools
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from npuviz.analysis.advice import AdviceList, advise
from npuviz.errors import NpuvizError, numbered
from npuviz.results import Result, Support
from npuviz.views.explorer.advice import advice_data
from npuviz.views.explorer.common import Data, Subject


class _FoundAdvice(NamedTuple):
    number: int
    advice: AdviceList


class _Applied(NamedTuple):
    search: int
    card: int
    before: Result
    after: Result


class Adviser:
    def __init__(self) -> None:
        self._found: _FoundAdvice | None = None
        self._latest_search = 0
        self._history: list[_Applied] = []
        self._serials: WeakKeyDictionary[Support, int] = WeakKeyDictionary()
        self._counter = itertools.count(1)

    def data(self, shown: Subject | None) -> Data:
        """`search` names the advice that holds for what is shown, and `applied` the card that led to it."""
        if not isinstance(shown, Result):
            return {"question": None, "search": None, "applied": None, "can_undo": False}
        found, applied = self._found, self._applied(shown)
        is_current = found and (applied or self._is_same(shown, found.advice.baseline))
        return {
            "question": self._question(shown),
            "search": found.number if found and is_current else None,
            "applied": applied.card if applied else None,
            "can_undo": bool(self._history),
        }

    def search(self, result: Result, report: Callable[[str], None]) -> Data:
        """A later search stops this one at its next step."""
        number = self._latest_search = next(self._counter)

        def stop_if_replaced() -> None:
            if self._latest_search != number:
                raise NpuvizError("A later search for advice replaced this one.")

        def progress(done: int, total: int, text: str) -> None:
            stop_if_replaced()
            report(f"{done} of {total}: {text}")

        advice = advise(result, progress=progress)
        stop_if_replaced()
        self._found = _FoundAdvice(number, advice)
        return advice_data(advice) | {"search": number}

    def advised(self, shown: Result, search: int, index: int) -> Result:
        if self._found is None or self.data(shown)["search"] != search:
            raise NpuvizError("That advice was for other settings. Wait for the new search.")
        return numbered("piece of advice", index, self._found.advice).result

    def apply(self, shown: Result, search: int, index: int) -> Result:
        """The cards of one search are alternatives, so each takes the place of the one before."""
        advised = self.advised(shown, search, index)
        before = self._history.pop().before if self._applied(shown) else shown
        self._history.append(_Applied(search, index, before, advised))
        return advised

    def undo(self, shown: Result) -> Result:
        """Takes back what the last advice changed, and keeps what the user has changed since."""
        if not self._history:
            return shown
        _, _, before, after = self._history[-1]
        undone = before if self._is_same(shown, after) else _without_advice(shown, before, after)
        self._history.pop()
        return undone

    def forget(self) -> None:
        self._history.clear()

    def _applied(self, shown: Result) -> _Applied | None:
        last = self._history[-1] if self._history else None
        is_of_this_search = last and self._found and last.search == self._found.number
        return last if last and is_of_this_search and self._is_same(shown, last.after) else None

    def _is_same(self, one: Result, other: Result) -> bool:
        return self._question(one) == self._question(other)

    def _question(self, result: Result) -> str:
        """The same for results to which the same advice applies, under the same heading."""
        if result.support not in self._serials:
            self._serials[result.support] = next(self._counter)
        figures = (result.budget_bytes, result.optimise, result.sram_bytes, result.npu_cycles)
        return " ".join(map(str, (self._serials[result.support], *figures)))


def _without_advice(shown: Result, before: Result, after: Result) -> Result:
    now, old, advised = (each.request.arguments for each in (shown, before, after))
    # Targets are compared as text, since two that are made alike are different objects.
    changes = {name: old[name] for name in old if repr(now[name]) == repr(advised[name])}
    if after.model is not before.model:
        # Pins number the operators of one model.
        changes |= {"model": before.model, "cpu": old["cpu"]}
    return shown.recompiled(**changes)
