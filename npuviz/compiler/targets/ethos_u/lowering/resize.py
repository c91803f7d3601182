"""Resizes on the U55 and U65, which can only double an input as they read it.

Repeating each pixel n times and then averaging n neighbours is linear interpolation:

    input        a       b       c
    repeated     a   a   b   b   c   c
    averaged     a  a+b  b  b+c  c        (halved)
"""

import math

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.targets.ethos_u.lowering.primitives import Unwritable, WindowOp
from npuviz.compiler.targets.ethos_u.lowering.reductions import uniformly_scaled
from npuviz.compiler.targets.ethos_u.lowering.steps import NARROW_TYPES, Steps, require_types
from npuviz.compiler.targets.ethos_u.operation import (
    Arithmetic,
    OperationKind as Kind,
    Rounding,
    Scale,
    Window,
)

_REPEAT = Arithmetic(Kind.AVERAGE_POOL, Window(upscale="nearest"), scale=Scale())


def resize(node: Node) -> list[Node]:
    steps, data, output = Steps(node), node.input(), node.output
    require_types((data.dtype,), output)
    if data.shape == output.shape and not (node.op.align_corners and node.op.half_pixel_centers):
        steps.add(ops.Copy((0, 0, 0, 0)), [data], output)
        return steps.finish()
    require_types(NARROW_TYPES, data)
    factor = _factor(node)
    if isinstance(node.op, ops.ResizeBilinear) and data.shape[1:3] != (1, 1):
        _add_bilinear(steps, factor)
        return steps.finish()
    # Aligned corners round to the nearest pixel, which starts half a step early.
    top, left = (factor // 2 * (node.op.align_corners and size > 1) for size in data.shape[1:3])
    repeated = _repeated(steps, data, factor, output.shape[1] + top, output.shape[2] + left)
    steps.add(WindowOp("UPSCALE", _REPEAT, origin=(top, left)), [repeated], output)
    return steps.finish()


def _factor(node: Node) -> int:
    sides = list(zip(node.input().shape[1:3], node.output.shape[1:3], strict=True))
    corner, is_centred = int(node.op.align_corners), node.op.half_pixel_centers
    factors = {
        (after - corner) / (before - corner)
        for before, after in sides
        if before > 1 and not (after == 1 and corner and not is_centred)
    }
    longest = max((after for before, after in sides if before == 1), default=1)
    factor = min(factors, default=max(2, 1 << (longest - 1).bit_length()))
    if len(factors) > 1 or factor < max(2, longest) or math.log2(factor) % 1:
        raise Unwritable("The NPU resizes only by a power of two, and both axes alike.")
    interpolates = factors and isinstance(node.op, ops.ResizeBilinear)
    if interpolates and (factor > 8 or (is_centred and (factor > 2 or corner))):
        raise Unwritable("The NPU interpolates by at most 8, and between pixel centres only by 2.")
    return int(factor)


def _repeated(steps: Steps, data: Tensor, factor: int, height: int, width: int) -> Tensor:
    """All doublings but the last, which must then reach this height and width."""
    while factor > 2:
        factor //= 2
        shape = (data.shape[0], -(-height // factor), -(-width // factor), data.shape[3])
        data = steps.add(WindowOp("UPSCALE", _REPEAT), [data], data.dtype, shape)
    return data


def _add_bilinear(steps: Steps, factor: int) -> None:
    """Each kernel begins with a zero, so that a stripe can start at any row (see `WindowOp`)."""
    node = steps.source
    data, output, is_centred = node.input(), node.output, node.op.half_pixel_centers
    taps, start, border = [0, *[1] * factor], -1, (0, int(not node.op.align_corners))
    if is_centred:
        taps, start, border = [0, 1, 2, 1], 0, (1, 1)
    rows, columns = ((taps, start, border) if size > 1 else ([1], 0, (0, 0)) for size in data.shape[1:3])
    if any(border):
        data = steps.moved(
            ops.MirrorPad(symmetric=True), data, np.array([(0, 0), rows[2], columns[2], (0, 0)])
        )
    kernel, origin = np.outer(rows[0], columns[0]).astype(np.int8), (rows[1], columns[1])
    height, width = (output.shape[axis + 1] - 1 + origin[axis] + kernel.shape[axis] for axis in (0, 1))
    repeated = _repeated(steps, data, factor, height, width)

    # One more than 2**30 sends halves away from zero, as LiteRT does. In floating point they go up.
    scale = Scale((1 << 30) + (not node.op.in_floats), 29 + int(kernel.sum()).bit_length())
    window = Window((kernel.shape[0], kernel.shape[1]), upscale="nearest")
    blend = uniformly_scaled(
        "DEPTHWISE_BLEND", Arithmetic(Kind.DEPTHWISE, window, rounding=Rounding.NATURAL), scale, origin
    )
    weights = steps.constant(
        "taps", np.broadcast_to(kernel[..., np.newaxis], (1, *kernel.shape, data.shape[3]))
    )
    steps.add(blend, [repeated, weights], output)
