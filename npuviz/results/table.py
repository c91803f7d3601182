"""Rows that print well and go into pandas."""

import dataclasses
import html
from collections.abc import Iterable
from typing import Any, Generic, SupportsIndex, TypeVar, overload

from npuviz.errors import NpuvizError

Row = TypeVar("Row", covariant=True)

_ROWS_SHOWN = 30
_CELL_WIDTH = 40


class Table(tuple[Row, ...], Generic[Row]):
    """A tuple of records of one kind."""

    def __new__(cls, rows: Iterable[Row] = ()) -> "Table[Row]":
        return super().__new__(cls, rows)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> "Table[Row]": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "Row | Table[Row]":
        return Table(super().__getitem__(index)) if isinstance(index, slice) else super().__getitem__(index)

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows as plain data that `json` can write."""
        return [plain(row) for row in self]

    def to_pandas(self) -> Any:
        try:
            import pandas
        except ImportError:
            raise NpuvizError("to_pandas needs pandas: run `pip install pandas`, or use to_dicts.") from None
        return pandas.DataFrame(self.to_dicts())

    def __repr__(self) -> str:
        lines = self._cells()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*text, *self._footer()])

    def _repr_html_(self) -> str:
        rows = [
            "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in line) + "</tr>"
            for line, tag in zip(self._cells(), ["th", *["td"] * _ROWS_SHOWN], strict=False)
        ]
        # The classes stop Jupyter from typesetting what lies between two dollar signs in a name.
        table = f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'
        return table + "".join(f"<p>{line}</p>" for line in self._footer())

    def _cells(self) -> list[list[str]]:
        rows = [plain(row) for row in self[:_ROWS_SHOWN]]
        return [list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)] if rows else []

    def _footer(self) -> list[str]:
        if len(self) > _ROWS_SHOWN:
            return [f"... and {len(self) - _ROWS_SHOWN} more rows; to_pandas() and to_dicts() give all."]
        return [] if self else ["(no rows)"]


def plain(value: Any) -> Any:
    """Records as dicts and tuples as lists, all the way down."""
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value


def _cell(value: Any) -> str:
    text = "".join(c if c.isprintable() else " " for c in _text(value))
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 1] + "…"


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, dict):
        return _text(value.get("message", list(value.values())))
    if isinstance(value, float):
        return f"{value:.3g}"
    return "-" if value is None else str(value)
