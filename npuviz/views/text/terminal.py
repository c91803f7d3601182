"""Plain text that is safe on any terminal.

rich is not used here: importing it takes longer than compiling a small model.
"""

import sys
from collections.abc import Iterable, Sequence

from npuviz.views.labels import TIMES
from npuviz.views.wording import one_line, wrapped

WIDTH = 110
INDENT = "  "

_LABEL_WIDTH = 8
_AS_ASCII = str.maketrans({"µ": "u", "…": "...", TIMES: "x"})


def safe(text: str) -> str:
    """One line with no control characters, and nothing that standard output cannot encode."""
    line = one_line(text)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        line.encode(encoding)
    except UnicodeEncodeError:
        return line.translate(_AS_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    return line


def paragraph(text: str, lead: str = INDENT) -> list[str]:
    """Wrapped, with `lead` before the first line and as many spaces before the others."""
    lines = wrapped(safe(text), WIDTH - len(lead))
    return [(" " * len(lead) if number else lead) + line for number, line in enumerate(lines)]


def labelled(facts: Iterable[tuple[str, str]]) -> list[str]:
    return [line for label, text in facts for line in paragraph(text, INDENT + label.ljust(_LABEL_WIDTH))]


def columns(rows: Iterable[Sequence[str]], alignments: str) -> list[str]:
    """`alignments` has "<" or ">" for each column."""
    cells = [[safe(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(alignments, widths, strict=False)]
    return [(INDENT + "  ".join(map(format, row, formats))).rstrip() for row in cells]
