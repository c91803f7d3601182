"""Normalisation operators."""

from typing import ClassVar

import numpy as np

from npuviz.compiler.ir import Array, Node, Quantisation, Tensor
from npuviz.compiler.ops.arithmetic.encoding import (
    activation_bounds,
    centred,
    dequantise,
    is_quantised,
    quantise,
    saturator,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.tables import Function
from npuviz.compiler.ops.arithmetic.transcendental import inverse_square_root
from npuviz.compiler.ops.base import Activation, Inferred, Kernel, Op, Work
from npuviz.compiler.ops.checks import Inputs, checked_axis, operand, unsuitable
from npuviz.compiler.ops.pointwise import MINUS_ONE_TO_ONE, Pointwise, quiet_kernel
from npuviz.compiler.ops.reads import Reads, data_reads
from npuviz.compiler.stripes import AxisMap
from npuviz.frozen import frozen


@frozen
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
            return saturate(real if output.is_float else quantise(real, output))

        return quiet_kernel(normalise)


class AcrossChannels(Op):
    """Ports: input. Each output depends on the whole of the input's last axis."""

    fixed_quantisation: ClassVar[dict[str, Quantisation]] = {}

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        checked_axis(self, data, -1)
        return [Inferred(data.shape, data.dtype, self.fixed_quantisation.get(data.dtype))]

    def propagators(self, node: Node) -> Reads:
        *outer, length = node.input().shape
        return data_reads(node, [*map(AxisMap, range(len(outer))), AxisMap.all_of(length)])

    def work(self, node: Node) -> Work:
        return Work("lookup")

    def real(self, values: Array) -> Array:
        raise NotImplementedError

    def quantised(self, data: Tensor, output: Tensor) -> Function:
        """From stored inputs to stored outputs, before saturation."""
        return lambda values: quantise(self.real(dequantise(values, data)), output)

    def kernel(self, node: Node) -> Kernel:
        data, saturate = node.input(), saturator(node.output)
        function = self.quantised(data, node.output) if is_quantised(data) else self.real
        quiet = np.errstate(all="ignore")(function)
        return lambda inputs, region: [saturate(quiet(inputs[0])[..., region[-1].start : region[-1].stop])]


class L2Normalization(AcrossChannels):
    TYPE = "L2_NORMALIZATION"
    fixed_quantisation = MINUS_ONE_TO_ONE

    def real(self, values: Array) -> Array:
        return values / np.maximum(np.linalg.norm(values.astype(np.float64), axis=-1, keepdims=True), 1e-6)

    def quantised(self, data: Tensor, output: Tensor) -> Function:
        if data.itemsize > 1 or output.quantisation != self.fixed_quantisation[data.dtype]:
            return super().quantised(data, output)

        def normalise(values: Array) -> Array:
            steps = centred(values, data)
            inverse = inverse_square_root((steps**2).sum(axis=-1, keepdims=True))
            # LiteRT scales to 128ths before the product for uint8, and after it for int8.
            scaled = inverse.apply(steps << 7) if data.dtype == "uint8" else inverse.shifted(7).apply(steps)
            return scaled + zero_point_of(output)

        return normalise


@frozen
class LocalResponseNormalization(AcrossChannels):
    """x / (bias + alpha * s) ** beta, where s sums the squares of the channels within `radius`."""

    TYPE = "LOCAL_RESPONSE_NORMALIZATION"

    radius: int = 5
    bias: float = 1.0
    alpha: float = 1.0
    beta: float = 0.5

    def real(self, values: Array) -> Array:
        channels, running = np.arange(values.shape[-1]), np.cumsum(values.astype(np.float64) ** 2, axis=-1)
        before = running.take(channels - self.radius - 1, -1, mode="clip") * (channels > self.radius)
        squares = running.take(channels + self.radius, -1, mode="clip") - before
        return values / (self.bias + self.alpha * squares) ** self.beta
