"""Collects the IR's nodes, and computes at once whatever depends only on constants."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import constant
from npuviz.compiler.builder.inference import infer_outputs
from npuviz.compiler.builder.names import Names
from npuviz.compiler.builder.propagation import keeps_quantisation
from npuviz.compiler.ir import Array, Node, Quantisation, Role, Shape, Tensor
from npuviz.formats.consistency import check_node
from npuviz.formats.onnx.values import IntegerForm, Order, Unconvertible, Value, file_order, permuted
from npuviz.formats.problems import check_shape

_READS_STORED_VALUES = (ops.Cast, ops.Dequantize, ops.ArgMax, ops.ArgMin)
_PRODUCT_COST = 8
"""Products that folding may compute for each byte of its allowance."""


class OnnxEmitter:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.nodes: list[Node] = []
        self.labels: dict[Tensor, Quantisation] = {}
        """The quantisation of integer inputs, which ONNX states only where they are read."""
        self.source = 0
        """The operator of the file that is being converted."""
        self.stem = ""
        """What the names of new tensors start with."""
        self.allowance = 0
        """The bytes that folding may still allocate, so that a small file cannot ask for much."""
        self._moved: dict[tuple[Tensor, str, tuple[int, ...]], Tensor] = {}

    def spend(self, size: int) -> bool:
        """Takes `size` from the allowance, if that much is left."""
        affordable = size <= self.allowance
        self.allowance -= size * affordable
        return affordable

    def constant(self, values: Any, dtype: Any = None, origin: IntegerForm | None = None) -> Tensor:
        tensor = constant(self.names.fresh(f"{self.stem}/constant"), np.asarray(values, dtype))
        return replace(tensor, origin=origin) if origin else tensor

    def integers(self, values: int | Sequence[Any]) -> Tensor:
        return self.constant(values, np.int32)

    def like(self, tensor: Tensor, values: Any) -> Tensor:
        """A constant with the tensor's type and quantisation."""
        return replace(self.constant(values, tensor.numpy_dtype), quantisation=tensor.quantisation)

    def emit(self, op: ops.Op, *inputs: Tensor | None) -> Tensor:
        return self.emit_all(op, inputs)[0]

    def emit_all(
        self, op: ops.Op, inputs: Sequence[Tensor | None], quantisation: Quantisation | None = None
    ) -> tuple[Tensor, ...]:
        found = infer_outputs(op, inputs, self.stem)
        data = inputs[0]
        assert data is not None
        if keeps_quantisation(op):
            quantisation = quantisation or data.quantisation
        elif data.quantisation and not isinstance(op, _READS_STORED_VALUES):
            raise Unconvertible(f"It computes on the stored values of the quantised tensor {data.name!r}.")
        name = f"{self.stem}/{op.type.lower()}"
        outputs = tuple(
            Tensor(self.names.fresh(name), tuple(shape), dtype, quantisation, Role.VARIABLE)
            for shape, dtype, _ in found
        )
        for tensor in outputs:
            check_shape(tensor.name, tensor.shape, tensor.itemsize)
        for tensor in (*filter(None, inputs), *outputs):
            if tensor.numpy_dtype.name != tensor.dtype:
                raise Unconvertible(f"npuviz cannot compute with the type {tensor.dtype}.")
        node = Node(op, tuple(inputs), outputs, (self.source,))
        if not node.runtime_inputs and self.spend(_cost_of_folding(node)):
            results = ops.run_node(node, [None if tensor is None else tensor.values for tensor in inputs])
            return tuple(
                replace(tensor, role=Role.CONSTANT, data=values)
                for tensor, values in zip(outputs, results, strict=True)
            )
        check_node(node)
        self.nodes.append(node)
        return outputs

    def arranged(self, value: Value, order: Order | None = None, shape: Shape | None = None) -> Tensor:
        """The value stored in `order`, by default the file's, and then given `shape`."""
        order = file_order(value.rank) if order is None else order
        shape = permuted(value.shape, order) if shape is None else shape
        tensor, source = value.tensor, self.source
        self.source = source if value.moved_by is None else value.moved_by
        try:
            if not value.is_stored_in(order):
                stored = self.reshaped(tensor, permuted(value.shape, value.order))
                tensor = self._transposed(stored, tuple(map(value.order.index, order)))
            return self.reshaped(tensor, shape)
        finally:
            self.source = source

    def stored(self, value: Value) -> Tensor:
        """The value in the order that it has, with one axis for each of its own."""
        return self.arranged(value, value.order)

    def reshaped(self, tensor: Tensor, shape: Shape) -> Tensor:
        if tensor.shape == shape:
            return tensor
        key = (tensor, "reshape", shape)
        if key not in self._moved:
            self._moved[key] = (
                self._moved_constant(
                    tensor, tensor.values.reshape(shape), _reshaped_axes(tensor.shape, shape)
                )
                if tensor.is_constant
                else self.emit(ops.Reshape(), tensor, self.integers(shape))
            )
        return self._moved[key]

    def _transposed(self, tensor: Tensor, order: Order) -> Tensor:
        key = (tensor, "transpose", order)
        if key not in self._moved:
            axes = {old: new for new, old in enumerate(order)}
            self._moved[key] = (
                self._moved_constant(tensor, compacted(tensor.values.transpose(order)), axes)
                if tensor.is_constant
                else self.emit(ops.Transpose(), tensor, self.integers(order))
            )
        return self._moved[key]

    def _moved_constant(self, tensor: Tensor, values: Array, axes: dict[int, int]) -> Tensor:
        encoding = tensor.origin
        if encoding and encoding.quantisation.per_channel:
            axis = axes.get(encoding.quantisation.axis)
            encoding = (
                None
                if axis is None
                else IntegerForm(encoding.dtype, replace(encoding.quantisation, axis=axis))
            )
        name = self.names.fresh(f"{tensor.name}/arranged")
        return replace(tensor, name=name, shape=values.shape, data=values, origin=encoding)


def compacted(values: Array) -> Array:
    """In row-major order, unless it is one value repeated, which needs no memory."""
    return np.ascontiguousarray(values) if any(values.strides) else values


def _reshaped_axes(old: Shape, new: Shape) -> dict[int, int]:
    """Where the axes go that a reshape neither splits nor merges."""
    places = {(math.prod(new[:axis]), size): axis for axis, size in enumerate(new)}
    keys = {axis: (math.prod(old[:axis]), size) for axis, size in enumerate(old)}
    return {axis: places[key] for axis, key in keys.items() if key in places}


def _cost_of_folding(node: Node) -> int:
    work = node.op.work(node)
    steps = math.prod(work.window) * work.depth if work else 1
    touched = sum(tensor.nbytes for tensor in (*node.inputs, *node.outputs) if tensor)
    return max(touched, node.output.size * steps // _PRODUCT_COST)
