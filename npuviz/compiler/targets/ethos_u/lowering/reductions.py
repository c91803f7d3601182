"""MEAN and ARG_MAX, out of convolutions and pools."""

from collections.abc import Sequence

import numpy as np

from npuviz.compiler.ir import Node
from npuviz.compiler.ops import Kernel, Op, Work
from npuviz.compiler.stripes import Propagator
from npuviz.compiler.targets.lowering.steps import LOOKUP, Steps, derived, reshape, temporary
from npuviz.frozen import frozen

_LARGEST_KERNEL = 4096


def mean(node: Node) -> list[Node]:
    """A kernel of ones sums into 32 bits, in several parts if it would be too large. A multiply divides."""
    reads = node.op.propagators(node)
    if reads is None:
        return [node]
    data, steps, work = node.input(), Steps(node), node.op.work(node)
    rows, columns = work.window
    parts = min(-(-rows * columns // _LARGEST_KERNEL), rows)
    primitive = "REDUCE_SUM"
    if work.depth == 1:
        primitive, work = "DEPTHWISE_SUM", Work("depthwise", window=(-(-rows // parts), columns))
    total = steps.add(primitive, (data, reads[0]), dtype="int32", work=work)
    for _ in range(parts - 1 if work.depth == 1 else 0):
        total = steps.add(
            "ADD", total, steps.add(primitive, (data, reads[0]), dtype="int32", work=work), dtype="int32"
        )
    return steps.finish("MUL", total)


@frozen
class _WithLastAxis(Op):
    """A reduction of the last axis that keeps it, so that an image stays an image and can be striped."""

    parameter_ports = (1,)

    source: Node

    def propagators(self, node: Node) -> Sequence[Propagator | None]:
        reads = self.source.op.propagators(self.source)
        return [read and Propagator.from_axes(node.output.rank, read.axes) for read in reads]

    def kernel(self, node: Node) -> Kernel:
        reduce = self.source.op.kernel(self.source)
        return lambda inputs, region: [reduce(inputs, region[:-1])[0][..., np.newaxis]]


def arg_max(node: Node, has_command: bool) -> list[Node]:
    data = node.input()
    if node.op.axes(node) != (data.rank - 1,):
        return [node]
    indices = temporary(node.output, "indices", (*data.shape[:-1], 1))
    steps = Steps(derived(node, _WithLastAxis(node), node.inputs, [indices]))
    search = Work("pool", depth=data.shape[-1])
    if has_command:
        return [*steps.finish("ARG_MAX", data, work=search), reshape(node, indices, node.output)]
    # Each value is widened and its index put in the low bits. A pool finds the largest; a table unpacks it.
    tagged = steps.add("DEPTHWISE_TAG", data, shape=data.shape, dtype="int16", work=Work("depthwise"))
    largest = steps.add("MAX_POOL", tagged, dtype="int16", work=search)
    index = steps.add("LUT", largest, dtype="int16", work=LOOKUP)
    return [*steps.finish("ADD", index), reshape(node, indices, node.output)]
