"""Dropping the layout transposes at a model's inputs and outputs."""

from collections.abc import Sequence
from dataclasses import replace

from npuviz.analysis.edits.conversions import CONVERSIONS
from npuviz.analysis.edits.rewiring import editable_graph, edited_model, shape_text, sole_reader, tensor_text
from npuviz.compiler.ir import Graph, Layout, Node, Shape, Tensor
from npuviz.compiler.ops import Transpose
from npuviz.errors import NpuvizError
from npuviz.results.model import Model, ModelSource


def drop_transposes(model: ModelSource) -> Model:
    """The model with its inputs and outputs in the layout that it computes in, usually NHWC.

    Type conversions between the transpose and the input or output stay.
    """
    graph = editable_graph(model)
    notes = []
    for position in range(len(graph.inputs)):
        if chain := _leading_chain(graph, graph.inputs[position]):
            *conversions, transpose = chain
            outer = [graph.inputs[position], *(node.output for node in conversions)]
            graph = _without(graph, transpose, outer, transpose.output)
            notes.append(
                f"The application must now feed {tensor_text(graph.inputs[position])}: the old "
                f"{shape_text(transpose.input().shape)} input with its axes in the order {_order(transpose)}."
            )
    for position in range(len(graph.outputs)):
        if chain := _trailing_chain(graph, graph.outputs[position]):
            transpose, *conversions = chain
            outer = [*(node.output for node in reversed(conversions)), transpose.output]
            graph = _without(graph, transpose, outer, transpose.input())
            notes.append(
                f"The application must now read {tensor_text(graph.outputs[position])}: its axes in the "
                f"order {_order(transpose)} give the old {shape_text(transpose.output.shape)} output."
            )
    if not notes:
        raise NpuvizError(f"{graph.name} has no transpose at an input or an output.")
    return edited_model(graph, notes)


def _leading_chain(graph: Graph, tensor: Tensor) -> list[Node]:
    chain = []
    while (node := sole_reader(graph, tensor)) and _ignores_layout(node):
        chain.append(node)
        tensor = node.output
    return [*chain, node] if node and _is_fixed_transpose(node) and node.output not in graph.outputs else []


def _trailing_chain(graph: Graph, tensor: Tensor) -> list[Node]:
    chain: list[Node] = []
    if graph.consumers(tensor):
        return []
    while (port := graph.producer(tensor)) and _ignores_layout(port.node):
        chain.insert(0, port.node)
        tensor = port.node.input()
        if not sole_reader(graph, tensor):
            return []
    if not port or not _is_fixed_transpose(port.node):
        return []
    source = port.node.input()
    return [port.node, *chain] if graph.producer(source) and source not in graph.outputs else []


def _ignores_layout(node: Node) -> bool:
    return isinstance(node.op, CONVERSIONS) and not any(
        tensor.quantisation and tensor.quantisation.per_channel for tensor in (node.input(), node.output)
    )


def _is_fixed_transpose(node: Node) -> bool:
    return isinstance(node.op, Transpose) and node.input(1).is_constant


def _order(transpose: Node) -> Shape:
    return tuple(transpose.input(1).values.tolist())


def _without(graph: Graph, transpose: Node, outer: Sequence[Tensor], inner: Tensor) -> Graph:
    """`outer` runs from the model's input or output to the transpose; `inner` is on its other side."""
    replacements = {tensor: replace(tensor, shape=inner.shape, layout=Layout.NHWC) for tensor in outer}
    # The two sides become one tensor, under the name that the application already knows, if it is one.
    replacements[inner] = replacements[outer[-1]] = replace(inner, name=outer[-1].name)
    nodes = tuple(node for node in graph.nodes if node is not transpose)
    return replace(graph, nodes=nodes).substituted(replacements)
