"""Writing a cascade's output over the rows of its input that it has finished with.

    before    [ shift ][ input                        ]
    halfway   [ output so far   ]   [ input still needed ]

The output always starts where the buffer does. So that a run of such cascades does not creep down
through memory, an input that an earlier part wrote is first slid up by `shift` bytes.
"""

import math
from typing import NamedTuple

import numpy as np

from npuviz.compiler.cascade.parts import HEIGHT, is_image
from npuviz.compiler.cascade.residency import Residency
from npuviz.compiler.cascade.storage import Placement, Storage, padded
from npuviz.compiler.cascade.walk import Walk
from npuviz.compiler.ir import Array

_MAX_SLIDE_COPIES = 32


class Overlap(NamedTuple):
    source: Storage
    output: Storage
    shift: int
    slides: bool

    @property
    def size(self) -> int:
        return max(self.shift + self.source.size, self.output.size)


def slide_copies(size: int, shift: int) -> list[range]:
    """Byte ranges to copy up by `shift`, highest first so that none overlaps its destination."""
    return [range(max(stop - shift, 0), stop) for stop in range(size, 0, -shift)]


def reusable_input(walk: Walk, first: int, inputs: list[Storage], residency: Residency) -> Storage | None:
    """The largest of the cascade's inputs that nothing needs afterwards."""
    chain, sink = walk.chain, walk.chain.parts[walk.last]
    if not sink.striped or walk.last in chain.inline or not chain.fills_storage(sink.writes[0]):
        return None
    output = chain.storage(sink.writes[0])
    # An output that nothing reads is kept in a rolling buffer.
    if not residency.holds(output) or walk.rolls(output, first):
        return None
    dying = [s for s in inputs if s.first < first and s.last <= walk.last and residency.holds(s)]
    return max(dying, key=lambda storage: storage.size, default=None)


def shifts(walk: Walk, first: int, source: Storage, alignment: int) -> Array:
    """Per pace, how far above the output the input must start."""
    chain = walk.chain
    output = chain.placements[chain.parts[walk.last].writes[0]]
    written = _row_address(output, walk.stop[walk.last] + output.storage.brick[0] - 1)
    lead = np.zeros_like(written)
    for index, read in walk.reads_of(source, first):
        placement = chain.placements[read.tensor]
        needed = np.zeros_like(written)
        if is_image(read.tensor.shape) and is_image(placement.frame):
            needed = _row_address(placement, walk.oldest_row(index, read) + placement.start[HEIGHT])
        unfinished = walk.start[index] < chain.parts[index].rows
        if index == walk.last:
            lead = np.maximum(lead, (written - needed) * unfinished)
        else:
            # Earlier parts have had their turn by the time that the last one writes in a tick.
            lead[:-1] = np.maximum(lead[:-1], (written[:-1] - needed[1:]) * (unfinished[1:] & walk.continues))
    least = walk.most(lead)
    if source.writers:
        least = np.where(least > 0, np.maximum(least, source.size // _MAX_SLIDE_COPIES), 0)
    return -(-least // alignment) * alignment


def in_place(residency: Residency, index: int) -> Overlap | None:
    """The overlap of a part that runs whole and writes each element where it read it."""
    chain = residency.chain
    part = chain.parts[index]
    reused = chain.overwrites.get(part.writes[0]) if part.writes and index not in chain.inline else None
    if reused is None or reused not in part.operands:
        return None
    source, output = chain.storage(reused), chain.storage(part.writes[0])
    aliases = [r.tensor for r in part.reads if r.tensor is not reused and r.tensor in source.tensors]
    alike = source.brick == output.brick and source.size == output.size
    whole = chain.fills_storage(reused) and chain.fills_storage(part.writes[0])
    resident = residency.holds(source) and residency.holds(output)
    free = source.last == index and not aliases
    return Overlap(source, output, 0, False) if alike and whole and resident and free else None


def _row_address(placement: Placement, rows: Array) -> Array:
    """Where the row of bricks that holds each row starts."""
    storage = placement.storage
    row_bytes = math.prod(padded(placement.frame, storage.brick)[HEIGHT + 1 :]) * storage.root.itemsize
    return (rows // storage.brick[0]).astype(np.int64) * (storage.brick[0] * row_bytes)
