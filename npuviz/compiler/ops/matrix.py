"""Matrix operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Activation, Op


@dataclass(frozen=True)
class FullyConnected(Op):
    """Ports: input, weights [O, I], bias?."""

    TYPE = "FULLY_CONNECTED"
    required_inputs = 2
    weight_ports = (1, 2)

    activation: Activation = "NONE"
    keep_dims: bool = False
    shuffled_weights: bool = False
    asymmetric_inputs: bool = False


@dataclass(frozen=True)
class BatchMatMul(Op):
    """Ports: left, right."""

    TYPE = "BATCH_MATMUL"
    required_inputs = 2

    transpose_left: bool = False
    transpose_right: bool = False
