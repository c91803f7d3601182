"""Operators that converters leave behind when a model's batch size was open."""

import numpy as np

from npuviz.compiler.ir import Node
from npuviz.compiler.ops.base import Inferred, Kernel, Op, Work
from npuviz.compiler.ops.checks import Inputs, check_positive, integers, operand
from npuviz.compiler.ops.parameters import with_late_parameters
from npuviz.frozen import frozen


@frozen
class ShapeOf(Op):
    """Ports: input."""

    TYPE = "SHAPE"

    dtype: str = "int32"

    def infer(self, inputs: Inputs) -> list[Inferred]:
        return [Inferred((operand(self, inputs).rank,), self.dtype)]

    def work(self, node: Node) -> Work:
        return Work("copy")

    def kernel(self, node: Node) -> Kernel:
        return lambda inputs, region: [np.array(node.input().shape, node.output.numpy_dtype)]


class Fill(Op):
    """Ports: shape, value."""

    TYPE = "FILL"
    required_inputs = 2
    parameter_ports = (0,)

    def infer(self, inputs: Inputs) -> list[Inferred]:
        shape, value = integers(self, inputs, 0), operand(self, inputs, 1, rank=0)
        check_positive(self, "size", shape)
        return [Inferred(shape, value.dtype, value.quantisation)]

    def work(self, node: Node) -> Work:
        return Work("copy")

    @with_late_parameters
    def kernel(self, node: Node) -> Kernel:
        return lambda inputs, region: [np.full(node.output.shape, inputs[1])]
