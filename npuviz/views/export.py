"""A result as JSON, CSV or a Chrome trace."""

import csv
import io
import json
from typing import Any

from npuviz.results import Result, Table
from npuviz.text.escaping import one_line
from npuviz.views.trace import chrome_trace

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
"""Some spreadsheets take the full-width forms too."""


def json_text(result: Result) -> str:
    return json.dumps(result.to_dict(), indent=2, allow_nan=False) + "\n"


def trace_text(result: Result) -> str:
    return json.dumps(chrome_trace(result), separators=(",", ":"), allow_nan=False) + "\n"


def csv_text(table: Table[Any], notes: tuple[str, ...] = ()) -> str:
    """A header and a line for each row. What is unknown is an empty cell.

    CSV has no place for remarks, so `notes` go in a last column, which survives sorting and filtering.
    """
    rows = [row | {"notes": list(notes)} if notes else row for row in table.to_dicts()]
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(rows[:1])
    writer.writerows(map(_cell, row.values()) for row in rows)
    return output.getvalue()


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = _text(value)
    # Spreadsheets skip leading white space before they look for a formula.
    is_formula = text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula else text


def _text(value: object) -> str:
    if isinstance(value, dict):
        return f"{value['message']} {value['hint']}".strip() if "message" in value else json.dumps(value)
    if isinstance(value, list):
        separator = " " if all(isinstance(item, int) for item in value) else " | "
        return separator.join(map(_text, value))
    return one_line(str(value))
