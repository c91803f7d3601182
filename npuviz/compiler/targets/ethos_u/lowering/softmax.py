"""Softmax in fixed point, as LiteRT has it: a maximum, exponentials, their sum, and its reciprocal."""

import math
from functools import partial

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import scale_of, stored_bounds
from npuviz.compiler.ops.softmax import EXP_CURVE_STEP, SUM_INTEGER_BITS, exp_curve, gap_tables, inverse_curve
from npuviz.compiler.targets.ethos_u.lowering.primitives import LookupTable, Unwritable
from npuviz.compiler.targets.ethos_u.lowering.scales import scale_for
from npuviz.compiler.targets.ethos_u.lowering.steps import NARROW_TYPES, Steps, require_types
from npuviz.compiler.targets.ethos_u.lowering.tables import curve_table
from npuviz.compiler.targets.ethos_u.operation import OperationKind as Kind, Rounding, Scale

_ONE = 1 << 29
"""Newton's method works with two integer bits."""
_NEWTON_ITERATIONS = 3
_ENOUGH_ROWS = 16
_WIDTH = 16


def softmax(node: Node) -> list[Node]:
    steps, data, output = Steps(node), node.input(), node.output
    require_types(NARROW_TYPES, data, output)
    if output.itemsize == 1 and not (
        data.itemsize == 1 and math.isclose(scale_of(output), 1 / 256, rel_tol=1e-3)
    ):
        raise Unwritable("Its output does not span 0 to 1.")
    rows = data.size // data.shape[-1]
    is_image = data.rank == 4 and data.shape[0] == 1
    if rows > 1 and not (is_image and (data.shape[1] >= _ENOUGH_ROWS or data.shape[2] <= _ENOUGH_ROWS)):
        # As a tall image it can be striped finely, and then its 32-bit temporaries stay small.
        width = math.gcd(rows, _WIDTH) if rows >= _ENOUGH_ROWS * _WIDTH else 1
        data = steps.reshaped(data, (1, rows // width, width, data.shape[-1]))
    add = _add_8_bit if data.itemsize == 1 else _add_16_bit
    add(steps, data, steps.depth_maximum(data, data.dtype), steps.result(data.shape))
    return steps.finish()


def _normalised_sum(steps: Steps, terms: Tensor) -> tuple[Tensor, Tensor]:
    """The sum shifted up to bit 30, and by how much."""
    total = steps.unary(Kind.DEPTH_SUM, terms, "int32", scale=Scale())
    headroom = steps.binary(Kind.SUB, steps.unary(Kind.CLZ, total, "int32"), 1)
    return steps.binary(Kind.SHL, total, headroom), headroom


def _powers(factor: float) -> Array:
    """The last entry is that of the largest value."""
    return gap_tables(factor)[1][::-1].astype("int32")


def _add_8_bit(steps: Steps, data: Tensor, largest: Tensor, output: Tensor) -> None:
    factor = steps.source.op.beta * float(scale_of(data))
    table = LookupTable(1024, partial(_powers, factor))
    powers = steps.binary(
        Kind.SUB, data, largest, "int32", table, output_zero_point=127, forced_range="int8", clamp=(-128, 127)
    )
    terms = steps.binary(Kind.SHR, powers, SUM_INTEGER_BITS, rounding=Rounding.NATURAL)
    divisor, headroom = _normalised_sum(steps, terms)
    guess = steps.binary(Kind.ADD, steps.product(divisor, round(-32 / 17 * _ONE), 31), round(48 / 17 * _ONE))
    for _ in range(_NEWTON_ITERATIONS):
        error = steps.binary(Kind.SUB, _ONE, steps.product(divisor, guess, 31))
        guess = steps.binary(Kind.ADD, guess, steps.product(steps.product(guess, error, 31), 4, 0))
    shift = steps.binary(Kind.SUB, 30 + SUM_INTEGER_BITS - 8 * output.itemsize, headroom)
    shares = steps.product(powers, steps.product(guess, 2, 0), 31)
    steps.binary(
        Kind.SHR, shares, shift, output, rounding=Rounding.NATURAL, output_zero_point=stored_bounds(output)[0]
    )


def _add_16_bit(steps: Steps, data: Tensor, largest: Tensor, output: Tensor) -> None:
    scale = scale_for(float(scale_of(data)) * steps.source.op.beta / EXP_CURVE_STEP)
    powers = steps.binary(
        Kind.SUB, data, largest, "int16", curve_table(exp_curve), scale=scale, output_zero_point=32767
    )
    divisor, headroom = _normalised_sum(steps, powers)
    # From 1 to 2 becomes the whole range of int16.
    inverse = steps.binary(
        Kind.SUB, divisor, 3 << 29, "int16", curve_table(inverse_curve), scale=Scale(1, 14)
    )
    shift = steps.binary(Kind.SUB, 30, headroom)
    steps.binary(Kind.SHR, steps.binary(Kind.MUL, powers, inverse), shift, output, rounding=Rounding.NATURAL)
