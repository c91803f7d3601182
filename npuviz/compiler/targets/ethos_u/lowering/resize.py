"""Resizes on the U55 and U65, which can only double an input as they read it."""

from fractions import Fraction

from npuviz.compiler.ir import Node, Shape
from npuviz.compiler.ops import ResizeBilinear, Work
from npuviz.compiler.stripes import AxisMap, Propagator
from npuviz.compiler.targets.lowering.steps import COPY, Steps

_DOUBLE = (2, 2)
_HALF = Fraction(1, 2)


def resize(node: Node) -> list[Node]:
    data, output, steps = node.input(), node.output, Steps(node)
    if data.shape == output.shape:
        return steps.finish("COPY", data, work=COPY)
    if data.shape[1:3] == (1, 1):
        return steps.finish("ADD", data)
    bilinear = isinstance(node.op, ResizeBilinear)
    if bilinear and node.op.half_pixel_centers:
        return _half_pixel_bilinear(node)

    *between, _ = shapes = _doublings(data.shape, output.shape)
    doubled = data
    for shape in between:
        doubled = steps.add("UPSCALE", (doubled, _halving()), shape=shape, work=Work("pool", upscale=_DOUBLE))
    # Averaging over the whole factor turns repeated pixels into a linear ramp.
    side = 2 ** len(shapes) if bilinear else 1
    last = data if doubled is data else (doubled, _halving(grow=(side - 1) * _HALF))
    work = Work("pool", window=(side, side), upscale=_DOUBLE)
    return steps.finish("AVERAGE_POOL" if bilinear else "UPSCALE", last, work=work)


def _half_pixel_bilinear(node: Node) -> list[Node]:
    """The input gets a border of its own edges. Then a 2x2 kernel gives each pixel of every output quad."""
    data, steps = node.input(), Steps(node)
    batch, height, width, channels = data.shape
    inside = _spatial(scale=1, grow=0, shift=-1)
    bordered = steps.add(
        "PAD_EDGES", (data, inside), shape=(batch, height + 2, width + 2, channels), work=COPY
    )
    work = Work("depthwise", window=(2, 2), upscale=_DOUBLE)
    return steps.finish("DEPTHWISE_BLEND", (bordered, _halving(grow=2)), work=work)


def _doublings(source: Shape, result: Shape) -> list[Shape]:
    """The shape after each doubling."""
    shapes = [result]
    while True:
        batch, height, width, channels = shapes[0]
        halved = (batch, -(-height // 2), -(-width // 2), channels)
        if halved[1] <= source[1] and halved[2] <= source[2]:
            return shapes
        shapes.insert(0, halved)


def _halving(grow: int | Fraction = 0) -> Propagator:
    return _spatial(_HALF, grow, shift=0)


def _spatial(scale: int | Fraction, grow: int | Fraction, shift: int) -> Propagator:
    rows, columns = (AxisMap(axis, scale, grow, shift) for axis in (1, 2))
    return Propagator.from_axes(4, [AxisMap(0), rows, columns, AxisMap(3)])
