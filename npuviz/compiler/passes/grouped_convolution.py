"""Rewrites a grouped convolution that the device rejects as one convolution per group."""

from dataclasses import replace

import numpy as np

from npuviz.compiler.builder.constants import constant
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.ops import Concatenation, Conv2D, Split
from npuviz.compiler.passes.records import Change, Outcome
from npuviz.compiler.passes.validator import Validator

_CHANNEL_AXIS = 3


def grouped_convolution(graph: Graph, validator: Validator) -> Outcome:
    rejected = {node for node in graph.nodes if _can_be_split(node) and _is_rejected(node, validator)}
    if not rejected:
        return graph, []
    names = Names(graph.tensors)
    nodes, changes = [], []
    for node in graph.nodes:
        if node in rejected:
            nodes += _per_group(node, names)
            changes.append(Change(node.sources, f"Split CONV_2D into its {node.op.groups(node)} groups."))
        else:
            nodes.append(node)
    return replace(graph, nodes=tuple(nodes)), changes


def _can_be_split(node: Node) -> bool:
    return (
        isinstance(node.op, Conv2D)
        and node.op.groups(node) > 1
        and all(tensor is None or tensor.is_constant for tensor in node.inputs[1:])
        # A hybrid layer quantises its whole input as it runs, so each group alone would round differently.
        and node.input().is_float == node.input(1).is_float
    )


def _is_rejected(node: Node, validator: Validator) -> bool:
    """A method that the device lacks is no reason to split; a later pass drops it."""
    return not validator.accepts(replace(node, op=replace(node.op, method="auto")))


def _per_group(node: Node, names: Names) -> list[Node]:
    groups = node.op.groups(node)

    def divided(tensor: Tensor | None, axis: int) -> list[Tensor | None]:
        return [tensor and _share(tensor, axis, group, groups, names) for group in range(groups)]

    inputs = [_share(node.input(), _CHANNEL_AXIS, group, groups, names) for group in range(groups)]
    outputs = [_share(node.output, _CHANNEL_AXIS, group, groups, names) for group in range(groups)]
    weights, biases = divided(node.input(1), 0), divided(node.optional_input(2), 0)
    convolutions = [
        replace(node, inputs=(inputs[group], weights[group], biases[group]), outputs=(outputs[group],))
        for group in range(groups)
    ]
    join = replace(node, op=Concatenation(_CHANNEL_AXIS), inputs=tuple(outputs), origin=None)
    if node.input().is_constant:
        return [*convolutions, join]
    axis = constant(names.fresh(f"{node.output.name}/axis"), np.array(_CHANNEL_AXIS, np.int32))
    split = replace(node, op=Split(groups), inputs=(node.input(), axis), outputs=tuple(inputs), origin=None)
    return [split, *convolutions, join]


def _share(tensor: Tensor, axis: int, group: int, groups: int, names: Names) -> Tensor:
    """One group's part of a tensor, with its part of any per-channel quantisation."""
    size = tensor.shape[axis] // groups
    part = slice(group * size, (group + 1) * size)
    quantisation = tensor.quantisation
    if quantisation and quantisation.per_channel:
        quantisation = replace(
            quantisation, scales=quantisation.scales[part], zero_points=quantisation.zero_points[part]
        )
    return Tensor(
        names.fresh(f"{tensor.name}/group_{group}"),
        (*tensor.shape[:axis], size, *tensor.shape[axis + 1 :]),
        tensor.dtype,
        quantisation,
        tensor.role,
        data=tensor.values[(*[slice(None)] * axis, part)] if tensor.is_constant else None,
    )
