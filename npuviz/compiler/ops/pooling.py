"""Pooling operators."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.arithmetic.encoding import activation_bounds, saturator, stored_bounds
from npuviz.compiler.ops.arithmetic.windows import Windows
from npuviz.compiler.ops.base import Activation, Inferred, Kernel, Work
from npuviz.compiler.ops.checks import Inputs, operand
from npuviz.compiler.ops.reads import Reads, data_reads
from npuviz.compiler.ops.window import Padding, Pair, Windowed
from npuviz.compiler.stripes import AxisMap, Region, slices
from npuviz.frozen import frozen


@frozen
class _Pool(Windowed):
    """Ports: input."""

    carries_quantisation = True
    dilation: ClassVar[Pair] = (1, 1)

    window: Pair = (2, 2)
    stride: Pair = (1, 1)
    padding: Padding = "SAME"
    activation: Activation = "NONE"

    def window_size(self, node: Node) -> Pair:
        return self.window

    def infer(self, inputs: Inputs) -> list[Inferred]:
        image = operand(self, inputs, rank=4)
        return [Inferred(self._output_shape(image, self.window, image.shape[3]), image.dtype)]

    def propagators(self, node: Node) -> Reads:
        return data_reads(node, [AxisMap(0), *self.spatial_axes(node), AxisMap(3)])

    def work(self, node: Node) -> Work:
        return Work("pool", self.window, self.stride)


class MaxPool2D(_Pool):
    TYPE = "MAX_POOL_2D"

    def kernel(self, node: Node) -> Kernel:
        data, windows = node.input(), Windows(node)
        lowest = -math.inf if data.is_float else stored_bounds(data)[0]
        saturate = saturator(node.output, activation_bounds(self.activation))

        def pool(inputs: Sequence[Array], region: Region) -> list[Array]:
            return [saturate(windows.reduced(np.maximum, inputs[0], region, lowest, data.numpy_dtype))]

        return pool


class AveragePool2D(_Pool):
    """Padding does not count towards the average."""

    TYPE = "AVERAGE_POOL_2D"

    def _counts(self, node: Node) -> Array:
        """How many inputs each output averages, as [H, W, 1]."""
        rows, columns = (
            [len(axis.read(range(index, index + 1), size)) for index in range(outputs)]
            for axis, size, outputs in zip(
                self.spatial_axes(node), node.input().shape[1:3], node.output.shape[1:3], strict=True
            )
        )
        return np.maximum(np.outer(rows, columns), 1)[..., None]

    def kernel(self, node: Node) -> Kernel:
        is_float, windows, all_counts = node.input().is_float, Windows(node), self._counts(node)
        saturate = saturator(node.output, activation_bounds(self.activation))
        dtype = np.dtype(np.float64 if is_float else np.int64)

        def pool(inputs: Sequence[Array], region: Region) -> list[Array]:
            sums = windows.reduced(np.add, inputs[0], region, 0, dtype)
            counts = all_counts[slices(region[1:3])]
            return [
                saturate(sums / counts if is_float else np.sign(sums) * ((abs(sums) + counts // 2) // counts))
            ]

        return pool
