"""Gives each operator of the file that has no node of its own to the node that it went into."""

from collections.abc import Sequence
from dataclasses import replace

import onnx

from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node
from npuviz.formats.onnx.structure import names_read, producers_by_name


def with_every_source(graph: Graph, operators: Sequence[onnx.NodeProto], order: Sequence[int]) -> Graph:
    """A QuantizeLinear goes to the node before it. Any other goes to the node after it, if there is one."""
    producers = producers_by_name(operators)
    feeds = [[producers[name] for name in names_read(each) if name in producers] for each in operators]
    accounted = {index for node in graph.nodes for index in node.sources}
    # Conversions are passed over: they run on the CPU, and what was folded away would seem to as well.
    candidates = [node for node in graph.nodes if not isinstance(node.op, ops.Quantize | ops.Dequantize)]
    hosts = {index: node for node in sorted(candidates, key=_does_work) for index in node.sources}

    def follow_producer(index: int) -> None:
        if index not in hosts and (host := next((hosts[i] for i in feeds[index] if i in hosts), None)):
            hosts[index] = host

    def follow_readers() -> None:
        for index in reversed(order):
            for producer in feeds[index] if index in hosts else ():
                hosts.setdefault(producer, hosts[index])

    for index in order:
        if operators[index].op_type == "QuantizeLinear":
            follow_producer(index)
    follow_readers()
    for index in order:
        follow_producer(index)
    follow_readers()
    extra: dict[Node, list[int]] = {}
    for index in order:
        if index not in accounted:
            extra.setdefault(hosts.get(index, graph.nodes[0]), []).append(index)
    nodes = (replace(node, sources=(*node.sources, *extra.get(node, ()))) for node in graph.nodes)
    return replace(graph, nodes=tuple(nodes))


def _does_work(node: Node) -> bool:
    return not isinstance(node.op, ops.Transpose | ops.Reshape)
