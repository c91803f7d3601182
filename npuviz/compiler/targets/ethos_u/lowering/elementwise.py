"""Arithmetic on pairs of elements."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from npuviz.compiler import ops
from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import is_quantised, zero_point_of
from npuviz.compiler.ops.arithmetic.fixed_point import Multiplier
from npuviz.compiler.ops.elementwise import shifts_to_output
from npuviz.compiler.ops.pointwise import scales_of
from npuviz.compiler.targets.ethos_u.lowering.primitives import Unwritable
from npuviz.compiler.targets.ethos_u.lowering.scales import divisor, scale_for
from npuviz.compiler.targets.ethos_u.lowering.steps import (
    NARROW_TYPES,
    Steps,
    fused_clamp,
    require_types,
    zero_points,
)
from npuviz.compiler.targets.ethos_u.operation import (
    OperandScale,
    OperationKind as Kind,
    Rounding,
    Scale,
    fine_operand_scales,
)

_FEW_IMAGES = 4
_PRODUCT_BITS = 16
_OVERFLOWING_FACTOR = 2.0 ** (31 - _PRODUCT_BITS)


def folding_batches(add: Callable[[Steps, Node], object]) -> Callable[[Node], list[Node]]:
    """Makes an elementwise lowering, in which many images become one tall image if broadcasts allow."""

    def lower(node: Node) -> list[Node]:
        steps, shape = Steps(node), node.output.shape
        operands = [tensor for tensor in node.inputs if tensor]
        if math.prod(shape[:-3]) > _FEW_IMAGES and all(
            math.prod(tensor.shape[:-2]) in (1, math.prod(shape[:-2])) for tensor in operands
        ):
            inputs = tuple(steps.reshaped(tensor, _as_one_image(tensor)) for tensor in operands)
            node = replace(node, inputs=inputs, outputs=(steps.result(_as_one_image(node.output)),))
        add(steps, node)
        return steps.finish()

    return lower


def _as_one_image(tensor: Tensor) -> tuple[int, ...]:
    return (1, math.prod(tensor.shape[:-2]), *(1, 1, *tensor.shape)[-2:])


def _output_stage(node: Node) -> dict[str, Any]:
    """Zero points and the clamp. Wide and unquantised integers are plain numbers."""
    left, right, output = node.input(0), node.input(1), node.output
    require_types((*NARROW_TYPES, "int32"), left, output)
    require_types((left.dtype,), right)
    clamp = fused_clamp(node) if hasattr(node.op, "activation") else None
    if not is_quantised(left):
        return {"clamp": clamp}
    if output.itemsize > 2:
        raise Unwritable(f"The NPU cannot scale an elementwise result of {output.dtype}.")
    return {"clamp": clamp, **zero_points(*map(zero_point_of, (left, right, output)))}


@folding_batches
def add_or_subtract(steps: Steps, node: Node) -> None:
    kind, fields = Kind.ADD if isinstance(node.op, ops.Add) else Kind.SUB, _output_stage(node)
    operands = [node.input(0), node.input(1)]
    if is_quantised(operands[0]) and node.op.shift_int16 and (shifts := shifts_to_output(node)):
        for port, name in enumerate(("input_zero_point", "input2_zero_point")):
            if shifts[port]:
                stage = {"scale": divisor(1 << min(shifts[port], 20)), "input_zero_point": fields.pop(name)}
                operands[port] = steps.rescaled(operands[port], "int16", rounding=Rounding.NATURAL, **stage)
    elif is_quantised(operands[0]):
        fields |= _sum_scales(node)
    steps.binary(kind, operands[0], operands[1], node.output, **fields)


def _sum_scales(node: Node) -> dict[str, Any]:
    """The operand with the coarser scale is only shifted, and the other is brought to match it."""
    left, right, output = map(float, scales_of(node))
    bits, common = 8 * node.input().itemsize, 2 * max(left, right)
    extra_bits = 20 if bits == 8 else 15
    multiplier, shift = scale_for(min(left, right) / common)
    finer, coarser = fine_operand_scales(Scale(multiplier, shift - extra_bits), bits)
    if left == right and bits == 16:
        finer = coarser = OperandScale(coarser.multiplier)
    a_scale, b_scale = (coarser, finer) if left > right else (finer, coarser)
    return {"a_scale": a_scale, "b_scale": b_scale, "scale": scale_for(common / 2**extra_bits / output)}


@folding_batches
def multiply(steps: Steps, node: Node) -> None:
    fields = _output_stage(node)
    if is_quantised(node.input()):
        left, right, output = map(float, scales_of(node))
        factor = left * right / output
        if node.input().itemsize == 1 and factor >= _OVERFLOWING_FACTOR:
            _add_overflowing_product(steps, node, factor, fields)
            return
        fields["scale"] = scale_for(factor)
    steps.binary(Kind.MUL, node.input(0), node.input(1), node.output, **fields)


def _add_overflowing_product(steps: Steps, node: Node, factor: float, fields: dict[str, Any]) -> None:
    """Calibration gives a dead tensor a tiny scale. LiteRT then shifts the product out of its 32 bits."""
    mantissa, exponent = map(int, Multiplier.of(factor))
    output_stage = {name: fields.pop(name) for name in ("output_zero_point", "clamp")}
    product, kept_bits = steps.binary(Kind.MUL, node.input(0), node.input(1), **fields), 32 - exponent % 32
    if kept_bits <= _PRODUCT_BITS:
        upper = steps.binary(Kind.SHR, product, kept_bits, rounding=Rounding.NATURAL)
        product = steps.binary(Kind.SUB, product, steps.product(upper, 1 << kept_bits, 0))
    steps.product(product, mantissa, kept_bits - 1, node.output, **output_stage)


@folding_batches
def minimum_or_maximum(steps: Steps, node: Node) -> None:
    require_types(NARROW_TYPES, node.input())
    require_types((node.input().dtype,), node.input(1), node.output)
    kind = Kind.MIN if isinstance(node.op, ops.Minimum) else Kind.MAX
    steps.binary(kind, node.input(0), node.input(1), node.output)


@folding_batches
def squared_difference(steps: Steps, node: Node) -> None:
    """Both sides are brought to one scale, with seven more bits if they have eight."""
    require_types(NARROW_TYPES, node.input(), node.output)
    require_types((node.input().dtype,), node.input(1))
    *scales, output_scale = map(float, scales_of(node))
    is_byte, common = node.input().itemsize == 1, 2 * max(scales)
    gain, sides = 128 if is_byte else 1, []
    for side, own in zip(map(node.input, (0, 1)), scales, strict=True):
        # An int8 scalar cannot be 128, but it can be 128 above its zero point.
        points = zero_points(zero_point_of(side), -(side.dtype == "int8"), 0)
        factor = gain + points["input2_zero_point"]
        sides.append(steps.binary(Kind.MUL, side, factor, "int16", scale=scale_for(own / common), **points))
    difference = steps.binary(Kind.SUB, sides[0], sides[1], "int16" if is_byte else "int32")
    scale, zero_point = scale_for((common / gain) ** 2 / output_scale), zero_point_of(node.output)
    if is_byte:
        steps.binary(Kind.MUL, difference, difference, node.output, scale=scale, output_zero_point=zero_point)
    else:
        square = steps.binary(Kind.MUL, difference, difference)
        steps.product(square, *scale, node.output, output_zero_point=zero_point)
