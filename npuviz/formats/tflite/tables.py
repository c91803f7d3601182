"""Writing flatbuffer tables by slot, and copying tables whose schema is unknown."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from flatbuffers import number_types

from npuviz.compiler.ir import Array
from npuviz.formats.flatbuffer import OFFSET_BYTES, FlatTable

Field = tuple[str, Any]
"""A `struct` code and a number, or `REFERENCE` and something already written."""
REFERENCE = "reference"

_FLAGS = {
    "?": number_types.BoolFlags,
    "b": number_types.Int8Flags,
    "B": number_types.Uint8Flags,
    "i": number_types.Int32Flags,
    "I": number_types.Uint32Flags,
    "f": number_types.Float32Flags,
}
_BUFFER_ALIGNMENT = 16
_WIDEST_ITEM_BYTES = 8
# Options hold short lists. The header of a vtable, misread as a length, is always more than this.
_MAX_OPTION_ITEMS = 1 << 18


class TableWriter:
    """Children are written before the table that refers to them. A number that is 0 is left out."""

    def __init__(self) -> None:
        self._builder = flatbuffers.Builder()

    def table(self, fields: Mapping[Any, Field | None]) -> Field:
        present = {int(slot): field for slot, field in fields.items() if field is not None}
        self._builder.StartObject(max(present, default=-1) + 1)
        for slot, (code, value) in present.items():
            if code == REFERENCE:
                self._builder.PrependUOffsetTRelativeSlot(slot, value, 0)
            else:
                # A flag may default to true, so a false one is written too.
                self._builder.PrependSlot(_FLAGS[code], slot, value, None if code == "?" else 0)
        return REFERENCE, self._builder.EndObject()

    def tables(self, tables: Sequence[Field]) -> Field:
        self._builder.StartVector(OFFSET_BYTES, len(tables), OFFSET_BYTES)
        for _, offset in reversed(tables):
            self._builder.PrependUOffsetTRelative(offset)
        return REFERENCE, self._builder.EndVector()

    def text(self, text: str) -> Field:
        return REFERENCE, self._builder.CreateString(text, errors="replace")

    def numbers(self, numbers: Sequence[Any] | Array, code: str = "i") -> Field:
        return REFERENCE, self._builder.CreateNumpyVector(np.asarray(numbers, "<" + code))

    def numbers_if_any(self, numbers: Sequence[Any] | Array, code: str = "i") -> Field | None:
        return self.numbers(numbers, code) if len(numbers) else None

    def aligned_bytes(self, data: Array) -> Field:
        """Runtimes use weights where they lie, and the Ethos-U needs them aligned to 16 bytes."""
        self._builder.Prep(_BUFFER_ALIGNMENT, len(data))
        return self.numbers(data, "B")

    def copy(self, table: FlatTable) -> Field:
        """The table with the same bytes, so that fields which npuviz has never met survive."""
        slots = len(table.fields)
        vtable = struct.pack(f"<{2 + slots}H", 2 * (2 + slots), table.size, *table.fields)
        vtable += bytes((table.position - len(vtable)) % _WIDEST_ITEM_BYTES)
        body = table.file.data[table.position + OFFSET_BYTES : _end_of_children(table)]
        _, start = self.aligned_bytes(np.frombuffer(vtable + struct.pack("<i", len(vtable)) + body, np.uint8))
        return REFERENCE, start - OFFSET_BYTES - len(vtable)

    def finish(self, root: Field, identifier: bytes) -> bytes:
        self._builder.Finish(root[1], identifier)
        return bytes(self._builder.Output())


def _end_of_children(table: FlatTable) -> int:
    """Where the table's vectors and strings end, which always follow it.

    With no schema, any field that could point at a vector is taken to. A wrong guess copies spare bytes.
    """
    file, end = table.file, table.position + table.size
    for offset in table.fields:
        field = table.position + offset
        if not offset or field % OFFSET_BYTES or offset + OFFSET_BYTES > table.size:
            continue
        child = file.follow(field)
        if child % OFFSET_BYTES or child + OFFSET_BYTES > len(file.data):
            continue
        if (count := file.scalar(child, "I")) <= _MAX_OPTION_ITEMS:
            end = max(end, child + OFFSET_BYTES + (count + 1) * _WIDEST_ITEM_BYTES)
    return end
