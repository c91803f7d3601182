"""Turns elementwise operators on one 8-bit tensor into a table, which the operator before them looks up.

CONV_2D --+-- LOGISTIC --+
          +--------------+-- MUL        becomes one CONV_2D with a table
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import is_quantised
from npuviz.compiler.ops.lowered import PointwiseTabled, Tabled
from npuviz.compiler.passes.records import Change, Outcome
from npuviz.compiler.passes.validator import Validator

_MOST_OPERATORS = 8
_HEADS = (
    *(ops.Conv2D, ops.DepthwiseConv2D, ops.TransposeConv, ops.FullyConnected),
    *(ops.AveragePool2D, ops.MaxPool2D, ops.Add, ops.Sub, ops.Mul),
)


def table_fusion(graph: Graph, validator: Validator) -> Outcome:
    functions, outputs = _functions_by_argument(graph), set(graph.outputs)
    members = {node for nodes in functions.values() for node in nodes}
    replacements: dict[Node, Node | None] = {}
    changes = []

    def is_private(tensor: Tensor, readers: Sequence[Node]) -> bool:
        return tensor not in outputs and all(reader in readers for reader, _ in graph.consumers(tensor))

    for argument, nodes in functions.items():
        tails = (
            tail
            for tail in _tails(nodes)
            if tail[-1].output.dtype == argument.dtype
            and all(is_private(node.output, tail) for node in tail[:-1])
        )
        tail = next(tails, ())
        if len(tail) < 2 and not any(map(_is_a_table, tail)):
            continue
        producer = graph.producer(argument)
        head = producer.node if producer and producer.node not in members else None
        choices = [tail] if len(tail) > 1 else []
        if head and _may_lead(head, tail[0]) and is_private(argument, tail) and validator.accepts(head):
            choices.insert(0, (head, *tail))
        for group in choices:
            if validator.accepts(fused := _fused(group, tail, argument)):
                replacements |= {**dict.fromkeys(group), tail[-1]: fused}
                names = " and ".join(node.type for node in group[1:])
                changes.append(Change(fused.sources, f"Fused {names} into {fused.type}, as a table."))
                break
    if not changes:
        return graph, changes
    kept = (replacements.get(node, node) for node in graph.nodes)
    return replace(graph, nodes=tuple(filter(None, kept))), changes


def _functions_by_argument(graph: Graph) -> dict[Tensor, list[Node]]:
    """The operators whose every output element depends only on the same element of one tensor."""
    functions: dict[Tensor, list[Node]] = {}
    argument_of: dict[Tensor, Tensor] = {}
    for node in filter(_is_bytewise, graph.nodes):
        argument, *others = {argument_of.get(tensor, tensor) for tensor in node.runtime_inputs}
        known = functions.get(argument, [])
        if not others and len(known) < _MOST_OPERATORS and all(n.partition == node.partition for n in known):
            functions[argument] = [*known, node]
            argument_of[node.output] = argument
    return functions


def _is_bytewise(node: Node) -> bool:
    if node.device != "npu" or not isinstance(node.op, ops.Pointwise) or not node.runtime_inputs:
        return False
    return all(
        tensor is not None
        and is_quantised(tensor)
        and tensor.itemsize == 1
        and not tensor.stateful
        and (tensor.size == 1 if tensor.is_constant else tensor.shape == node.output.shape)
        for tensor in (*node.inputs, node.output)
    )


def _is_a_table(node: Node) -> bool:
    return node.op.work_kind == "lookup" or isinstance(node.op, ops.LeakyRelu | ops.Prelu)


def _tails(nodes: Sequence[Node]) -> Iterator[tuple[Node, ...]]:
    """Each node, the latest first, after those of the others that it needs."""
    for last in reversed(range(len(nodes))):
        needed = [nodes[last]]
        for node in reversed(nodes[:last]):
            if any(node.output in reader.inputs for reader in needed):
                needed.insert(0, node)
        yield tuple(needed)


def _may_lead(head: Node, reader: Node) -> bool:
    """The fused node runs where the last of its group ran, by when a stateful input may have changed."""
    is_stateless = not any(tensor.stateful for tensor in head.runtime_inputs)
    return isinstance(head.op, _HEADS) and head.partition == reader.partition and is_stateless


def _fused(group: Sequence[Node], tail: tuple[Node, ...], argument: Tensor) -> Node:
    first = head = group[0]
    if first is tail[0]:
        head = replace(first, op=ops.Quantize(argument.dtype), inputs=(argument,), outputs=(argument,))
    kind = PointwiseTabled if isinstance(head.op, ops.Pointwise) else Tabled
    sources = tuple(dict.fromkeys(index for node in group for index in node.sources))
    op = kind(first.type, head, tail)
    return replace(head, op=op, outputs=tail[-1].outputs, sources=sources, origin=None)
