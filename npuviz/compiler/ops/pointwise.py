"""What operators share whose output elements each depend on the inputs at the same position."""

from dataclasses import dataclass
from typing import ClassVar

from npuviz.compiler.ir import Node, Quantisation
from npuviz.compiler.ops.base import Inferred, Op, Work, WorkKind
from npuviz.compiler.ops.checks import Inputs, broadcast_shape, check_same_type, operand
from npuviz.compiler.ops.reads import Reads, broadcast_read

ZERO_TO_ONE = {
    "int8": Quantisation.per_tensor(1 / 256, -128),
    "uint8": Quantisation.per_tensor(1 / 256),
    "int16": Quantisation.per_tensor(1 / 32768),
}
MINUS_ONE_TO_ONE = {
    "int8": Quantisation.per_tensor(1 / 128),
    "uint8": Quantisation.per_tensor(1 / 128, 128),
    "int16": Quantisation.per_tensor(1 / 32768),
}


@dataclass(frozen=True)
class Pointwise(Op):
    work_kind: ClassVar[WorkKind] = "elementwise"

    def propagators(self, node: Node) -> Reads:
        return [tensor and broadcast_read(tensor, node.output) for tensor in node.inputs]

    def work(self, node: Node) -> Work:
        return Work(self.work_kind)


@dataclass(frozen=True)
class Unary(Pointwise):
    """Ports: input."""

    fixed_quantisation: ClassVar[dict[str, Quantisation]] = {}
    """The output's, by type, where the operator fixes it."""

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        return [Inferred(data.shape, data.dtype, self.fixed_quantisation.get(data.dtype))]


@dataclass(frozen=True)
class Binary(Pointwise):
    """Ports: left, right. They broadcast as in NumPy."""

    required_inputs = 2

    def infer(self, inputs: Inputs) -> list[Inferred]:
        left, right = operand(self, inputs, 0), operand(self, inputs, 1)
        check_same_type(self, left, right)
        return [Inferred(broadcast_shape(self, right, left.shape, right.shape), left.dtype)]
