"""Gives a cost to the ONNX operators that the NPU runs and npuviz has no kernel for."""

import math
from collections.abc import Sequence
from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from npuviz.compiler.targets.lowering.common import lower_plainly
from npuviz.frozen import frozen


@frozen
class _Estimated(ops.Opaque):
    cost: ops.Work | None = None

    def work(self, node: Node) -> ops.Work | None:
        return self.cost


def lower(node: Node) -> Sequence[Node]:
    if not isinstance(node.op, ops.Opaque):
        return lower_plainly(node)
    if node.type == "Einsum":
        # For a matrix product, this is the length of each sum.
        depth = math.isqrt(
            math.prod(tensor.size for tensor in node.inputs if tensor) // max(node.output.size, 1)
        )
        return [replace(node, op=_Estimated(node.op.name, cost=ops.Work("matrix", depth=max(depth, 1))))]
    weights = sum(tensor.size for tensor in node.inputs[1:3] if tensor and tensor.rank > 2)
    if not weights:
        return [replace(node, op=_Estimated(node.op.name, cost=ops.Work("pool", window=(2, 2))))]
    # Each weight meets each pixel, or each step of a sequence, once.
    shape = (node.output if node.type == "Conv" else node.input()).shape
    positions = math.prod(shape) // max(shape[1 if node.type.startswith("Conv") else -1], 1)
    depth = max(weights * positions // max(node.output.size, 1), 1)
    return [replace(node, op=_Estimated(node.op.name, cost=ops.Work("matrix", depth=depth)))]
