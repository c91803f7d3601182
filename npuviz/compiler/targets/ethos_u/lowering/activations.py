"""Functions of one element: tables, clamps, changes of scale, and slopes below zero."""

from dataclasses import replace
from typing import Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Node, Quantisation, Tensor
from npuviz.compiler.ops.arithmetic.encoding import (
    UNBOUNDED,
    centred,
    is_quantised,
    scale_of,
    scale_ratio,
    stored_bounds,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.misreadings import as_read
from npuviz.compiler.ops.joining import converter
from npuviz.compiler.ops.pointwise import scales_of
from npuviz.compiler.targets.ethos_u.lowering.elementwise import folding_batches
from npuviz.compiler.targets.ethos_u.lowering.primitives import LookupTable, Unwritable
from npuviz.compiler.targets.ethos_u.lowering.scales import scale_for
from npuviz.compiler.targets.ethos_u.lowering.steps import (
    NARROW_TYPES,
    Destination,
    Steps,
    fused_clamp,
    require_types,
    zero_points,
)
from npuviz.compiler.targets.ethos_u.lowering.tables import (
    reference_table,
    reference_values,
    rising_values,
)
from npuviz.compiler.targets.ethos_u.operation import OperationKind as Kind, Rounding
from npuviz.compiler.targets.lowering.nodes import temporary

# LiteRT's own 16-bit curves have 512 segments over this range, and are flat beyond it.
_CURVE_RANGES = {ops.Logistic: 32 / 3, ops.Tanh: 16 / 3}


def _requantised(steps: Steps, node: Node, into: Destination, factor: float = 1, **fields: Any) -> Tensor:
    data, output = node.input(), node.output
    require_types(NARROW_TYPES, data, output)
    fields = {**zero_points(zero_point_of(data), 0, zero_point_of(output)), **fields}
    fields["scale"] = scale_for(scale_ratio(data, output) * factor)
    if data.dtype == output.dtype:
        return steps.binary(Kind.MUL, data, 1, into, **fields)  # It is quicker than a pool.
    return steps.rescaled(data, into, **fields)


@folding_batches
def requantise(steps: Steps, node: Node) -> None:
    """QUANTIZE, and the ReLUs."""
    _requantised(
        steps, node, node.output, clamp=stored_bounds(node.output, getattr(node.op, "bounds", UNBOUNDED))
    )


@folding_batches
def look_up(steps: Steps, node: Node) -> None:
    _add_table(steps, node)


def _add_table(steps: Steps, node: Node) -> None:
    data, output = node.input(), node.output
    require_types(NARROW_TYPES, data)
    if output.dtype != data.dtype:
        raise Unwritable(f"The NPU has no table from {data.dtype} to {output.dtype}.")
    # Segments would be wasted where the curve is flat, so a wider input is first stretched and clamped.
    gain = 32768 * float(scale_of(data)) / _CURVE_RANGES.get(type(node.op), np.inf)
    if data.itemsize == 1 or gain <= 1:
        steps.rescaled(data, output, reference_table(node))
        return
    finer = Quantisation.per_tensor(float(scale_of(data)) / gain)
    table = reference_table(node.substituted({data: replace(data, quantisation=finer)}))
    stage = {"scale": scale_for(gain), "rounding": Rounding.NATURAL, "input_zero_point": zero_point_of(data)}
    steps.rescaled(data, output, table, **stage)


@folding_batches
def absolute(steps: Steps, node: Node) -> None:
    data, output = node.input(), node.output
    require_types(NARROW_TYPES, data, output)
    points = zero_points(zero_point_of(data), 0, zero_point_of(output))
    steps.unary(Kind.ABS, data, output, scale=scale_for(scale_ratio(data, output)), **points)


@folding_batches
def negate(steps: Steps, node: Node) -> None:
    if is_quantised(node.input()):
        _add_table(steps, node)
    else:
        require_types((*NARROW_TYPES, "int32"), node.input(), node.output)
        steps.binary(Kind.SUB, 0, node.input(), node.output)


@folding_batches
def leaky_relu(steps: Steps, node: Node) -> None:
    data, output, alpha = node.input(), node.output, float(np.float32(node.op.alpha))
    if data.itemsize == 1:
        _add_table(steps, node)
    elif data.quantisation == output.quantisation and not zero_point_of(data) and alpha > 0:
        require_types(("int16",), data, output)
        steps.unary(Kind.LEAKY_RELU, data, output, scale=scale_for(alpha))
    else:
        below = _requantised(steps, node, "int16", abs(alpha), output_zero_point=0, clamp=(-32768, 0))
        _add_positive_part(steps, node, Kind.ADD if alpha >= 0 else Kind.SUB, below, 0)


def _add_positive_part(steps: Steps, node: Node, kind: Kind, below: Tensor, below_zero_point: int) -> None:
    """At each element one of the two parts is zero, so their sum is exact."""
    output, zero_point = node.output, zero_point_of(node.output)
    above = _requantised(steps, node, output.dtype, clamp=stored_bounds(output, (0, np.inf)))
    steps.binary(kind, above, below, output, **zero_points(zero_point, below_zero_point, zero_point))


@folding_batches
def prelu(steps: Steps, node: Node) -> None:
    node = replace(node, inputs=(node.input(), as_read(node)))
    data, slope, output = node.input(), node.input(1), node.output
    require_types(NARROW_TYPES, data, output)
    slopes = np.unique(slope.values) if slope.is_constant else None
    has_table = data.itemsize == 1 and (data.shape, data.dtype) == (output.shape, output.dtype)
    if slopes is not None and len(slopes) == 1 and has_table:
        _add_table(steps, _with_slopes(node, slopes))
        return

    data_scale, slope_scale, output_scale = map(float, scales_of(node))
    zero_point = zero_point_of(output)
    stage = {
        "scale": scale_for(data_scale * slope_scale / output_scale),
        **zero_points(zero_point_of(data), zero_point_of(slope), zero_point),
    }
    factor = _widened_slope(steps, node)
    if slopes is not None and _is_a_maximum(node, slopes):
        sloped = steps.binary(Kind.MUL, data, factor, output.dtype, **stage)
        is_rescaled = (data.dtype, data.quantisation) != (output.dtype, output.quantisation)
        steps.binary(
            Kind.MAX, _requantised(steps, node, output.dtype) if is_rescaled else data, sloped, output
        )
    else:
        negative = steps.binary(Kind.MIN, data, zero_point_of(data), data.dtype)
        below = steps.binary(Kind.MUL, negative, factor, output.dtype, **stage)
        _add_positive_part(steps, node, Kind.ADD, below, zero_point)


def _with_slopes(node: Node, slopes: Array) -> Node:
    return replace(node, inputs=(node.input(), replace(node.input(1), shape=slopes.shape, data=slopes)))


def _widened_slope(steps: Steps, node: Node) -> Tensor:
    """In the data's type, as both operands must be."""
    slope, dtype = node.input(1), node.input().dtype
    if slope.dtype == dtype:
        return slope
    return (
        steps.constant("slope", slope.values.astype(dtype))
        if slope.is_constant
        else steps.rescaled(slope, dtype)
    )


def _is_a_maximum(node: Node, slopes: Array) -> bool:
    """Whether the result is the larger of the input and its product with the slope, even after rounding."""
    data, slope = node.input(), node.input(1)
    if centred(slopes, slope).max() * float(scale_of(slope)) > 1:
        return False
    if scale_of(data) == scale_of(node.output):
        return True
    if data.itemsize > 1:
        return False
    multiply = replace(_with_slopes(node, slopes), op=ops.Mul())
    values = rising_values(data)[:, np.newaxis]
    rescaled = reference_values(replace(node, op=ops.Quantize(node.output.dtype), inputs=(data,)), values)
    larger = np.maximum(rescaled, reference_values(multiply, values))
    return np.array_equal(larger, reference_values(_with_slopes(node, slopes), values))


def concatenation(node: Node) -> list[Node]:
    """Movement alone, unless some parts have another scale or there is an activation."""
    steps, output, parts = Steps(node), node.output, [node.input(port) for port in range(len(node.inputs))]
    converters = [converter(part, output) for part in parts]
    if node.op.activation == "NONE" and all(convert is np.asarray for convert in converters):
        return [node]
    require_types(NARROW_TYPES, output)
    low, high = clamp = fused_clamp(node) or stored_bounds(output)
    converted: list[Tensor | None] = []
    for part, convert in zip(parts, converters, strict=True):
        into = temporary(output, "part", part.shape)
        if convert is np.asarray:
            converted.append(steps.rescaled(part, into, clamp=clamp))
        else:
            entries = convert(rising_values(part)).clip(low, high)
            converted.append(steps.rescaled(part, into, LookupTable(entries.nbytes, entries.copy)))
    steps.add(ops.Concatenation(node.op.axis), converted, output)
    return steps.finish()
