"""What the explorer's controls do. Each gives a new result from the one on show."""

from collections.abc import Callable
from typing import Any

from npuviz.compiler.partition.pins import pinned_operators
from npuviz.compiler.targets import get_target, option_choices
from npuviz.errors import choose, numbered
from npuviz.results import Result, check
from npuviz.views.explorer.common import Subject, support_of

_NO_LIMIT = ("", "no limit", "none")
_QUANTISING_PASS = "synthetic_quantisation"


def redone(subject: Subject, **changes: Any) -> Subject:
    """Compiled again, or only checked again if that is all it was."""
    if isinstance(subject, Result):
        return subject.recompiled(**changes)
    kept: dict[str, Any] = {
        "model": subject.model,
        "target": subject.target,
        "cpu": subject.cpu,
        "quantise": subject.quantise,
    }
    return check(**(kept | changes))


def _set_budget(result: Result, sram: int | str | None) -> Result:
    return result.with_sram(None if str(sram).strip().lower() in _NO_LIMIT else sram)


def _set_option(subject: Subject, name: str, choice: int) -> Subject:
    choices = option_choices(subject.target)
    value = numbered("choice", choice, choices[choose("option", name, choices)])
    return redone(subject, target=get_target(subject.target, **{name: value}))


def _pin(subject: Subject, operator: int, pinned: bool) -> Subject:
    support = support_of(subject)
    others = pinned_operators(support.model.graph, support.cpu).operators - {operator}
    return redone(subject, cpu=sorted(others | {operator} if pinned else others))


def _switch_pass(subject: Subject, name: str, on: bool) -> Subject:
    others = set(subject.request.skip_passes if isinstance(subject, Result) else ()) - {name}
    if name != _QUANTISING_PASS:
        return redone(subject, skip_passes=others if on else others | {name})
    unskipped = {"skip_passes": others} if isinstance(subject, Result) else {}
    return redone(subject, quantise="int8" if on else None, **unskipped)


CHANGES: dict[str, Callable[..., Subject]] = {
    "adopt": lambda result, point: result.at_point(point),
    "pin": _pin,
    "restripe": Result.with_stripes,
    "set_budget": _set_budget,
    "set_goal": lambda result, goal: result.with_optimise(goal),
    "set_option": _set_option,
    "set_target": lambda subject, name: redone(subject, target=name),
    "switch_pass": _switch_pass,
}
