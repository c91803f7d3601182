"""Operators that reduce axes to one element."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from npuviz.compiler.ir import Node, Shape
from npuviz.compiler.ops.base import Inferred, Op, Work
from npuviz.compiler.ops.checks import Inputs, checked_axis, integers, operand
from npuviz.compiler.ops.reads import Reads, data_reads, has_constant_parameters
from npuviz.compiler.stripes import AxisMap


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class _Fold(Reduction):
    keep_dims: bool = False

    def infer(self, inputs: Inputs) -> list[Inferred]:
        return [Inferred(self._output_shape(inputs), operand(self, inputs).dtype)]


@dataclass(frozen=True)
class Mean(_Fold):
    TYPE = "MEAN"


@dataclass(frozen=True)
class Sum(_Fold):
    TYPE = "SUM"


@dataclass(frozen=True)
class ReduceMax(_Fold):
    TYPE = "REDUCE_MAX"


@dataclass(frozen=True)
class ReduceMin(_Fold):
    TYPE = "REDUCE_MIN"


@dataclass(frozen=True)
class ArgMax(Reduction):
    """Ports: input, axis."""

    TYPE = "ARG_MAX"
    keep_dims: ClassVar[bool] = False

    dtype: str = "int32"

    def infer(self, inputs: Inputs) -> list[Inferred]:
        integers(self, inputs, 1, count=1)
        return [Inferred(self._output_shape(inputs), self.dtype)]
