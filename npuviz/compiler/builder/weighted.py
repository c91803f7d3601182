"""The builder's layers that have weights, and the activations that follow them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.arguments import (
    PaddingLike,
    PairLike,
    QuantisationLike,
    as_numbers,
    as_op,
    as_padding,
    as_quantisation,
    as_shape,
    pair,
    whole_number,
)
from npuviz.compiler.builder.constants import filter_axis
from npuviz.compiler.builder.operators import Operand, OperatorBuilder, TensorLike
from npuviz.compiler.ir import Layout, Shape, Tensor
from npuviz.compiler.ops.arithmetic.encoding import ACTIVATION_BOUNDS
from npuviz.errors import NpuvizError, choose

_ACTIVATIONS = {
    "relu": ops.Relu(),
    "relu6": ops.Relu6(),
    "relu_n1_to_1": ops.ReluN1To1(),
    "leaky_relu": ops.LeakyRelu(),
    "sigmoid": ops.Logistic(),
    "tanh": ops.Tanh(),
    "hard_swish": ops.HardSwish(),
    "gelu": ops.Gelu(),
    "softmax": ops.Softmax(),
}
_ACTIVATION_NAMES = ("none", *_ACTIVATIONS, "silu")
_BIAS_SPREAD = 0.1


class WeightedLayers(OperatorBuilder):
    """Their options are `weights`, `bias` (False for none), `activation`, `name` and `quantisation`."""

    def conv2d(
        self,
        x: TensorLike,
        filters: int,
        kernel: PairLike = 1,
        *,
        stride: PairLike = 1,
        dilation: PairLike = 1,
        padding: PaddingLike = "same",
        groups: int = 1,
        **options: Any,
    ) -> Tensor:
        """`weights` are [filters, height, width, channels / groups]."""
        x = self._image(x)
        filters, groups = whole_number("number of filters", filters), whole_number("number of groups", groups)
        if x.shape[3] % groups or filters % groups:
            raise NpuvizError(
                f"{groups} groups must divide both {x.shape[3]} channels and {filters} filters."
            )
        op = ops.Conv2D(pair("stride", stride), pair("dilation", dilation), as_padding(padding))
        return self._weighted(op, x, (filters, *pair("kernel", kernel), x.shape[3] // groups), **options)

    def depthwise_conv2d(
        self,
        x: TensorLike,
        kernel: PairLike = 3,
        *,
        stride: PairLike = 1,
        dilation: PairLike = 1,
        padding: PaddingLike = "same",
        multiplier: int = 1,
        **options: Any,
    ) -> Tensor:
        """`weights` are [1, height, width, channels * multiplier]."""
        x = self._image(x)
        op = ops.DepthwiseConv2D(pair("stride", stride), pair("dilation", dilation), as_padding(padding))
        shape = (1, *pair("kernel", kernel), x.shape[3] * whole_number("multiplier", multiplier))
        return self._weighted(op, x, shape, **options)

    def transpose_conv2d(
        self,
        x: TensorLike,
        filters: int,
        kernel: PairLike = 2,
        *,
        stride: PairLike = 2,
        padding: str = "same",
        **options: Any,
    ) -> Tensor:
        """`weights` are [filters, height, width, channels]; `padding` is "same" or "valid"."""
        x = self._image(x)
        filters, window = whole_number("number of filters", filters), pair("kernel", kernel)
        op = ops.TransposeConv(pair("stride", stride), as_padding(str(padding)))
        sides = (
            side * step + (max(reach - step, 0) if op.padding == "VALID" else 0)
            for side, step, reach in zip(x.shape[1:3], op.stride, window, strict=True)
        )
        output_shape = (x.shape[0], *sides, filters)
        return self._weighted(op, x, (filters, *window, x.shape[3]), output_shape, **options)

    def dense(self, x: TensorLike, units: int, **options: Any) -> Tensor:
        """A fully connected layer along the last axis. `weights` are [units, channels]."""
        x = self._resolve(x)
        shape = (whole_number("number of units", units), x.shape[-1] if x.shape else 1)
        return self._weighted(ops.FullyConnected(keep_dims=x.rank > 2), x, shape, **options)

    def activation(
        self, x: TensorLike, function: str, *, name: str | None = None, quantisation: QuantisationLike = None
    ) -> Tensor:
        """An activation as an operator of its own. "silu" is two: a sigmoid and a product."""
        function = choose("activation", function, _ACTIVATION_NAMES[1:])
        if function != "silu":
            return self.apply(_ACTIVATIONS[function], x, name=name, quantisation=quantisation)
        quantisation = as_quantisation(quantisation, self._data_type([x]))
        gate = self.apply(ops.Logistic(), x, name=name and f"{name}/gate")
        return self.apply(ops.Mul(), x, gate, name=name, quantisation=quantisation)

    def _weighted(
        self,
        op: ops.Op,
        x: Tensor,
        shape: Shape,
        *further: Operand,
        weights: Operand = None,
        bias: Operand = None,
        **options: Any,
    ) -> Tensor:
        filters = as_shape("weights", shape, itemsize=4)[filter_axis(op)]
        seeds_weights = weights is None
        seeds_bias = bias is True or (bias is None and seeds_weights)
        random = np.random.default_rng([self._seed, 0, len(self._nodes)])
        if seeds_weights:
            weights = random.standard_normal(shape, np.float32) * math.sqrt(filters / math.prod(shape))
        if seeds_bias:
            bias = random.standard_normal(filters, np.float32) * _BIAS_SPREAD
        elif bias is None:
            bias = np.zeros(filters, np.float32)
        bias = None if bias is False else self._shaped("bias", bias, (filters,))
        position = len(self._nodes)
        output = self._activated(op, (x, self._shaped("weights", weights, shape), bias, *further), **options)
        layer = self._nodes[position]
        self._seeded |= {layer.input(port) for port, seeds in ((1, seeds_weights), (2, seeds_bias)) if seeds}
        return output

    def _shaped(self, what: str, given: Any, shape: Shape) -> Operand:
        operand = self._resolve(given) if isinstance(given, Tensor | str) else as_numbers(what, given)
        if operand.shape != shape:
            raise NpuvizError(f"The layer needs {what} of shape {shape}, not {operand.shape}.")
        return operand

    def _activated(
        self,
        op: ops.Op,
        inputs: Sequence[Operand],
        activation: str | None = None,
        name: str | None = None,
        quantisation: QuantisationLike = None,
        **attributes: Any,
    ) -> Tensor:
        """`op` with the activation inside it if that is a clamp, and after it otherwise."""
        function = choose("activation", activation or "none", _ACTIVATION_NAMES)
        op = as_op(op, attributes)
        if function.upper() in ("NONE", *ACTIVATION_BOUNDS):
            return self.apply(op, *inputs, activation=function, name=name, quantisation=quantisation)
        # Checked now, so that a mistake does not leave half a layer behind.
        quantisation = as_quantisation(quantisation, self._data_type(inputs))
        linear = self.apply(op, *inputs, name=name and f"{name}/linear")
        return self.activation(linear, function, name=name, quantisation=quantisation)

    def _image(self, x: TensorLike) -> Tensor:
        """`x` as the NHWC image that operators take; an NCHW one is transposed, once."""
        x = self._resolve(x)
        x.dimension("channels")  # Refuses another rank and an unknown layout.
        if x.layout is Layout.NHWC:
            return x
        name = f"{x.name}/nhwc"
        return self[name] if name in self else self.apply(ops.Transpose(), x, (0, 2, 3, 1), name=name)
