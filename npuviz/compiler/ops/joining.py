"""Joining operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Activation, Op


@dataclass(frozen=True)
class Concatenation(Op):
    """Ports: any number of inputs."""

    TYPE = "CONCATENATION"
    carries_quantisation = True

    axis: int = -1
    activation: Activation = "NONE"


@dataclass(frozen=True)
class Pack(Op):
    """Ports: any number of inputs."""

    TYPE = "PACK"
    carries_quantisation = True

    axis: int = 0
