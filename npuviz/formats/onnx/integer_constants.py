"""The weights, biases and constant operands of integer nodes."""

from dataclasses import replace

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import (
    BIAS_LIMIT,
    WEIGHT_LIMIT,
    bias_quantisation,
    bias_type,
    constant,
    covering_values,
    filter_axis,
    quantised_constant,
)
from npuviz.compiler.builder.names import Names
from npuviz.compiler.builder.propagation import QUANTISED_TYPES
from npuviz.compiler.ir import Array, Node, Quantisation, Tensor
from npuviz.compiler.passes.batch_norm import gain_and_shift, is_foldable
from npuviz.formats.onnx.values import IntegerForm

_BYTES = ("int8", "uint8")


def encoding_of(tensor: Tensor) -> IntegerForm | None:
    """An activation's encoding, if integer kernels can take it."""
    quantisation = tensor.quantisation
    if quantisation is None or quantisation.per_channel or tensor.dtype not in QUANTISED_TYPES:
        return None
    return (
        None
        if tensor.dtype == "int16" and quantisation.zero_point
        else IntegerForm(tensor.dtype, quantisation)
    )


def _as_type(encoding: IntegerForm, dtype: str) -> IntegerForm:
    """The same steps in the other 8-bit type."""
    shift = np.iinfo(dtype).min - np.iinfo(encoding.dtype).min
    zero_points = tuple(point + shift for point in encoding.quantisation.zero_points)
    return IntegerForm(dtype, replace(encoding.quantisation, zero_points=zero_points))


class IntegerConstants:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._made: dict[tuple[Tensor, IntegerForm], Tensor] = {}

    def encoded(self, tensor: Tensor, encoding: IntegerForm) -> Tensor:
        if (tensor, encoding) not in self._made:
            name = self._names.fresh(f"{tensor.name}/{encoding.dtype}")
            self._made[tensor, encoding] = quantised_constant(name, tensor.values, *encoding)
        return self._made[tensor, encoding]

    def operand(self, tensor: Tensor, dtype: str) -> Tensor | None:
        """A constant in `dtype`, if that loses nothing: the file has quantised it, or it is one number."""
        encoding: IntegerForm | None = tensor.origin
        if encoding and not encoding.quantisation.per_channel:
            if encoding.dtype in _BYTES and dtype in _BYTES:
                return self.encoded(tensor, _as_type(encoding, dtype))
            if encoding.dtype == dtype:
                return self.encoded(tensor, encoding)
        if tensor.size == 1 and np.isfinite(tensor.values).all():
            return self.encoded(tensor, IntegerForm(dtype, covering_values(tensor.values, dtype)))
        return None

    def layer(self, node: Node, data: Tensor) -> Node | None:
        """The node as a layer with integer weights, reading `data`. Its output is still the float one."""
        if is_foldable(node) and data.rank == 4:
            gain, shift = gain_and_shift(node)
            return self._scaling(node, ops.DepthwiseConv2D(), data, gain.reshape(1, 1, 1, -1), shift)
        if isinstance(node.op, ops.AveragePool2D) and node.op.padding == "VALID":
            # The IR's pool cannot change the scale, and a second step would round twice.
            shares = np.full((1, *node.op.window, data.shape[3]), 1 / np.prod(node.op.window))
            op = ops.DepthwiseConv2D(node.op.stride, padding="VALID")
            return self._scaling(node, op, data, shares, np.zeros(data.shape[3]))
        if not node.op.weight_ports or len(node.runtime_inputs) > 1:
            return None
        weights, bias, axis = node.input(1), node.optional_input(2), filter_axis(node.op)
        encoding: IntegerForm | None = weights.origin
        if encoding is None or encoding.dtype not in _BYTES:
            return None
        if encoding.quantisation.per_channel and encoding.quantisation.axis != axis:
            return None
        # Signed weights have no zero point in the IR.
        if encoding.dtype == "int8" and any(encoding.quantisation.zero_points):
            encoding = _as_type(encoding, "uint8")
        offsets = np.zeros(weights.shape[axis]) if bias is None else bias.values
        return self._with_bias(node, data, self.encoded(weights, encoding), offsets)

    def _scaling(self, node: Node, op: ops.Op, data: Tensor, gains: Array, offsets: Array) -> Node | None:
        """A depthwise convolution with a gain per channel, held exactly by that channel's scale."""
        assert data.quantisation is not None
        gain = np.abs(gains[0, 0, 0])
        smallest = np.maximum(np.abs(offsets) / (data.quantisation.scale * BIAS_LIMIT), 1e-12)
        steps = np.clip(np.floor(gain / smallest), 1, WEIGHT_LIMIT)
        scales = np.maximum(gain / steps, smallest).astype(np.float32)
        if not np.isfinite(scales).all():
            return None
        quantisation = Quantisation(tuple(scales.tolist()), (0,) * len(scales), 3)
        name = self._names.fresh(f"{node.output.name}/weights")
        weights = quantised_constant(name, gains, "int8", quantisation)
        return self._with_bias(replace(node, op=op, inputs=()), data, weights, offsets)

    def _with_bias(self, node: Node, data: Tensor, weights: Tensor, offsets: Array) -> Node | None:
        quantisation = bias_quantisation(data, weights)
        with np.errstate(all="ignore"):
            steps = np.rint(offsets.astype(np.float64) / quantisation.scales)
        limits = np.iinfo(np.int32)
        if not (np.abs(steps) <= limits.max * (1 + 1e-6)).all():
            return None
        bias = constant(
            self._names.fresh(f"{node.output.name}/bias"),
            steps.clip(limits.min, limits.max).astype(bias_type(data.dtype)),
            quantisation,
        )
        return replace(node, inputs=(data, weights, bias, *node.inputs[3:]))
