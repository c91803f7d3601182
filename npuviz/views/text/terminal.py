"""Plain text that is safe on any terminal.

rich is not used here: importing it takes longer than compiling a small model.
"""

from collections.abc import Iterable, Sequence

from npuviz.text.escaping import for_terminal, wrapped

WIDTH = 110
INDENT = "  "

_LABEL_WIDTH = 8


def paragraph(text: str, lead: str = INDENT) -> list[str]:
    """Wrapped, with `lead` before the first line and as many spaces before the others."""
    lines = wrapped(for_terminal(text), WIDTH - len(lead))
    return [(" " * len(lead) if number else lead) + line for number, line in enumerate(lines)]


def labelled(facts: Iterable[tuple[str, str]]) -> list[str]:
    return [line for label, text in facts for line in paragraph(text, INDENT + label.ljust(_LABEL_WIDTH))]


def columns(rows: Iterable[Sequence[str]], alignments: str) -> list[str]:
    """`alignments` has "<" or ">" for each column."""
    cells = [[for_terminal(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(alignments, widths, strict=False)]
    return [(INDENT + "  ".join(map(format, row, formats))).rstrip() for row in cells]
