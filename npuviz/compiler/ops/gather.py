"""Operators that pick elements by index."""

from collections.abc import Sequence

import numpy as np

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops.base import Inferred, Kernel, Movement, Op, Work
from npuviz.compiler.ops.checks import Inputs, checked_axis, integers, operand, unsuitable
from npuviz.compiler.ops.parameters import with_late_parameters
from npuviz.compiler.ops.reads import Reads
from npuviz.compiler.stripes import AxisMap, Propagator, Region, region_shape
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen


@frozen
class Gather(Movement):
    """Ports: input, indices."""

    TYPE = "GATHER"
    required_inputs = 2

    axis: int = 0
    batch_dims: int = 0

    def _axis_and_batches(self, data: Tensor, indices: Tensor) -> tuple[int, int]:
        axis = checked_axis(self, data, self.axis)
        batches = self.batch_dims + (indices.rank if self.batch_dims < 0 else 0)
        if not 0 <= batches <= axis or indices.shape[:batches] != data.shape[:batches]:
            raise unsuitable(self, indices, f"indices that share {self.batch_dims} batch axes with the input")
        return axis, batches

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data, indices = operand(self, inputs), _indices(self, inputs)
        axis, batches = self._axis_and_batches(data, indices)
        return [Inferred((*data.shape[:axis], *indices.shape[batches:], *data.shape[axis + 1 :]), data.dtype)]

    def propagators(self, node: Node) -> Reads:
        data, indices, rank = node.input(), node.input(1), node.output.rank
        axis, batches = self._axis_and_batches(data, indices)
        followed = [AxisMap(output_axis) for output_axis in range(rank)]
        after = axis + indices.rank - batches
        return [
            Propagator.from_axes(
                rank, [*followed[:axis], AxisMap.all_of(data.shape[axis]), *followed[after:]]
            ),
            Propagator.from_axes(rank, [*followed[:batches], *followed[axis:after]]),
        ]

    def kernel(self, node: Node) -> Kernel:
        axis, batches = self._axis_and_batches(node.input(), node.input(1))

        def gather(inputs: Sequence[Array], region: Region) -> list[Array]:
            data, indices = inputs
            _check_indices(node, indices, data.shape[axis])
            parts = [
                data[batch].take(indices[batch], axis - batches) for batch in np.ndindex(data.shape[:batches])
            ]
            return [np.reshape(parts, region_shape(region))]

        return gather


class GatherNd(Movement):
    """Ports: input, indices."""

    TYPE = "GATHER_ND"
    required_inputs = 2

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data, indices = operand(self, inputs), _indices(self, inputs)
        if not indices.shape or not 0 < indices.shape[-1] <= data.rank:
            raise unsuitable(self, indices, f"indices whose last axis holds 1 to {data.rank} coordinates")
        return [Inferred((*indices.shape[:-1], *data.shape[indices.shape[-1] :]), data.dtype)]

    def kernel(self, node: Node) -> Kernel:
        def gather(inputs: Sequence[Array], region: Region) -> list[Array]:
            data, indices = inputs
            _check_indices(node, indices, data.shape[: indices.shape[-1]])
            return [data[tuple(np.moveaxis(indices, -1, 0))]]

        return gather


class TopKV2(Op):
    """Ports: input, k. The outputs are the k largest along the last axis, falling, and their indices."""

    TYPE = "TOPK_V2"
    required_inputs = 2
    parameter_ports = (1,)

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data, (count,) = operand(self, inputs), integers(self, inputs, 1, count=1)
        if not 0 <= count <= data.shape[checked_axis(self, data, -1)]:
            raise unsuitable(self, data, f"a last axis that holds {count} elements")
        shape = (*data.shape[:-1], count)
        return [Inferred(shape, data.dtype, data.quantisation), Inferred(shape, "int32")]

    def work(self, node: Node) -> Work:
        return Work("reduce", depth=node.input().size // max(node.output.size, 1))

    @with_late_parameters
    def kernel(self, node: Node) -> Kernel:
        def largest(inputs: Sequence[Array], region: Region) -> list[Array]:
            data = inputs[0]
            order = np.argsort(-data if node.input().is_float else ~data, kind="stable")[
                ..., : len(region[-1])
            ]
            return [np.take_along_axis(data, order, -1), order.astype(node.outputs[1].numpy_dtype)]

        return largest


def _indices(op: Op, inputs: Inputs) -> Tensor:
    indices = operand(op, inputs, 1)
    if indices.numpy_dtype.kind not in "iu":
        raise unsuitable(op, indices, "integer indices")
    return indices


def _check_indices(node: Node, indices: Array, sizes: int | tuple[int, ...]) -> None:
    outside = indices[(indices < 0) | (indices >= sizes)]
    if outside.size:
        data = node.input()
        raise NpuvizError(
            f"{node.type} got the index {outside[0]}, outside {data.name!r} {list(data.shape)}."
        )
