"""A model's operators and tensors, as they were judged. It holds no constant's values."""

import dataclasses
from collections.abc import Iterable

from npuviz.compiler.ir import Graph, Node, Quantisation, Tensor
from npuviz.results import Support
from npuviz.text.labels import shape_label, short_name
from npuviz.views.drawn import drawn_graph
from npuviz.views.explorer.common import Data, heading
from npuviz.views.explorer.drawing import brief_type, drawing, traits

_MOST_VALUES = 16


def model_data(support: Support) -> Data:
    graph = drawn_graph(support)
    numbers = {name: number for number, name in enumerate(graph.tensors)}
    nodes_of: list[list[Node]] = [[] for _ in graph.operators]
    for node in graph.nodes:
        for index in node.sources:
            nodes_of[index].append(node)
    return {
        "name": support.model.name,
        "operators": [_operator(graph, index, nodes, numbers) for index, nodes in enumerate(nodes_of)],
        "tensors": list(map(_tensor, graph.tensors.values())),
        "inputs": [numbers[tensor.name] for tensor in graph.inputs],
        "outputs": [numbers[tensor.name] for tensor in graph.outputs],
        "drawing": drawing(graph),
    }


def _operator(graph: Graph, index: int, nodes: list[Node], numbers: dict[str, int]) -> Data:
    """An ONNX operator may have become several nodes, or a share of one."""
    source = graph.operators[index]
    read = [tensor for node in nodes for tensor in node.inputs if tensor]
    made = [tensor for node in nodes for tensor in node.outputs]
    inner = set(read) & set(made)
    inputs, outputs = ([tensor for tensor in tensors if tensor not in inner] for tensors in (read, made))
    worker = next((node for node in nodes if node.sources[0] == index), None)

    def others(neighbours: Iterable[Node]) -> list[int]:
        return sorted({node.sources[0] for node in neighbours} - {index})

    return {
        "type": source.type,
        "brief": brief_type(source.type),
        "detail": " · ".join(traits(worker)) if worker else "",
        "name": short_name(source.output, 48),
        "attributes": _attributes(worker) if worker else [],
        "producers": others(port.node for port in map(graph.producer, inputs) if port),
        "consumers": others(port.node for tensor in outputs for port in graph.consumers(tensor)),
        "inputs": [numbers[tensor.name] for tensor in inputs],
        "outputs": [numbers[tensor.name] for tensor in outputs],
    }


def _attributes(node: Node) -> list[tuple[str, str]]:
    values = (
        (field.name, getattr(node.op, field.name)) for field in dataclasses.fields(node.op) if field.repr
    )
    return [(heading(name), text) for name, value in values if (text := _value_text(value))]


def _value_text(value: object) -> str | None:
    """None for what is not a short setting, such as a table of constants."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, tuple) and len(value) <= _MOST_VALUES:
        return "(" + ", ".join(_value_text(item) or "-" for item in value) + ")"
    return str(value) if isinstance(value, int | str) else None


def _tensor(tensor: Tensor) -> Data:
    return {
        "name": tensor.name,
        "shape": shape_label(tensor.shape),
        "dtype": tensor.dtype,
        "size": tensor.nbytes,
        "constant": tensor.is_constant,
        "quantisation": _quantisation_text(tensor.quantisation) if tensor.quantisation else None,
    }


def _quantisation_text(quantisation: Quantisation) -> str:
    if not quantisation.per_channel:
        return f"scale {quantisation.scale:.4g}, zero point {quantisation.zero_point}"
    scales = quantisation.scales
    return f"{len(scales)} scales along axis {quantisation.axis}, {min(scales):.3g} to {max(scales):.3g}"
