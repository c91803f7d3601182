"""The graph, coloured by partition, with the hand-overs between devices marked."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.ops import Opaque
from npuviz.errors import choose
from npuviz.plots.canvas import axes_for, finish, make_room, size_in_points
from npuviz.plots.lettering import POINTS_PER_INCH, ScaledLabel, add_label, estimated_width
from npuviz.plots.marks import INK, add_boxes, checked_span, tint
from npuviz.results import Result, Support
from npuviz.text.labels import operators_label, shape_label, short_name
from npuviz.views import palette, wording
from npuviz.views.colouring import Colouring, schedule_colourings, support_colourings
from npuviz.views.drawn import drawn_graph
from npuviz.views.explorer.drawing import brief_type
from npuviz.views.folding import folded_groups
from npuviz.views.layers import BOX_HEIGHT, BOX_WIDTH
from npuviz.views.layout import Box, GraphLayout, graph_layout

# Scales are in points to the layout's pixel.
_LEGIBLE_SCALE = 0.42
_FULL_SCALE = 0.65
_LARGEST_POINTS = (14 * POINTS_PER_INCH, 10 * POINTS_PER_INCH)
_DENSEST = 0.25
"""Boxes never cover more of a layout than this, so a graph with more need not be laid out to tell."""
_FOLD_FACTOR = 4
_LEAST_INCHES = 8
_SIDE_INCHES = 0.3
_CAPTION_INCHES = 1.3
_TYPE_PIXELS = 13
_DETAIL_PIXELS = 11.5
_ARROW_PIXELS = 7
_STACK_PIXELS = 4
_FILL = 0.22
_SCALE_FILL = 0.55
_FOLDED_NOTE = 'A stack of boxes is several operators: "+3" means three more than the one named.'
_HAND_OVER_STYLE = (0, (3, 1.5))


def graph_figure(
    subject: Result | Support,
    ax: Axes | None = None,
    colour: str | Colouring = "partition",
    fold: dict[str, Any] | None = None,
    window: tuple[float, float, float, float] | None = None,
) -> Figure:
    """`fold` and `window` are the explorer's. With neither, the graph is folded until it can be read."""
    support = subject.support if isinstance(subject, Result) else subject
    colourings = support_colourings(support) | (
        schedule_colourings(subject) if isinstance(subject, Result) else {}
    )
    colouring = (
        colour if isinstance(colour, Colouring) else colourings[choose("colouring", colour, colourings)]
    )
    if fold or window:
        groups = folded_groups(subject, **fold).values() if fold else ()
        layout = _cropped(graph_layout(drawn_graph(support), list(groups)), window)
    else:
        layout = _legible_layout(support.graph, size_in_points(ax) if ax else _LARGEST_POINTS)
    inches = _scale(layout, _LARGEST_POINTS) / POINTS_PER_INCH
    is_own_figure, height = ax is None, layout.height * inches
    ax = axes_for(ax, (max(layout.width * inches + _SIDE_INCHES, _LEAST_INCHES), height + _CAPTION_INCHES))
    ax.set(xlim=(0, layout.width), ylim=(layout.height, 0), aspect="equal", anchor="NW")
    ax.set_axis_off()
    line_width = _scale(layout, size_in_points(ax)) * 1.6
    devices = [
        support.operators[box.operators[0]].placement if box.operators else None for box in layout.boxes
    ]
    hand_overs = [{devices[edge.source], devices[edge.sink]} == {"npu", "cpu"} for edge in layout.edges]
    _draw_edges(ax, layout, hand_overs, line_width)
    _draw_boxes(ax, layout.boxes, devices, colouring, line_width)
    for box in layout.boxes:
        if 0 <= box.x <= layout.width and 0 <= box.y <= layout.height:
            _label(ax, box, support)
    is_layers = isinstance(subject, Result) and bool(subject.precompiled and subject.layers)
    findings: list[str | None] = [
        f"{wording.on_the_npu(support, 'layer')}." if is_layers else wording.placement(support)
    ]
    if isinstance(subject, Result):
        findings += [*wording.memories(subject), wording.latency(subject)]
    folded = [_FOLDED_NOTE] if any(box.kind == "group" for box in layout.boxes) else []
    legend = list(
        _legend(set(devices), any(hand_overs), None if colouring is colourings["Partition"] else colouring)
    )
    figure = finish(ax, wording.title(support), findings, legend, (*folded, *subject.notes))
    if is_own_figure:
        make_room(figure, height)
    return figure


def _cropped(layout: GraphLayout, window: tuple[float, float, float, float] | None) -> GraphLayout:
    if window is None:
        return layout
    left, right = checked_span("window", window[0::2], layout.width)
    top, bottom = checked_span("window", window[1::2], layout.height)
    return GraphLayout(
        tuple(box._replace(x=box.x - left, y=box.y - top) for box in layout.boxes),
        tuple(
            edge._replace(points=tuple((x - left, y - top) for x, y in edge.points)) for edge in layout.edges
        ),
        right - left,
        bottom - top,
    )


def _legible_layout(graph: Graph, room: tuple[float, float]) -> GraphLayout:
    """As little folded as can be read, or else as much as can be folded."""
    most_boxes = room[0] * room[1] * _DENSEST / (BOX_WIDTH * BOX_HEIGHT * _LEGIBLE_SCALE**2)
    for groups in _foldings(graph):
        if len(groups) <= most_boxes and _scale(layout := _folded(graph, groups), room) >= _LEGIBLE_SCALE:
            return layout
    return _folded(graph, groups)


def _folded(graph: Graph, groups: Sequence[Sequence[Node]]) -> GraphLayout:
    return graph_layout(graph, [group for group in groups if len(group) > 1])


def _foldings(graph: Graph) -> Iterator[list[Sequence[Node]]]:
    """Ever coarser groups. Each is a stretch of one partition's run order, so folding it makes no cycle.

    The NPU's partitions fold first, since it is the operators on the CPU that a reader looks for.
    """
    runs = [tuple(run) for _, run in groupby(graph.nodes, lambda node: node.partition)]
    longest = max(map(len, runs), default=1)
    lengths = [_FOLD_FACTOR**power for power in range(math.ceil(math.log(longest, _FOLD_FACTOR)) + 1)]
    for on_npu, on_cpu in [*((length, 1) for length in lengths), *((longest, length) for length in lengths)]:
        yield [group for run in runs for group in _cut(run, on_npu if run[0].device == "npu" else on_cpu)]


def _cut(run: Sequence[Node], length: int) -> list[Sequence[Node]]:
    return [run[start : start + length] for start in range(0, len(run), length)]


def _scale(layout: GraphLayout, room: tuple[float, float]) -> float:
    return min(room[0] / layout.width, room[1] / layout.height, _FULL_SCALE)


def _draw_edges(ax: Axes, layout: GraphLayout, hand_overs: Sequence[bool], line_width: float) -> None:
    colours = [palette.CPU[0] if hand_over else palette.NEUTRAL for hand_over in hand_overs]
    lines = LineCollection([edge.points for edge in layout.edges], colors=colours, linewidths=line_width)
    if layout.edges:
        lines.set_linestyle([_HAND_OVER_STYLE if hand_over else "solid" for hand_over in hand_overs])
    ax.add_collection(lines, autolim=False)
    heads = [_arrow_head(*edge.points[-2:]) for edge in layout.edges]
    ax.add_collection(PolyCollection(heads, facecolors=colours, linewidths=0), autolim=False)


def _arrow_head(before: tuple[float, float], tip: tuple[float, float]) -> list[tuple[float, float]]:
    back = complex(*before) - complex(*tip)
    back *= _ARROW_PIXELS / (abs(back) or 1)
    corners = (complex(*tip) + back * turn for turn in (0, 1 + 0.5j, 1 - 0.5j))
    return [(corner.real, corner.imag) for corner in corners]


def _draw_boxes(
    ax: Axes, boxes: Sequence[Box], devices: Sequence[str | None], colouring: Colouring, line_width: float
) -> None:
    across, down = BOX_WIDTH / 2, BOX_HEIGHT / 2
    front = list(zip(boxes, devices, strict=True))
    behind = [
        (box._replace(x=box.x + _STACK_PIXELS, y=box.y - _STACK_PIXELS), device)
        for box, device in front
        if box.kind == "group"
    ]
    drawn = behind + front
    colours = [colouring.colour_of(box.operators) if device else palette.NEUTRAL for box, device in drawn]
    add_boxes(
        ax,
        [(box.x - across, box.y - down, box.x + across, box.y + down) for box, _ in drawn],
        facecolors=[_fill(colour) for colour in colours],
        edgecolors=colours,
        linewidths=[line_width * (2 if device == "cpu" else 1) for _, device in drawn],
        zorder=2.5,
    )


def _fill(colour: str) -> str:
    return tint(colour, _SCALE_FILL if colour in palette.SCALE else _FILL)


def _label(ax: Axes, box: Box, support: Support) -> None:
    for text, pixels, shift in zip(
        _lines(box, support), (_TYPE_PIXELS, _DETAIL_PIXELS), (-7, 8), strict=True
    ):
        fitting = pixels * (BOX_WIDTH - 16) / max(estimated_width(text, pixels), 1)
        add_label(ax, ScaledLabel(box.x, box.y + shift, text, min(pixels, fitting), color=INK))


def _lines(box: Box, support: Support) -> tuple[str, str]:
    if box.tensor is not None:
        return short_name(box.tensor.name, 20), f"{box.tensor.dtype} {shape_label(box.tensor.shape)}"
    telling = [node for node in box.nodes if node.op.weight_ports] or box.nodes
    [(name, _)] = Counter(_type(node, support) for node in telling).most_common(1)
    if box.kind == "group":
        return f"{name} +{len(box.operators) - 1}", operators_label(box.operators, limit=2)
    shapes = [shape_label(tensor.shape) for tensor in box.nodes[0].outputs[:1]]
    return name, "  ".join([operators_label(box.operators, limit=1), *shapes])


def _type(node: Node, support: Support) -> str:
    """As the user's file has it, and a custom operator by its own name."""
    if isinstance(node.op, Opaque):
        name = node.op.name
    else:
        name = support.operators[node.sources[0]].type if node.sources else node.type
    # The end of an ExecuTorch kernel's name is the same for many kernels.
    return brief_type(name) if "::" in name else short_name(name, 22)


def _legend(devices: set[str | None], has_hand_overs: bool, colouring: Colouring | None) -> Iterator[Artist]:
    """`colouring` is None for that by partition."""
    keys: list[tuple[str, str | None, float]] = []
    if colouring is None:
        keys += [("On the NPU (a shade per partition)", palette.NPU[0], 1)] * ("npu" in devices)
    else:
        ramp = colouring.ramp
        keys += [(ramp["low"], ramp["colours"][0], 1), (ramp["high"], ramp["colours"][-1], 1)] if ramp else []
        keys += [(label, colour, 1) for label, colour, _ in colouring.keys]
    keys += [("On the CPU (heavy outline)", palette.NEUTRAL if colouring else palette.CPU[0], 2)] * (
        "cpu" in devices
    )
    keys += [("Input or output", palette.NEUTRAL, 1)] * (None in devices and not colouring)
    for label, colour, width in keys:
        yield Patch(
            facecolor=_fill(colour) if colour else "none", edgecolor=colour or "none", lw=width, label=label
        )
    if has_hand_overs:
        yield Line2D([], [], color=palette.CPU[0], linestyle=_HAND_OVER_STYLE, label="Hand-over")
