"""Pooling operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Activation
from npuviz.compiler.ops.window import Padding, Windowed


@dataclass(frozen=True)
class MaxPool2D(Windowed):
    """Ports: input."""

    TYPE = "MAX_POOL_2D"
    carries_quantisation = True

    window: tuple[int, int] = (2, 2)
    stride: tuple[int, int] = (1, 1)
    padding: Padding = "SAME"
    activation: Activation = "NONE"


@dataclass(frozen=True)
class AveragePool2D(Windowed):
    """Ports: input."""

    TYPE = "AVERAGE_POOL_2D"
    carries_quantisation = True

    window: tuple[int, int] = (2, 2)
    stride: tuple[int, int] = (1, 1)
    padding: Padding = "SAME"
    activation: Activation = "NONE"
