"""Which whole tensors are in SRAM."""

from collections.abc import Iterator

from npuviz.compiler.cascade.liveness import live_totals
from npuviz.compiler.cascade.storage import Chain, Storage
from npuviz.compiler.targets.memory import Memory, MemorySystem

_SHARES_OF_SRAM = (0, 1 / 8, 1 / 3, 2 / 3)


class Residency:
    """Where tensors spill, the NPU's own stay in SRAM up to `largest` bytes each. Elsewhere all do."""

    def __init__(self, chain: Chain, memory: MemorySystem, largest: float) -> None:
        self.chain = chain
        self.memory = memory
        self.largest = largest
        count = len(chain.parts)
        self.born: list[list[Storage]] = [[] for _ in range(count)]
        self.dying_bytes = [0] * (count + 1)
        for storage in chain.storages:
            if storage.first >= 0:
                self.born[storage.first].append(storage)
            self.dying_bytes[storage.last] += self.sram_bytes(storage)
        lives = ((self.sram_bytes(s), max(s.first, 0), s.last) for s in chain.storages)
        self.live_bytes = live_totals(lives, count + 1)
        """By part: the SRAM that whole tensors take if it runs alone."""

    def holds(self, storage: Storage) -> bool:
        return not self.memory.spills or (storage.private and storage.size <= self.largest)

    def home(self, storage: Storage) -> Memory:
        return self.memory.sram if self.holds(storage) else self.memory.arena

    def sram_bytes(self, storage: Storage) -> int:
        return storage.size if self.holds(storage) else 0


def residencies(chain: Chain, memory: MemorySystem) -> Iterator[Residency]:
    """From nothing in SRAM to everything, without repeats."""
    sizes = sorted({storage.size for storage in chain.storages if storage.private}) or [0]
    if not memory.spills:
        yield Residency(chain, memory, sizes[-1])
        return
    room = min(memory.capacity or memory.default_budget or sizes[-1], 2 * sizes[-1])
    limits = [*(room * share for share in _SHARES_OF_SRAM), memory.capacity or sizes[-1]]
    for largest in sorted({max((size for size in sizes if size <= limit), default=0) for limit in limits}):
        yield Residency(chain, memory, largest)
