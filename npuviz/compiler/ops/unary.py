"""Unary operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class Abs(Op):
    """Ports: input."""

    TYPE = "ABS"


@dataclass(frozen=True)
class Neg(Op):
    """Ports: input."""

    TYPE = "NEG"


@dataclass(frozen=True)
class Exp(Op):
    """Ports: input."""

    TYPE = "EXP"


@dataclass(frozen=True)
class Log(Op):
    """Ports: input."""

    TYPE = "LOG"


@dataclass(frozen=True)
class Sqrt(Op):
    """Ports: input."""

    TYPE = "SQRT"


@dataclass(frozen=True)
class Rsqrt(Op):
    """Ports: input."""

    TYPE = "RSQRT"


@dataclass(frozen=True)
class Square(Op):
    """Ports: input."""

    TYPE = "SQUARE"
