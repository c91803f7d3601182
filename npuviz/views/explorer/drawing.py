"""A graph as labelled boxes and edges."""

import re
from collections.abc import Sequence

from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.ops import Opaque
from npuviz.text.escaping import one_line
from npuviz.text.labels import counted, operators_label, shape_label, short_name
from npuviz.views import layers
from npuviz.views.drawn import drawn_graph
from npuviz.views.explorer.common import Data, Subject, support_of
from npuviz.views.folding import folded_groups
from npuviz.views.layout import Box, Edge, graph_layout

_BRIEF_TYPES = {
    "AVERAGE_POOL_2D": "AvgPool",
    "CONCATENATION": "Concat",
    "CONV_2D": "Conv",
    "DEPTHWISE_CONV_2D": "Depthwise",
    "DEQUANTIZE": "Dequant",
    "FULLY_CONNECTED": "Dense",
    "MAX_POOL_2D": "MaxPool",
    "RESIZE_BILINEAR": "Resize",
    "RESIZE_NEAREST_NEIGHBOR": "Resize",
    "STRIDED_SLICE": "Slice",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "LSTM",
}
_EXECUTORCH_KERNEL = re.compile(r"\w+::(\w+?)(_per_tensor|_copy)?\.\w+")
_BRIEF_LENGTH = 14
_DETAIL_LENGTH = 20


def brief_type(name: str) -> str:
    """An operator's type as one word, for when there is little room."""
    if kernel := _EXECUTORCH_KERNEL.fullmatch(name):
        name = kernel[1].upper()
    word = _BRIEF_TYPES.get(name) or one_line(name).title().replace("_", "")
    return word if len(word) <= _BRIEF_LENGTH else word[: _BRIEF_LENGTH - 1] + "…"


def drawing(graph: Graph, groups: dict[str, list[Node]] | None = None) -> Data:
    """`groups` are folded into one box each, under their titles."""
    groups = groups or {}
    layout = graph_layout(graph, list(groups.values()))
    titles = {nodes[0]: title for title, nodes in groups.items()}
    return {
        "width": layout.width,
        "height": layout.height,
        "box_size": [layers.BOX_WIDTH, layers.BOX_HEIGHT],
        "boxes": [
            {
                "kind": box.kind,
                "x": box.x,
                "y": box.y,
                "operators": box.operators,
                **_labels(graph, box, titles),
            }
            for box in layout.boxes
        ],
        "edges": [
            {"source": edge.source, "sink": edge.sink, "points": edge.points, "label": label}
            for edge, label in zip(layout.edges, _edge_labels(layout.edges), strict=True)
        ],
    }


def folded(subject: Subject, by: str, everything: bool, toggled: Sequence[int]) -> Data:
    return drawing(drawn_graph(support_of(subject)), folded_groups(subject, by, everything, toggled))


def _labels(graph: Graph, box: Box, titles: dict[Node, str]) -> Data:
    if box.tensor:
        detail = f"{box.tensor.dtype} {shape_label(box.tensor.shape)}"
        title, name = short_name(box.tensor.name, _DETAIL_LENGTH), short_name(box.tensor.name, 80)
        return {"title": title, "detail": detail, "brief": box.kind.title(), "name": name}
    node = box.nodes[0]
    if box.kind == "group":
        detail = counted(len(box.operators), "operator")
        name = operators_label(box.operators)
        return {"title": titles[node], "detail": detail, "brief": titles[node], "name": name}
    detail = " · ".join([operators_label(node.sources, limit=2), *traits(node), *_storage(graph, node)])
    return {"title": one_line(node.type), "detail": detail, "brief": brief_type(node.type)}


def traits(node: Node) -> list[str]:
    """The little that tells a node from others of its type."""
    if isinstance(node.op, Opaque):
        return [short_name(node.op.name, _DETAIL_LENGTH)] if node.op.custom else []
    found = []
    work = node.op.work(node) if node.outputs else None
    if work and work.kind in ("convolution", "depthwise", "pool"):
        stride = max(work.stride)
        found.append(shape_label(work.window) + (f" /{stride}" if stride > 1 else ""))
    if (activation := getattr(node.op, "activation", "NONE")) != "NONE":
        found.append(str(activation).lower())
    if (method := getattr(node.op, "method", "auto")) != "auto":
        found.append(str(method))
    return found


def _storage(graph: Graph, node: Node) -> list[str]:
    """What the passes have done that leaves the graph's shape as it was."""
    shared = {"in place": graph.overwrites, "view": graph.views}
    return [word for word, tensors in shared.items() if any(tensor in tensors for tensor in node.outputs)]


def _edge_labels(edges: Sequence[Edge]) -> list[str | None]:
    """The edges from one box leave it at one point, so only the one that is drawn last has a label."""
    last = {edge.source: edge for edge in edges}
    return [_edge_label(edge) if last[edge.source] is edge else None for edge in edges]


def _edge_label(edge: Edge) -> str:
    return shape_label(edge.tensors[0].shape) if len(edge.tensors) == 1 else f"{len(edge.tensors)} tensors"
