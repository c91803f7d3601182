"""Short summaries as HTML, for notebooks."""

from html import escape

from npuviz.views import wording
from npuviz.views.facts import Subject, summary_facts

# The classes stop Jupyter from typesetting what lies between two dollar signs in a name.
_CLASSES = "npuviz-summary tex2jax_ignore mathjax_ignore"
_CELL = "text-align:left;vertical-align:top;padding:2px 12px 2px 0"


def summary(subject: Subject) -> str:
    """It takes its colours from the page, so it suits light and dark themes."""
    rows = "".join(
        f'<tr style="background:none"><th scope="row" style="{_CELL};opacity:.7">{label}</th>'
        f'<td style="{_CELL}">{_text(text)}</td></tr>'
        for label, text in summary_facts(subject)
    )
    return (
        f'<div class="{_CLASSES}" style="overflow-wrap:anywhere">'
        f"<strong>{_text(wording.title(subject))}</strong>"
        f'<table style="margin:4px 0;table-layout:auto;overflow-wrap:break-word">{rows}</table></div>'
    )


def _text(text: str) -> str:
    return escape(wording.one_line(text))
