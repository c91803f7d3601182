"""Has the readers of a split or slice read straight from its input."""

from dataclasses import replace

from npuviz.compiler.ir import Graph, Node, Tensor, View
from npuviz.compiler.ops import Slice, Split, SplitV, StridedSlice
from npuviz.compiler.passes.records import Change, Outcome
from npuviz.compiler.passes.storage import readers_take_a_view, same_encoding
from npuviz.compiler.passes.validator import Validator
from npuviz.compiler.stripes import Region, region_shape


def split_views(graph: Graph, validator: Validator) -> Outcome:
    """All of a node's outputs become views or none does, so that the node is either free or a copy."""
    # These already have their place.
    placed = {*graph.outputs, *graph.views}
    views, changes = dict(graph.views), []
    for node in graph.nodes:
        if not isinstance(node.op, Split | SplitV | Slice | StridedSlice):
            continue
        whole, boxes = node.input(), node.op.boxes(node)
        if boxes is None or whole.is_constant or whole.stateful or not placed.isdisjoint(node.outputs):
            continue
        parts = dict(zip(node.outputs, boxes, strict=True))
        readable = all(_can_be_read_in_place(graph, part, box, node) for part, box in parts.items())
        if readable and validator.shares_storage(node):
            views |= {part: View(whole, tuple(span.start for span in box)) for part, box in parts.items()}
            changes.append(Change(node.sources, f"Readers of {node.type} read straight from {whole.name!r}."))
    return (replace(graph, views=views) if changes else graph), changes


def _can_be_read_in_place(graph: Graph, part: Tensor, box: Region, split: Node) -> bool:
    return (
        part.shape == region_shape(box)
        and same_encoding(part, split.input())
        and readers_take_a_view(graph, part, split)
    )
