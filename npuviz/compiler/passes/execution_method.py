"""Drops a request for a convolution algorithm that the device cannot honour."""

from dataclasses import replace

from npuviz.compiler.ir import Graph
from npuviz.compiler.ops import Conv2D, DepthwiseConv2D
from npuviz.compiler.passes.records import Change, Outcome
from npuviz.compiler.passes.validator import Validator


def execution_method(graph: Graph, validator: Validator) -> Outcome:
    nodes, changes = [], []
    for node in graph.nodes:
        op = node.op
        if isinstance(op, Conv2D | DepthwiseConv2D) and op.method != "auto" and not validator.accepts(node):
            node = replace(node, op=replace(op, method="auto"))
            changes.append(Change(node.sources, f"The device chooses how {node.type} runs, not {op.method}."))
        nodes.append(node)
    return (replace(graph, nodes=tuple(nodes)) if changes else graph), changes
