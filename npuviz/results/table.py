"""Rows that print well and go into pandas."""

import dataclasses
from collections.abc import Iterable
from typing import Any, Generic, SupportsIndex, TypeVar, overload

from npuviz.errors import NpuvizError
from npuviz.text.escaping import NOT_TYPESET, for_html, for_terminal, wrapped
from npuviz.text.labels import counted, operators_label, shape_label, short_name
from npuviz.text.units import format_seconds

Row = TypeVar("Row", covariant=True)

_ROWS_SHOWN = 30
_NAME_WIDTH = 24
_CELL_WIDTH = 30
_FOOTER_WIDTH = 100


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
        lines = [list(map(for_terminal, line)) for line in self._cells()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*text, *wrapped(self._footer(), _FOOTER_WIDTH)])

    def _repr_html_(self) -> str:
        rows = [
            "<tr>" + "".join(f"<{tag}>{for_html(cell)}</{tag}>" for cell in line) + "</tr>"
            for line, tag in zip(self._cells(), ["th", *["td"] * _ROWS_SHOWN], strict=False)
        ]
        footer = self._footer()
        return f'<table class="{NOT_TYPESET}">{"".join(rows)}</table>' + (footer and f"<p>{footer}</p>")

    def _cells(self) -> list[list[str]]:
        if not self:
            return []
        shown, _ = self._columns()
        return [shown, *([_cell(name, row[name]) for name in shown] for row in plain(self[:_ROWS_SHOWN]))]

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
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value) if not field.name.startswith("_"))
        return {name: plain(getattr(value, name)) for name in names}
    return value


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
    text = _text(value)
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 1] + "…"


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, dict):
        return _text(value.get("message", list(value.values())))
    if isinstance(value, float):
        return f"{value:.3g}"
    return "-" if value is None else str(value)
