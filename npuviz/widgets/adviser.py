"""The advice that an explorer has on show, and the way back from what was applied."""

import itertools
from collections.abc import Callable
from weakref import WeakKeyDictionary

from npuviz.analysis.advice import advise
from npuviz.errors import NpuvizError, numbered
from npuviz.results import Result, Support
from npuviz.views.explorer.common import Data


class Adviser:
    def __init__(self) -> None:
        self._found: tuple[Result, ...] = ()
        self._search = object()
        self._serials: WeakKeyDictionary[Support, int] = WeakKeyDictionary()
        self._counter = itertools.count()
        self.history: list[Result] = []
        """What was on show before each piece of advice was applied."""

    def question(self, result: Result) -> str:
        """The same for results to which the same advice applies."""
        serial = self._serials.setdefault(result.support, next(self._counter))
        return f"{serial} {result.budget_bytes} {result.optimise}"

    def search(self, result: Result, report: Callable[[str], None]) -> Data:
        """A later search stops this one at its next step."""
        from npuviz.views.explorer.advice import advice_data  # Most explorers never need the edits.

        search = self._search = object()

        def stop_if_replaced() -> None:
            if self._search is not search:
                raise NpuvizError("A later search for advice replaced this one.")

        def progress(done: int, total: int, text: str) -> None:
            stop_if_replaced()
            report(f"{done} of {total}: {text}")

        found = advise(result, progress=progress)
        stop_if_replaced()
        self._found = tuple(advice.result for advice in found)
        data = advice_data(found)
        for card, advised in zip(data["advice"], self._found, strict=True):
            card["question"] = self.question(advised)
        return data | {"question": self.question(result)}

    def advised(self, index: int) -> Result:
        return numbered("piece of advice", index, self._found)
