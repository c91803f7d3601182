"""The data of a program, which is inside its flatbuffer or in segments after it."""

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.formats.executorch.schema import ProgramSlot
from npuviz.formats.flatbuffer import FlatTable
from npuviz.formats.problems import DamagedFile, item_at

_EXTENDED_HEADER, _EXTENDED_MAGIC = 8, b"eh"
_SEGMENTS_BASE = 24


class ProgramData:
    def __init__(self, program: FlatTable) -> None:
        file = program.file
        has_header = file.data.startswith(_EXTENDED_MAGIC, _EXTENDED_HEADER)
        base = file.scalar(_SEGMENTS_BASE, "Q") if has_header else 0
        self._program = program
        self._segments = [
            file.array(base + table.scalar(0, "Q"), size, "B") if (size := table.scalar(1, "Q")) else _NOTHING
            for table in program.tables(ProgramSlot.SEGMENTS)
        ]
        self._inline = program.tables(ProgramSlot.DELEGATE_DATA)
        self._buffers = program.tables(ProgramSlot.CONSTANT_BUFFERS)
        self._mutable = program.tables(ProgramSlot.MUTABLE_SEGMENTS)
        self._named = {
            table.text(0): table.scalar(1, "I") for table in program.tables(ProgramSlot.NAMED_DATA)
        }

    def delegate(self, reference: FlatTable | None) -> Array:
        if reference is None:
            raise DamagedFile("a delegate has no data")
        is_in_segment, index = reference.scalar(0, "b"), reference.scalar(1, "I")
        if is_in_segment:
            return item_at(self._segments, index, "segment")
        return item_at(self._inline, index, "delegate").array(0, "B")

    def constant(self, index: int) -> Array:
        """From its first byte on. The tensor knows its size."""
        if self._buffers:
            return item_at(self._buffers, index, "constant").array(0, "B")
        return self._in_segment(self._program.table(ProgramSlot.CONSTANT_SEGMENT), index)

    def first_state(self, segment: int, index: int) -> Array:
        return self._in_segment(item_at(self._mutable, segment, "segment of state"), index)

    def named(self, key: str) -> Array | None:
        """None for data that is in another file."""
        return item_at(self._segments, self._named[key], "segment") if key in self._named else None

    def _in_segment(self, offsets: FlatTable | None, index: int) -> Array:
        if offsets is None:
            raise DamagedFile("it has a constant, but no segment of constants")
        start = int(item_at(offsets.array(1, "Q"), index, "constant"))  # type: ignore[arg-type]
        return item_at(self._segments, offsets.scalar(0, "I"), "segment")[start:]


_NOTHING = np.zeros(0, np.uint8)
