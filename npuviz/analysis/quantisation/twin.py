"""A quantised network's float twin: the same operators, on dequantised weights and real values."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Graph, Node, Tensor
from npuviz.compiler.ops.arithmetic import encoding

_MAY_HIDE_A_CLAMP = (ops.Conv2D, ops.DepthwiseConv2D, ops.TransposeConv, ops.FullyConnected, ops.Add, ops.Mul)
_HAS_WIDE_CONSTANTS = (ops.Lstm, ops.Svdf)
_BIAS_PORT = 2


class Twin:
    def __init__(self, graph: Graph) -> None:
        """`graph` has its variables bound."""
        self.graph = graph
        self._scaled = {
            tensor: found for node in graph.nodes for tensor, found in _scaled_tensors(node).items()
        }
        self._scaled |= {tensor: tensor for tensor in graph.inputs if encoding.is_quantised(tensor)}
        self._floats = {tensor: self._as_float(tensor) for tensor in self._scaled}
        self._nodes = {node: self._float_node(node) for node in graph.nodes}

    @property
    def is_quantised(self) -> bool:
        return bool(self._scaled)

    def is_real(self, tensor: Tensor) -> bool:
        """As opposed to indices, sizes and truth values."""
        return tensor.is_float or tensor in self._scaled

    def has_quantised_constants(self, node: Node) -> bool:
        return any(tensor.is_constant and tensor in self._scaled for tensor in filter(None, node.inputs))

    def real(self, tensor: Tensor, stored: Array) -> Array:
        """What the twin holds for these values of the quantised network."""
        return encoding.real_values(stored, self._scaled[tensor]) if tensor in self._scaled else stored

    def first_value(self, tensor: Tensor) -> Array:
        """Of a constant or a state."""
        return ops.initial_state(self._floats.get(tensor, tensor))

    def run(self, node: Node, inputs: Sequence[Array | None]) -> Sequence[Array]:
        """The outputs of the node's twin, then its new states."""
        if isinstance(node.op, ops.Cast) and (data := inputs[0]) is not None:
            # A cast reads and writes stored values, whatever they stand for.
            source = node.input()
            data = encoding.quantise(data, source) if source in self._scaled else data
            return [self.real(node.output, data.astype(node.output.numpy_dtype))]
        with np.errstate(all="ignore"):
            return ops.run_node(self._nodes[node], inputs)

    def _as_float(self, tensor: Tensor) -> Tensor:
        data = None if tensor.data is None else self.real(tensor, tensor.data)
        return replace(tensor, dtype="float32", quantisation=None, data=data)

    def _float_node(self, node: Node) -> Node:
        twin = node.substituted(self._floats)
        if isinstance(node.op, ops.Quantize | ops.Dequantize):
            return replace(twin, op=ops.Cast(twin.output.dtype))
        if activation := implied_activation(node):
            return replace(twin, op=replace(node.op, activation=activation))
        return twin


def implied_activation(node: Node) -> str | None:
    """Converters drop a ReLU or a ReLU6 when the output's range does the same, which float would not."""
    if not isinstance(node.op, _MAY_HIDE_A_CLAMP) or node.op.activation != "NONE":
        return None
    if not encoding.is_quantised(node.output):
        return None
    low, high = encoding.real_bounds(node.output)
    if low == 0 and math.isclose(high, 6, rel_tol=0.005):
        return "RELU6"
    # A SiLU's product dips below zero, by less than half a step of a wide range.
    return "RELU" if low == 0 and not isinstance(node.op, ops.Mul) else None


def _scaled_tensors(node: Node) -> dict[Tensor, Tensor]:
    """Its integer tensors that stand for real values, each with one that has the scales to read it by."""
    takes_wide = isinstance(node.op, (ops.Quantize, ops.Dequantize, *_HAS_WIDE_CONSTANTS))
    scaled = {
        tensor: tensor
        for tensor in filter(None, (*node.inputs, *node.outputs))
        if tensor.quantisation and not tensor.is_float and tensor.dtype != "bool"
        if takes_wide or tensor.itemsize <= 2
    }
    bias = node.optional_input(_BIAS_PORT) if node.op.weight_ports else None
    if bias and not bias.is_float and (weights := node.input(1).quantisation):
        stated = bias.quantisation
        if stated and all(stated.scales):
            scales = stated.scales
        else:
            scales = tuple(scale * float(encoding.scale_of(node.input())) for scale in weights.scales)
        read_by = replace(weights, scales=scales, zero_points=(0,) * len(scales), axis=bias.rank - 1)
        scaled[bias] = replace(bias, quantisation=read_by)
    return scaled
