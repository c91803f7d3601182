"""Convolution operators."""

from typing import ClassVar

from npuviz.compiler.ir import Node, Shape, Tensor
from npuviz.compiler.ops.arithmetic.convolving import Convolution, Depthwise, Transposed
from npuviz.compiler.ops.arithmetic.hybrid import is_hybrid
from npuviz.compiler.ops.arithmetic.misreadings import reading_bytes, with_symmetric_weights
from npuviz.compiler.ops.base import Activation, Inferred, Kernel, Work
from npuviz.compiler.ops.checks import Inputs, check_bias, integers, operand, optional, unsuitable
from npuviz.compiler.ops.reads import Reads, ratio, weighted_reads
from npuviz.compiler.ops.window import Padding, Pads, Pair, Windowed
from npuviz.compiler.stripes import AxisMap
from npuviz.frozen import frozen


@frozen
class _Convolution(Windowed):
    required_inputs = 2
    weight_ports = (1, 2)

    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: Padding = "SAME"
    activation: Activation = "NONE"
    method: str = "auto"


class Conv2D(_Convolution):
    """Ports: input, weights [O, H, W, I / groups], bias?. `method` is auto, direct or winograd."""

    TYPE = "CONV_2D"

    def groups(self, node: Node) -> int:
        return node.input().shape[3] // node.input(1).shape[3]

    def infer(self, inputs: Inputs) -> list[Inferred]:
        image, weights = operand(self, inputs, 0, rank=4), operand(self, inputs, 1, rank=4)
        channels, height, width, depth = weights.shape
        if not 0 < depth <= image.shape[3] or image.shape[3] % depth or channels % (image.shape[3] // depth):
            raise unsuitable(self, weights, f"weights [O, H, W, I / groups] for I = {image.shape[3]}")
        check_bias(self, inputs, channels)
        return [Inferred(self._output_shape(image, (height, width), channels), image.dtype)]

    def propagators(self, node: Node) -> Reads | None:
        channels = AxisMap.all_of(node.input().shape[3])
        return _reads(node, channels)

    def work(self, node: Node) -> Work:
        return Work("convolution", self.window_size(node), self.stride, self.dilation, node.input(1).shape[3])

    def kernel(self, node: Node) -> Kernel:
        return reading_bytes(node, Convolution(with_symmetric_weights(node)))


class DepthwiseConv2D(_Convolution):
    """Ports: input, weights [1, H, W, O], bias?."""

    TYPE = "DEPTHWISE_CONV_2D"

    def infer(self, inputs: Inputs) -> list[Inferred]:
        image, weights = operand(self, inputs, 0, rank=4), operand(self, inputs, 1, rank=4)
        filters, height, width, channels = weights.shape
        if filters != 1 or not 0 < image.shape[3] <= channels or channels % image.shape[3]:
            raise unsuitable(self, weights, f"weights [1, H, W, a multiple of {image.shape[3]}]")
        check_bias(self, inputs, channels)
        return [Inferred(self._output_shape(image, (height, width), channels), image.dtype)]

    def propagators(self, node: Node) -> Reads | None:
        channels = AxisMap(3, ratio(node.input().shape[3], node.output.shape[3]))
        return _reads(node, channels, channel_axis=3)

    def work(self, node: Node) -> Work:
        return Work("depthwise", self.window_size(node), self.stride, self.dilation)

    def kernel(self, node: Node) -> Kernel:
        return reading_bytes(node, Depthwise(with_symmetric_weights(node)))


@frozen
class TransposeConv(Windowed):
    """Ports: input, weights [O, H, W, I], bias?, output shape?. Padding is taken off the output."""

    TYPE = "TRANSPOSE_CONV"
    required_inputs = 2
    weight_ports = (1, 2)
    parameter_ports = (3,)
    dilation: ClassVar[Pair] = (1, 1)

    stride: Pair = (1, 1)
    padding: Padding = "SAME"
    activation: Activation = "NONE"

    def pads(self, node: Node) -> Pads:
        return self._pads_between(node.output.shape, node.input().shape, self.window_size(node))

    def infer(self, inputs: Inputs) -> list[Inferred]:
        image, weights = operand(self, inputs, 0, rank=4), operand(self, inputs, 1, rank=4)
        if weights.shape[3] != image.shape[3]:
            raise unsuitable(self, weights, f"weights [O, H, W, {image.shape[3]}]")
        check_bias(self, inputs, weights.shape[0])
        self._check_window(weights.shape[1:3])
        shape = (
            integers(self, inputs, 3, count=4) if optional(inputs, 3) else self._natural_shape(image, weights)
        )
        if min(shape) < 1 or (shape[0], shape[3]) != (image.shape[0], weights.shape[0]):
            raise unsuitable(self, image, f"an input and weights that can give an output of {list(shape)}")
        return [Inferred(shape, image.dtype)]

    def _natural_shape(self, image: Tensor, weights: Tensor) -> Shape:
        window = self.stride if self.padding == "SAME" else weights.shape[1:3]
        height, width = (
            (image.shape[axis + 1] - 1) * self.stride[axis] + window[axis] - self._total_pads()[axis]
            for axis in (0, 1)
        )
        return image.shape[0], height, width, weights.shape[0]

    def spatial_axes(self, node: Node) -> tuple[AxisMap, AxisMap]:
        def axis_map(axis: int, window: int, stride: int, pad: int) -> AxisMap:
            shift = (pad - window + stride) // stride
            return AxisMap(axis, ratio(1, stride), ratio(pad - shift * stride, stride), shift)

        pads, (height, width) = self.pads(node), self.window_size(node)
        return axis_map(1, height, self.stride[0], pads.top), axis_map(2, width, self.stride[1], pads.left)

    def propagators(self, node: Node) -> Reads | None:
        channels = AxisMap.all_of(node.input().shape[3])
        return _reads(node, channels)

    def work(self, node: Node) -> Work:
        return Work("convolution", self.window_size(node), depth=node.input().shape[3], upscale=self.stride)

    def kernel(self, node: Node) -> Kernel:
        return reading_bytes(node, Transposed(with_symmetric_weights(node)))


def _reads(node: Node, channels: AxisMap, channel_axis: int = 0) -> Reads | None:
    if is_hybrid(node):
        return None  # The input's scale comes from its extremes, wherever they lie.
    return weighted_reads(node, [AxisMap(0), *node.op.spatial_axes(node), channels], channel_axis)
