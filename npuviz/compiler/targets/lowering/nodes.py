"""Nodes and tensors that stand for part of a source operator."""

from collections.abc import Sequence
from dataclasses import replace

from npuviz.compiler.ir import Node, Role, Shape, Tensor
from npuviz.compiler.ops import Op, Reshape


def derived(source: Node, op: Op, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor]) -> Node:
    """A node that traces back to the same operators as `source`."""
    return Node(op, tuple(inputs), tuple(outputs), source.sources, source.partition, source.device)


def temporary(like: Tensor, label: str, shape: Shape) -> Tensor:
    """The same kind of numbers in another shape."""
    name = f"{like.name}/{label}"
    return replace(like, name=name, shape=shape, role=Role.DATA, data=None, stateful=False, origin=None)


def reshape(source: Node, before: Tensor, after: Tensor) -> Node:
    return derived(source, Reshape(after.shape), [before], [after])
