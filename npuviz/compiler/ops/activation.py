"""Activation operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class Relu(Op):
    """Ports: input."""

    TYPE = "RELU"
    carries_quantisation = True


@dataclass(frozen=True)
class Relu6(Op):
    """Ports: input."""

    TYPE = "RELU6"
    carries_quantisation = True


@dataclass(frozen=True)
class ReluN1To1(Op):
    """Ports: input."""

    TYPE = "RELU_N1_TO_1"
    carries_quantisation = True


@dataclass(frozen=True)
class Relu0To1(Op):
    """Ports: input."""

    TYPE = "RELU_0_TO_1"
    carries_quantisation = True


@dataclass(frozen=True)
class Logistic(Op):
    """Ports: input."""

    TYPE = "LOGISTIC"


@dataclass(frozen=True)
class Tanh(Op):
    """Ports: input."""

    TYPE = "TANH"


@dataclass(frozen=True)
class HardSwish(Op):
    """Ports: input."""

    TYPE = "HARD_SWISH"


@dataclass(frozen=True)
class LeakyRelu(Op):
    """Ports: input."""

    TYPE = "LEAKY_RELU"

    alpha: float = 0.2


@dataclass(frozen=True)
class Gelu(Op):
    """Ports: input."""

    TYPE = "GELU"

    approximate: bool = False


@dataclass(frozen=True)
class Prelu(Op):
    """Ports: input, slope."""

    TYPE = "PRELU"
    required_inputs = 2
