"""Lets an operator write its output over an input that nothing needs afterwards."""

from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.passes.records import Change, Outcome
from npuviz.compiler.passes.validator import Validator

# Each output element depends on the input element at the same position, and on no other.
_BINARY = (
    *(ops.Add, ops.Sub, ops.Mul, ops.Div, ops.FloorDiv, ops.Pow),
    *(ops.Maximum, ops.Minimum, ops.SquaredDifference),
)
_UNARY = (
    *(ops.Relu, ops.Relu6, ops.ReluN1To1, ops.Relu0To1, ops.LeakyRelu, ops.Prelu),
    *(ops.Logistic, ops.Tanh, ops.HardSwish, ops.Gelu),
    *(ops.Abs, ops.Neg, ops.Exp, ops.Log, ops.Sqrt, ops.Rsqrt, ops.Square),
    *(ops.Quantize, ops.BatchNorm),
)


def in_place(graph: Graph, validator: Validator) -> Outcome:
    outputs = set(graph.outputs)
    overwrites, changes = dict(graph.overwrites), []
    for node in graph.nodes:
        spare = [
            tensor
            for tensor in _pointwise_inputs(node)
            if tensor not in outputs and _is_spare(graph, tensor, node)
        ]
        if spare and validator.shares_storage(node):
            overwrites[node.output] = spare[0]
            changes.append(Change(node.sources, f"{node.type} may write over {spare[0].name!r}."))
    return (replace(graph, overwrites=overwrites) if changes else graph), changes


def _pointwise_inputs(node: Node) -> tuple[Tensor, ...]:
    if isinstance(node.op, _BINARY):
        return node.input(0), node.input(1)
    if isinstance(node.op, _UNARY) or _scales_channels(node):
        return (node.input(),)
    return ()


def _scales_channels(node: Node) -> bool:
    op = node.op
    return (
        isinstance(op, ops.DepthwiseConv2D)
        and op.window_size(node) == op.stride == (1, 1)
        and not any(op.pads(node))
    )


def _is_spare(graph: Graph, tensor: Tensor, node: Node) -> bool:
    """`tensor` has the output's footprint, and `node` is the last to need it."""
    if tensor.is_constant or tensor.stateful:
        return False
    producer = graph.producer(tensor)
    return (
        (tensor.shape, tensor.itemsize) == (node.output.shape, node.output.itemsize)
        and (producer is None or producer.node.partition == node.partition)
        and graph.consumers(tensor)[-1].node is node
    )
