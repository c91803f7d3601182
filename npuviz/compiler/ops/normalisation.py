"""Normalisation operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Activation, Inferred
from npuviz.compiler.ops.checks import Inputs, operand, unsuitable
from npuviz.compiler.ops.pointwise import Pointwise


@dataclass(frozen=True)
class BatchNorm(Pointwise):
    """Ports: input, scale, offset, mean, variance; channels are the last axis."""

    TYPE = "BATCH_NORM"
    required_inputs = 5

    epsilon: float = 1e-5
    activation: Activation = "NONE"

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data, *statistics = (operand(self, inputs, port) for port in range(self.required_inputs))
        for statistic in statistics:
            if statistic.shape != data.shape[-1:]:
                raise unsuitable(self, statistic, f"one value per channel of {data.name!r}")
        return [Inferred(data.shape, data.dtype)]
