"""Reads the table of layers in a build log of RKNN-Toolkit2, or in what `eval_perf` prints.

    ID  OpType    DataType  Target  InputShape  OutputShape  Cycles(DDR/NPU/Total)  RW(KB)  FullName
    1   ConvRelu  INT8      NPU     (1,3,8,8)   (1,16,8,8)   90/288/288             1       Conv:stem

`eval_perf` adds `Time(us)` after the cycles, which older releases print as three columns. Other columns
come and go with the chip, and may be blank. It saves the same rows in `eval_perf.csv`, at times with no
header.
"""

import csv
import re
from typing import NamedTuple

from npuviz.compiler.ir import Shape
from npuviz.text.units import KIB

_NUMBER = r"\d{1,15}(?:\.\d+)?(?:e[+-]?\d{1,2})?"
# Some ways of saving a terminal's text drop the escape character and keep the rest.
_COLOUR = re.compile(r"\x1b?\[\d[\d;]*m")
_HEADER = re.compile(r"\bID\s+OpType\s+DataType\s+Target\b", re.IGNORECASE)
_ROW = re.compile(
    r"(?:^|[\s\]])(?P<id>\d{1,9})\s+(?P<type>[A-Za-z][\w-]{0,80}?)\s*(?:U?INT|B?FLOAT|TFLOAT|BOOL)\d*\s+"
    r"(?P<device>NPU|CPU|GPU)\s+[(\\][^\s]*\s+(?P<output>[(\\][^\s]*)\s+"
    r"\d+[/\s]\s*\d+[/\s]\s*(?P<cycles>\d{1,15})\b(?P<rest>.*)",
    re.IGNORECASE,
)
_CSV_LINE = re.compile(r'"?(?:ID|\d{1,9})"?([,;\t]) *"?[A-Z][\w-]+"?\1 *"?\w+"?\1 *"?(?:Target|[NCG]PU)\b')
_CSV_COLUMNS = "time(us) rw(kb)"
_FULL_NAME = re.compile(r"\s(?!Up:)[A-Za-z]\w*:(.*)")
_TOTAL_TIME = rf"Total (?:Operator Elapsed (?:Per Frame )?)?Time\(us\):\s*({_NUMBER})"
_INPUT, _OUTPUT = "inputoperator", "outputoperator"


class RknnLayer(NamedTuple):
    id: int
    type: str
    device: str
    name: str
    """Without the type before it. Empty where the table has no names."""
    output: Shape
    cycles: int
    seconds: float | None
    traffic_bytes: int | None


class RknnLog(NamedTuple):
    layers: tuple[RknnLayer, ...]
    """Without the rows for the model's inputs and outputs."""
    is_whole: bool
    """There is a table, and no row has been cut from it."""
    version: str | None
    internal_bytes: int | None
    weight_bytes: int | None
    seconds: float | None


def read_log(text: str) -> RknnLog:
    """Of several tables, the last that has times, or else the last."""
    text = without_colour(text)
    tables = _tables(text)
    timed = [table for table in tables if any(row.seconds for row in table)]
    # The build logs of older releases have a column of times, all 0.
    rows = timed[-1] if timed else [row._replace(seconds=None) for table in tables[-1:] for row in table]
    is_whole = _is_whole(rows)
    version = _last(r"(?:toolkit2|librknn\w*) version:\s*(\d[\w.+]*)", text)
    microseconds = _last(_TOTAL_TIME, text)
    has_every_time = is_whole and all(row.seconds is not None for row in rows)
    summed = sum(row.seconds or 0 for row in rows) if has_every_time else None
    return RknnLog(
        tuple(row for row in rows if row.type.casefold() not in (_INPUT, _OUTPUT)),
        is_whole,
        version,
        _size("Internal", text),
        _size("Weight", text),
        summed if microseconds is None else float(microseconds) / 1e6,
    )


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def complaint_in(text: str) -> str | None:
    """What the toolkit said last before it failed. It prints harmless errors on the way, too."""
    line = _last(
        r"^(?:E (?!RKNN: \S+ Unkown op target)|\w+Error: )(?:RKNN: \[[^\]]*\] )?.*", without_colour(text)
    )
    return (
        line and "".join(filter(str.isprintable, re.sub(r"^E (RKNN: \[[^\]]*\] )?", "", line)))[:300].strip()
    )


def _tables(text: str) -> list[list[RknnLayer]]:
    tables: list[list[RknnLayer]] = []
    header = ""
    for line in map(str.strip, text.splitlines()):
        if (separated := _CSV_LINE.match(line)) and len(line) < csv.field_size_limit():
            line = " ".join(next(csv.reader([line], delimiter=separated[1], skipinitialspace=True)))
            header, tables = header or _CSV_COLUMNS, tables or [[]]
        if _HEADER.search(line):
            header = line.casefold()
            tables.append([])
        elif tables and (row := _ROW.search(line)):
            tables[-1].append(_layer(row, header))
    return [table for table in tables if table]


def _is_whole(rows: list[RknnLayer]) -> bool:
    """Rows are numbered from 0 or 1, and a table that has the model's inputs ends with an output."""
    if not rows or rows[0].id > 1 or any(row.id != rows[0].id + at for at, row in enumerate(rows)):
        return False
    return rows[0].type.casefold() != _INPUT or rows[-1].type.casefold() == _OUTPUT


def _layer(row: re.Match[str], header: str) -> RknnLayer:
    named = _FULL_NAME.search(row["rest"])
    cells = row["rest"][: named.start() if named else None].split() or [""]

    def cell(position: int, column: str) -> float | None:
        return float(cells[position]) if column in header and re.fullmatch(_NUMBER, cells[position]) else None

    microseconds, kibibytes = cell(0, "time(us)"), cell(-1, "rw(kb)")
    return RknnLayer(
        id=int(row["id"]),
        type=row["type"],
        device=row["device"].lower(),
        name=named[1].strip() if named else "",
        output=tuple(map(int, re.findall(r"\d{1,12}", row["output"].partition(")")[0]))),
        cycles=int(row["cycles"]),
        seconds=None if microseconds is None else microseconds / 1e6,
        traffic_bytes=None if kibibytes is None else round(kibibytes * KIB),
    )


def _size(kind: str, text: str) -> int | None:
    kibibytes = _last(rf"Total {kind} Memory Size:\s*({_NUMBER})\s*KB", text)
    return None if kibibytes is None else round(float(kibibytes) * KIB)


def _last(pattern: str, text: str) -> str | None:
    found: list[str] = re.findall(pattern, text, re.IGNORECASE | re.MULTILINE)
    return found[-1] if found else None
