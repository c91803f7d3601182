"""The operators on the CPU, grouped by what put them there."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from npuviz.compiler.targets.ruling import Reason
from npuviz.results import Support
from npuviz.results.records import Operator

_MISSING_TYPE = "operator-type"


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


def listed_causes(support: Support) -> list[Cause]:
    """Those worth listing beside the notes, which already say it when a model's layers are float."""
    if not support.target.has_npu:
        return []
    layers = (node for node in support.graph.nodes if node.op.weight_ports and node.sources)
    float_types = {node.sources[0]: node.input().dtype for node in layers if node.input().is_float}
    return [
        cause
        for cause in cpu_causes(support.operators)
        if not any(reason.actual == float_types.get(cause.roots[0].index) for reason in cause.reasons[:1])
    ]


def _cause(roots: list[Operator], followers: list[Operator]) -> Cause:
    if not roots:
        roots, followers = followers, []
    common = set.intersection(*({_likeness(reason) for reason in root.reasons} for root in roots))
    reasons = (_for_all(reason, roots) for reason in roots[0].reasons if _likeness(reason) in common)
    return Cause(tuple(roots), tuple(followers), tuple(reasons))


def _for_all(reason: Reason, roots: Sequence[Operator]) -> Reason:
    if reason.rule != _MISSING_TYPE:
        return reason
    *others, last = dict.fromkeys(root.reasons[0].actual for root in roots)
    actual = f"{', '.join(others)} or {last}" if others else last
    return replace(reason, actual=actual, message=reason.message.replace(reason.actual, actual))


def _likeness(reason: Reason) -> tuple[str, str]:
    """Types that the NPU lacks are one problem if they have one remedy, as a variable's operators do."""
    return reason.rule, reason.hint if reason.rule == _MISSING_TYPE else reason.actual
