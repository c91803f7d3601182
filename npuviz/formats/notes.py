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
        notes.append(f"So are {len(problems) - _MAX_EXPLAINED} more operators of types that npuviz knows.")
    return tuple(notes)
