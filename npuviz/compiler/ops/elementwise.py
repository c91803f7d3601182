"""Elementwise operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Activation
from npuviz.compiler.ops.pointwise import Binary


@dataclass(frozen=True)
class Add(Binary):
    TYPE = "ADD"

    activation: Activation = "NONE"


@dataclass(frozen=True)
class Sub(Binary):
    TYPE = "SUB"

    activation: Activation = "NONE"


@dataclass(frozen=True)
class Mul(Binary):
    TYPE = "MUL"

    activation: Activation = "NONE"


@dataclass(frozen=True)
class Div(Binary):
    TYPE = "DIV"

    activation: Activation = "NONE"


@dataclass(frozen=True)
class Maximum(Binary):
    TYPE = "MAXIMUM"


@dataclass(frozen=True)
class Minimum(Binary):
    TYPE = "MINIMUM"


@dataclass(frozen=True)
class FloorDiv(Binary):
    TYPE = "FLOOR_DIV"


@dataclass(frozen=True)
class SquaredDifference(Binary):
    TYPE = "SQUARED_DIFFERENCE"


@dataclass(frozen=True)
class Pow(Binary):
    TYPE = "POW"
