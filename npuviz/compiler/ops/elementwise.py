"""Elementwise operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Activation, Op


@dataclass(frozen=True)
class Add(Op):
    """Ports: left, right."""

    TYPE = "ADD"
    required_inputs = 2

    activation: Activation = "NONE"


@dataclass(frozen=True)
class Sub(Op):
    """Ports: left, right."""

    TYPE = "SUB"
    required_inputs = 2

    activation: Activation = "NONE"


@dataclass(frozen=True)
class Mul(Op):
    """Ports: left, right."""

    TYPE = "MUL"
    required_inputs = 2

    activation: Activation = "NONE"


@dataclass(frozen=True)
class Div(Op):
    """Ports: left, right."""

    TYPE = "DIV"
    required_inputs = 2

    activation: Activation = "NONE"


@dataclass(frozen=True)
class Maximum(Op):
    """Ports: left, right."""

    TYPE = "MAXIMUM"
    required_inputs = 2


@dataclass(frozen=True)
class Minimum(Op):
    """Ports: left, right."""

    TYPE = "MINIMUM"
    required_inputs = 2


@dataclass(frozen=True)
class FloorDiv(Op):
    """Ports: left, right."""

    TYPE = "FLOOR_DIV"
    required_inputs = 2


@dataclass(frozen=True)
class SquaredDifference(Op):
    """Ports: left, right."""

    TYPE = "SQUARED_DIFFERENCE"
    required_inputs = 2


@dataclass(frozen=True)
class Pow(Op):
    """Ports: left, right."""

    TYPE = "POW"
    required_inputs = 2
