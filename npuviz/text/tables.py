"""Paragraphs and grids, laid out for a terminal or for a notebook."""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from npuviz.text.escaping import NOT_TYPESET, for_html, for_terminal, wrapped

_LINE_WIDTH = 100


class Grid(NamedTuple):
    """Formatted cells under a header, which may be empty."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Container[int] = ()
    """The columns that are aligned to the right."""

    def text(self) -> str:
        lines = [[for_terminal(cell) for cell in line] for line in (self.header, *self.rows) if line]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            "  ".join(
                cell.rjust(width) if column in self.figures else cell.ljust(width)
                for column, (cell, width) in enumerate(zip(line, widths, strict=True))
            ).rstrip()
            for line in lines
        )

    def html(self) -> str:
        body = "".join(self._html_row("td", row) for row in self.rows)
        return f"<table><thead>{self._html_row('th', self.header)}</thead><tbody>{body}</tbody></table>"

    def _html_row(self, tag: str, cells: Sequence[str]) -> str:
        sides = ("right" if column in self.figures else "left" for column in range(len(cells)))
        tagged = (element(tag, cell, f"text-align:{side}") for cell, side in zip(cells, sides, strict=True))
        return f"<tr>{''.join(tagged)}</tr>"


def element(tag: str, text: str, style: str = "") -> str:
    attribute = f' style="{style}"' if style else ""
    return f"<{tag}{attribute}>{for_html(text)}</{tag}>"


def html_block(parts: Iterable[str]) -> str:
    return f'<div class="{NOT_TYPESET}">{"".join(parts)}</div>'


def page_text(parts: Iterable[str | Grid]) -> str:
    return "\n\n".join(part.text() if isinstance(part, Grid) else paragraph(part) for part in parts)


def page_html(parts: Iterable[str | Grid]) -> str:
    return html_block(part.html() if isinstance(part, Grid) else element("p", part) for part in parts)


def paragraph(text: str, first: str = "", rest: str | None = None, width: int = _LINE_WIDTH) -> str:
    """`first` and `rest` start the first line and the others."""
    rest = " " * len(first) if rest is None else rest
    return first + f"\n{rest}".join(wrapped(for_terminal(text), width - len(rest)))
