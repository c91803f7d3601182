"""Which of a graph's partitions or cascades are folded into one box each."""

from collections.abc import Sequence

from npuviz.compiler.ir import Node
from npuviz.results import Result, Support
from npuviz.views.drawn import drawn_graph


def folded_groups(
    subject: Result | Support, by: str, everything: bool, toggled: Sequence[int]
) -> dict[str, list[Node]]:
    """By title. All fold if `everything`, and an operator in `toggled` reverses that for its own."""
    support = subject.support if isinstance(subject, Result) else subject
    if by == "cascade":
        cascades = subject.cascades if isinstance(subject, Result) else ()
        members = {f"Cascade {each.id}": each.operators for each in cascades}
    else:
        members = {f"{each.device.upper()} {each.id}": each.operators for each in support.partitions}
    title_of = {
        index: title
        for title, operators in members.items()
        if len(operators) > 1 and everything == set(toggled).isdisjoint(operators)
        for index in operators
    }
    groups: dict[str, list[Node]] = {}
    for node in drawn_graph(support).nodes:
        if node.sources[0] in title_of:
            groups.setdefault(title_of[node.sources[0]], []).append(node)
    return groups
