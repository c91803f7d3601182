"""Runs nodes and graphs whole, with no stripes and no plan of memory."""

from collections.abc import Sequence

import numpy as np

from npuviz.compiler.ir import Array, Graph, Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import zero_point_of
from npuviz.compiler.ops.variables import bind_variables
from npuviz.compiler.stripes import Region, slices, whole
from npuviz.errors import NpuvizError


def stripe_inputs(node: Node, inputs: Sequence[Array | None], region: Region) -> list[Array | None]:
    """The parts of whole inputs that the node's kernel takes to compute `region`."""
    reads = node.op.propagators(node) or [None] * len(inputs)
    return [
        values if values is None or read is None else _part(values, read.region(region, values.shape))
        for values, read in zip(inputs, reads, strict=True)
    ]


def _part(values: Array, region: Region) -> Array:
    return values[slices(region)] if region else values


def run_node(node: Node, inputs: Sequence[Array | None]) -> Sequence[Array]:
    """The node's outputs, then the new values of its state ports."""
    if node.outputs and not any(output.size for output in node.outputs):
        return [np.empty(output.shape, output.numpy_dtype) for output in node.outputs]
    region = whole(node.output.shape) if node.outputs else ()
    results = node.op.kernel(node)(stripe_inputs(node, inputs, region), region)
    return [np.asarray(result) for result in results]


def initial_state(tensor: Tensor) -> Array:
    """A stateful tensor's value before the first run: real zeros, unless the model gives others."""
    if tensor.data is not None:
        return tensor.data
    return np.full(tensor.shape, zero_point_of(tensor), tensor.numpy_dtype)


def evaluate(graph: Graph, inputs: Sequence[Array]) -> dict[Tensor, Array]:
    """Every tensor's value after one run from fresh state."""
    _check_inputs(graph, inputs)
    graph = bind_variables(graph)
    values = {
        tensor: initial_state(tensor)
        for tensor in graph.tensors.values()
        if tensor.is_constant or tensor.stateful
    }
    values.update(zip(graph.inputs, inputs, strict=True))
    for node in graph.nodes:
        results = run_node(node, [None if tensor is None else values[tensor] for tensor in node.inputs])
        written = (*node.outputs, *map(node.input, node.op.state_ports))
        values.update(zip(written, results, strict=True))
    return values


def _check_inputs(graph: Graph, inputs: Sequence[Array]) -> None:
    if len(inputs) != len(graph.inputs):
        raise NpuvizError(f"{graph.name} takes {len(graph.inputs)} inputs, not {len(inputs)}.")
    for tensor, values in zip(graph.inputs, inputs, strict=True):
        if (values.shape, values.dtype) != (tensor.shape, tensor.numpy_dtype):
            raise NpuvizError(
                f"Input {tensor.name!r} takes {tensor.dtype} {list(tensor.shape)}, "
                f"not {values.dtype} {list(values.shape)}."
            )
