"""Targets' options, which arrive as Python values or as text from a command line."""

import math
import re
from collections.abc import Iterable, Mapping

from npuviz.errors import NpuvizError, choose
from npuviz.text.units import parse_size

_SWITCHES = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


def switch(option: str, typed: object) -> bool:
    return _SWITCHES[choose(f"value for {option}", typed, _SWITCHES)]


def number(option: str, typed: object, zero_allowed: bool = False) -> float:
    try:
        value = float(str(typed))
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or value < 0 or (value == 0 and not zero_allowed):
        wanted = "a number, zero or more" if zero_allowed else "a number above zero"
        raise NpuvizError(f"{option} must be {wanted}, not {typed!r}.")
    return value


def one_of(option: str, typed: object, choices: Iterable[int]) -> int:
    by_text = {str(choice): choice for choice in choices}
    text = str(typed).strip().removesuffix(".0")
    if text not in by_text:
        raise NpuvizError(f"{option} must be one of {', '.join(by_text)}, not {typed!r}.")
    return by_text[text]


def several(option: str, typed: object) -> list[object]:
    """The items of a collection, or of text such as "0, 1, 3"."""
    if isinstance(typed, Iterable) and not isinstance(typed, str):
        items = list(typed)
    else:
        items = re.findall(r"[^\s,;()\[\]'\"]+", str(typed))
    if not items:
        raise NpuvizError(f"{option} needs at least one value.")
    return items


def within(option: str, typed: object, least: float, most: float, unit: str = "") -> float:
    value = number(option, typed, zero_allowed=least == 0)
    if not least <= value <= most:
        raise NpuvizError(f"{option} must be from {least:g} to {most:g}{unit}, not {typed!r}.")
    return value


def size(option: str, typed: object) -> int:
    try:
        return parse_size(typed if isinstance(typed, int | float) else str(typed))
    except NpuvizError as error:
        raise NpuvizError(f"{option}: {error}") from None


def named(kind: str, options: Mapping[str, object], known: Iterable[str]) -> dict[str, object]:
    """The options that are set, under the names in `known`."""
    spelled = {choose(kind, key.replace("-", "_"), known): value for key, value in options.items()}
    return {key: value for key, value in spelled.items() if value is not None}
