"""What the explorer's data modules share."""

from typing import Any, Literal

from npuviz.results import Result, Support

Data = dict[str, Any]
"""It holds only what JSON can. An answer may also have `buffers`, a list of bytes."""

Subject = Result | Support


def support_of(subject: Subject) -> Support:
    return subject.support if isinstance(subject, Result) else subject


def chip(text: str, is_good: bool | None = None, detail: str | None = None) -> Data:
    """A short statement, with more about it in a tooltip."""
    return {"text": text, "tone": tone(is_good), "detail": detail}


def tone(is_good: bool | None) -> Literal["good", "bad", "plain"]:
    return "plain" if is_good is None else "good" if is_good else "bad"


def heading(identifier: str) -> str:
    """Such as "Memory mode" for "memory_mode"."""
    return identifier.replace("_", " ").capitalize()
