"""Means, sums, extremes and ARG_MAX, out of convolutions and pools."""

import itertools
import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Node, Shape, Tensor
from npuviz.compiler.ops.arithmetic.encoding import is_quantised, stored_bounds, zero_point_of
from npuviz.compiler.stripes import Propagator
from npuviz.compiler.targets.ethos_u.accelerators import LONGEST_SIDE
from npuviz.compiler.targets.ethos_u.lowering.primitives import (
    LookupTable,
    PixelOp,
    Unwritable,
    WeightedOp,
    WidenedIndex,
    WindowOp,
)
from npuviz.compiler.targets.ethos_u.lowering.steps import NARROW_TYPES, Destination, Steps, require_types
from npuviz.compiler.targets.ethos_u.lowering.tables import SEGMENT, SEGMENTS
from npuviz.compiler.targets.ethos_u.operation import (
    Arithmetic,
    OperationKind as Kind,
    Rounding,
    Scale,
    Window,
)
from npuviz.frozen import frozen

_TALLEST_KERNEL, _LARGEST_KERNEL = 64, 4096
_TALLEST_POOL = 256


def _axes(node: Node) -> tuple[int, ...]:
    axes: tuple[int, ...] | None = node.op.axes(node)
    if axes is None:
        raise Unwritable("Its axes are computed at run time.")
    return axes


def _as_image(steps: Steps, to_depth: bool = False) -> tuple[Tensor, Shape]:
    """The input as an image, and the output's shape: either the depth is reduced, or height and width are."""
    data = steps.source.input()
    reduced = [axis for axis in _axes(steps.source) if data.shape[axis] > 1]
    kept = tuple(1 if axis in reduced else size for axis, size in enumerate(data.shape))
    if data.rank == 4 and data.shape[0] == 1 and (reduced == [3] or not (3 in reduced or to_depth)):
        return data, kept
    count = data.size // math.prod(kept)
    inner = math.prod(data.shape[reduced[-1] + 1 :]) if reduced else 1
    is_scattered = bool(reduced) and math.prod(kept[reduced[0] : reduced[-1]]) > 1
    if is_scattered or (to_depth and inner > 1):
        data, inner = steps.transposed(data, sorted(range(data.rank), key=reduced.__contains__)), 1
    outer = math.prod(kept) // inner
    if inner == 1 and count <= LONGEST_SIDE:
        return steps.reshaped(data, (1, 1, outer, count)), (1, 1, outer, 1)
    return steps.reshaped(data, (1, outer, count, inner)), (1, outer, 1, inner)


def _reduced_sides(image: Tensor, shape: Shape) -> list[int]:
    return [before // after for before, after in zip(image.shape[1:], shape[1:], strict=True)]


def _parts(height: int, width: int, tallest: int, largest: int) -> list[tuple[range, range]]:
    """The rows and columns of kernels that together cover one of this size."""
    wide = min(width, largest)
    tall = min(tallest, largest // wide)
    return [
        (range(height)[top : top + tall], range(width)[left : left + wide])
        for top, left in itertools.product(range(0, height, tall), range(0, width, wide))
    ]


def mean_or_sum(node: Node) -> list[Node]:
    """A kernel of ones, whose scale records divide. One that would be too large is summed in parts."""
    steps, data = Steps(node), node.input()
    if not is_quantised(data):
        return _plain_sum(steps)
    require_types(NARROW_TYPES, data, node.output)
    image, shape = _as_image(steps)
    if image.shape[3] > LONGEST_SIDE:
        raise Unwritable(f"The NPU takes at most {LONGEST_SIDE:,} channels.")
    (height, width, depth), result = _reduced_sides(image, shape), steps.result(shape)
    mantissa, exponent = node.op.multiplier(node, height * width * depth)
    scale, zero_point = Scale(int(mantissa), 31 - int(exponent)), zero_point_of(node.output)
    if scale.shift < 0:
        raise Unwritable("Its scales need a factor that the NPU cannot apply.")

    def add_sum(rows: range, columns: range, into: Destination, scale: Scale, zero_point: int) -> Tensor:
        size = len(rows), len(columns)
        kind, name = (Kind.CONVOLUTION, "CONV_SUM") if depth > 1 else (Kind.DEPTHWISE, "DEPTHWISE_SUM")
        arithmetic = Arithmetic(kind, Window(size), zero_point_of(data), output_zero_point=zero_point)
        op = uniformly_scaled(name, arithmetic, scale, origin=(rows.start, columns.start))
        return steps.add(
            op, [image, steps.constant("ones", np.ones((1, *size, image.shape[3]), np.int8))], into, shape
        )

    parts = _parts(height, width, _TALLEST_KERNEL, _LARGEST_KERNEL)
    if len(parts) == 1:
        add_sum(*parts[0], result, scale, zero_point)
        return steps.finish()
    total = add_sum(*parts[0], "int32", Scale(), 0)
    for part in parts[1:]:
        total = steps.binary(Kind.ADD, total, add_sum(*part, "int32", Scale(), 0))
    steps.product(total, *scale, result, output_zero_point=zero_point)
    return steps.finish()


def uniformly_scaled(
    name: str, arithmetic: Arithmetic, scale: Scale, origin: tuple[int, int] = (0, 0)
) -> WeightedOp:
    """A convolution whose scale records are all alike."""
    return WeightedOp(name, arithmetic, origin=origin, scales=partial(_as_arrays, scale))


def _as_arrays(scale: Scale) -> tuple[Array, Array]:
    return np.array(scale.multiplier), np.array(scale.shift)


def _plain_sum(steps: Steps) -> list[Node]:
    node = steps.source
    if isinstance(node.op, ops.Mean):
        raise Unwritable("The NPU averages only quantised values.")
    require_types(("int32",), node.input(), node.output)
    image, shape = _as_image(steps, to_depth=True)
    if image.shape[:3] != shape[:3]:
        raise Unwritable(f"The NPU sums at most {LONGEST_SIDE:,} values of int32.")
    steps.unary(Kind.DEPTH_SUM, image, steps.result(shape), scale=Scale())
    return steps.finish()


def extreme(node: Node) -> list[Node]:
    """There is no pool for a minimum, so that one turns the type's range upside down before and after."""
    steps, dtype = Steps(node), node.input().dtype
    require_types(NARROW_TYPES, node.input())
    require_types((dtype,), node.output)
    image, shape = _as_image(steps)
    depth, result = _reduced_sides(image, shape)[2], steps.result(shape)
    is_minimum, mirror = isinstance(node.op, ops.ReduceMin), sum(stored_bounds(image))
    if is_minimum:
        image = steps.binary(Kind.SUB, mirror, image, dtype)
    into: Destination = dtype if is_minimum else result
    largest = steps.depth_maximum(image, into) if depth > 1 else _add_maximum(steps, image, shape, into)
    if is_minimum:
        steps.binary(Kind.SUB, mirror, largest, result)
    return steps.finish()


def _add_maximum(steps: Steps, image: Tensor, shape: Shape, into: Destination) -> Tensor:
    """A pool that would be too large is cut into parts."""
    height, width, _ = _reduced_sides(image, shape)
    parts, largest = _parts(height, width, _TALLEST_POOL, LONGEST_SIDE), None
    for rows, columns in parts:
        window = Window((len(rows), len(columns)))
        arithmetic = Arithmetic(Kind.MAX_POOL, window, scale=Scale(), rounding=Rounding.NATURAL)
        pool = WindowOp("MAX_POOL", arithmetic, origin=(rows.start, columns.start))
        own = steps.add(pool, [image], into if len(parts) == 1 else image.dtype, shape)
        is_last = (rows, columns) == parts[-1]
        largest = steps.binary(Kind.MAX, largest, own, into if is_last else image.dtype) if largest else own
    assert largest is not None
    return largest


def arg_max(node: Node) -> list[Node]:
    """Each value is shifted up, and its position put in the low bits, from where a table reads it back.

    Positions count down, so that the first of equal values wins.
    """
    steps, data = Steps(node), node.input()
    require_types(("int8", "uint8"), data)
    require_types(("int32", "int64"), node.output)
    depth = data.shape[-1]
    if _axes(node) != (data.rank - 1,) or depth > SEGMENT:
        raise Unwritable(f"The NPU finds the largest only along a last axis of at most {SEGMENT}.")
    image = data if data.rank == 4 else steps.reshaped(data, (1, 1, data.size // depth, depth))
    weights = steps.constant("shift", np.full((1, 1, 1, depth), SEGMENT, np.uint8))
    positions = steps.constant("positions", np.arange(depth - 1, -1, -1, dtype=np.int32))
    tag = uniformly_scaled("DEPTHWISE_TAG", Arithmetic(Kind.DEPTHWISE), Scale())
    tagged = steps.add(tag, [image, weights, positions], "int16", image.shape)
    untag = LookupTable(4 * SEGMENTS, partial(np.full, (SEGMENTS, 2), (depth - 1, -SEGMENT), np.int16))
    index = steps.depth_maximum(tagged, "int16", untag)
    widen = WidenedIndex if node.output.dtype == "int64" else PixelOp
    steps.add(widen("MUL", Arithmetic(Kind.MUL, scale=Scale(), scalar=1)), [index], steps.result(index.shape))
    return steps.finish()


@frozen
class _ArgMaxCommand(ops.Op):
    """The U85's own. It keeps the last axis, so that an image stays an image and can be striped."""

    TYPE = "ARG_MAX"

    def propagators(self, node: Node) -> Sequence[Propagator]:
        return [ops.reads.broadcast_read(node.input().shape, node.output.shape)]

    def work(self, node: Node) -> ops.Work:
        return ops.Work("pool", depth=node.input().shape[-1])

    def kernel(self, node: Node) -> ops.Kernel:
        return lambda inputs, region: [inputs[0].argmax(axis=-1, keepdims=True).astype(node.output.dtype)]


def arg_max_on_u85(node: Node) -> list[Node]:
    steps, data = Steps(node), node.input()
    if node.op.axes(node) != (data.rank - 1,):
        return [node]
    steps.add(_ArgMaxCommand(), [data], steps.result((*data.shape[:-1], 1)))
    return steps.finish()
