"""Reading flatbuffer tables with every offset and length checked.

The generated classes of the `tflite` package trust the file, and take longer to import than this takes to
read a model.
"""

import struct
from typing import Any

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.formats.problems import DamagedFile

OFFSET_BYTES = 4
_VTABLE_HEADER_BYTES = 4
# Tables may share vectors, so a small file could ask for the same long one a million times.
_DECODED_ITEMS_PER_BYTE = 8
_SCALARS = {code: struct.Struct("<" + code) for code in "?bBHiIqQfd"}


class Flatbuffer:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._items_left = _DECODED_ITEMS_PER_BYTE * len(data)

    def root(self) -> "FlatTable":
        return FlatTable(self, self.follow(0))

    def require(self, position: int, size: int) -> None:
        if position < 0 or position + size > len(self.data):
            raise DamagedFile(f"it refers to data outside its {len(self.data):,} bytes")

    def scalar(self, position: int, code: str) -> Any:
        layout = _SCALARS[code]
        self.require(position, layout.size)
        return layout.unpack_from(self.data, position)[0]

    def follow(self, position: int) -> int:
        return position + self.scalar(position, "I")

    def array(self, position: int, count: int, code: str) -> Array:
        """A read-only view of the file's own bytes."""
        dtype = np.dtype("<" + code)
        self.require(position, count * dtype.itemsize)
        return np.frombuffer(self.data, dtype, count, position)

    def spend(self, items: int) -> None:
        """Accounts for items that are about to become Python objects."""
        self._items_left -= items
        if self._items_left < 0:
            raise DamagedFile("its tables describe far more data than it holds")


class FlatTable:
    """Fields are asked for by slot, and scalars with their `struct` code. An absent vector is empty."""

    __slots__ = ("fields", "file", "position", "size")

    def __init__(self, file: Flatbuffer, position: int) -> None:
        vtable = position - file.scalar(position, "i")
        vtable_bytes = max(file.scalar(vtable, "H"), _VTABLE_HEADER_BYTES)
        file.require(vtable, vtable_bytes)
        file.spend(vtable_bytes // 2)
        _, size, *fields = struct.unpack_from(f"<{vtable_bytes // 2}H", file.data, vtable)
        file.require(position, size)
        self.file = file
        self.position = position
        self.size: int = size
        self.fields: list[int] = fields

    def _find(self, slot: int) -> int | None:
        if slot < len(self.fields) and self.fields[slot]:
            return self.position + self.fields[slot]
        return None

    def _vector(self, slot: int) -> tuple[int, int]:
        """Where its first item is, and how many it has."""
        if (field := self._find(slot)) is None:
            return 0, 0
        start = self.file.follow(field)
        return start + OFFSET_BYTES, self.file.scalar(start, "I")

    def has(self, slot: int) -> bool:
        return self._find(slot) is not None

    def count(self, slot: int) -> int:
        return self._vector(slot)[1]

    def scalar(self, slot: int, code: str, default: Any = 0) -> Any:
        field = self._find(slot)
        return default if field is None else self.file.scalar(field, code)

    def array(self, slot: int, code: str) -> Array:
        return self.file.array(*self._vector(slot), code)

    def numbers(self, slot: int, code: str = "i") -> tuple[Any, ...]:
        start, count = self._vector(slot)
        self.file.require(start, count * struct.calcsize(code))
        self.file.spend(count)
        return struct.unpack_from(f"<{count}{code}", self.file.data, start)

    def text(self, slot: int) -> str:
        start, count = self._vector(slot)
        self.file.require(start, count)
        self.file.spend(count)
        return self.file.data[start : start + count].decode(errors="replace")

    def table(self, slot: int) -> "FlatTable | None":
        field = self._find(slot)
        return None if field is None else FlatTable(self.file, self.file.follow(field))

    def union(self, type_slot: int, slot: int) -> tuple[int, "FlatTable"] | None:
        """Which member it is, and that member."""
        kind = self.scalar(type_slot, "B")
        member = self.table(slot) if kind else None
        return (kind, member) if member else None

    def tables(self, slot: int) -> list["FlatTable"]:
        start, _ = self._vector(slot)
        return [
            FlatTable(self.file, start + index * OFFSET_BYTES + offset)
            for index, offset in enumerate(self.numbers(slot, "I"))
        ]
