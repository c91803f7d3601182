"""Putting what only the IR has, such as explicit padding and batch norm, in TFLite's own operators."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import bias_quantisation, bias_type, constant
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Graph, Node, Role, Shape, Tensor
from npuviz.compiler.passes.batch_norm import gain_and_shift, is_foldable
from npuviz.errors import NpuvizError


def tflite_nodes(graph: Graph) -> list[Node]:
    """The graph's nodes, with each that TFLite cannot express replaced by some that compute the same."""
    rewriter = _Rewriter(Names(graph.tensors))
    return [new for node in graph.nodes for new in rewriter.rewrite(node)]


class _Rewriter:
    def __init__(self, names: Names) -> None:
        self._names = names

    def rewrite(self, node: Node) -> list[Node]:
        match node.op:
            case ops.BatchNorm():
                return self._batch_norm(node)
            case ops.ReadVariable() | ops.AssignVariable():
                return [replace(node, inputs=node.inputs[: node.op.required_inputs])]
            case ops.Windowed():
                return self._windowed(self._with_required_ports(node))
        return [node]

    def _integers(self, near: Tensor, purpose: str, values: Sequence[object]) -> Tensor:
        return constant(self._names.fresh(f"{near.name}/{purpose}"), np.array(values, np.int32))

    def _temporary(self, like: Tensor, purpose: str, shape: Shape) -> Tensor:
        name = self._names.fresh(f"{like.name}/{purpose}")
        return Tensor(name, shape, like.dtype, like.quantisation, Role.VARIABLE)

    def _with_required_ports(self, node: Node) -> Node:
        bias = node.optional_input(2)
        if isinstance(node.op, ops.TransposeConv) and node.optional_input(3) is None:
            shape = self._integers(node.output, "shape", node.output.shape)
            return replace(node, inputs=(*node.inputs[:2], bias, shape))
        # LiteRT's CONV_2D insists on a bias. A file that came without one is saved as it was.
        if isinstance(node.op, ops.Conv2D | ops.DepthwiseConv2D) and bias is None and node.origin is None:
            return replace(node, inputs=(*node.inputs[:2], self._zero_bias(node)))
        return node

    def _zero_bias(self, node: Node) -> Tensor:
        data, weights = node.input(), node.input(1)
        name, channels = self._names.fresh(f"{node.output.name}/bias"), node.output.shape[-1]
        if data.quantisation is None or weights.quantisation is None:
            return constant(name, np.zeros(channels, np.float32))
        return constant(name, np.zeros(channels, bias_type(data.dtype)), bias_quantisation(data, weights))

    def _windowed(self, node: Node) -> list[Node]:
        if name := node.op.named_padding(node):
            return [replace(node, op=replace(node.op, padding=name))]
        if isinstance(node.op, ops.TransposeConv):
            return self._cropped_afterwards(node)
        if isinstance(node.op, ops.AveragePool2D):
            return self._sampled_afterwards(node)
        return self._padded_beforehand(node)

    def _padded_beforehand(self, node: Node) -> list[Node]:
        data, (top, bottom, left, right) = node.input(), node.op.padding
        widths = self._integers(node.output, "paddings", [(0, 0), (top, bottom), (left, right), (0, 0)])
        padded = self._temporary(data, "padded", ops.Pad().infer([data, widths])[0].shape)
        border: Node = Node(ops.Pad(), (data, widths), (padded,))
        if isinstance(node.op, ops.MaxPool2D):
            lowest = (np.finfo if data.is_float else np.iinfo)(data.dtype).min
            name = self._names.fresh(f"{node.output.name}/fill")
            fill = constant(name, np.array([lowest], data.dtype), data.quantisation)
            border = Node(ops.PadV2(), (data, widths, fill), (padded,))
        return [
            border,
            replace(node, op=replace(node.op, padding="VALID"), inputs=(padded, *node.inputs[1:])),
        ]

    def _cropped_afterwards(self, node: Node) -> list[Node]:
        op, pads, output = replace(node.op, padding="VALID"), node.op.padding, node.output
        start = (0, pads.top, pads.left, 0)
        reached = op.infer(node.inputs[:3])[0].shape
        shape = tuple(max(a + b, c) for a, b, c in zip(start, output.shape, reached, strict=True))
        whole = self._temporary(output, "uncropped", shape)
        inputs = (*node.inputs[:3], self._integers(whole, "shape", shape))
        box = self._integers(output, "begin", start), self._integers(output, "size", output.shape)
        return [
            replace(node, op=op, inputs=inputs, outputs=(whole,)),
            Node(ops.Slice(), (whole, *box), (output,)),
        ]

    def _sampled_afterwards(self, node: Node) -> list[Node]:
        """A border would count towards the average, so pool at every position and keep the wanted ones."""
        op, output = replace(node.op, padding="SAME", stride=(1, 1)), node.output
        everywhere = replace(node, op=op, outputs=(self._temporary(output, "dense", node.input().shape),))
        same, pads = op.pads(everywhere), node.op.padding
        begin = np.array([0, same.top - pads.top, same.left - pads.left, 0])
        strides = np.array([1, *node.op.stride, 1])
        end = begin + (np.array(output.shape) - 1) * strides + 1
        if (begin < 0).any() or (end > everywhere.output.shape).any():
            raise NpuvizError(
                f"TFLite cannot express the padding of the average pool {output.name!r}. "
                "Pad by at most half of its window."
            )
        parameters = {"begin": begin, "end": end, "strides": strides}
        ports = (self._integers(output, name, values.tolist()) for name, values in parameters.items())
        return [everywhere, Node(ops.StridedSlice(), (everywhere.output, *ports), (output,))]

    def _batch_norm(self, node: Node) -> list[Node]:
        data, output = node.input(), node.output
        if not (is_foldable(node) and data.is_float):
            raise NpuvizError(
                f"TFLite has no batch norm, and {output.name!r} cannot be saved as a multiply and an add. "
                "Give it a float input and constant statistics."
            )
        gain, shift = (
            constant(self._names.fresh(f"{output.name}/{purpose}"), values.astype(data.dtype))
            for purpose, values in zip(("gain", "shift"), gain_and_shift(node), strict=True)
        )
        scaled = self._temporary(output, "scaled", output.shape)
        return [
            Node(ops.Mul(), (data, gain), (scaled,)),
            Node(ops.Add(node.op.activation), (scaled, shift), (output,)),
        ]
