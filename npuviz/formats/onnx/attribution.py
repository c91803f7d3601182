"""Gives each operator of the file that has no node of its own to the node that it went into."""

from collections.abc import Sequence
from dataclasses import replace

import onnx

from npuviz.compiler.ir import Graph, Node
from npuviz.formats.onnx.structure import names_read, producers_by_name


def with_every_source(graph: Graph, operators: Sequence[onnx.NodeProto], order: Sequence[int]) -> Graph:
    """A QuantizeLinear goes to the node before it, and any other to its first reader."""
    producers = producers_by_name(operators)
    feeds = [[producers[name] for name in names_read(each) if name in producers] for each in operators]
    # Of an operator's own nodes, the last that does its work.
    hosts = {node.sources[0]: node for node in sorted(graph.nodes, key=_does_work)}
    hosts.update((index, node) for node in graph.nodes for index in node.sources[1:])
    own = set(hosts)

    def follow_producer(index: int) -> None:
        if index not in hosts and (host := next((hosts[i] for i in feeds[index] if i in hosts), None)):
            hosts[index] = host

    for index in order:
        if operators[index].op_type == "QuantizeLinear":
            follow_producer(index)
    for index in reversed(order):
        for producer in feeds[index] if index in hosts else ():
            hosts.setdefault(producer, hosts[index])
    extra: dict[Node, list[int]] = {}
    for index in order:
        follow_producer(index)
        if index not in own:
            extra.setdefault(hosts.get(index, graph.nodes[0]), []).append(index)
    nodes = (replace(node, sources=(*node.sources, *extra.get(node, ()))) for node in graph.nodes)
    return replace(graph, nodes=tuple(nodes))


def _does_work(node: Node) -> bool:
    return node.type not in ("TRANSPOSE", "RESHAPE", "QUANTIZE", "DEQUANTIZE")
