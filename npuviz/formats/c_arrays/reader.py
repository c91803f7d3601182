"""Finding a model among the arrays of a C or C++ file, as `xxd -i` and vendors' generators write them."""

import codecs
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from npuviz.errors import NpuvizError
from npuviz.formats.problems import DamagedFile
from npuviz.formats.table import START_BYTES, Format, sniff

_STRING = rb'"(?:[^"\\\n]++|\\.)*+"?'
_STRING_OR_COMMENT = re.compile(_STRING + rb"|/\*.*?(?:\*/|\Z)|//[^\n]*", re.DOTALL)
# `xxd -i` writes a bare list when it reads from a pipe, for an #include between braces.
_INITIALISER = re.compile(
    rb'(?:\{|\A(?:\xef\xbb\xbf)?)\s*+(?P<numbers>[-+(\d][^{}]*+)|[={]\s*+(?P<strings>(?=")(?:%s[\s\\]*+)++)'
    % _STRING
)
_DECLARATION = re.compile(rb"(\w+)\s*\[[^\]]*\][^\[;]*$")
_NUMBER = re.compile(rb"(?:\([a-z][\w ]*\))?\s*([-+]?)(0x[0-9a-f]+|0b[01]+|\d+)[ul]*")
_ITEM_BYTES = (1, 4, 8, 2)
_DECLARATION_BYTES = 400
_HEAD_BYTES = 1000
_CHUNK_BYTES = 1 << 20


class _Array(NamedTuple):
    name: str
    contents: bytes
    format: Format


def find_model(source: bytes, name: str) -> tuple[bytes, Format] | None:
    """The contents of the one array that holds a model. None if there is none."""
    if b"\0" in source[:_HEAD_BYTES]:
        return None
    arrays = list(_model_arrays(_STRING_OR_COMMENT.sub(_without_comment, source)))
    # Any data may start as ONNX does, by chance.
    arrays = [array for array in arrays if array.format.write] or arrays
    if len({array.contents for array in arrays}) > 1:
        names = ", ".join(array.name for array in arrays)
        raise NpuvizError(f"{name!r} holds {len(arrays)} models ({names}). Copy one to a file of its own.")
    return (arrays[0].contents, arrays[0].format) if arrays else None


def _without_comment(match: re.Match[bytes]) -> bytes:
    text = match[0]
    return text if text.startswith(b'"') else b" " + b"\n" * text.count(b"\n")


def _model_arrays(code: bytes) -> Iterator[_Array]:
    for match in _INITIALISER.finditer(code):
        contents = _from_strings(match["strings"]) if match["strings"] else _from_numbers(code, match)
        if file_format := sniff(contents):
            declared = _DECLARATION.search(code[max(match.start() - _DECLARATION_BYTES, 0) : match.start()])
            name = declared[1].decode() if declared else "unnamed"
            if declared and match["numbers"]:
                _check_length(code, match, declared, len(contents))
            yield _Array(name, contents, file_format)


def _from_strings(literals: bytes) -> bytes:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of escapes that C has and Python lacks.
            return b"".join(codecs.escape_decode(each[1:-1])[0] for each in re.findall(_STRING, literals))
    except ValueError:
        return b""


def _from_numbers(code: bytes, match: re.Match[bytes]) -> bytes:
    """Empty unless the list starts as a model does, at one of the widths that an element may have."""
    start, end = match.span("numbers")
    head = code[start : min(start + _HEAD_BYTES, end)].split(b",")[:START_BYTES]
    for width in _ITEM_BYTES:
        items = _Items(width)
        try:
            if sniff(b"".join(items[text] for text in head)):
                break
        except KeyError:
            continue
    else:
        return b""
    chunks = []
    while start < end:
        comma = code.find(b",", start + _CHUNK_BYTES, end)
        stop = end if comma < 0 else comma
        texts = code[start:stop].split(b",")
        if stop == end and not texts[-1].strip(b" \t\r\n\\\x1a"):
            texts.pop()
        try:
            chunks.append(b"".join(map(items.__getitem__, texts)))
        except KeyError as error:
            text = error.args[0]
            before = b",".join(texts[: texts.index(text)])
            line = code.count(b"\n", 0, start + len(before) + 1 + len(text) - len(text.lstrip())) + 1
            shown = " ".join(text.decode(errors="replace").split())[:40]
            raise DamagedFile(f"line {line} has {shown!r} where its array needs a number") from None
        start = stop + 1
    return b"".join(chunks)


class _Items(dict[bytes, bytes]):
    """The bytes of an element, by its text. A byte has few spellings, so each is parsed once."""

    def __init__(self, width: int) -> None:
        self._width = width

    def __missing__(self, text: bytes) -> bytes:
        number = _NUMBER.fullmatch(text.strip(b" \t\r\n\\\x1a").lower())
        if not number:
            raise KeyError(text)
        sign, digits = number.groups()
        try:
            value = int(sign + digits, 8 if digits.isdigit() and digits.startswith(b"0") else 0)
            item = value.to_bytes(self._width, "little", signed=value < 0)
        except (ValueError, OverflowError):
            raise KeyError(text) from None
        if self._width == 1:
            self[text] = item
        return item


def _check_length(code: bytes, match: re.Match[bytes], declared: re.Match[bytes], size: int) -> None:
    name, end = declared[1], match.end()
    if end == len(code):
        raise DamagedFile(f"the array {name.decode()} has no closing brace")
    beside = (
        code[max(match.start() - _DECLARATION_BYTES, 0) : match.start()]
        + code[end : end + _DECLARATION_BYTES]
    )
    length = re.search(rb"\b%s_(?:len|size)\s*=\s*(\d{1,12})\s*;" % name, beside)
    if length and int(length[1]) > size:
        raise DamagedFile(f"the array {name.decode()} has {size:,} of its {int(length[1]):,} bytes")
