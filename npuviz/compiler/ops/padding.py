"""Operators that add a border."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.arithmetic.encoding import zero_point_of
from npuviz.compiler.ops.base import Inferred, Kernel, Movement
from npuviz.compiler.ops.checks import Inputs, operand, unsuitable, widths
from npuviz.compiler.ops.parameters import with_late_parameters
from npuviz.compiler.ops.reads import Reads, data_reads, has_constant_parameters
from npuviz.compiler.ops.repeating import Remapping
from npuviz.compiler.stripes import AxisMap, Region, region_shape
from npuviz.frozen import frozen


class _Border(Movement):
    required_inputs = 2
    parameter_ports: ClassVar[tuple[int, ...]] = (1,)

    def _widths(self, inputs: Inputs) -> list[tuple[int, int]]:
        """The elements added before and after, on each axis."""
        return widths(self, inputs, 1, operand(self, inputs).rank)

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        shape = tuple(size + sum(pair) for size, pair in zip(data.shape, self._widths(inputs), strict=True))
        return [Inferred(shape, data.dtype)]


class _ConstantBorder(_Border):
    def _axes(self, node: Node) -> list[AxisMap]:
        return [AxisMap(axis, shift=-before) for axis, (before, _) in enumerate(self._widths(node.inputs))]

    def propagators(self, node: Node) -> Reads | None:
        return data_reads(node, self._axes(node)) if has_constant_parameters(node) else None

    @with_late_parameters
    def kernel(self, node: Node) -> Kernel:
        befores, given = [before for before, _ in self._widths(node.inputs)], node.optional_input(2)
        fill = given.values.item() if given else zero_point_of(node.output)

        def pad(inputs: Sequence[Array], region: Region) -> list[Array]:
            data = inputs[0]
            starts = [max(before - span.start, 0) for before, span in zip(befores, region, strict=True)]
            padded = np.full(region_shape(region), fill, data.dtype)
            padded[
                tuple([slice(start, start + size) for start, size in zip(starts, data.shape, strict=True)])
            ] = data
            return [padded]

        return pad


class Pad(_ConstantBorder):
    """Ports: input, paddings [rank, 2]."""

    TYPE = "PAD"


class PadV2(_ConstantBorder):
    """Ports: input, paddings [rank, 2], fill value."""

    TYPE = "PADV2"
    parameter_ports = (1, 2)


@frozen
class MirrorPad(_Border, Remapping):
    """Ports: input, paddings [rank, 2]. A symmetric border repeats the edge element."""

    TYPE = "MIRROR_PAD"

    symmetric: bool = False

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        for size, pair in zip(data.shape, self._widths(inputs), strict=True):
            if max(pair) > size - (not self.symmetric):
                raise unsuitable(self, data, f"an input wide enough to mirror {max(pair)} elements")
        return super().infer(inputs)

    def sources(self, node: Node) -> list[Array]:
        return [
            np.pad(np.arange(size), pair, "symmetric" if self.symmetric else "reflect")
            for size, pair in zip(node.input().shape, self._widths(node.inputs), strict=True)
        ]
