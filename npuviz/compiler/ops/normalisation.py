"""Normalisation operators."""

from dataclasses import dataclass

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.arithmetic.encoding import (
    activation_bounds,
    dequantise,
    quantised_steps,
    saturator,
    scale_of,
    zero_point_of,
)
from npuviz.compiler.ops.base import Activation, Inferred, Kernel
from npuviz.compiler.ops.checks import Inputs, operand, unsuitable
from npuviz.compiler.ops.pointwise import Pointwise, quiet_kernel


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

    def kernel(self, node: Node) -> Kernel:
        tensors, output = [node.input(port) for port in range(self.required_inputs)], node.output
        saturate = saturator(output, activation_bounds(self.activation))

        def normalise(*stored: Array) -> Array:
            data, scale, offset, mean, variance = (
                values if tensor.is_float else dequantise(values, tensor)
                for values, tensor in zip(stored, tensors, strict=True)
            )
            real = (data - mean) * (scale / np.sqrt(variance + self.epsilon)) + offset
            return saturate(
                real if output.is_float else quantised_steps(real, scale_of(output)) + zero_point_of(output)
            )

        return quiet_kernel(normalise)
