"""Gives a float graph the form of a quantised one, so that it can be costed before it is converted.

Weights are quantised from their real values. Activations are not calibrated: all get one nominal
range, but for those whose operator fixes or carries their quantisation. float16 needs no ranges.
"""

from dataclasses import replace

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import (
    NOMINAL_RANGE,
    constant,
    covering,
    covering_values,
    filter_axis,
    quantised_constant,
    quantised_filters,
    real_values,
)
from npuviz.compiler.builder.names import Names
from npuviz.compiler.builder.propagation import keeps_quantisation
from npuviz.compiler.ir import Array, Graph, Node, Quantisation, Tensor
from npuviz.compiler.passes.float_folding import fold_floats
from npuviz.compiler.passes.records import Change, Outcome

# Operators that compute in integers in LiteRT, beside those that keep their input's quantisation.
_UINT8_FORMS = (
    *(ops.Conv2D, ops.DepthwiseConv2D, ops.TransposeConv, ops.FullyConnected),
    *(ops.Add, ops.Sub, ops.Mul, ops.Mean, ops.Sum, ops.ArgMax),
    *(ops.Logistic, ops.Tanh, ops.HardSwish, ops.LeakyRelu, ops.Prelu, ops.Gelu, ops.Softmax),
)
_INTEGER_FORMS: dict[str, tuple[type[ops.Op], ...]] = {
    "uint8": _UINT8_FORMS,
    "int8": (*_UINT8_FORMS, ops.BatchMatMul, ops.SquaredDifference, ops.Abs, ops.Exp, ops.Log, ops.Rsqrt),
}
_FIXED_OUTPUTS = (ops.Softmax, ops.Logistic, ops.Tanh)
_WIDE_FLOATS = ("float32", "float64")
_FLOAT16_NOTE = "The model is judged, costed and simulated as float16. Its own tensors are wider."
# Operators whose attributes or state fix their types.
_FIXED_TYPES = (
    ops.Cast,
    ops.Quantize,
    ops.Dequantize,
    ops.Lstm,
    ops.Svdf,
    ops.ReadVariable,
    ops.AssignVariable,
)


def synthetic_quantisation(
    graph: Graph, dtype: str, per_channel: bool = True, everything: bool = False
) -> Outcome:
    """`everything` also quantises the operators that TFLite's converter would leave in float."""
    if graph.precompiled or is_quantised(graph):
        note = f"The model is already quantised, so the request for {dtype} changed nothing."
        return replace(graph, notes=(*graph.notes, note)), []
    folded, changes = fold_floats(graph)
    if dtype == "float16":
        changes += [Change(node.sources, f"{node.type} computes in float16.") for node in _floating(folded)]
        return replace(in_float16(folded), notes=(*graph.notes, _FLOAT16_NOTE)), changes
    quantiser = _Quantiser(folded, dtype, per_channel, everything)
    note = (
        f"The quantisation is synthetic: the model is costed as if it were {dtype}, with made-up "
        "activation ranges, so its outputs mean nothing. Quantise it with real data before you deploy it."
    )
    return replace(quantiser.run(), notes=(*graph.notes, note)), changes + quantiser.changes


def _floating(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if any(tensor.is_float for tensor in node.outputs)]


def in_float16(graph: Graph) -> Graph:
    """Constants saturate, so that a mask of -3e38 stays finite. A hybrid layer's weights become real."""
    hybrid = {
        node.input(1) for node in _floating(graph) if node.op.weight_ports and node.input(1).quantisation
    }
    halved = {}
    for tensor in graph.tensors.values():
        if tensor.dtype in _WIDE_FLOATS or tensor in hybrid:
            data = None if tensor.data is None else _saturated(real_values(tensor))
            halved[tensor] = replace(tensor, dtype="float16", quantisation=None, data=data)
    nodes = (
        replace(node, op=ops.Cast("float16")) if node.type == "CAST" and node.output in halved else node
        for node in graph.nodes
    )
    return replace(graph, nodes=tuple(nodes)).substituted(halved)


def _saturated(values: Array) -> Array:
    if values.size > 1 and not any(values.strides):
        return np.broadcast_to(_saturated(np.asarray(values.flat[0])), values.shape)
    largest = float(np.finfo(np.float16).max)
    return np.asarray(np.clip(values, -largest, largest), np.float16)


def is_quantised(graph: Graph) -> bool:
    """A float head or tail on integer layers is its author's choice, and no reason to quantise again."""
    layers = [node.input() for node in graph.nodes if node.op.weight_ports]
    if layers:
        return not any(data.is_float for data in layers)
    computed = [tensor for node in graph.nodes for tensor in node.runtime_inputs]
    return any(tensor.quantisation and not tensor.is_float for tensor in computed)


class _Quantiser:
    """Rewrites node by node. A float tensor may end up with a float form, an integer form, or both."""

    def __init__(self, graph: Graph, dtype: str, per_channel: bool, everything: bool) -> None:
        self.changes: list[Change] = []
        self._graph = graph
        self._dtype = dtype
        self._per_channel = per_channel
        self._everything = everything
        self._nominal = covering(*NOMINAL_RANGE, dtype)
        self._names = Names(graph.tensors)
        self._nodes: list[Node] = []
        # The integer tensors that take the place and name of float ones.
        self._replaced: dict[Tensor, Tensor] = {}
        self._conversions: dict[tuple[Tensor, Quantisation | None], Tensor] = {}
        # Constants that operators share stay shared, or the model would seem to need more flash.
        self._constants: dict[tuple[Tensor, Quantisation], Tensor] = {}
        self._layers: dict[tuple[object, ...], tuple[Tensor, Tensor | None]] = {}

    def run(self) -> Graph:
        graph = self._graph
        for tensor in graph.inputs:
            if tensor.is_float and any(self._takes_integers(node) for node, _ in graph.consumers(tensor)):
                self._replace(tensor, self._nominal)
        for node in graph.nodes:
            self._nodes.append(self._rewritten(node))
        return replace(
            graph,
            nodes=tuple(self._nodes),
            inputs=tuple(self._replaced.get(tensor, tensor) for tensor in graph.inputs),
            outputs=tuple(self._replaced.get(tensor, tensor) for tensor in graph.outputs),
        )

    def _takes_integers(self, node: Node) -> bool:
        op = node.op
        if self._everything and not op.weight_ports:
            return not isinstance(op, _FIXED_TYPES) and any(each and each.is_float for each in node.inputs)
        if not (keeps_quantisation(op) or isinstance(op, _INTEGER_FORMS[self._dtype])):
            return False
        weights = (node.optional_input(port) for port in op.weight_ports)
        return node.input().is_float and all(tensor is None or tensor.is_constant for tensor in weights)

    def _rewritten(self, node: Node) -> Node:
        if self._takes_integers(node):
            self.changes.append(Change(node.sources, f"{node.type} computes in {self._dtype}."))
            return self._in_integers(node)
        if isinstance(node.op, ops.Quantize):
            return node.substituted(self._replaced)
        if isinstance(node.op, ops.Dequantize) and node.input().dtype in _INTEGER_FORMS:
            readers = self._graph.consumers(node.output)
            if readers and all(self._takes_integers(reader) for reader, _ in readers):
                output = self._replace(node.output, self._nominal)
                return replace(node, op=ops.Quantize(self._dtype), outputs=(output,), origin=None)
        return replace(node, inputs=tuple(tensor and self._as_float(tensor, node) for tensor in node.inputs))

    def _in_integers(self, node: Node) -> Node:
        op = node.op
        shared = self._shared_quantisation(node)
        if op.weight_ports:
            data = self._as_integer(node.input(), None, node)
            inputs = (data, *self._filters(node, data), *node.inputs[3:])
        else:
            inputs = tuple(
                self._as_integer(tensor, shared, node) if tensor and tensor.is_float else tensor
                for tensor in node.inputs
            )
        if isinstance(op, _FIXED_OUTPUTS):
            shared = op.infer(inputs)[0].quantisation
        if isinstance(op, ops.FullyConnected):
            op = replace(op, asymmetric_inputs=False)
        outputs = tuple(
            self._replace(tensor, shared or self._nominal) if tensor.is_float else tensor
            for tensor in node.outputs
        )
        return replace(node, op=op, inputs=inputs, outputs=outputs, origin=None)

    def _shared_quantisation(self, node: Node) -> Quantisation | None:
        """What the inputs and outputs must all have, if the operator only moves or selects values."""
        if not keeps_quantisation(node.op):
            return None
        found = {self._replaced[tensor].quantisation for tensor in node.inputs if tensor in self._replaced}
        return found.pop() if len(found) == 1 else self._nominal

    def _filters(self, node: Node, data: Tensor) -> tuple[Tensor, Tensor | None]:
        key = (node.type, data.quantisation, node.input(1), node.optional_input(2))
        if key not in self._layers:
            self._layers[key] = self._new_filters(node, data)
        return self._layers[key]

    def _new_filters(self, node: Node, data: Tensor) -> tuple[Tensor, Tensor | None]:
        weights = node.input(1)
        zeros = np.zeros(weights.shape[filter_axis(node.op)], np.float32)
        bias = node.optional_input(2) or constant(f"{node.output.name}/bias", zeros)
        weights, bias = (constant(self._name(tensor), real_values(tensor)) for tensor in (weights, bias))
        return quantised_filters(node.op, data, weights, bias, self._per_channel)

    def _replace(self, tensor: Tensor, quantisation: Quantisation) -> Tensor:
        self._replaced[tensor] = replace(tensor, dtype=self._dtype, quantisation=quantisation)
        return self._replaced[tensor]

    def _as_integer(self, tensor: Tensor, needed: Quantisation | None, reader: Node) -> Tensor:
        if tensor.is_constant:
            real = real_values(tensor)
            quantisation = needed or covering_values(real, self._dtype)
            if (tensor, quantisation) not in self._constants:
                stored = quantised_constant(self._name(tensor), real, self._dtype, quantisation)
                self._constants[tensor, quantisation] = stored
            return self._constants[tensor, quantisation]
        if tensor in self._replaced:
            integer = self._replaced[tensor]
            if needed in (None, integer.quantisation):
                return integer
            return self._converted(integer, needed, reader)
        # A conversion counts towards the float operator that makes it necessary.
        producer = self._graph.producer(tensor)
        return self._converted(tensor, needed or self._nominal, producer.node if producer else reader)

    def _as_float(self, tensor: Tensor, reader: Node) -> Tensor:
        return self._converted(self._replaced[tensor], None, reader) if tensor in self._replaced else tensor

    def _converted(self, tensor: Tensor, quantisation: Quantisation | None, cause: Node) -> Tensor:
        """`tensor` with another quantisation, or as float for None."""
        if (tensor, quantisation) not in self._conversions:
            op = ops.Quantize(self._dtype) if quantisation else ops.Dequantize()
            name = self._names.fresh(f"{tensor.name}/{op.dtype}")
            output = Tensor(name, tensor.shape, op.dtype, quantisation, layout=tensor.layout)
            self._nodes.append(Node(op, (tensor,), (output,), cause.sources[:1]))
            self.changes.append(Change(cause.sources[:1], f"Converts {tensor.name!r} for {cause.type}."))
            self._conversions[tensor, quantisation] = output
        return self._conversions[tensor, quantisation]

    def _name(self, tensor: Tensor) -> str:
        return self._names.fresh(f"{tensor.name}/{self._dtype}")
