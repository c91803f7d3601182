"""Operators that reduce axes to one element."""

import math
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from npuviz.compiler.ir import Array, Node, Shape
from npuviz.compiler.ops.arithmetic.encoding import (
    centred,
    is_quantised,
    saturator,
    scale_of,
    scale_ratio,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.fixed_point import Multiplier, divide_towards_zero
from npuviz.compiler.ops.arithmetic.tables import Function
from npuviz.compiler.ops.base import Inferred, Kernel, Op, Work
from npuviz.compiler.ops.checks import Inputs, checked_axis, integers, operand
from npuviz.compiler.ops.parameters import with_late_parameters
from npuviz.compiler.ops.reads import Reads, data_reads, has_constant_parameters
from npuviz.compiler.stripes import AxisMap, region_shape
from npuviz.frozen import frozen


class Reduction(Op):
    """Ports: input, axes."""

    required_inputs = 2
    parameter_ports = (1,)

    if TYPE_CHECKING:

        @property
        def keep_dims(self) -> bool: ...

    def axes(self, node: Node) -> tuple[int, ...] | None:
        """Counted from the front, rising, each once. None if they are computed at run time."""
        return self._axes(node.inputs) if has_constant_parameters(node) else None

    def _axes(self, inputs: Inputs) -> tuple[int, ...]:
        data = operand(self, inputs)
        return tuple(sorted({checked_axis(self, data, axis) for axis in integers(self, inputs, 1)}))

    def _output_shape(self, inputs: Inputs) -> Shape:
        axes, sizes = self._axes(inputs), enumerate(operand(self, inputs).shape)
        return tuple(
            1 if axis in axes else size for axis, size in sizes if self.keep_dims or axis not in axes
        )

    def propagators(self, node: Node) -> Reads | None:
        if (axes := self.axes(node)) is None:
            return None
        kept = [axis for axis in range(node.input().rank) if self.keep_dims or axis not in axes]
        sizes = enumerate(node.input().shape)
        return data_reads(
            node,
            [AxisMap.all_of(size) if axis in axes else AxisMap(kept.index(axis)) for axis, size in sizes],
        )

    def work(self, node: Node) -> Work:
        if (axes := self.axes(node)) is None:
            return Work("reduce", depth=node.input().size // max(node.output.size, 1))
        *outer, width, depth = (
            1,
            1,
            *(size if axis in axes else 1 for axis, size in enumerate(node.input().shape)),
        )
        return Work("reduce", window=(math.prod(outer), width), depth=depth)

    def reducer(self, node: Node, axes: tuple[int, ...]) -> Function:
        """Reduces `axes` of a stripe, and drops them."""
        raise NotImplementedError

    @with_late_parameters
    def kernel(self, node: Node) -> Kernel:
        axes, dtype = self._axes(node.inputs), node.output.numpy_dtype
        reduce = self.reducer(node, axes)
        return lambda inputs, region: [
            np.asarray(reduce(inputs[0])).astype(dtype).reshape(region_shape(region))
        ]


@frozen
class _Fold(Reduction):
    keep_dims: bool = False

    def infer(self, inputs: Inputs) -> list[Inferred]:
        return [Inferred(self._output_shape(inputs), operand(self, inputs).dtype)]


class Mean(_Fold):
    TYPE = "MEAN"

    def reducer(self, node: Node, axes: tuple[int, ...]) -> Function:
        data = node.input()
        count = max(math.prod(data.shape[axis] for axis in axes), 1)
        if data.is_float:
            return lambda values: values.sum(axes, np.float64) / count
        if not is_quantised(data):
            return lambda values: divide_towards_zero(values.sum(axes, np.int64), count)
        return _scaled_sum(node, axes, self.multiplier(node, count))

    def multiplier(self, node: Node, count: int) -> Multiplier:
        """From a sum of `count` values to the output."""
        mantissa, exponent = _output_multiplier(node)
        shift = min(count.bit_length() - 1, 32, 31 + int(exponent))
        return Multiplier((mantissa << shift) // count, exponent - shift)


class Sum(_Fold):
    TYPE = "SUM"

    def multiplier(self, node: Node, count: int) -> Multiplier:
        return _output_multiplier(node)

    def reducer(self, node: Node, axes: tuple[int, ...]) -> Function:
        if is_quantised(node.input()):
            return _scaled_sum(node, axes, _output_multiplier(node))
        return lambda values: values.sum(axes, np.float64 if node.input().is_float else np.int64)


class ReduceMax(_Fold):
    TYPE = "REDUCE_MAX"

    def reducer(self, node: Node, axes: tuple[int, ...]) -> Function:
        return lambda values: values.max(axes)


class ReduceMin(_Fold):
    TYPE = "REDUCE_MIN"

    def reducer(self, node: Node, axes: tuple[int, ...]) -> Function:
        return lambda values: values.min(axes)


class ReduceProd(_Fold):
    TYPE = "REDUCE_PROD"

    def reducer(self, node: Node, axes: tuple[int, ...]) -> Function:
        data, output, saturate = node.input(), node.output, saturator(node.output)
        if not is_quantised(data):
            return lambda values: values.prod(axes)
        # Each factor takes an equal share of the output's scale, so that the product stays in range.
        count = math.prod(data.shape[axis] for axis in axes)
        share = Multiplier.of(float(scale_of(data)) / float(scale_of(output)) ** (1 / count))

        def multiply(values: Array) -> Array:
            factors = np.moveaxis(centred(values, data), axes, range(len(axes))).reshape(count, -1)
            product = factors[0]
            for factor in factors[1:]:
                product = share.apply_wide(product * factor).astype(np.int32)
            return saturate(share.apply_wide(product).astype(np.int32) + zero_point_of(output))

        return multiply


class ReduceAny(_Fold):
    TYPE = "REDUCE_ANY"

    def reducer(self, node: Node, axes: tuple[int, ...]) -> Function:
        return lambda values: np.asarray(values.any(axes))


class ReduceAll(_Fold):
    TYPE = "REDUCE_ALL"

    def reducer(self, node: Node, axes: tuple[int, ...]) -> Function:
        return lambda values: np.asarray(values.all(axes))


@frozen
class _Position(Reduction):
    """Ports: input, axis."""

    keep_dims: ClassVar[bool] = False

    dtype: str = "int32"

    def infer(self, inputs: Inputs) -> list[Inferred]:
        integers(self, inputs, 1, count=1)
        return [Inferred(self._output_shape(inputs), self.dtype)]


class ArgMax(_Position):
    TYPE = "ARG_MAX"

    def reducer(self, node: Node, axes: tuple[int, ...]) -> Function:
        return lambda values: values.argmax(axes[0])


class ArgMin(_Position):
    TYPE = "ARG_MIN"

    def reducer(self, node: Node, axes: tuple[int, ...]) -> Function:
        return lambda values: values.argmin(axes[0])


def _output_multiplier(node: Node) -> Multiplier:
    return Multiplier.of(scale_ratio(node.input(), node.output))


def _scaled_sum(node: Node, axes: tuple[int, ...], multiplier: Multiplier) -> Function:
    data, saturate, zero_point = node.input(), saturator(node.output), zero_point_of(node.output)
    sum_of_zeros = zero_point_of(data) * math.prod(data.shape[axis] for axis in axes)
    return lambda values: saturate(multiplier.apply(values.sum(axes, np.int64) - sum_of_zeros) + zero_point)
