"""The operators on the CPU, grouped by what put them there."""

from collections.abc import Sequence
from typing import NamedTuple

from npuviz.compiler.targets.verdict import Reason
from npuviz.results.records import Operator


class Cause(NamedTuple):
    """One problem, however many operators have it."""

    roots: tuple[Operator, ...]
    followers: tuple[Operator, ...]
    """On the CPU only because of a root."""
    reasons: tuple[Reason, ...]
    """Those that every root has."""


def cpu_causes(operators: Sequence[Operator]) -> list[Cause]:
    """Those that hold most operators come first. Roots whose first failed rule is alike share a cause."""
    groups: dict[object, tuple[list[Operator], list[Operator]]] = {}
    for operator in operators:
        if operator.placement == "cpu":
            root = operator if operator.root_cause is None else operators[operator.root_cause]
            roots, followers = groups.setdefault(tuple(map(_likeness, root.reasons[:1])), ([], []))
            (roots if root is operator else followers).append(operator)
    causes = (_cause(roots, followers) for roots, followers in groups.values())
    return sorted(causes, key=lambda cause: -len(cause.roots) - len(cause.followers))


def _cause(roots: list[Operator], followers: list[Operator]) -> Cause:
    if not roots:
        roots, followers = followers, []
    common = set.intersection(*({_likeness(reason) for reason in root.reasons} for root in roots))
    reasons = tuple(reason for reason in roots[0].reasons if _likeness(reason) in common)
    return Cause(tuple(roots), tuple(followers), reasons)


def _likeness(reason: Reason) -> tuple[str, str]:
    return reason.rule, reason.actual
