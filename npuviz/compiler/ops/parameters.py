"""Kernels for operators whose axes, offsets or paddings are computed while the model runs."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.base import Kernel, Op
from npuviz.compiler.ops.reads import has_constant_parameters
from npuviz.compiler.stripes import Region
from npuviz.errors import NpuvizError

OpT = TypeVar("OpT", bound=Op)


def with_late_parameters(prepare: Callable[[OpT, Node], Kernel]) -> Callable[[OpT, Node], Kernel]:
    """Lets a `kernel` method take its parameters for constants, by preparing it anew where they are not."""

    @functools.wraps(prepare)
    def kernel(op: OpT, node: Node) -> Kernel:
        if has_constant_parameters(node):
            return prepare(op, node)

        def prepare_and_run(inputs: Sequence[Array], region: Region) -> Sequence[Array]:
            return prepare(op, _with_values(node, inputs))(inputs, region)

        return prepare_and_run

    return kernel


def _with_values(node: Node, values: Sequence[Array]) -> Node:
    inputs = tuple(
        replace(tensor, data=values[port]) if tensor and port in node.op.parameter_ports else tensor
        for port, tensor in enumerate(node.inputs)
    )
    for output, inferred in zip(node.outputs, node.op.infer(inputs), strict=True):
        if inferred.shape != output.shape:
            raise NpuvizError(
                f"{node.type} gives {output.name!r} the shape {list(inferred.shape)} at run time, not the "
                f"{list(output.shape)} that the model declares. Export the model with fixed shapes."
            )
    return replace(node, inputs=inputs)
