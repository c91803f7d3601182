"""Has the producers of a concatenation write straight into its output."""

from dataclasses import replace

from npuviz.compiler.ir import Graph, Node, Tensor, View
from npuviz.compiler.ops import Concatenation
from npuviz.compiler.passes.records import Change, Outcome
from npuviz.compiler.passes.storage import readers_take_a_view, same_encoding
from npuviz.compiler.passes.validator import Validator


def concat_views(graph: Graph, validator: Validator) -> Outcome:
    outputs = set(graph.outputs)
    views, changes = dict(graph.views), []
    for node in graph.nodes:
        if not (isinstance(node.op, Concatenation) and node.op.activation == "NONE"):
            continue
        parts = [node.input(port) for port in range(len(node.inputs))]
        if len(set(parts)) < len(parts) or any(part in views or part in outputs for part in parts):
            continue
        if all(_can_be_written_into(graph, part, node) for part in parts) and validator.shares_storage(node):
            for part, box in zip(parts, node.op.boxes(node) or (), strict=True):
                views[part] = View(node.output, tuple(span.start for span in box))
            description = f"{len(parts)} inputs are written straight into {node.output.name!r}."
            changes.append(Change(node.sources, description))
    return (replace(graph, views=views) if changes else graph), changes


def _can_be_written_into(graph: Graph, part: Tensor, concatenation: Node) -> bool:
    producer = graph.producer(part)
    return (
        producer is not None
        and producer.node.partition == concatenation.partition
        and len(producer.node.outputs) == 1
        and not producer.node.op.only_reshapes
        and same_encoding(part, concatenation.output)
        and readers_take_a_view(graph, part, concatenation)
    )
