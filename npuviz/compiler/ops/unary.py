"""Unary operators."""

import math

import numpy as np

from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.ops.arithmetic.encoding import (
    centred,
    dequantise,
    scale_of,
    scale_ratio,
    stored_bounds,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.fixed_point import Multiplier, rescale
from npuviz.compiler.ops.arithmetic.tables import correctly_rounded, through_reals
from npuviz.compiler.ops.arithmetic.transcendental import inverse_square_root
from npuviz.compiler.ops.pointwise import Unary


class Abs(Unary):
    TYPE = "ABS"

    def real(self, values: Array) -> Array:
        return np.abs(values)

    def quantised(self, values: Array, data: Tensor, output: Tensor) -> Array:
        return rescale(abs(centred(values, data)), scale_ratio(data, output)) + zero_point_of(output)


class Neg(Unary):
    TYPE = "NEG"

    def real(self, values: Array) -> Array:
        return -values


class Exp(Unary):
    TYPE = "EXP"
    work_kind = "lookup"

    def real(self, values: Array) -> Array:
        return correctly_rounded(np.exp, values)


class Log(Unary):
    TYPE = "LOG"
    work_kind = "lookup"

    def real(self, values: Array) -> Array:
        return correctly_rounded(np.log, values)

    def quantised(self, values: Array, data: Tensor, output: Tensor) -> Array:
        lowest = dequantise(np.array(stored_bounds(output)[0]), output)
        return through_reals(lambda real: np.where(real > 0, self.real(real), lowest), values, data, output)


class Sqrt(Unary):
    TYPE = "SQRT"
    work_kind = "lookup"

    def real(self, values: Array) -> Array:
        return np.sqrt(values)

    def quantised(self, values: Array, data: Tensor, output: Tensor) -> Array:
        roots = np.sqrt(np.maximum(dequantise(values, data), 0))
        return np.trunc(roots / scale_of(output)) + zero_point_of(output)


class Rsqrt(Unary):
    TYPE = "RSQRT"
    work_kind = "lookup"

    def real(self, values: Array) -> Array:
        return 1 / np.sqrt(values)

    def quantised(self, values: Array, data: Tensor, output: Tensor) -> Array:
        highest = stored_bounds(output)[1]
        if data.dtype == "int16":
            ceiling = highest * scale_of(output)
            return through_reals(
                lambda real: np.where(real > 0, self.real(real), ceiling), values, data, output
            )
        steps, extra_bits = centred(values, data), 20
        roots = inverse_square_root(steps).shifted(extra_bits).apply(np.ones_like(steps))
        multiplier = Multiplier.of(1 / float(np.sqrt(scale_of(data)) * scale_of(output))).shifted(-extra_bits)
        return np.where(steps > 0, multiplier.apply(roots) + zero_point_of(output), highest)


class Square(Unary):
    TYPE = "SQUARE"

    def real(self, values: Array) -> Array:
        return values * values


class Floor(Unary):
    TYPE = "FLOOR"

    def real(self, values: Array) -> Array:
        return np.floor(values)


class Ceil(Unary):
    TYPE = "CEIL"

    def real(self, values: Array) -> Array:
        return np.ceil(values)


class Round(Unary):
    TYPE = "ROUND"

    def real(self, values: Array) -> Array:
        return np.rint(values)


class Sign(Unary):
    TYPE = "SIGN"

    def real(self, values: Array) -> Array:
        return np.sign(values)


class Sin(Unary):
    TYPE = "SIN"
    work_kind = "lookup"

    def real(self, values: Array) -> Array:
        return np.sin(values)


class Cos(Unary):
    TYPE = "COS"
    work_kind = "lookup"

    def real(self, values: Array) -> Array:
        return np.cos(values)


class Erf(Unary):
    """ONNX has it, and TFLite does not."""

    TYPE = "ERF"
    work_kind = "lookup"

    def real(self, values: Array) -> Array:
        return np.vectorize(math.erf, [values.dtype])(values)
