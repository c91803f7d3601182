"""The values that a rule allows. Each answers `in` and prints as the words that users read."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Protocol

from npuviz.errors import NpuvizError


class Allowed(Protocol):
    def __contains__(self, value: Any, /) -> bool: ...


def shown(value: object) -> str:
    """A measured or allowed value as text: 65,536 for a number, 3x3 for a tuple."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}" if abs(int(value)) >= 10_000 else str(value)
    if isinstance(value, Real):
        return f"{value:.6g}"
    if isinstance(value, tuple):
        return "x".join(map(str, value))
    return str(value)


@dataclass(frozen=True)
class Between:
    """An inclusive interval; None leaves an end open. A tuple is allowed when all its members are."""

    low: float | None
    high: float | None

    def __post_init__(self) -> None:
        ends = [end for end in (self.low, self.high) if end is not None]
        if not ends or not all(isinstance(end, Real) for end in ends) or ends != sorted(ends):
            raise NpuvizError(f"Between({self.low!r}, {self.high!r}) needs numbers, the lower one first.")

    def __contains__(self, value: Any) -> bool:
        if isinstance(value, tuple):
            return all(member in self for member in value)
        return (self.low is None or self.low <= value) and (self.high is None or value <= self.high)

    def __str__(self) -> str:
        if self.low is None:
            return f"at most {shown(self.high)}"
        if self.high is None:
            return f"at least {shown(self.low)}"
        return f"{shown(self.low)} to {shown(self.high)}"


@dataclass(frozen=True, init=False)
class OneOf:
    """Listed values: `OneOf(1, 2)`, or `OneOf([1, 2])`. A tuple is allowed when it or all its members are."""

    values: tuple[Any, ...]

    def __init__(self, *values: Any) -> None:
        if len(values) == 1 and isinstance(values[0], list | range | set | frozenset):
            values = tuple(sorted(values[0]) if isinstance(values[0], set | frozenset) else values[0])
        if not values:
            raise NpuvizError("OneOf() needs at least one value.")
        object.__setattr__(self, "values", values)

    def __contains__(self, value: Any) -> bool:
        if value in self.values:
            return True
        return isinstance(value, tuple) and all(member in self.values for member in value)

    def __str__(self) -> str:
        *others, last = map(shown, self.values)
        return f"{', '.join(others)} or {last}" if others else last


@dataclass(frozen=True)
class Where:
    """Whatever passes a test, for limits that are neither an interval nor a list."""

    words: str
    test: Callable[[Any], bool]

    def __contains__(self, value: Any) -> bool:
        return self.test(value)

    def __str__(self) -> str:
        return self.words


def only(words: str) -> Where:
    """For a measure that describes a fault and gives None when there is none: every value is refused."""
    return Where(words, lambda value: False)
