"""Convolutions of all kinds, and pools."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import (
    channel_encoding,
    scale_ratio,
    stored_bounds,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.layer import effective_scales
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, LONGEST_SIDE
from npuviz.compiler.targets.ethos_u.lowering.primitives import (
    WIDEST_PADDING,
    Unwritable,
    WeightedOp,
    WindowOp,
)
from npuviz.compiler.targets.ethos_u.lowering.scales import LARGEST_FACTOR, divisor, full_scales, short_scales
from npuviz.compiler.targets.ethos_u.lowering.steps import NARROW_TYPES, Steps, fused_clamp, require_types
from npuviz.compiler.targets.ethos_u.operation import (
    Arithmetic,
    OperationKind as Kind,
    Rounding,
    Scale,
    Window,
)
from npuviz.compiler.targets.lowering.nodes import temporary

_LARGEST_BIAS = 1 << 39
_LARGEST_SHORT_FACTOR = 2.0**14

Scaling = Callable[[Array], tuple[Array, Array]]


def pool(node: Node) -> list[Node]:
    """Stored values are averaged or compared as they are, so there are no zero points."""
    require_types(NARROW_TYPES, node.input(), node.output)
    pads, size = node.op.pads(node), node.op.window
    if not _takes_padding(pads, size):
        raise Unwritable(f"The NPU cannot pad a pool by {max(pads)}.")
    averages = isinstance(node.op, ops.AveragePool2D)
    arithmetic = Arithmetic(
        Kind.AVERAGE_POOL if averages else Kind.MAX_POOL,
        Window(size, _stride(node)),
        scale=divisor(math.prod(size)) if averages else Scale(),
        rounding=Rounding.NATURAL,
        clamp=fused_clamp(node),
    )
    return [replace(node, op=WindowOp(node.type, arithmetic, origin=(-pads.top, -pads.left)))]


def convolution(node: Node) -> list[Node]:
    """Also a depthwise one."""
    steps, op = Steps(node), layer(node)
    data, weights, pads = node.input(), node.input(1), node.op.pads(node)
    # The hardware dilates by 1 or 2. Zero weights make up the rest.
    gaps = [
        factor if taps > 1 else 1 for factor, taps in zip(node.op.dilation, weights.shape[1:3], strict=True)
    ]
    dilation = (2 - gaps[0] % 2, 2 - gaps[1] % 2)
    weights = _spread(weights, gaps[0] // dilation[0], gaps[1] // dilation[1], op.weight_zero_point)
    window = Window((weights.shape[1], weights.shape[2]), _stride(node), dilation)
    if not _takes_padding(pads, window.extent):
        data, pads = steps.moved(ops.Pad(), data, np.array([(0, 0), pads[:2], pads[2:], (0, 0)])), ops.Pads()

    is_depthwise = isinstance(node.op, ops.DepthwiseConv2D)
    kind = Kind.DEPTHWISE if is_depthwise and data.shape[3] == node.output.shape[3] else Kind.CONVOLUTION
    op = replace(
        op, arithmetic=op.arithmetic._replace(kind=kind, window=window), origin=(-pads.top, -pads.left)
    )
    if is_depthwise and kind is Kind.CONVOLUTION:
        weights = _with_values(weights, weights.values.swapaxes(0, 3))
    if kind is Kind.DEPTHWISE or weights.shape[3] == data.shape[3]:
        steps.add(op, [data, weights, node.optional_input(2)], node.output)
    else:
        _add_groups(steps, op, data, weights)
    return steps.finish()


def transposed_convolution(node: Node) -> list[Node]:
    """An ordinary convolution by the mirrored kernel, over the input with zeros between its pixels."""
    op, weights, pads, stride = layer(node), node.input(1), node.op.pads(node), node.op.stride
    doubles = max(stride) == 2
    still = [node.output.shape[axis + 1] > 1 for axis, step in enumerate(stride) if step == 1]
    if max(stride) > 2 or (doubles and any(still)):
        raise Unwritable("The NPU upscales only by 2, and only both axes at once.")
    values = weights.values[:, ::-1, ::-1]
    # A single tap could fall on an inserted zero, and then a stripe would have no input at all.
    extra = [(int(step == 2 and taps == 1), 0) for step, taps in zip(stride, values.shape[1:3], strict=True)]
    if np.any(extra):
        values = np.pad(values, [(0, 0), *extra, (0, 0)], constant_values=op.weight_zero_point)
    height, width = values.shape[1:3]
    if max(height, width) > WIDEST_PADDING or pads.top >= height or pads.left >= width:
        raise Unwritable(f"The NPU cannot pad for a transposed kernel of {height}x{width}.")
    arithmetic = op.arithmetic._replace(window=Window((height, width), upscale="zeros" if doubles else None))
    op = replace(op, arithmetic=arithmetic, origin=(pads.top + 1 - height, pads.left + 1 - width))
    return [
        replace(node, op=op, inputs=(node.input(), _with_values(weights, values), node.optional_input(2)))
    ]


def layer(node: Node, scaling: Scaling | None = None, rounding: Rounding = Rounding.NATURAL) -> WeightedOp:
    """The zero points, scales and clamp of an operator with weights, on a convolution of one tap."""
    data, weights, bias, output = node.input(), node.input(1), node.optional_input(2), node.output
    _check_layer(node)
    if scaling is None:
        has_wide_sums = data.itemsize > 1 and (bias is None or bias.dtype == "int64")
        scaling, rounding = (
            (short_scales, Rounding.NATURAL) if has_wide_sums else (full_scales, Rounding.DOUBLE)
        )
    largest = scale_ratio(data, output) * max(weights.quantisation.scales if weights.quantisation else (1,))
    if not largest < (_LARGEST_SHORT_FACTOR if scaling is short_scales else LARGEST_FACTOR):
        raise Unwritable(f"Its scales need a factor of {largest:g}, which the NPU cannot apply.")
    arithmetic = Arithmetic(
        Kind.CONVOLUTION,
        input_zero_point=zero_point_of(data),
        output_zero_point=zero_point_of(output),
        rounding=rounding,
        clamp=fused_clamp(node) if hasattr(node.op, "activation") else None,
    )
    # LiteRT takes signed weights to be symmetric, except in a product of matrices with one scale.
    per_channel = weights.quantisation is not None and weights.quantisation.per_channel
    has_zero_point = weights.dtype == "uint8" or not (isinstance(node.op, ops.window.Windowed) or per_channel)
    return WeightedOp(
        node.type,
        arithmetic,
        scales=partial(_channel_scales, scaling, node),
        weight_zero_point=zero_point_of(weights) * has_zero_point,
    )


def _channel_scales(scaling: Scaling, node: Node) -> tuple[Array, Array]:
    return scaling(channel_factors(node))


def channel_factors(node: Node) -> Array:
    """Output steps per unit of a sum: one factor, or one for each output channel."""
    scales, _ = channel_encoding(node.input(1), 0, range(node.output.shape[-1]))
    return effective_scales(node.input(), scales.ravel(), node.output)


def largest_sums(node: Node, weights: Array) -> Array:
    """A bound for each output channel. The weights have that axis first, and no zero point."""
    gains, bias = (
        np.abs(weights).reshape(len(weights), -1).sum(axis=1, dtype=np.int64),
        node.optional_input(2),
    )
    largest = max(abs(bound - zero_point_of(node.input())) for bound in stored_bounds(node.input()))
    bounds: Array = gains * largest + (np.abs(bias.values.ravel().astype(np.int64)) if bias else 0)
    return bounds


def _check_layer(node: Node) -> None:
    weights, bias = node.input(1), node.optional_input(2)
    require_types(NARROW_TYPES, node.input())
    require_types(("int8", "uint8"), weights)
    require_types((*NARROW_TYPES, "int32"), node.output)
    if not weights.is_constant or (bias and not bias.is_constant):
        raise Unwritable("The NPU reads only constant weights and biases.")
    if weights.shape[-1] > LONGEST_SIDE or node.output.shape[-1] > LONGEST_SIDE:
        raise Unwritable(f"The NPU takes at most {LONGEST_SIDE:,} channels.")
    if weights.dtype == "uint8" and weights.quantisation and len(set(weights.quantisation.zero_points)) > 1:
        raise Unwritable("Its weights have several zero points.")
    if (
        bias
        and bias.itemsize > 4
        and not -_LARGEST_BIAS <= bias.values.min() <= bias.values.max() < _LARGEST_BIAS
    ):
        raise Unwritable("Its bias needs more than the NPU's 40 bits.")


def _stride(node: Node) -> tuple[int, int]:
    """A window that never moves needs no stride."""
    (down, across), (_, height, width, _) = node.op.stride, node.output.shape
    return down if height > 1 else 1, across if width > 1 else 1


def _takes_padding(pads: ops.Pads, extent: tuple[int, int]) -> bool:
    """Each window must reach the input."""
    fits = max(pads.top, pads.left, pads.bottom - 1, pads.right - 1) <= WIDEST_PADDING
    return fits and max(pads[:2]) < extent[0] and max(pads[2:]) < extent[1]


def _with_values(tensor: Tensor, values: Array) -> Tensor:
    """Its scales are in the scale records."""
    return replace(tensor, shape=values.shape, data=values, quantisation=None, origin=None)


def _spread(weights: Tensor, down: int, across: int, zero: int) -> Tensor:
    if down == across == 1:
        return weights
    outer, height, width, inner = weights.shape
    values = np.full((outer, (height - 1) * down + 1, (width - 1) * across + 1, inner), zero, weights.dtype)
    values[:, ::down, ::across] = weights.values
    return _with_values(weights, values)


def _add_groups(steps: Steps, op: WeightedOp, data: Tensor, weights: Tensor) -> None:
    """As few groups as fill whole bricks go into each convolution, with zero weights between them."""
    output, bias, depth = steps.source.output, steps.source.optional_input(2), weights.shape[3]
    groups, together = data.shape[3] // depth, math.lcm(depth, BRICK_DEPTH) // depth
    filters = output.shape[3] // groups
    parts: list[Tensor | None] = []
    for first in range(0, groups, together):
        count = min(together, groups - first)
        channels = slice(first * filters, (first + count) * filters)
        values = np.full(
            (count, filters, *weights.shape[1:3], count, depth), op.weight_zero_point, weights.dtype
        )
        values[range(count), :, :, :, range(count)] = weights.values[channels].reshape(
            count, -1, *weights.shape[1:]
        )
        inputs = [
            data,
            steps.constant("weights", values.reshape(count * filters, *weights.shape[1:3], -1)),
            bias and steps.constant("bias", bias.values.ravel()[channels]),
        ]
        part = temporary(output, "groups", (*output.shape[:3], count * filters)) if count < groups else output
        own = replace(op, scales=partial(_some_scales, op, channels), first_channel=first * depth)
        parts.append(steps.add(own, inputs, part))
    if len(parts) > 1:
        steps.add(ops.Concatenation(3), parts, output)


def _some_scales(op: WeightedOp, channels: slice) -> tuple[Array, Array]:
    multipliers, shifts = op.scales()
    return (multipliers[channels], shifts[channels]) if multipliers.size > 1 else (multipliers, shifts)
