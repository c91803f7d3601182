"""Chooses the quantisation that the author of a built graph left open."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import (
    NOMINAL_RANGE,
    constant,
    covering,
    quantised_constant,
    quantised_filters,
)
from npuviz.compiler.builder.propagation import QUANTISED_TYPES, propagate_quantisation, tied_inputs
from npuviz.compiler.builder.sampling import Draft, Range, Sampler
from npuviz.compiler.ir import Array, Graph, Tensor

_UNCALIBRATED = (
    "The model is too large to calibrate, so its activations have a nominal range and may saturate."
)


def calibrate(draft: Draft, stand_in: Draft | None = None) -> Graph:
    """The finished graph: every open quantisation chosen, and every constant stored in its type.

    `stand_in` is the same network at a smaller size, which is then run in the draft's place.
    """
    graph = propagate_quantisation(draft.graph)
    groups = list(_open_groups(graph))
    sampler = Sampler(stand_in or draft)
    if sampler.count and (groups or draft.seeded):
        sampler.run()
    elif groups:
        graph = replace(graph, notes=(*graph.notes, _UNCALIBRATED))
    # Propagation made new tensors, so from here on they go by name.
    real = {tensor.name: values for tensor, values in (dict(draft.real) | sampler.scaled).items()}
    ranges = {tensor.name: found for tensor, found in (sampler.ranges | dict(draft.input_ranges)).items()}
    chosen: dict[Tensor, Tensor] = {}
    for group in groups:
        lows, highs = zip(*(_range(tensor, ranges, real) for tensor in _sources(graph, group)), strict=True)
        quantisation = covering(min(lows), max(highs), group[0].dtype)
        chosen |= {tensor: replace(tensor, quantisation=quantisation) for tensor in group}
    return _with_stored_constants(graph.substituted(chosen), real)


def _open_groups(graph: Graph) -> Iterator[list[Tensor]]:
    """The tensors that lack a quantisation, grouped by the one that they must share."""
    neighbours: dict[Tensor, list[Tensor]] = {tensor: [] for tensor in graph.inputs if _is_open(tensor)}
    for node in graph.nodes:
        data_ports = [tensor for port, tensor in enumerate(node.inputs) if port not in node.op.weight_ports]
        # A cast gives plain integers, which need no scale unless something computes with them.
        for tensor in (*data_ports, *(() if isinstance(node.op, ops.Cast) else node.outputs)):
            if tensor and _is_open(tensor):
                neighbours.setdefault(tensor, [])
        tied = [tensor for tensor in (*tied_inputs(node), *node.outputs) if _is_open(tensor)]
        for tensor in tied[1:] if tied_inputs(node) else ():
            neighbours[tensor].append(tied[0])
            neighbours[tied[0]].append(tensor)
    seen: set[Tensor] = set()
    for first in neighbours:
        if first not in seen:
            seen.add(first)
            group = [first]
            for tensor in group:
                group += [other for other in dict.fromkeys(neighbours[tensor]) if other not in seen]
                seen.update(neighbours[tensor])
            yield group


def _is_open(tensor: Tensor) -> bool:
    return tensor.dtype in QUANTISED_TYPES and tensor.quantisation is None


def _sources(graph: Graph, group: list[Tensor]) -> list[Tensor]:
    """The members that bring values into the group. The others only pass those on."""
    producers = {tensor: graph.producer(tensor) for tensor in group}
    return [tensor for tensor, port in producers.items() if not (port and tied_inputs(port.node))] or group


def _range(tensor: Tensor, ranges: Mapping[str, Range], real: Mapping[str, Array]) -> Range:
    if not tensor.is_constant:
        return ranges.get(tensor.name, NOMINAL_RANGE)
    values = real.get(tensor.name, tensor.values)
    return float(values.min()), float(values.max())


def _with_stored_constants(graph: Graph, real: Mapping[str, Array]) -> Graph:
    def unstored(tensor: Tensor) -> Tensor:
        return constant(tensor.name, real[tensor.name]) if tensor.name in real else tensor

    stored: dict[Tensor, Tensor] = {}
    for node in graph.nodes:
        if node.op.weight_ports and node.input().quantisation:
            weights, bias = node.input(1), node.optional_input(2)
            new = quantised_filters(node.op, node.input(), unstored(weights), bias and unstored(bias))
            stored |= {old: now for old, now in zip((weights, bias), new, strict=True) if old and now}
        for tensor in node.inputs:
            if tensor and tensor.name in real and tensor not in stored:
                stored[tensor] = (
                    quantised_constant(tensor.name, real[tensor.name], tensor.dtype, tensor.quantisation)
                    if tensor.quantisation
                    else unstored(tensor)
                )
    return graph.substituted(stored)
