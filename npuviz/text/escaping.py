"""Text that is safe to show. Names come from users' files, and terminals differ in what they can encode."""

import html
import re
import sys
import textwrap

TIMES = "\N{MULTIPLICATION SIGN}"
NOT_TYPESET = "tex2jax_ignore mathjax_ignore"
"""The classes that stop Jupyter from typesetting what lies between two dollar signs in a name."""

_AS_ASCII = str.maketrans({"µ": "u", "…": "...", TIMES: "x"})
_BEFORE_A_UNIT = re.compile(r"(?<=\d) (?=(?:B|[KM]iB|[mµu]?s|[kM]|MHz|cycles)\b)")
_NO_BREAK = "\N{NO-BREAK SPACE}"


def one_line(text: str) -> str:
    """With spaces for control characters."""
    return "".join(character if character.isprintable() else " " for character in text)


def for_terminal(text: str) -> str:
    """One line, with nothing that standard output cannot encode."""
    line = one_line(text)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        line.encode(encoding)
    except UnicodeEncodeError:
        return line.translate(_AS_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    return line


def for_html(text: str) -> str:
    return html.escape(one_line(text))


def wrapped(text: str, width: int) -> list[str]:
    """Lines that never part a figure from its unit."""
    lines = textwrap.wrap(_BEFORE_A_UNIT.sub(_NO_BREAK, one_line(text)), width, break_on_hyphens=False)
    return [line.replace(_NO_BREAK, " ") for line in lines]
