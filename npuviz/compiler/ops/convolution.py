"""Convolution operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Activation
from npuviz.compiler.ops.window import Padding, Windowed


@dataclass(frozen=True)
class Conv2D(Windowed):
    """Ports: input, weights [O, H, W, I / groups], bias?. `method` is auto, direct or winograd."""

    TYPE = "CONV_2D"
    required_inputs = 2
    weight_ports = (1, 2)

    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    padding: Padding = "SAME"
    activation: Activation = "NONE"
    method: str = "auto"


@dataclass(frozen=True)
class DepthwiseConv2D(Windowed):
    """Ports: input, weights [1, H, W, O], bias?."""

    TYPE = "DEPTHWISE_CONV_2D"
    required_inputs = 2
    weight_ports = (1, 2)

    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    padding: Padding = "SAME"
    activation: Activation = "NONE"
    method: str = "auto"


@dataclass(frozen=True)
class TransposeConv(Windowed):
    """Ports: input, weights [O, H, W, I], bias?, output shape."""

    TYPE = "TRANSPOSE_CONV"
    required_inputs = 2
    weight_ports = (1, 2)
    parameter_ports = (3,)

    stride: tuple[int, int] = (1, 1)
    padding: Padding = "SAME"
    activation: Activation = "NONE"
