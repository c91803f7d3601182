"""Whole-model messages that both readers give."""

from collections.abc import Sequence

_MAX_EXPLAINED = 3


def opaque_notes(problems: Sequence[tuple[int, str, str]]) -> tuple[str, ...]:
    """Says why operators of a known type are opaque, from the index, type and reason of each."""
    notes = [
        f"Operator {index} ({kind}) is treated as an unknown CPU operator. {reason}"
        for index, kind, reason in problems[:_MAX_EXPLAINED]
    ]
    if len(problems) > _MAX_EXPLAINED:
        rest = len(problems) - _MAX_EXPLAINED
        notes.append(
            f"So are {rest} more operators of types that npuviz knows."
            if rest > 1
            else "So is 1 more operator of a type that npuviz knows."
        )
    return tuple(notes)
