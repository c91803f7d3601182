"""Region 0 of a built file, and the tables that are loaded from it."""

from collections.abc import Iterator

from npuviz.backends.ethos_u.emit.addressing import CONSTANTS
from npuviz.backends.ethos_u.weights import ALIGNMENT
from npuviz.compiler.targets.ethos_u.accelerators import Accelerator
from npuviz.compiler.targets.ethos_u.operation import SHRAM, TABLE_SLOT_BYTES, AddressRange, Dma
from npuviz.compiler.targets.ethos_u.shram import lends_table_banks, table_address

_TABLE_SLOTS = 8


class ConstantPool:
    """Holds equal data once."""

    def __init__(self) -> None:
        self.data = bytearray()
        self._addresses: dict[bytes, int] = {}

    def add(self, data: bytes) -> int:
        if data not in self._addresses:
            self._addresses[data] = len(self.data)
            self.data += data + bytes(-len(data) % ALIGNMENT)
        return self._addresses[data]


class TableSlots:
    """Which tables the NPU holds, at each point of one stream."""

    def __init__(self, accelerator: Accelerator, pool: ConstantPool) -> None:
        self._accelerator = accelerator
        self._pool = pool
        self._slots: dict[bytes, range] = {}
        """The one used longest ago comes first."""

    def slot_of(self, table: bytes) -> int:
        return self._slots[table].start

    def prepare(self, table: bytes | None) -> Iterator[Dma]:
        """For an operation that uses this table, or none: the load that it needs, if any."""
        if table is None:
            if lends_table_banks(self._accelerator):
                self._slots.clear()
        elif table in self._slots:
            self._slots[table] = self._slots.pop(table)
        else:
            slots = self._room(len(table) // TABLE_SLOT_BYTES)
            self._slots = {held: own for held, own in self._slots.items() if not set(own) & set(slots)}
            self._slots[table] = slots
            yield Dma(
                AddressRange(CONSTANTS, self._pool.add(table), len(table)),
                AddressRange(SHRAM, table_address(self._accelerator, slots.start), len(table)),
            )

    def _room(self, count: int) -> range:
        # Wide tables always start at slot 0, where every version of Vela agrees on how they are numbered.
        if count > 1:
            return range(count)
        taken = {slot for slots in self._slots.values() for slot in slots}
        free = (slot for slot in range(_TABLE_SLOTS) if slot not in taken)
        slot = next(free, None)
        slot = next(iter(self._slots.values())).start if slot is None else slot
        return range(slot, slot + 1)
