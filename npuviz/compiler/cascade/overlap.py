"""Writing a cascade's output over the rows of its input that it has finished with.

    before    [ shift ][ input                        ]
    halfway   [ output so far   ]   [ input still needed ]

The output always starts where the buffer does. So that a run of such cascades does not creep down
through memory, an input that an earlier part wrote is first moved up by `shift` bytes.
"""

import math
from typing import NamedTuple

import numpy as np

from npuviz.compiler.cascade.storage import Homes, Storage, StoredAs
from npuviz.compiler.cascade.stripes import Striping
from npuviz.compiler.ir import Array
from npuviz.compiler.program.layout import HEIGHT, is_image, padded

_MAX_SLIDE_COPIES = 32


class Overlap(NamedTuple):
    source: Storage
    output: Storage
    shift: int
    moves_input: bool

    @property
    def size(self) -> int:
        return max(self.shift + self.source.size, self.output.size)


def move_copies(size: int, shift: int) -> list[range]:
    """Byte ranges to copy up by `shift`, highest first so that none overlaps its destination."""
    return [range(max(stop - shift, 0), stop) for stop in range(size, 0, -shift)]


def reusable_input(striping: Striping, first: int, inputs: list[Storage], homes: Homes) -> Storage | None:
    """The largest of the cascade's inputs that nothing needs afterwards."""
    sequence, sink = striping.sequence, striping.sequence.parts[striping.last]
    if not sink.striped or striping.last in sequence.inline or not sequence.fills_storage(sink.writes[0]):
        return None
    output = sequence.storage(sink.writes[0])
    # An output that nothing reads is kept in a rolling buffer.
    if not homes.holds(output) or striping.rolls(output, first):
        return None
    dying = [s for s in inputs if s.first < first and s.last <= striping.last and homes.holds(s)]
    return max(dying, key=lambda storage: storage.size, default=None)


def shifts(striping: Striping, first: int, source: Storage, alignment: int) -> Array:
    """Per stripe height, how far above the output the input must start."""
    sequence = striping.sequence
    output = sequence.placements[sequence.parts[striping.last].writes[0]]
    written = _row_address(output, striping.stop[striping.last] + output.storage.brick[0] - 1)
    lead = np.zeros_like(written)
    for index, read in striping.reads_of(source, first):
        placement = sequence.placements[read.tensor]
        needed = np.zeros_like(written)
        if is_image(read.tensor.shape) and is_image(placement.frame):
            needed = _row_address(placement, striping.oldest_row(index, read) + placement.start[HEIGHT])
        unfinished = striping.start[index] < sequence.parts[index].rows
        if index == striping.last:
            lead = np.maximum(lead, (written - needed) * unfinished)
        else:
            # Earlier parts have had their turn by the time that the last one writes in an iteration.
            lead[:-1] = np.maximum(
                lead[:-1], (written[:-1] - needed[1:]) * (unfinished[1:] & striping.continues)
            )
    least = striping.most(lead)
    if source.writers:
        least = np.where(least > 0, np.maximum(least, source.size // _MAX_SLIDE_COPIES), 0)
    return -(-least // alignment) * alignment


def in_place(homes: Homes, index: int) -> Overlap | None:
    """The overlap of a part that runs whole and writes each element where it read it."""
    sequence = homes.sequence
    part = sequence.parts[index]
    reused = sequence.overwrites.get(part.writes[0]) if part.writes and index not in sequence.inline else None
    if reused is None or reused not in part.operands:
        return None
    source, output = sequence.storage(reused), sequence.storage(part.writes[0])
    aliases = [r.tensor for r in part.reads if r.tensor is not reused and r.tensor in source.tensors]
    alike = source.brick == output.brick and source.size == output.size
    whole = sequence.fills_storage(reused) and sequence.fills_storage(part.writes[0])
    resident = homes.holds(source) and homes.holds(output)
    free = source.last == index and not aliases
    return Overlap(source, output, 0, False) if alike and whole and resident and free else None


def _row_address(placement: StoredAs, rows: Array) -> Array:
    """Where the row of bricks that holds each row starts."""
    storage = placement.storage
    row_bytes = math.prod(padded(placement.frame, storage.brick)[HEIGHT + 1 :]) * storage.root.itemsize
    return (rows // storage.brick[0]).astype(np.int64) * (storage.brick[0] * row_bytes)
