"""Lets an operator write its output over an input that nothing needs afterwards."""

from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.passes.records import Change, Outcome
from npuviz.compiler.passes.validator import Validator


def in_place(graph: Graph, validator: Validator) -> Outcome:
    """Only grants leave. The planner, which knows about views and the final order, may still decline."""
    last_reader: dict[Tensor, Node | None] = {
        tensor: node for node in graph.nodes for tensor in node.runtime_inputs
    }
    last_reader |= dict.fromkeys(graph.outputs)
    overwrites, changes = dict(graph.overwrites), []
    for node in graph.nodes:
        dying = (tensor for tensor in _pointwise_inputs(node) if last_reader[tensor] is node)
        spare = next((tensor for tensor in dying if _suits(graph, tensor, node)), None)
        if spare and validator.shares_storage(node):
            overwrites[node.output] = spare
            changes.append(Change(node.sources, f"{node.type} may write over {spare.name!r}."))
    return (replace(graph, overwrites=overwrites) if changes else graph), changes


def _pointwise_inputs(node: Node) -> tuple[Tensor, ...]:
    """The inputs of which each output element needs only the element at its own position."""
    if isinstance(node.op, ops.Pointwise):
        return node.runtime_inputs
    if _scales_channels(node) and not node.input().is_constant:
        return (node.input(),)
    return ()


def _scales_channels(node: Node) -> bool:
    op = node.op
    return (
        isinstance(op, ops.DepthwiseConv2D)
        and op.window_size(node) == op.stride == (1, 1)
        and not any(op.pads(node))
    )


def _suits(graph: Graph, tensor: Tensor, node: Node) -> bool:
    """`tensor` has the output's footprint, and is neither state nor another partition's."""
    producer = graph.producer(tensor)
    return (
        (tensor.shape, tensor.itemsize) == (node.output.shape, node.output.itemsize)
        and not tensor.stateful
        and (producer is None or producer.node.partition == node.partition)
    )
