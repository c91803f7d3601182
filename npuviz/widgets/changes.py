"""What the explorer's controls do. Each gives a new result from the one on show."""

from collections.abc import Callable
from typing import Any

from npuviz.compiler.partition.pins import pinned_operators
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
    """As text, since a number that equals a frontier point's size asks for that point, fit or not."""
    return result.with_sram(None if str(sram).strip().lower() in _NO_LIMIT else str(sram))


def _pin(subject: Subject, operator: int, pinned: bool) -> Subject:
    support = support_of(subject)
    others = pinned_operators(support.model.graph, support.cpu).operators - {operator}
    return redone(subject, cpu=sorted(others | {operator} if pinned else others))


def _set_quantise(subject: Subject, type: str) -> Subject:
    if isinstance(subject, Result):
        return subject.recompiled(
            quantise=type or None, skip_passes=set(subject.request.skip_passes) - {_QUANTISING_PASS}
        )
    return redone(subject, quantise=type or None)


def _switch_pass(result: Result, name: str, on: bool) -> Subject:
    if name == _QUANTISING_PASS:
        return _set_quantise(result, "int8" if on else "")
    others = set(result.request.skip_passes) - {name}
    return result.recompiled(skip_passes=others if on else others | {name})


CHANGES: dict[str, Callable[..., Subject]] = {
    "adopt": lambda result, point: result.at_point(point),
    "pin": _pin,
    "restripe": Result.with_stripes,
    "set_budget": _set_budget,
    "set_goal": lambda result, goal: result.with_optimise(goal),
    "set_quantise": _set_quantise,
    "switch_pass": _switch_pass,
}
