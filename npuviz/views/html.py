"""Short summaries as HTML, for notebooks."""

from npuviz.text.escaping import NOT_TYPESET, for_html
from npuviz.views import wording
from npuviz.views.facts import Subject, summary_facts

_CELL = "text-align:left;vertical-align:top;padding:2px 12px 2px 0"


def summary(subject: Subject) -> str:
    """It takes its colours from the page, so it suits light and dark themes."""
    rows = "".join(
        f'<tr style="background:none"><th scope="row" style="{_CELL};opacity:.7">{label}</th>'
        f'<td style="{_CELL}">{for_html(text)}</td></tr>'
        for label, text in summary_facts(subject)
    )
    return (
        f'<div class="npuviz-summary {NOT_TYPESET}" style="overflow-wrap:anywhere">'
        f"<strong>{for_html(wording.title(subject))}</strong>"
        f'<table style="margin:4px 0;table-layout:auto;overflow-wrap:break-word">{rows}</table></div>'
    )
