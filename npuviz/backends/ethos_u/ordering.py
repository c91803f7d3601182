"""What keeps a U55 or U65 from racing with itself: waits, and block dependencies.

DMAs and operations run side by side, and only a wait holds one kind back for the other. Between two
operations there is only the block dependency. With a value of d, job f of an operation may start while the
last d - f output blocks of the one before are unwritten.

The packer asks here what a stream needs, and the hazard checker whether a stream has it.
"""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from npuviz.backends.ethos_u.footprints import (
    Aliases,
    Footprint,
    blocks,
    bytes_of,
    first_jobs,
    footprint,
    shared_range,
    with_aliases,
)
from npuviz.compiler.targets.ethos_u.accelerators import Accelerator
from npuviz.compiler.targets.ethos_u.operation import AddressRange, Dma, Instruction, Operation, Wait
from npuviz.compiler.targets.ethos_u.shram import lends_table_banks

LARGEST_BLOCK_DEPENDENCY = 3


class Race(NamedTuple):
    wait: Wait
    """The weakest wait that prevents it."""
    other: Operation | Dma
    shared: AddressRange


class InFlight:
    """The DMAs and operations that may be unfinished. Starting one more than the limit ends the oldest."""

    def __init__(self, accelerator: Accelerator) -> None:
        self._limits = {"operation": 2, "dma": 1 if accelerator.family == "u55" else 2}
        self._queues: dict[str, list[tuple[Operation | Dma, Footprint]]] = {"operation": [], "dma": []}

    def races(self, instruction: Operation | Dma, touched: Footprint) -> Iterator[Race]:
        for on in ("dma", "operation") if isinstance(instruction, Dma) else ("dma",):
            for later, (other, theirs) in enumerate(reversed(self._queues[on])):
                if shared := touched.conflict(theirs):
                    yield Race(Wait(on, later), other, shared)
                    break

    def wait(self, wait: Wait) -> None:
        queue = self._queues[wait.on]
        del queue[: max(len(queue) - wait.outstanding, 0)]

    def start(self, instruction: Operation | Dma, touched: Footprint) -> None:
        kind = "dma" if isinstance(instruction, Dma) else "operation"
        self._queues[kind].append((instruction, touched))
        del self._queues[kind][: -self._limits[kind]]

    @property
    def last_operation(self) -> Operation | None:
        queue = self._queues["operation"]
        return queue[-1][0] if queue else None  # type: ignore[return-value]


def safe_block_dependency(
    accelerator: Accelerator,
    before: Operation,
    operation: Operation,
    most: int = LARGEST_BLOCK_DEPENDENCY,
    split_kernels: bool = False,
) -> int:
    """The largest, up to `most`, with which `operation` reads nothing that `before` has yet to write.

    Vendors' files rely on a large kernel being read a sub-kernel at a time, so the checker allows that with
    `split_kernels`. Streams that npuviz writes do not rely on it.
    """
    if (
        before.arithmetic.table is not None
        and operation.arithmetic.table is None
        and lends_table_banks(accelerator)
    ):
        return 0  # It would fill the banks from which `before` is still looking up.
    written = before.ofm.spans()
    if shared_range((*operation.weights, *operation.scales), written):
        return 0
    inputs = [each for each in operation.inputs if shared_range(each.spans(), written)]
    if not inputs or most == 0:
        return most
    last_blocks = [bytes_of(before.ofm, block) for block in blocks(before, most, backwards=True)]
    for feature_map in inputs:
        for job, extent in enumerate(first_jobs(operation, feature_map, most, split_kernels)):
            reads = bytes_of(feature_map, extent)
            for later, writes in enumerate(last_blocks[: max(most - job, 0)]):
                if any(read.meets(write) for read in reads for write in writes):
                    most = job + later
                    break
    return most


def synchronise(
    accelerator: Accelerator, instructions: Iterable[Instruction], aliases: Aliases, overlap: bool = True
) -> list[Instruction]:
    """With the waits that they need, and the largest safe block dependencies: without `overlap`, 0."""

    # Stripes that go round rolling buffers repeat exactly, so most answers are known already.
    @cache
    def touches(instruction: Operation | Dma) -> tuple[Operation | Dma, Footprint]:
        plain = with_aliases(instruction, aliases)
        return plain, footprint(accelerator, plain)

    safe_after = cache(partial(safe_block_dependency, accelerator))
    in_flight, result = InFlight(accelerator), list[Instruction]()
    before: Operation | None = None
    for instruction in instructions:
        if isinstance(instruction, Wait):
            in_flight.wait(instruction)
            result.append(instruction)
            continue
        plain, touched = touches(instruction)
        for race in list(in_flight.races(plain, touched)):
            in_flight.wait(race.wait)
            result.append(race.wait)
        in_flight.start(plain, touched)
        if isinstance(instruction, Operation) and isinstance(plain, Operation):
            dependency = safe_after(before, plain) if before and overlap else 0
            instruction, before = instruction._replace(block_dependency=dependency), plain
        result.append(instruction)
    return result
