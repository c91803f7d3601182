"""Operators that change a tensor's type."""

from collections.abc import Sequence

import numpy as np

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import (
    centred,
    channel_encoding,
    is_quantised,
    quantised_steps,
    saturator,
    scale_of,
    scale_ratio,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.fixed_point import rescale
from npuviz.compiler.ops.arithmetic.tables import tabulated
from npuviz.compiler.ops.base import Inferred, Kernel
from npuviz.compiler.ops.checks import Inputs, operand
from npuviz.compiler.ops.pointwise import Pointwise, quiet_kernel
from npuviz.compiler.stripes import Region
from npuviz.frozen import frozen


@frozen
class _Conversion(Pointwise):
    """Ports: input."""

    dtype: str = "float32"

    def infer(self, inputs: Inputs) -> list[Inferred]:
        return [Inferred(operand(self, inputs).shape, self.dtype)]


@frozen
class Quantize(_Conversion):
    TYPE = "QUANTIZE"

    dtype: str = "int8"

    def kernel(self, node: Node) -> Kernel:
        data, output, saturate = node.input(), node.output, saturator(node.output)

        def quantise(inputs: Sequence[Array], region: Region) -> list[Array]:
            scales, zero_points = _encoding(output, region)
            return [saturate(quantised_steps(inputs[0], scales) + zero_points)]

        def requantise(values: Array) -> Array:
            steps = rescale(centred(values, data), scale_ratio(data, output))
            return saturate(steps + zero_point_of(output))

        if data.is_float:
            return quantise
        return quiet_kernel(tabulated(requantise, data) if is_quantised(data) else requantise)


class Dequantize(_Conversion):
    TYPE = "DEQUANTIZE"

    def kernel(self, node: Node) -> Kernel:
        data, dtype = node.input(), node.output.numpy_dtype

        def restore(inputs: Sequence[Array], region: Region) -> list[Array]:
            scales, zero_points = _encoding(data, region)
            return [np.asarray((inputs[0].astype(np.float64) - zero_points) * scales, dtype)]

        return restore


class Cast(_Conversion):
    TYPE = "CAST"

    def kernel(self, node: Node) -> Kernel:
        dtype = node.output.numpy_dtype
        return quiet_kernel(lambda values: values.astype(dtype))


def _encoding(tensor: Tensor, region: Region) -> tuple[Array, Array]:
    if tensor.quantisation and tensor.quantisation.per_channel:
        return channel_encoding(tensor, tensor.quantisation.axis, region[tensor.quantisation.axis])
    return np.array(scale_of(tensor)), np.array(zero_point_of(tensor))
