"""Matrix products."""

from collections.abc import Sequence

import numpy as np

from npuviz.compiler.ir import Array, Node, Shape, Tensor
from npuviz.compiler.ops.arithmetic import output_stage
from npuviz.compiler.ops.arithmetic.encoding import (
    UNBOUNDED,
    Bounds,
    is_quantised,
    saturator,
    scale_of,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.hybrid import is_hybrid, quantise_batches
from npuviz.compiler.ops.arithmetic.layer import WeightedKernel, effective_scales
from npuviz.compiler.ops.arithmetic.misreadings import with_symmetric_weights
from npuviz.compiler.ops.base import Activation, Inferred, Kernel, Op, Work
from npuviz.compiler.ops.checks import Inputs, broadcast_shape, check_bias, operand, unsuitable
from npuviz.compiler.ops.reads import Reads, broadcast_read, weighted_reads
from npuviz.compiler.stripes import AxisMap, Propagator, Region, region_shape, slices
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen


@frozen
class FullyConnected(Op):
    """Ports: input, weights [O, I], bias?. The input is read as rows of I elements, whatever its shape."""

    TYPE = "FULLY_CONNECTED"
    required_inputs = 2
    weight_ports = (1, 2)

    activation: Activation = "NONE"
    keep_dims: bool = False
    shuffled_weights: bool = False
    asymmetric_inputs: bool = False

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data, weights = operand(self, inputs), operand(self, inputs, 1, rank=2)
        channels, depth = weights.shape
        if not depth or data.size % depth or (self.keep_dims and data.shape[-1:] != (depth,)):
            raise unsuitable(self, data, f"rows of {depth} elements for the weights {weights.name!r}")
        check_bias(self, inputs, channels)
        rows = data.shape[:-1] if self.keep_dims else (data.size // depth,)
        return [Inferred((*rows, channels), data.dtype)]

    def propagators(self, node: Node) -> Reads:
        shape, followed = node.input().shape, self._row_axes(node)
        axes = [AxisMap(axis) if axis < followed else AxisMap.all_of(size) for axis, size in enumerate(shape)]
        return weighted_reads(node, axes)

    def _row_axes(self, node: Node) -> int:
        """How many leading axes the input shares with the output: all but its last, or none."""
        rows = node.output.shape[:-1]
        return len(rows) if node.input().shape[: len(rows)] == rows else 0

    def work(self, node: Node) -> Work:
        return Work("matrix", depth=node.input(1).shape[1])

    def kernel(self, node: Node) -> Kernel:
        if self.shuffled_weights:
            raise NpuvizError(f"npuviz has no kernel for {self.type} with shuffled weights.")
        depth = node.input(1).shape[1]
        layer = _Dense(with_symmetric_weights(node) if _is_per_channel(node.input(1)) else node)
        has_every_row = node.output.rank == 2 and not self._row_axes(node)

        def multiply(inputs: Sequence[Array], region: Region) -> list[Array]:
            rows = inputs[0].reshape(-1, depth)
            (result,) = layer([rows[slices(region[:1])] if has_every_row else rows, *inputs[1:]], region)
            return [result.reshape(region_shape(region))]

        return multiply


def _is_per_channel(weights: Tensor) -> bool:
    return weights.quantisation is not None and weights.quantisation.per_channel


class _Dense(WeightedKernel):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.asymmetric_inputs = node.op.asymmetric_inputs

    def compute(self, data: Array, weights: Array, finish: output_stage.Stage, region: Region) -> Array:
        return finish((data.astype(weights.dtype) - self.zero_point) @ weights.T)

    def integer_stage(self, weight_scales: Array, bias: Array, bounds: Bounds) -> output_stage.Stage:
        data, weights, output = self.node.input(), self.node.input(1), self.node.output
        if weights.dtype == "int16":
            in_float32 = not _is_per_channel(weights)
            scales = effective_scales(data, weight_scales, output, in_float32)
            return output_stage.rounded_once(scales, bias, output, bounds)
        return output_stage.rounded_in_float(
            effective_scales(data, weight_scales, output), bias, output, bounds
        )


@frozen
class BatchMatMul(Op):
    """Ports: left, right. All axes but the last two broadcast."""

    TYPE = "BATCH_MATMUL"
    required_inputs = 2

    transpose_left: bool = False
    transpose_right: bool = False
    asymmetric_inputs: bool = False

    def _matrix_shape(self, tensor: Tensor, transposed: bool) -> Shape:
        if tensor.rank < 2:
            raise unsuitable(self, tensor, "inputs of rank 2 or more")
        return tensor.shape[-2:][:: -1 if transposed else 1]

    def infer(self, inputs: Inputs) -> list[Inferred]:
        left, right = operand(self, inputs, 0), operand(self, inputs, 1)
        rows, depth = self._matrix_shape(left, self.transpose_left)
        right_depth, columns = self._matrix_shape(right, self.transpose_right)
        if right_depth != depth:
            raise unsuitable(self, right, f"a right matrix of {depth} rows")
        batches = broadcast_shape(self, right, left.shape[:-2], right.shape[:-2])
        return [Inferred((*batches, rows, columns), left.dtype)]

    def propagators(self, node: Node) -> Reads:
        rank, summed = node.output.rank, AxisMap.all_of(self.work(node).depth)

        def read(tensor: Tensor, matrix: list[AxisMap], transposed: bool) -> Propagator:
            batches = broadcast_read(tensor.shape, node.output.shape).axes[:-2]
            return Propagator.from_axes(rank, [*batches, *(reversed(matrix) if transposed else matrix)])

        return [
            read(node.input(0), [AxisMap(rank - 2), summed], self.transpose_left),
            read(node.input(1), [summed, AxisMap(rank - 1)], self.transpose_right),
        ]

    def work(self, node: Node) -> Work:
        return Work("matrix", depth=self._matrix_shape(node.input(), self.transpose_left)[1])

    def kernel(self, node: Node) -> Kernel:
        left_zero, right_zero = zero_point_of(node.input(0)), zero_point_of(node.input(1))
        hybrid, finish = is_hybrid(node), self._stage(node)

        def multiply(inputs: Sequence[Array], region: Region) -> list[Array]:
            left = inputs[0].mT if self.transpose_left else inputs[0]
            right = (inputs[1].mT if self.transpose_right else inputs[1]).astype(np.float64) - right_zero
            if hybrid:
                steps, scales = quantise_batches(left.reshape(-1, left.shape[-1]), self.asymmetric_inputs)
                left = (steps * scales * scale_of(node.input(1))).reshape(left.shape)
            return [finish((left.astype(np.float64) - left_zero) @ right)]

        return multiply

    def _stage(self, node: Node) -> output_stage.Stage:
        left, right, output = node.input(0), node.input(1), node.output
        if not is_quantised(output):
            return saturator(output)
        stage = output_stage.rounded_once if left.dtype == "int16" else output_stage.rounded_twice
        scales = effective_scales(left, np.array([scale_of(right)]), output)
        return stage(scales, np.zeros(1, np.int64), output, UNBOUNDED)
