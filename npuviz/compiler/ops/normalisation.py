"""Normalisation operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Activation, Op


@dataclass(frozen=True)
class BatchNorm(Op):
    """Ports: input, scale, offset, mean, variance; channels are the last axis."""

    TYPE = "BATCH_NORM"
    required_inputs = 5

    epsilon: float = 1e-5
    activation: Activation = "NONE"
