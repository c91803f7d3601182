"""Softmax."""

from dataclasses import dataclass

from npuviz.compiler.ir import Node
from npuviz.compiler.ops.base import Inferred, Op, Work
from npuviz.compiler.ops.checks import Inputs, checked_axis, operand
from npuviz.compiler.ops.pointwise import ZERO_TO_ONE
from npuviz.compiler.ops.reads import Reads, data_reads
from npuviz.compiler.stripes import AxisMap


@dataclass(frozen=True)
class Softmax(Op):
    """Ports: input; it works along the last axis."""

    TYPE = "SOFTMAX"

    beta: float = 1.0

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        checked_axis(self, data, -1)
        return [Inferred(data.shape, data.dtype, ZERO_TO_ONE.get(data.dtype))]

    def propagators(self, node: Node) -> Reads:
        *outer, length = node.input().shape
        return data_reads(node, [*map(AxisMap, range(len(outer))), AxisMap.all_of(length)])

    def work(self, node: Node) -> Work:
        return Work("lookup")
