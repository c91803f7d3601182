"""Operators whose every axis picks input elements by a table: repeats, broadcasts and reversals."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.base import Inferred, Kernel, Movement
from npuviz.compiler.ops.checks import (
    Inputs,
    broadcast_shape,
    check_positive,
    checked_axis,
    integers,
    operand,
    unsuitable,
)
from npuviz.compiler.ops.parameters import with_late_parameters
from npuviz.compiler.ops.reads import (
    LONGEST_TRACED_AXIS,
    Reads,
    broadcast_read,
    covering_axis,
    data_reads,
    has_constant_parameters,
)
from npuviz.compiler.stripes import AxisMap, Propagator, Region, region_shape


class Remapping(Movement):
    required_inputs = 2
    parameter_ports: ClassVar[tuple[int, ...]] = (1,)

    def sources(self, node: Node) -> list[Array]:
        """For each axis, the input index of every output index."""
        raise NotImplementedError

    def _axes(self, node: Node) -> list[AxisMap]:
        if max(node.output.shape, default=0) > LONGEST_TRACED_AXIS:
            return [AxisMap.all_of(size) for size in node.input().shape]
        axes = []
        for axis, (indices, size) in enumerate(zip(self.sources(node), node.input().shape, strict=True)):
            following = covering_axis(axis, 1, indices, indices)
            axes.append(following if following.grow + 1 < size else AxisMap.all_of(size))
        return axes

    def propagators(self, node: Node) -> Reads | None:
        return data_reads(node, self._axes(node)) if has_constant_parameters(node) else None

    @with_late_parameters
    def kernel(self, node: Node) -> Kernel:
        sources, read = self.sources(node), Propagator.from_axes(node.output.rank, self._axes(node))

        def pick(inputs: Sequence[Array], region: Region) -> list[Array]:
            data = inputs[0]
            for axis, held in enumerate(read.region(region, node.input().shape)):
                data = data.take(sources[axis][region[axis].start : region[axis].stop] - held.start, axis)
            return [data]

        return pick


class Tile(Remapping):
    """Ports: input, repeats per axis."""

    TYPE = "TILE"

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        repeats = integers(self, inputs, 1, count=data.rank)
        check_positive(self, "repeat", repeats)
        return [
            Inferred(tuple(size * count for size, count in zip(data.shape, repeats, strict=True)), data.dtype)
        ]

    def sources(self, node: Node) -> list[Array]:
        return [np.arange(new) % old for old, new in zip(node.input().shape, node.output.shape, strict=True)]


class ReverseV2(Remapping):
    """Ports: input, axes."""

    TYPE = "REVERSE_V2"

    def _reversed(self, inputs: Inputs) -> set[int]:
        return {checked_axis(self, operand(self, inputs), axis) for axis in integers(self, inputs, 1)}

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        self._reversed(inputs)
        return [Inferred(data.shape, data.dtype)]

    def sources(self, node: Node) -> list[Array]:
        axes = self._reversed(node.inputs)
        return [np.arange(size)[:: -1 if axis in axes else 1] for axis, size in enumerate(node.output.shape)]


class BroadcastTo(Movement):
    """Ports: input, new shape."""

    TYPE = "BROADCAST_TO"
    required_inputs = 2
    parameter_ports = (1,)

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data, shape = operand(self, inputs), integers(self, inputs, 1)
        if broadcast_shape(self, data, shape, data.shape) != shape:
            raise unsuitable(self, data, f"an input that broadcasts to {list(shape)}")
        return [Inferred(shape, data.dtype)]

    def propagators(self, node: Node) -> Reads:
        return [broadcast_read(node.input().shape, node.output.shape), None]

    def kernel(self, node: Node) -> Kernel:
        return lambda inputs, region: [np.broadcast_to(inputs[0], region_shape(region))]
