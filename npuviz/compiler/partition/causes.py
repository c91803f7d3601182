"""Finds the root cause of work that is on the CPU only because it is in floating point."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from npuviz.compiler.partition.placement import Placement
from npuviz.compiler.targets.common_rules import QUANTISE
from npuviz.compiler.targets.ruling import Reason

_CONVERSIONS = (ops.Quantize, ops.Dequantize, ops.Cast)
_LEFT_IN_FLOAT = (
    "This step was left in float. Quantise it too, or, if it is at an end of the model, cut it off "
    "(nv.cut) and do it in the application."
)


def group_float_work(placement: Placement) -> str | None:
    """Blames float work on what made it float. Returns the note for a float or hybrid model."""
    refused = [node for node in placement.graph.nodes if not placement.rulings[node].supported]
    floating = [node for node in refused if any(t.is_float for t in (*node.runtime_inputs, *node.outputs))]
    followers = {node for node in floating if _follows(placement, node)}
    layers = _float_layers(placement, floating)
    weighted = [node for node in placement.graph.nodes if node.op.weight_ports]
    if layers and len(layers) >= len(weighted):
        root = next((layer for layer in layers if layer in followers), layers[0])
        followers.update(filter(_folds_away, floating))
        placement.blamed.update((node, root) for node in followers - {root})
    else:
        followers.difference_update(layers)
        _blame_neighbours(placement, floating, followers)
        for node in set(floating).difference(layers):
            placement.reasons[node] = list(map(_in_a_quantised_model, placement.reasons[node]))
    return _float_note(layers, weighted) if layers else None


def _blame_neighbours(placement: Placement, floating: Sequence[Node], followers: set[Node]) -> None:
    """Float work is blamed on what the NPU lacks; failing that on arithmetic, a movement or a cast."""
    _spread_blame(placement, [node for node in floating if node not in followers], followers)
    for node in sorted(floating, key=_innocence):
        if node in followers and not isinstance(node.op, ops.Quantize | ops.Dequantize):
            followers.remove(node)
            _spread_blame(placement, [node], followers)


def _innocence(node: Node) -> tuple[bool, bool]:
    return isinstance(node.op, _CONVERSIONS), node.op.carries_quantisation


def _folds_away(node: Node) -> bool:
    """Converters rewrite these as they quantise."""
    return node.type == "BATCH_NORM" or (isinstance(node.op, ops.Div) and node.input(1).is_constant)


def _in_a_quantised_model(reason: Reason) -> Reason:
    return replace(reason, hint=_LEFT_IN_FLOAT) if reason.hint.startswith(QUANTISE) else reason


def _is_about_floats(reason: Reason) -> bool:
    return reason.actual.startswith(("float", "bfloat"))


def _float_layers(placement: Placement, floating: Sequence[Node]) -> list[Node]:
    """The layers refused for being float; in a model without layers or integers, any such operator."""
    nodes = placement.graph.nodes
    typed = [node for node in floating if any(map(_is_about_floats, placement.rulings[node].reasons))]
    if any(node.op.weight_ports for node in nodes):
        return [node for node in typed if node.op.weight_ports]
    return [] if any(tensor.quantisation for node in nodes for tensor in node.runtime_inputs) else typed


def _float_note(layers: Sequence[Node], weighted: Sequence[Node]) -> str:
    if len(layers) < len(weighted):
        state = f"The model is only partly quantised ({len(layers)} of {len(weighted)} layers are float)"
    elif any(not node.input(1).is_float for node in weighted):
        state = "The model is hybrid (integer weights, but float activations)"
    else:
        state = "The model is float"
    return (
        f"{state}, and this NPU needs quantised integers, so the float operators run on the CPU. "
        'Convert it with full-integer quantisation. To see how it would run then, pass quantise="int8" '
        "(--quantise int8 on the command line)."
    )


def _follows(placement: Placement, node: Node) -> bool:
    """It would run on the NPU, or not exist, if its neighbours worked in integers."""
    return isinstance(node.op, _CONVERSIONS) or all(map(_is_about_floats, placement.rulings[node].reasons))


def _spread_blame(placement: Placement, roots: Sequence[Node], followers: set[Node]) -> None:
    """Gives each follower that float tensors lead to its nearest root, and takes it out of `followers`."""
    queue = deque((root, root) for root in roots)
    crossed: set[object] = set()
    while queue:
        node, root = queue.popleft()
        for neighbour in _float_neighbours(placement, node, crossed):
            if neighbour in followers:
                followers.remove(neighbour)
                _blame(placement, neighbour, root)
                queue.append((neighbour, root))


def _float_neighbours(placement: Placement, node: Node, crossed: set[object]) -> Iterator[Node]:
    graph = placement.graph
    for tensor in (*node.runtime_inputs, *node.outputs):
        if tensor.is_float and tensor not in crossed:
            crossed.add(tensor)
            yield from (port.node for port in (graph.producer(tensor), *graph.consumers(tensor)) if port)


def _blame(placement: Placement, follower: Node, root: Node) -> None:
    """The follower's own hints are replaced, since following them would change nothing."""
    label = placement.label(root)
    hint = f"Fix {label}, and this goes with it."
    message = f"It has float data instead of integers only because of {label}."
    placement.blamed[follower] = root
    placement.reasons[follower] = [
        *(replace(reason, hint=hint) for reason in placement.reasons[follower]),
        Reason("float-neighbour", message, "float data", "integers", hint),
    ]
