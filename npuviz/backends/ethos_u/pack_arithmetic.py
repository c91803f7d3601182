"""The registers that say what an operation computes on a U55 or U65. A layer's stripes share them."""

from typing import Any

import numpy as np

from npuviz.backends.ethos_u import registers as reg
from npuviz.backends.ethos_u.registers import (
    Field,
    FieldError,
    Registers,
    from_signed,
)
from npuviz.compiler.targets.ethos_u.operation import (
    BINARY,
    ELEMENTWISE,
    Arithmetic,
    OperandScale,
    OperationKind as Kind,
    Scale,
    Window,
    clamp_limits,
    fine_operand_scales,
)


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise FieldError(problem)


def arithmetic_registers(
    arithmetic: Arithmetic, input_type: str, output_type: str, input2_type: str
) -> Registers:
    kind = arithmetic.kind
    u85_only = Arithmetic._fields.index("u85")
    require(
        kind in reg.U55_KINDS.values() and arithmetic[u85_only:] == Arithmetic(kind)[u85_only:],
        "it needs an Ethos-U85",
    )
    operands = [
        (reg.IFM, input_type, arithmetic.input_zero_point),
        (reg.OFM, output_type, arithmetic.output_zero_point),
    ]
    values: dict[Field, Any] = {}
    if kind in BINARY:
        operands.append((reg.IFM2, input2_type, arithmetic.input2_zero_point))
        values |= {reg.U55_SWAPPED: arithmetic.swapped, reg.U55_USES_SCALAR: arithmetic.scalar is not None}
        if arithmetic.scalar is not None:
            values[reg.U55_SCALAR] = from_signed(arithmetic.scalar, input2_type)
    for fields, dtype, zero_point in operands:
        values[fields.signed], values[fields.element_bits] = (
            not dtype.startswith("u"),
            8 * np.dtype(dtype).itemsize,
        )
        values[fields.zero_point] = from_signed(zero_point, dtype)

    clamped = arithmetic.forced_range or output_type
    for field, bound in zip(reg.CLAMP, arithmetic.clamp or clamp_limits(clamped), strict=True):
        values[field] = from_signed(bound, clamped)
    values |= {
        reg.U55_ACTIVATION: arithmetic.function or arithmetic.table,
        reg.U55_FORCED_RANGE: arithmetic.forced_range,
        reg.U55_ROUNDING: arithmetic.rounding,
        reg.GLOBAL_SCALE: arithmetic.scale is not None,
        reg.UPSCALE: arithmetic.window.upscale,
    }
    scales_output = kind in (Kind.MUL, Kind.ADD, Kind.SUB, Kind.LEAKY_RELU, Kind.ABS)
    require(arithmetic.scale is not None or not scales_output, "it needs a global scale, if only of 1")
    if arithmetic.scale is not None or kind in ELEMENTWISE:
        values |= zip(reg.OUTPUT_SCALE[:2], arithmetic.scale or Scale(), strict=True)
    if kind in (Kind.ADD, Kind.SUB):
        values |= _operand_scale_fields(arithmetic, values[reg.IFM.element_bits])
    else:
        require(
            arithmetic.a_scale == arithmetic.b_scale == OperandScale(),
            "only add and sub scale their operands",
        )
    if kind in ELEMENTWISE:
        require(arithmetic.window == Window(), "an elementwise operation has no window")
    else:
        values |= _window_fields(arithmetic.window)

    registers: Registers = {}
    for field, value in values.items():
        field.write(registers, value)
    return registers


def _window_fields(window: Window) -> dict[Field, Any]:
    return dict(
        zip(
            (*reg.PADDING, *reg.KERNEL_EXTENT, *reg.DILATION, *reg.STRIDE_LOW, *reg.STRIDE_HIGH),
            (
                *window.padding,
                *window.extent,
                *window.dilation,
                *((stride - 1) & 1 for stride in window.stride),
                *((stride - 1) >> 1 for stride in window.stride),
            ),
            strict=True,
        )
    )


def _operand_scale_fields(arithmetic: Arithmetic, input_bits: int) -> dict[Field, Any]:
    a, b = arithmetic.a_scale, arithmetic.b_scale
    if all(scale == OperandScale(scale.multiplier & 0xFFFF) for scale in (a, b)):
        return {reg.A_SCALE.multiplier: a.multiplier, reg.B_SCALE.multiplier: b.multiplier}
    for operand, own, other in (("a", a, b), ("b", b, a)):
        fine, plain = fine_operand_scales(Scale(own.multiplier, own.shift), input_bits)
        if (own, other) == (fine._replace(rounding=own.rounding), plain):
            return {
                reg.U55_FINE_OPERAND: operand,
                reg.U55_OPERAND_ROUNDING: own.rounding,
                reg.A_SCALE.multiplier: own.multiplier,
                reg.A_SCALE.shift: own.shift,
                reg.B_SCALE.multiplier: 0,
            }
    raise FieldError("its operand scales are neither two whole numbers of 16 bits nor one fine scale")
