"""Has the readers of a split or slice read straight from its input."""

from dataclasses import replace

from npuviz.compiler.ir import Graph, Node, Tensor, View
from npuviz.compiler.ops import Slice, Split, SplitV, StridedSlice
from npuviz.compiler.passes.records import Change, Outcome
from npuviz.compiler.passes.storage import readers_take_a_view, same_encoding
from npuviz.compiler.passes.validator import Validator


def split_views(graph: Graph, validator: Validator) -> Outcome:
    outputs = set(graph.outputs)
    views, changes = dict(graph.views), []
    for node in graph.nodes:
        if not isinstance(node.op, Split | SplitV | Slice | StridedSlice):
            continue
        whole, boxes = node.input(), node.op.boxes(node)
        if boxes is None or whole.is_constant or whole.stateful:
            continue
        found = {
            part: View(whole, tuple(span.start for span in box))
            for part, box in zip(node.outputs, boxes, strict=True)
            if part not in outputs and part not in views and _can_be_read_in_place(graph, part, node)
        }
        if found and validator.shares_storage(node):
            views.update(found)
            parts = ", ".join(repr(part.name) for part in found)
            changes.append(Change(node.sources, f"Reads {parts} straight from {whole.name!r}."))
    return (replace(graph, views=views) if changes else graph), changes


def _can_be_read_in_place(graph: Graph, part: Tensor, split: Node) -> bool:
    return (
        part.rank == split.input().rank
        and same_encoding(part, split.input())
        and readers_take_a_view(graph, part, split)
    )
