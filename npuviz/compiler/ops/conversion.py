"""Conversion operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class Quantize(Op):
    """Ports: input."""

    TYPE = "QUANTIZE"

    dtype: str = "int8"


@dataclass(frozen=True)
class Dequantize(Op):
    """Ports: input."""

    TYPE = "DEQUANTIZE"

    dtype: str = "float32"


@dataclass(frozen=True)
class Cast(Op):
    """Ports: input."""

    TYPE = "CAST"

    dtype: str = "float32"
