"""Pooling operators."""

from dataclasses import dataclass
from typing import ClassVar

from npuviz.compiler.ir import Node
from npuviz.compiler.ops.base import Activation, Inferred, Work
from npuviz.compiler.ops.checks import Inputs, operand
from npuviz.compiler.ops.reads import Reads, data_reads
from npuviz.compiler.ops.window import Padding, Pair, Windowed
from npuviz.compiler.stripes import AxisMap


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class MaxPool2D(_Pool):
    TYPE = "MAX_POOL_2D"


@dataclass(frozen=True)
class AveragePool2D(_Pool):
    """Padding does not count towards the average."""

    TYPE = "AVERAGE_POOL_2D"
