"""Operators that change a tensor's type."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Inferred
from npuviz.compiler.ops.checks import Inputs, operand
from npuviz.compiler.ops.pointwise import Pointwise


@dataclass(frozen=True)
class _Conversion(Pointwise):
    """Ports: input."""

    dtype: str = "float32"

    def infer(self, inputs: Inputs) -> list[Inferred]:
        return [Inferred(operand(self, inputs).shape, self.dtype)]


@dataclass(frozen=True)
class Quantize(_Conversion):
    TYPE = "QUANTIZE"

    dtype: str = "int8"


@dataclass(frozen=True)
class Dequantize(_Conversion):
    TYPE = "DEQUANTIZE"


@dataclass(frozen=True)
class Cast(_Conversion):
    TYPE = "CAST"
