"""Batch norm as the multiply and add that it is at inference time."""

from dataclasses import replace

import numpy as np

from npuviz.compiler.builder.constants import constant, filter_axis
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops import BatchNorm


def is_foldable(node: Node) -> bool:
    return isinstance(node.op, BatchNorm) and _float_constants(node.inputs[1:])


def gain_and_shift(norm: Node) -> tuple[Array, Array]:
    scale, offset, mean, variance = (norm.input(port).values.astype(np.float64) for port in range(1, 5))
    gain = scale / np.sqrt(variance + norm.op.epsilon)
    return gain, offset - mean * gain


def fold_batch_norm(producer: Node, norm: Node, names: Names) -> Node | None:
    """`producer` with `norm` in its weights. Float only: integer weights would round differently."""
    if not (is_foldable(norm) and producer.op.weight_ports and producer.op.activation == "NONE"):
        return None
    if not (producer.output.is_float and _float_constants(producer.inputs[1:3])):
        return None
    weights, bias = producer.input(1), producer.optional_input(2)
    gain, shift = gain_and_shift(norm)
    along_filters = [-1 if axis == filter_axis(producer.op) else 1 for axis in range(weights.rank)]
    new_weights = weights.values * gain.reshape(along_filters)
    new_bias = shift if bias is None else shift + bias.values * gain
    return replace(
        producer,
        op=replace(producer.op, activation=norm.op.activation),
        inputs=(
            producer.input(),
            constant(names.fresh(f"{weights.name}/folded"), new_weights.astype(weights.dtype)),
            constant(names.fresh(f"{norm.output.name}/bias"), new_bias.astype(norm.output.dtype)),
            *producer.inputs[3:],
        ),
        outputs=norm.outputs,
        sources=producer.sources + norm.sources,
    )


def _float_constants(tensors: tuple[Tensor | None, ...]) -> bool:
    return all(tensor is None or (tensor.is_constant and tensor.is_float) for tensor in tensors)
