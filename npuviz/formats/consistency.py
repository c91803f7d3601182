"""Checking a node against its operator's own inference, so that later stages can trust it."""

import math
from dataclasses import replace

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.inference import can_be_inferred
from npuviz.compiler.ir import Node, Tensor
from npuviz.errors import NpuvizError
from npuviz.formats.problems import check_shape

_INTEGER_TYPES = ("int4", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
_COMPUTABLE_TYPES = frozenset((*_INTEGER_TYPES, "bool", "float16", "float32", "float64"))
_VARIABLE_OPERATORS = (ops.VarHandle, ops.ReadVariable, ops.AssignVariable, ops.CallOnce)
_WITH_ANY_NUMBER_OF_INPUTS = (ops.AddN, ops.Concatenation, ops.Pack, ops.Lstm, ops.Opaque)
_ON_IMAGES = (ops.Windowed, ops.ResizeBilinear, ops.ResizeNearest)


def check_node(node: Node) -> None:
    """Raises an `NpuvizError` that says how the node's ports, types or shapes disagree."""
    for port in range(node.op.required_inputs):
        if node.optional_input(port) is None:
            raise NpuvizError(f"It lacks input {port}.")
    if isinstance(node.op, _VARIABLE_OPERATORS):
        _check_variable_operator(node)
        return
    if not node.outputs:
        raise NpuvizError("It has no output.")
    if state := next((tensor for tensor in node.outputs if tensor.stateful), None):
        raise NpuvizError(f"Its output {state.name!r} is marked as a variable, which only an input can be.")
    if isinstance(node.op, ops.Add | ops.Sub):
        _check_summands(node)
    _check_surplus_inputs(node)
    for tensor in (*node.inputs, *node.outputs):
        if tensor is not None:
            _check_tensor(tensor)
    if can_be_inferred(node):
        _check_outputs(node)
    elif isinstance(node.op, _ON_IMAGES) and not node.input().rank == node.output.rank == 4:
        raise NpuvizError("Its input and its output must both have four axes.")


def with_inferred_shapes(node: Node) -> Node:
    """The node with the output shapes that its inputs give, where they give any."""
    if not can_be_inferred(node):
        return node
    outputs = list(node.outputs)
    for port, (tensor, inferred) in enumerate(zip(outputs, node.op.infer(node.inputs), strict=False)):
        if tensor.shape != inferred.shape:
            check_shape(tensor.name, inferred.shape, tensor.itemsize)
            outputs[port] = replace(tensor, shape=inferred.shape)
    return replace(node, outputs=tuple(outputs))


def _check_variable_operator(node: Node) -> None:
    outputs = 1 if isinstance(node.op, ops.VarHandle | ops.ReadVariable) else 0
    if (len(node.inputs), len(node.outputs)) != (node.op.required_inputs, outputs):
        raise NpuvizError(f"It has {len(node.inputs)} inputs and {len(node.outputs)} outputs.")


def _check_summands(node: Node) -> None:
    """Weights of zeros may have the scale 0. A summand may not: LiteRT aborts on it."""
    for tensor in filter(None, node.inputs):
        if tensor.quantisation and not tensor.is_float and not all(tensor.quantisation.scales):
            raise NpuvizError(f"Tensor {tensor.name!r} has a scale that is not a positive number.")


def _check_surplus_inputs(node: Node) -> None:
    op = node.op
    if len(node.inputs) > op.required_inputs and not isinstance(op, _WITH_ANY_NUMBER_OF_INPUTS):
        most = 1 + max((op.required_inputs - 1, *op.weight_ports, *op.parameter_ports, *op.state_ports))
        if len(node.inputs) > most:
            raise NpuvizError(f"It has {len(node.inputs)} inputs, and takes at most {most}.")


def _check_tensor(tensor: Tensor) -> None:
    if tensor.dtype not in _COMPUTABLE_TYPES:
        raise NpuvizError(
            f"Tensor {tensor.name!r} has type {tensor.dtype}, which npuviz cannot compute with."
        )
    if not tensor.size and not tensor.is_constant:
        raise NpuvizError(f"Tensor {tensor.name!r} is empty: its shape is {list(tensor.shape)}.")
    if (quantisation := tensor.quantisation) is None:
        return
    scales, zero_points, axis = quantisation.scales, quantisation.zero_points, quantisation.axis
    fits_axis = 0 <= axis < tensor.rank and tensor.shape[axis] == len(scales)
    if len(zero_points) != len(scales) or (quantisation.per_channel and not fits_axis):
        raise NpuvizError(f"Tensor {tensor.name!r} has {len(scales)} scales, which do not fit its shape.")
    if not math.isfinite(sum(scales)) or min(scales) < 0 or (not tensor.is_constant and min(scales) == 0):
        raise NpuvizError(f"Tensor {tensor.name!r} has a scale that is not a positive number.")
    if tensor.dtype in _INTEGER_TYPES:
        limits = np.iinfo(tensor.numpy_dtype)
        if min(zero_points) < limits.min or max(zero_points) > limits.max:
            raise NpuvizError(f"Tensor {tensor.name!r} has a zero point outside the range of {tensor.dtype}.")


def _check_outputs(node: Node) -> None:
    inferred = node.op.infer(node.inputs)
    if len(inferred) != len(node.outputs):
        raise NpuvizError(f"It has {len(node.outputs)} outputs, where its inputs give {len(inferred)}.")
    for tensor, expected in zip(node.outputs, inferred, strict=True):
        if tensor.shape != tuple(expected.shape):
            raise NpuvizError(
                f"Its output {tensor.name!r} has shape {list(tensor.shape)}, "
                f"where its inputs give {list(expected.shape)}."
            )
        if {tensor.dtype, expected.dtype} == {"int32", "int64"}:
            raise NpuvizError(
                f"Its output {tensor.name!r} has type {tensor.dtype}, where its inputs give {expected.dtype}."
            )
