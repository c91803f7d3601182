"""Operators that join tensors."""

from collections.abc import Sequence

import numpy as np

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import activation_bounds, saturator, scale_of, zero_point_of
from npuviz.compiler.ops.arithmetic.fixed_point import round_half_away
from npuviz.compiler.ops.arithmetic.tables import Function, tabulated
from npuviz.compiler.ops.base import Activation, Inferred, Kernel, Movement
from npuviz.compiler.ops.checks import Inputs, all_operands, check_same_type, checked_axis, unsuitable
from npuviz.compiler.ops.reads import Reads
from npuviz.compiler.ops.slicing import boxes_along, resized
from npuviz.compiler.stripes import AxisMap, Propagator, Region
from npuviz.frozen import frozen


@frozen
class Concatenation(Movement):
    """Ports: any number of inputs."""

    TYPE = "CONCATENATION"

    axis: int = -1
    activation: Activation = "NONE"

    def boxes(self, node: Node) -> list[Region]:
        """Where each input lies in the output."""
        axis = checked_axis(self, node.output, self.axis)
        return boxes_along(
            node.output.shape, axis, [part.shape[axis] for part in all_operands(self, node.inputs)]
        )

    def infer(self, inputs: Inputs) -> list[Inferred]:
        first, *others = parts = all_operands(self, inputs)
        axis = checked_axis(self, first, self.axis)
        for part in others:
            check_same_type(self, first, part)
            if resized(part.shape, axis, first.shape[axis]) != first.shape or part.rank != first.rank:
                raise unsuitable(
                    self, part, f"inputs that differ from {list(first.shape)} only on axis {axis}"
                )
        return [Inferred(resized(first.shape, axis, sum(part.shape[axis] for part in parts)), first.dtype)]

    def propagators(self, node: Node) -> Reads:
        return [
            Propagator.from_axes(
                len(box), [AxisMap(axis, shift=-span.start) for axis, span in enumerate(box)]
            )
            for box in self.boxes(node)
        ]

    def kernel(self, node: Node) -> Kernel:
        converters = [converter(part, node.output) for part in all_operands(self, node.inputs)]
        finish = (
            np.asarray
            if self.activation == "NONE"
            else saturator(node.output, activation_bounds(self.activation))
        )

        def join(inputs: Sequence[Array], region: Region) -> list[Array]:
            parts = [convert(part) for convert, part in zip(converters, inputs, strict=True)]
            return [finish(np.concatenate(parts, self.axis))]

        return join


@frozen
class Pack(Movement):
    """Ports: any number of inputs."""

    TYPE = "PACK"

    axis: int = 0

    def infer(self, inputs: Inputs) -> list[Inferred]:
        first, *others = all_operands(self, inputs)
        axis = checked_axis(self, first, self.axis, new_axes=1)
        for part in others:
            check_same_type(self, first, part)
            if part.shape != first.shape:
                raise unsuitable(self, part, f"inputs of one shape, {list(first.shape)}")
        return [Inferred((*first.shape[:axis], len(inputs), *first.shape[axis:]), first.dtype)]

    def propagators(self, node: Node) -> Reads:
        rank = node.output.rank
        axes = [AxisMap(axis) for axis in range(rank) if axis != self.axis % rank]
        return [Propagator.from_axes(rank, axes)] * len(node.inputs)

    def kernel(self, node: Node) -> Kernel:
        def pack(inputs: Sequence[Array], region: Region) -> list[Array]:
            return [np.stack([inputs[port] for port in region[self.axis]], self.axis)]

        return pack


def converter(part: Tensor, output: Tensor) -> Function:
    """Gives a part the output's quantisation. LiteRT does so for uint8, and copies every other type."""
    if (
        output.dtype != "uint8"
        or not (part.quantisation and output.quantisation)
        or part.quantisation == output.quantisation
    ):
        return np.asarray
    scale, saturate = scale_of(part) * (1 / scale_of(output)), saturator(output)
    offset = -zero_point_of(part) * scale
    return tabulated(
        lambda values: saturate(round_half_away(values * scale + offset) + zero_point_of(output)), part
    )
