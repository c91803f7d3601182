"""Activation operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.pointwise import MINUS_ONE_TO_ONE, ZERO_TO_ONE, Binary, Unary


@dataclass(frozen=True)
class Relu(Unary):
    TYPE = "RELU"
    carries_quantisation = True


@dataclass(frozen=True)
class Relu6(Unary):
    TYPE = "RELU6"
    carries_quantisation = True


@dataclass(frozen=True)
class ReluN1To1(Unary):
    TYPE = "RELU_N1_TO_1"
    carries_quantisation = True


@dataclass(frozen=True)
class Relu0To1(Unary):
    TYPE = "RELU_0_TO_1"
    carries_quantisation = True


@dataclass(frozen=True)
class Logistic(Unary):
    TYPE = "LOGISTIC"
    work_kind = "lookup"
    fixed_quantisation = ZERO_TO_ONE


@dataclass(frozen=True)
class Tanh(Unary):
    TYPE = "TANH"
    work_kind = "lookup"
    fixed_quantisation = MINUS_ONE_TO_ONE


@dataclass(frozen=True)
class HardSwish(Unary):
    TYPE = "HARD_SWISH"
    work_kind = "lookup"


@dataclass(frozen=True)
class LeakyRelu(Unary):
    TYPE = "LEAKY_RELU"

    alpha: float = 0.2


@dataclass(frozen=True)
class Gelu(Unary):
    TYPE = "GELU"
    work_kind = "lookup"

    approximate: bool = False


@dataclass(frozen=True)
class Prelu(Binary):
    """Ports: input, slope."""

    TYPE = "PRELU"
