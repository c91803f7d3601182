"""Products of matrices. Constant weights make a convolution of one tap; others take a product and a sum."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import zero_point_of
from npuviz.compiler.stripes import AxisMap
from npuviz.compiler.targets.ethos_u.lowering.convolution import channel_factors, largest_sums, layer
from npuviz.compiler.targets.ethos_u.lowering.primitives import PixelOp, Unwritable, WeightedOp
from npuviz.compiler.targets.ethos_u.lowering.scales import scale_for, short_scales, tie_breaking_scales
from npuviz.compiler.targets.ethos_u.lowering.steps import Steps, fused_clamp, require_types, zero_points
from npuviz.compiler.targets.ethos_u.operation import Arithmetic, OperationKind as Kind, Rounding, Scale
from npuviz.compiler.targets.lowering.nodes import temporary

_FRACTION_BITS = 10


def fully_connected(node: Node) -> list[Node]:
    """LiteRT rounds once here, and so does this."""
    if node.op.shuffled_weights:
        raise Unwritable("Its weights are shuffled.")
    steps = Steps(node)
    if node.input(1).is_constant:
        op = layer(node, tie_breaking_scales if has_short_sums(node) else short_scales)
        _add_dense(steps, op, node.input(), node.input(1))
    else:
        _add_dense_of_activations(steps)
    return steps.finish()


def has_short_sums(node: Node) -> bool:
    """Whether a dense layer's sums always fit 32 bits. If not, its multipliers have only 16."""
    if node.input().itemsize == 1:
        return True
    weights = node.input(1).values.astype(np.int16) - zero_point_of(node.input(1))
    return bool(largest_sums(node, weights).max() < 1 << 31)


def batch_matmul(node: Node) -> list[Node]:
    steps, left, right = Steps(node), node.input(), node.input(1)

    def flipped(tensor: Tensor) -> Tensor:
        if tensor.is_constant:
            return replace(tensor, shape=tensor.values.mT.shape, data=tensor.values.mT)
        return steps.transposed(tensor, [*range(tensor.rank - 2), tensor.rank - 1, tensor.rank - 2])

    rows = flipped(left) if node.op.transpose_left else left
    columns = right if node.op.transpose_right else flipped(right)
    if right.is_constant and math.prod(right.shape[:-2]) == 1:
        _add_dense(steps, layer(node), rows, steps.reshaped(columns, columns.shape[-2:]))
    else:
        result = steps.result((1, node.output.size // columns.shape[-2], columns.shape[-2], 1))
        _add_products(steps, rows, columns, result, scale_for(float(channel_factors(node)[0])))
    return steps.finish()


def _add_dense(steps: Steps, op: WeightedOp, data: Tensor, weights: Tensor) -> None:
    """Unless it is an image already, the input becomes one row of pixels."""
    channels, depth = weights.shape
    is_image = data.rank == 4 and data.shape[0] == 1 and data.shape[:3] == steps.source.output.shape[:-1]
    pixels = data.shape[:3] if is_image else (1, 1, data.size // depth)
    inputs = [steps.reshaped(data, (*pixels, depth)), weights, steps.source.optional_input(2)]
    steps.add(op, inputs, steps.result((*pixels, channels)))


def _add_dense_of_activations(steps: Steps) -> None:
    node = steps.source
    (channels, depth), bias, factors = node.input(1).shape, node.optional_input(2), channel_factors(node)
    rows = steps.reshaped(node.input(), (node.input().size // depth, depth))
    sums = steps.tensor("sums", (1, rows.shape[0], channels, 1), "int32")
    _add_products(steps, rows, node.input(1), sums, Scale())
    if bias:
        sums = steps.binary(
            Kind.ADD, sums, steps.constant("bias", bias.values.astype(np.int32).reshape(-1, 1))
        )
    multipliers, shifts = tie_breaking_scales(factors)
    result = steps.result(sums.shape)
    stage: dict[str, Any] = {
        "rounding": Rounding.NATURAL,
        "output_zero_point": zero_point_of(result),
        "clamp": fused_clamp(node),
    }
    if factors.size == 1:
        steps.unary(Kind.DEPTH_SUM, sums, result, scale=Scale(multipliers.item(), shifts.item()), **stage)
        return
    # Only a convolution has scale records, so here each channel's are operands.
    common = max(int(shifts.min()) - _FRACTION_BITS, 0)
    scaled = steps.product(sums, steps.constant("multipliers", multipliers.astype(np.int32)[:, None]), common)
    rest = steps.constant("shifts", (shifts - common).astype(np.int32)[:, None])
    steps.binary(Kind.SHR, scaled, rest, result, **stage)


def _add_products(steps: Steps, rows: Tensor, columns: Tensor, result: Tensor, scale: Scale) -> None:
    """[..., M, K] by [..., N, K], into [1, batches x M, N, 1]. Each row multiplies all columns at once."""
    require_types(("int8",), rows, columns)
    (height, depth), width = rows.shape[-2:], columns.shape[-2]
    batches = np.broadcast(
        *(np.arange(math.prod(t.shape[:-2])).reshape(t.shape[:-2]) for t in (rows, columns))
    )
    multiply = Arithmetic(
        Kind.MUL, scale=Scale(), **zero_points(zero_point_of(columns), zero_point_of(rows), 0)
    )
    inputs: list[Tensor | None] = [
        steps.reshaped(columns, (1, columns.size // (width * depth), width, depth)),
        steps.reshaped(rows, (1, rows.size // depth, 1, depth)),
    ]
    parts: list[Tensor | None] = []
    for left, right in batches:
        reads = (
            (AxisMap(0), AxisMap(None, 0, 1, int(right)), AxisMap(2), AxisMap(3)),
            (AxisMap(0), AxisMap(1, shift=int(left) * height), AxisMap.all_of(1), AxisMap(3)),
        )
        products = steps.add(
            PixelOp("MUL", multiply, reads=reads), inputs, "int32", (1, height, width, depth)
        )
        part = temporary(result, "batch", (1, height, width, 1)) if batches.size > 1 else result
        parts.append(
            steps.unary(Kind.DEPTH_SUM, products, part, scale=scale, output_zero_point=zero_point_of(result))
        )
    if len(parts) > 1:
        steps.add(ops.Concatenation(1), parts, result)
