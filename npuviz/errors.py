"""The one exception that users need to catch."""

import difflib
import numbers
from collections.abc import Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


class NpuvizError(Exception):
    """npuviz refuses an input. The message is one line that names the cause and the way on."""

    def _render_traceback_(self) -> list[str]:
        """What Jupyter shows in place of a traceback through npuviz's own code."""
        return [f"{type(self).__name__}: {self}"]


def choose(kind: str, typed: object, choices: Iterable[str]) -> str:
    """The choice that `typed` means, ignoring letter case and surrounding spaces."""
    by_folded = {choice.casefold(): choice for choice in choices}
    folded = str(typed).strip().casefold()
    if folded in by_folded:
        return by_folded[folded]
    nearest = difflib.get_close_matches(folded, by_folded, n=1, cutoff=0.5)
    if nearest:
        raise NpuvizError(f"Unknown {kind} {typed!r}. Did you mean {by_folded[nearest[0]]!r}?")
    raise NpuvizError(f"Unknown {kind} {typed!r}. Choose from: {', '.join(by_folded.values())}.")


def numbered(kind: str, number: object, items: Sequence[Item]) -> Item:
    """The item at a position that the user gave. A negative one counts from the end."""
    if isinstance(number, numbers.Integral) and -len(items) <= int(number) < len(items):
        return items[int(number)]
    choices = f"they run from 0 to {len(items) - 1}" if items else "this result has none"
    raise NpuvizError(f"There is no {kind} {number!r}: {choices}.")
