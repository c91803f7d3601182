"""What one simulated run holds of a target: set-up, memory, sync and release."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.target import Target
from npuviz.errors import NpuvizError
from npuviz.text.units import format_bytes


class Backend:
    """Every target is simulated, so its memories are arrays on this machine."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.allocations: list[tuple[str, Array]] = []
        self.released = False

    def allocate(self, memory_name: str, nbytes: int) -> Array:
        self._require_open()
        try:
            block = np.zeros(nbytes, np.uint8)
        except MemoryError:
            raise NpuvizError(
                f"This machine has no room for the {format_bytes(nbytes)} of {memory_name} that the run "
                "needs. Simulate a smaller model or schedule."
            ) from None
        self.allocations.append((memory_name, block))
        return block

    def sync(self) -> None:
        """Commands have finished when they return, so this only checks that the run is still open."""
        self._require_open()

    def release(self) -> None:
        self.allocations.clear()
        self.released = True

    def _require_open(self) -> None:
        if self.released:
            raise NpuvizError(f"This run on {self.target.name} has ended. Start another.")


@contextmanager
def backend_session(target: Target) -> Iterator[Backend]:
    backend = Backend(target)
    try:
        yield backend
        backend.sync()
    finally:
        backend.release()
