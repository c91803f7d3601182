"""The state of a cascade's tensors at the end of one stripe of its output."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from npuviz.compiler.ir import Shape
from npuviz.compiler.program.layout import HEIGHT, WIDTH, is_image
from npuviz.compiler.stripes import Region
from npuviz.results.records import CascadeTensor, CascadeWalk, Stripe


class Area(NamedTuple):
    """In shares of a tensor's width and height."""

    left: float
    top: float
    right: float
    bottom: float


class TensorState(NamedTuple):
    tensor: CascadeTensor
    done: list[Area]
    stripe: list[Area]
    """What was written for this stripe of the output; for an input, what was read."""
    halo: list[Area]
    """Read for this stripe, and for an earlier one."""
    recomputed: list[Area]
    held: list[Area]


class Snapshot(NamedTuple):
    number: int
    """Of the output's stripe, from 1."""
    tensors: list[TensorState]


def snapshot(walk: CascadeWalk) -> Snapshot:
    """At the middle stripe, which has both neighbours."""
    last_part = len(walk.parts) - 1
    ends = [0, *(index + 1 for index, stripe in enumerate(walk.stripes) if stripe.part == last_part)]
    number = (len(ends) - 1) // 2 + 1
    before, now = walk.stripes[: ends[number - 1]], walk.stripes[ends[number - 1] : ends[number]]
    return Snapshot(number, [_state(walk, tensor, before, now) for tensor in walk.tensors])


def _state(
    walk: CascadeWalk, tensor: CascadeTensor, before: Sequence[Stripe], now: Sequence[Stripe]
) -> TensorState:
    def written(stripes: Sequence[Stripe]) -> list[Area]:
        regions = (stripe.writes for stripe in stripes if walk.parts[stripe.part].output == tensor.name)
        return _areas(regions, tensor.shape)

    def read(stripes: Sequence[Stripe]) -> list[Area]:
        reads = (zip(walk.parts[stripe.part].inputs, stripe.reads, strict=True) for stripe in stripes)
        return _areas(
            (region for pairs in reads for name, region in pairs if name == tensor.name), tensor.shape
        )

    done, fresh = written(before), written(now)
    return TensorState(
        tensor,
        done=done,
        stripe=read(now) if tensor.role == "input" else fresh,
        halo=_overlaps(read(now), read(before)),
        recomputed=_overlaps(fresh, done),
        held=[_held(area, tensor) for area in (done + fresh)[-1:] if tensor.role == "rolling"],
    )


def _areas(regions: Iterable[Region], shape: Shape) -> list[Area]:
    if not is_image(shape):
        return [Area(0, 0, 1, 1) for _ in regions]
    height, width = shape[HEIGHT], shape[WIDTH]
    spans = ((region[HEIGHT], region[WIDTH]) for region in regions if all(region))
    return [Area(x.start / width, y.start / height, x.stop / width, y.stop / height) for y, x in spans]


def _overlaps(these: Sequence[Area], those: Sequence[Area]) -> list[Area]:
    crossed = (
        Area(max(a.left, b.left), max(a.top, b.top), min(a.right, b.right), min(a.bottom, b.bottom))
        for a in these
        for b in those
    )
    return sorted({area for area in crossed if area.left < area.right and area.top < area.bottom})


def _held(latest: Area, tensor: CascadeTensor) -> Area:
    """A rolling buffer holds the rows that were written last."""
    share = tensor.rows_held / tensor.shape[HEIGHT] if is_image(tensor.shape) else 1
    return latest._replace(top=max(latest.bottom - share, 0))
