"""Unary operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.pointwise import Unary


@dataclass(frozen=True)
class Abs(Unary):
    TYPE = "ABS"


@dataclass(frozen=True)
class Neg(Unary):
    TYPE = "NEG"


@dataclass(frozen=True)
class Exp(Unary):
    TYPE = "EXP"
    work_kind = "lookup"


@dataclass(frozen=True)
class Log(Unary):
    TYPE = "LOG"
    work_kind = "lookup"


@dataclass(frozen=True)
class Sqrt(Unary):
    TYPE = "SQRT"
    work_kind = "lookup"


@dataclass(frozen=True)
class Rsqrt(Unary):
    TYPE = "RSQRT"
    work_kind = "lookup"


@dataclass(frozen=True)
class Square(Unary):
    TYPE = "SQUARE"
