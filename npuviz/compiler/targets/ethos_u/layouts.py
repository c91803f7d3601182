"""Which tensors an Ethos-U needs in NHWC, and not in bricks of 16 channels."""

from collections.abc import Iterator

from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.targets.cost import is_elementwise
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, FLATTENS_BELOW
from npuviz.compiler.targets.memory import transposed_tensors


def unbricked_tensors(node: Node) -> Iterator[Tensor]:
    yield from transposed_tensors(node)
    work, operands = node.op.work(node), (*node.runtime_inputs, *node.outputs)
    if getattr(node.op, "linear_only", False):
        yield from operands
    elif is_elementwise(work):
        # It takes a shallow tensor as one flat run.
        yield from (tensor for tensor in operands if tensor.shape[-1:] < (FLATTENS_BELOW,))
    elif work and work.kind == "reduce":
        yield node.input()
    if node.outputs:
        yield from _off_brick_corners(node)


def _off_brick_corners(node: Node) -> Iterator[Tensor]:
    """An operation can start only at the first channel of a brick, and cannot skip channels."""
    for tensor, read in zip(node.inputs, node.op.propagators(node) or (), strict=False):
        if tensor is None or read is None or tensor.rank != 4:
            continue
        depth = read.axes[-1]
        if depth.shift % BRICK_DEPTH:
            yield tensor if depth.shift > 0 else node.output
        if depth.axis is not None and depth.scale != 1:
            yield tensor
