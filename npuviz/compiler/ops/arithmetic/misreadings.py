"""LiteRT runs some constants that TFLite's quantisation specification forbids, and reads them its own way.

Converters never write them. npuviz follows LiteRT here too, so that one rule holds: the results are LiteRT's.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from npuviz.compiler.ir import Array, Node, Quantisation, Tensor
from npuviz.compiler.ops.base import Kernel
from npuviz.compiler.stripes import Region, slices


def with_symmetric_weights(node: Node) -> Node:
    """Signed weights count as if their zero point were 0."""
    weights = node.input(1)
    if weights.dtype == "uint8" or not (weights.quantisation and any(weights.quantisation.zero_points)):
        return node
    return _with_quantisation(node, weights, replace(weights.quantisation, zero_points=(0,)))


def with_per_tensor_slope(node: Node) -> Node:
    """A slope with several scales counts as having the scale 0."""
    slope = node.input(1)
    if slope.quantisation and slope.quantisation.per_channel:
        return _with_quantisation(node, slope, Quantisation.per_tensor(0))
    return node


def _with_quantisation(node: Node, tensor: Tensor, quantisation: Quantisation) -> Node:
    return node.substituted({tensor: replace(tensor, quantisation=quantisation)})


def as_read(node: Node) -> Tensor:
    """Port 1 must hold 8-bit values. Of an int16 constant, the first bytes are taken for them."""
    constant = node.input(1)
    if constant.dtype != "int16" or not constant.is_constant or node.input().dtype != "int16":
        return constant
    as_bytes = constant.values.ravel().view(np.int8)[: constant.size].reshape(constant.shape)
    return replace(constant, dtype="int8", data=as_bytes)


def reading_bytes(node: Node, kernel: Kernel) -> Kernel:
    """The kernel, with port 1 `as_read`."""
    constant = as_read(node)
    if constant is node.input(1):
        return kernel
    as_bytes = constant.values
    read = node.op.propagators(node)[1]

    def run(inputs: Sequence[Array], region: Region) -> Sequence[Array]:
        return kernel([inputs[0], as_bytes[slices(read.region(region, constant.shape))], *inputs[2:]], region)

    return run
