"""Tables and sentences for terminals and notebooks. Names come from users' files, so they stay text."""

import html
import itertools
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from npuviz.compiler.targets import Target, get_target
from npuviz.errors import NpuvizError
from npuviz.results import Result
from npuviz.units import format_seconds

_LINE_WIDTH = 100


class Grid(NamedTuple):
    """Formatted cells under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: range = range(0)
    """The columns that are aligned to the right."""

    def text(self) -> str:
        lines = [[printable(cell) for cell in line] for line in (self.header, *self.rows)]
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


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def wrapped(text: str, first: str = "", rest: str | None = None) -> str:
    """`first` and `rest` start the first line and the others."""
    return textwrap.fill(
        printable(text),
        _LINE_WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def element(tag: str, text: str, style: str = "") -> str:
    attribute = f' style="{style}"' if style else ""
    return f"<{tag}{attribute}>{html.escape(printable(text))}</{tag}>"


def html_block(parts: Iterable[str]) -> str:
    # The classes stop Jupyter from typesetting what lies between two dollar signs in a name.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def latency_text(seconds: float | None, is_partial: bool) -> str:
    """With a ">" where the time of some CPU operator is unknown."""
    return (">" if is_partial and seconds is not None else "") + format_seconds(seconds)


def fit_text(fits: bool | None) -> str:
    return "unknown" if fits is None else "yes" if fits else "no"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def peak_text(result: Result) -> str | None:
    indices = result.peak.operators if result.peak else ()
    if len(indices) > 1:
        return f"#{indices[0]} to #{indices[-1]}"
    return f"#{indices[0]} {result.operators[indices[0]].type}" if indices else None


def changed_options(target: Target) -> dict[str, object] | None:
    """The options that differ from the defaults; None for a target that cannot be had by name."""
    try:
        defaults = get_target(target.name).parameters
    except NpuvizError:
        return None
    return {key: value for key, value in target.parameters.items() if defaults.get(key) != value}


def target_label(target: Target) -> str:
    """Its name, and the options that set it apart."""
    options = ", ".join(f"{key}={value}" for key, value in (changed_options(target) or {}).items())
    return f"{target.name} ({options})" if options else target.name


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each that repeats an earlier one."""
    taken: list[str] = []
    for name in names:
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        taken.append(next(each for each in itertools.chain([name], numbered) if each not in taken))
    return taken


def page_text(parts: Iterable[str | Grid]) -> str:
    return "\n\n".join(part.text() if isinstance(part, Grid) else wrapped(part) for part in parts)


def page_html(parts: Iterable[str | Grid]) -> str:
    return html_block(part.html() if isinstance(part, Grid) else element("p", part) for part in parts)
