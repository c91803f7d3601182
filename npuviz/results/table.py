"""Rows that print well and go into pandas."""

import dataclasses
from collections.abc import Iterable
from functools import cache
from typing import Any, Generic, SupportsIndex, TypeVar, overload

from npuviz.errors import NpuvizError
from npuviz.text.labels import counted, operators_label, shape_label, short_name
from npuviz.text.tables import Grid, element, html_block, paragraph
from npuviz.text.units import format_seconds

Row = TypeVar("Row", covariant=True)

_ROWS_SHOWN = 30
_NAME_WIDTH = 24
_CELL_WIDTH = 30
_SENTENCES = ("reasons", "warnings", "message")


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
        return "\n".join(filter(None, (self._grid().text(), paragraph(self._footer()))))

    def _repr_html_(self) -> str:
        footer = self._footer()
        return html_block([self._grid().html(), element("p", footer) if footer else ""])

    def _grid(self) -> Grid:
        shown = self._columns()[0] if self else []
        return Grid(shown, [[_cell(name, row[name]) for name in shown] for row in plain(self[:_ROWS_SHOWN])])

    def _columns(self) -> tuple[list[str], list[str]]:
        """Those shown and the rest. A wide kind of record lists the former in `_SHOWN`."""
        names = list(plain(self[0]))
        shown = list(getattr(self[0], "_SHOWN", names))
        return shown, [name for name in names if name not in shown]

    def _footer(self) -> str:
        if not self:
            return "(no rows)"
        _, hidden = self._columns()
        left_out = [counted(len(self) - _ROWS_SHOWN, "more row")] if len(self) > _ROWS_SHOWN else []
        left_out += [f"the columns {', '.join(hidden)}"] if hidden else []
        return f"to_pandas() and to_dicts() also give {' and '.join(left_out)}." if left_out else ""


def plain(value: Any) -> Any:
    """Records as dicts and tuples as lists, all the way down."""
    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    names = _public_fields(value.__class__)
    return value if names is None else {name: plain(getattr(value, name)) for name in names}


@cache
def _public_fields(kind: type) -> list[str] | None:
    if not dataclasses.is_dataclass(kind):
        return None
    return [field.name for field in dataclasses.fields(kind) if not field.name.startswith("_")]


def _cell(column: str, value: Any) -> str:
    if column.endswith("seconds"):
        return ", ".join(map(format_seconds, value if isinstance(value, list) else [value]))
    if column == "operators":
        return operators_label(value)
    if column.endswith("shape"):
        return shape_label(value)
    if column == "output":
        return short_name(value, _NAME_WIDTH)
    if column == "tensors" and value:
        return short_name(value[0], _NAME_WIDTH) + (f" +{len(value) - 1}" if len(value) > 1 else "")
    text = " ".join(map(_text, value)) if column in _SENTENCES and isinstance(value, list) else _text(value)
    return text if column in _SENTENCES or len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 1] + "…"


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, dict):
        return _text(value.get("message", list(value.values())))
    if isinstance(value, float):
        return f"{value:.3g}"
    return "-" if value is None else str(value)
