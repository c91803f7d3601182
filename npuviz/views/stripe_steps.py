"""What each step of a cascade reads, writes and leaves in memory. The explorer and the figure both draw this.

A step is one part's work on one stripe. Here a 3x3 convolution makes rows 4-5 from a buffer of 4 rows:

    row 0-2   dropped
    row 3-4   held, read, and halo: the step before read them too
    row 5-6   held and read
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from npuviz.compiler.ir import Shape
from npuviz.compiler.program.layout import HEIGHT, WIDTH, is_image
from npuviz.compiler.stripes import Region
from npuviz.results import Result
from npuviz.results.records import CascadeTensor, CascadeWalk
from npuviz.text.units import format_bytes

Kind = Literal["held", "dropped", "read", "halo", "written", "recomputed"]


class Area(NamedTuple):
    """Rows and columns of one tensor."""

    kind: Kind
    tensor: int
    """An index into `CascadeWalk.tensors`."""
    top: int
    bottom: int
    left: int
    right: int


class StripeAccess(NamedTuple):
    """What a step writes, or reads through one port."""

    tensor: int
    rows: range
    columns: range
    channels: range
    rows_again: int
    """How many of its first rows an earlier step met too."""
    columns_again: int

    def areas(self, kind: Kind, again: Kind) -> list[Area]:
        top, bottom, left, right = self.rows.start, self.rows.stop, self.columns.start, self.columns.stop
        return _visible(
            Area(kind, self.tensor, top, bottom, left, right),
            Area(again, self.tensor, top, top + self.rows_again, left, right),
            Area(again, self.tensor, top + self.rows_again, bottom, left, left + self.columns_again),
        )


class StripeStep(NamedTuple):
    part: int
    stripe: int
    """The stripe of the cascade's output that it works towards, from 1."""
    write: StripeAccess
    reads: tuple[StripeAccess, ...]
    stored: list[Area]
    """What is held of the tensor that it writes, and what is dropped, once it has run."""

    @property
    def areas(self) -> list[Area]:
        read = [area for access in self.reads for area in access.areas("read", "halo")]
        return read + self.write.areas("written", "recomputed")


class _AccessTracker:
    """Follows the regions that one part writes, or reads of one input, down a band and on to the next."""

    def __init__(self, tensor: int, shape: Shape) -> None:
        self._tensor, self._is_image = tensor, is_image(shape)
        self._band: tuple[range, range] | None = None
        self._rows_reached = self._columns_again = 0

    def access(self, region: Region) -> StripeAccess:
        rows, columns = (region[HEIGHT], region[WIDTH]) if self._is_image else (range(1), range(1))
        channels = region[-1] if region else range(1)
        if self._band != (columns, channels):
            is_beside = self._band is not None and self._band[1] == channels
            self._columns_again = _before(columns, self._band[0].stop) if self._band and is_beside else 0
            self._band, self._rows_reached = (columns, channels), 0
        rows_again = _before(rows, self._rows_reached)
        self._rows_reached = max(self._rows_reached, rows.stop)
        return StripeAccess(self._tensor, rows, columns, channels, rows_again, self._columns_again)


def stripe_steps(walk: CascadeWalk) -> Iterator[StripeStep]:
    numbers = {tensor.name: number for number, tensor in enumerate(walk.tensors)}
    ports = [
        [
            _AccessTracker(numbers[name], walk.tensors[numbers[name]].shape)
            for name in (part.output, *part.inputs)
        ]
        for part in walk.parts
    ]
    finished = 0
    for stripe in walk.stripes:
        write, *reads = map(_AccessTracker.access, ports[stripe.part], (stripe.writes, *stripe.reads))
        stored = _stored(walk.tensors[write.tensor], write)
        yield StripeStep(stripe.part, min(finished + 1, walk.cascade.stripes), write, tuple(reads), stored)
        finished += stripe.part == len(walk.parts) - 1


def stored_at_first(walk: CascadeWalk) -> list[Area]:
    """The inputs, which are whole."""
    inputs = ((number, each) for number, each in enumerate(walk.tensors) if each.role == "input")
    return [Area("held", number, 0, plane(each.shape)[0], 0, plane(each.shape)[1]) for number, each in inputs]


def middle_step(steps: Sequence[StripeStep]) -> int:
    """The one that ends the middle stripe, where halos and rolling buffers are all at work."""
    middle = steps[-1].stripe // 2 + 1
    return max(index for index, step in enumerate(steps) if step.stripe <= middle)


def leading_cascade(result: Result) -> int | None:
    """The one whose rolling buffers save the most."""
    tensors, saved = result.support.graph.tensors, Counter[int]()
    for buffer in result.buffers:
        if buffer.kind == "rolling" and buffer.tensors and buffer.tensors[0] in tensors:
            saved[buffer.first_step] += tensors[buffer.tensors[0]].nbytes - buffer.size
    return max(result.cascades, key=lambda cascade: saved[cascade.step]).id if result.cascades else None


def sum_of_sizes(walk: CascadeWalk) -> str:
    """How the sizes of the tensors make up the cascade's SRAM."""
    total, needed = sum(tensor.size for tensor in walk.tensors), walk.cascade.sram_bytes
    opening = f"The tensors add up to {format_bytes(total)}"
    if walk.cascade.overwrites_input:
        reason = "but the output overwrites rows of the input that have been read"
    elif total > needed:
        reason = "but some share a buffer or lie outside SRAM"
    elif total < needed:
        reason = "and weights or other buffers come on top"
    else:
        return f"{opening}."
    return f"{opening}, {reason}, so the cascade needs {format_bytes(needed)}."


def plane(shape: Shape) -> tuple[int, int]:
    """A tensor's rows and columns."""
    return (shape[HEIGHT], shape[WIDTH]) if is_image(shape) else (1, 1)


def _stored(tensor: CascadeTensor, write: StripeAccess) -> list[Area]:
    bottom, left, right = write.rows.stop, write.columns.start, write.columns.stop
    oldest = max(bottom - tensor.rows_held, 0)
    earlier_bands: Kind = "dropped" if tensor.role == "rolling" else "held"
    return _visible(
        Area(earlier_bands, write.tensor, 0, plane(tensor.shape)[0], 0, left),
        Area("dropped", write.tensor, 0, oldest, left, right),
        Area("held", write.tensor, oldest, bottom, left, right),
    )


def _before(span: range, reached: int) -> int:
    return max(min(span.stop, reached) - span.start, 0)


def _visible(*areas: Area) -> list[Area]:
    return [area for area in areas if area.top < area.bottom and area.left < area.right]
