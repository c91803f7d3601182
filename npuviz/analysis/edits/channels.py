"""Removing channels from a layer, to see what a narrower one would save."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral

import numpy as np

from npuviz.analysis.edits.rewiring import Places, editable_graph, edited_model, find_tensors, name_text
from npuviz.compiler import ops
from npuviz.compiler.builder.constants import constant, filter_axis
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.errors import NpuvizError
from npuviz.results.model import Model, ModelSource

_USUAL_MULTIPLE = 16
_MIXES_CHANNELS = (ops.Conv2D, ops.TransposeConv, ops.FullyConnected)
_KEEPS_CHANNELS = (
    *(ops.MaxPool2D, ops.AveragePool2D, ops.ResizeBilinear, ops.ResizeNearest, ops.Quantize, ops.Dequantize),
    *(ops.Relu, ops.Relu6, ops.ReluN1To1, ops.Relu0To1, ops.LeakyRelu, ops.Prelu, ops.HardSwish, ops.Gelu),
    *(ops.Logistic, ops.Tanh, ops.Add, ops.Sub, ops.Mul, ops.Maximum, ops.Minimum, ops.BatchNorm),
)


def narrow_channels(model: ModelSource, tensors: Places, channels: int | None = None) -> Model:
    """The model with only the first `channels` of each tensor; by default, the multiple of 16 below.

    Tensors that must stay as wide as it, across a residual connection for example, are narrowed too.
    The result has the memory and the cycles of the narrower network, but it must be retrained.
    """
    graph = editable_graph(model)
    widths: dict[Tensor, int] = {}
    changes: list[str] = []
    for tensor in find_tensors(graph, tensors):
        group, old = channel_group(graph, tensor), tensor.shape[-1]
        new = (old - 1) // _USUAL_MULTIPLE * _USUAL_MULTIPLE if channels is None else channels
        if not isinstance(new, Integral) or not 0 < new < old:
            raise NpuvizError(f"{name_text(tensor)} has {old} channels. Give a smaller, positive `channels`.")
        widths |= dict.fromkeys(group, int(new))
        changes.append(f"{name_text(tensor)} now has {new} channels, not {old}")
    if not changes:
        raise NpuvizError("Name at least one tensor to narrow. model.operators lists the names.")
    names = Names(graph.tensors)
    nodes = tuple(_with_narrower_constants(node, widths, names) for node in graph.nodes)
    narrowed = {
        tensor: replace(tensor, shape=(*tensor.shape[:-1], width)) for tensor, width in widths.items()
    }
    note = f"Retrain the network before using its results: {'; '.join(changes)}."
    return edited_model(replace(graph, nodes=nodes).substituted(narrowed), [note])


def channel_group(graph: Graph, start: Tensor) -> set[Tensor]:
    """The tensors that share the channels of `start`, up to the layers that mix them."""
    group, waiting = {start}, [start]
    while waiting:
        tensor = waiting.pop()
        producer = graph.producer(tensor)
        if producer is None or tensor in graph.outputs or not tensor.rank or tensor.stateful:
            raise NpuvizError(
                f"The channels of {name_text(start)} are those of an input, an output or a constant. "
                "Choose a tensor between two layers."
            )
        for node in (producer.node, *(port.node for port in graph.consumers(tensor))):
            if _keeps_channels(node):
                joined = [each for each in (*node.runtime_inputs, node.output) if each not in group]
                joined = [each for each in joined if each.shape[-1:] == start.shape[-1:]]
                group.update(joined)
                waiting += joined
            elif not _mixes_channels(node):
                raise NpuvizError(
                    f"The channels of {name_text(start)} reach operator {node.sources[0]}, {node.type}, "
                    "which cannot be narrowed. Choose another tensor."
                )
    return group


def _mixes_channels(node: Node) -> bool:
    return (
        isinstance(node.op, _MIXES_CHANNELS)
        and len(node.runtime_inputs) == 1
        and node.input(1).shape[-1:] == node.input().shape[-1:]
    )


def _keeps_channels(node: Node) -> bool:
    if not node.inputs or not node.outputs:
        return False
    same_width = node.input().shape[-1:] == node.output.shape[-1:]
    if isinstance(node.op, ops.DepthwiseConv2D | ops.Pad | ops.PadV2):
        return same_width and len(node.runtime_inputs) == 1
    if isinstance(node.op, ops.Mean):
        axes = node.op.axes(node)
        return axes is not None and node.input().rank - 1 not in axes
    return isinstance(node.op, _KEEPS_CHANNELS)


def _with_narrower_constants(node: Node, widths: dict[Tensor, int], names: Names) -> Node:
    inputs = list(node.inputs)
    for port, axis, width in _constant_axes(node, widths):
        if (tensor := inputs[port]) and tensor.is_constant and tensor.rank and tensor.shape[axis] > width:
            inputs[port] = _first_channels(tensor, axis % tensor.rank, width, names)
    if isinstance(node.op, ops.TransposeConv) and node.output in widths and (shape := node.optional_input(3)):
        sides = np.array((*node.output.shape[:-1], widths[node.output]), shape.numpy_dtype)
        inputs[3] = constant(names.fresh(shape.name), sides)
    return replace(node, inputs=tuple(inputs))


def _constant_axes(node: Node, widths: dict[Tensor, int]) -> Iterator[tuple[int, int, int]]:
    """Port, axis and new width, wherever a constant may have one entry per narrowed channel."""
    if isinstance(node.op, _MIXES_CHANNELS) and node.input() in widths:
        yield 1, -1, widths[node.input()]
    if node.outputs and node.output in widths:
        for port in range(len(node.inputs)):
            is_filter = port == 1 and isinstance(node.op, _MIXES_CHANNELS)
            if port not in node.op.parameter_ports:
                yield port, filter_axis(node.op) if is_filter else -1, widths[node.output]


def _first_channels(tensor: Tensor, axis: int, width: int, names: Names) -> Tensor:
    values = tensor.values.take(range(width), axis=axis)
    quantisation = tensor.quantisation
    if quantisation and quantisation.per_channel and (quantisation.axis == axis or tensor.rank == 1):
        scales, zero_points = quantisation.scales[:width], quantisation.zero_points[:width]
        quantisation = replace(quantisation, scales=scales, zero_points=zero_points)
    # A new name, since another operator may share the constant and keep all of it.
    name = names.fresh(tensor.name)
    return replace(tensor, name=name, shape=values.shape, data=values, quantisation=quantisation)
