"""Plain text that is safe on any terminal.

rich is not used here: importing it takes longer than compiling a small model.
"""

from collections.abc import Iterable, Sequence

from npuviz.text import tables

WIDTH = 110
INDENT = "  "

_LABEL_WIDTH = 8


def paragraph(text: str, lead: str = INDENT) -> list[str]:
    """Wrapped, with `lead` before the first line and as many spaces before the others."""
    return tables.paragraph(text, lead, width=WIDTH).splitlines() if text else []


def labelled(facts: Iterable[tuple[str, str]]) -> list[str]:
    return [line for label, text in facts for line in paragraph(text, INDENT + label.ljust(_LABEL_WIDTH))]


def columns(rows: Iterable[Sequence[str]], alignments: str) -> list[str]:
    """`alignments` has "<" or ">" for each column."""
    right = [column for column, side in enumerate(alignments) if side == ">"]
    return [INDENT + line for line in tables.Grid((), list(rows), right).text().splitlines()]
