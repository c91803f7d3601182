"""Rewrites a float graph as a converter does before it quantises."""

from dataclasses import replace
from functools import partial

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import constant, real_values
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Array, Graph, Node, Tensor
from npuviz.compiler.passes.batch_norm import fold_batch_norm, gain_and_shift, is_foldable
from npuviz.compiler.passes.pairs import merge_pairs
from npuviz.compiler.passes.records import Outcome


def fold_floats(graph: Graph) -> Outcome:
    """The graph without compressed constants, batch norms or divisions by a constant."""
    names = Names(graph.tensors)
    graph, changes = merge_pairs(_expand_constants(graph), partial(fold_batch_norm, names=names))
    nodes = tuple(new for node in graph.nodes for new in _as_products(node, names))
    return replace(graph, nodes=nodes), changes


def _expand_constants(graph: Graph) -> Graph:
    """A float16 or int8 constant behind a conversion becomes float, and its first reader absorbs that."""
    outputs = set(graph.outputs)
    expanded: dict[Tensor, Tensor] = {}
    absorbed: dict[Tensor | None, tuple[int, ...]] = {}
    nodes = []
    for node in graph.nodes:
        if _expands_a_constant(node) and graph.consumers(node.output) and node.output not in outputs:
            expanded[node.output] = constant(node.output.name, real_values(node.input()))
            absorbed[node.output] = node.sources
        else:
            extra = tuple(source for tensor in node.inputs for source in absorbed.pop(tensor, ()))
            nodes.append(replace(node.substituted(expanded), sources=node.sources + extra))
    return replace(graph, nodes=tuple(nodes))


def _expands_a_constant(node: Node) -> bool:
    return (
        isinstance(node.op, ops.Dequantize | ops.Cast) and node.input().is_constant and node.output.is_float
    )


def _as_products(node: Node, names: Names) -> list[Node]:
    def floats(role: str, values: Array) -> Tensor:
        return constant(names.fresh(f"{node.output.name}/{role}"), np.asarray(values, np.float32))

    def rewritten(op: ops.Op, *inputs: Tensor) -> Node:
        return replace(node, op=op, inputs=inputs, origin=None)

    if _divides_by_a_constant(node):
        reciprocal = floats("reciprocal", 1 / real_values(node.input(1)))
        return [rewritten(ops.Mul(node.op.activation), node.input(), reciprocal)]
    if not is_foldable(node):
        return [node]
    gain, shift = gain_and_shift(node)
    if node.output.rank == 4:
        op = ops.DepthwiseConv2D(activation=node.op.activation)
        return [
            rewritten(op, node.input(), floats("gain", gain.reshape(1, 1, 1, -1)), floats("shift", shift))
        ]
    scaled = Tensor(names.fresh(f"{node.output.name}/scaled"), node.output.shape, node.output.dtype)
    return [
        replace(rewritten(ops.Mul(), node.input(), floats("gain", gain)), outputs=(scaled,)),
        rewritten(ops.Add(node.op.activation), scaled, floats("shift", shift)),
    ]


def _divides_by_a_constant(node: Node) -> bool:
    if not (isinstance(node.op, ops.Div) and node.output.is_float):
        return False
    return node.input(1).is_constant and bool(node.input(1).values.all())
