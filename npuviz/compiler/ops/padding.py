"""Operators that add a border."""

from dataclasses import dataclass

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.base import Inferred, Movement
from npuviz.compiler.ops.checks import Inputs, integers, operand, unsuitable
from npuviz.compiler.ops.reads import Reads, covering_axis, data_reads, has_constant_parameters
from npuviz.compiler.stripes import AxisMap
from npuviz.errors import NpuvizError


@dataclass(frozen=True)
class _Border(Movement):
    required_inputs = 2
    parameter_ports = (1,)

    def _widths(self, inputs: Inputs) -> list[tuple[int, int]]:
        """The elements added before and after, on each axis."""
        widths = integers(self, inputs, 1, count=2 * operand(self, inputs).rank)
        if min(widths, default=0) < 0:
            raise NpuvizError(f"{self.type} needs paddings from 0 up, but they are {list(widths)}.")
        return list(zip(widths[::2], widths[1::2], strict=True))

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        shape = tuple(size + sum(pair) for size, pair in zip(data.shape, self._widths(inputs), strict=True))
        return [Inferred(shape, data.dtype)]


@dataclass(frozen=True)
class _ConstantBorder(_Border):
    def _axes(self, node: Node) -> list[AxisMap]:
        return [AxisMap(axis, shift=-before) for axis, (before, _) in enumerate(self._widths(node.inputs))]

    def propagators(self, node: Node) -> Reads | None:
        return data_reads(node, self._axes(node)) if has_constant_parameters(node) else None


@dataclass(frozen=True)
class Pad(_ConstantBorder):
    """Ports: input, paddings [rank, 2]."""

    TYPE = "PAD"


@dataclass(frozen=True)
class PadV2(_ConstantBorder):
    """Ports: input, paddings [rank, 2], fill value."""

    TYPE = "PADV2"
    parameter_ports = (1, 2)


@dataclass(frozen=True)
class MirrorPad(_Border):
    """Ports: input, paddings [rank, 2]. A symmetric border repeats the edge element."""

    TYPE = "MIRROR_PAD"

    symmetric: bool = False

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        for size, pair in zip(data.shape, self._widths(inputs), strict=True):
            if max(pair) > size - (not self.symmetric):
                raise unsuitable(self, data, f"an input wide enough to mirror {max(pair)} elements")
        return super().infer(inputs)

    def _sources(self, node: Node) -> list[Array]:
        """For each axis, the input index of every output index."""
        return [
            np.pad(np.arange(size), pair, "symmetric" if self.symmetric else "reflect")
            for size, pair in zip(node.input().shape, self._widths(node.inputs), strict=True)
        ]

    def propagators(self, node: Node) -> Reads | None:
        if not has_constant_parameters(node):
            return None
        sources = enumerate(self._sources(node))
        return data_reads(node, [covering_axis(axis, 1, indices, indices) for axis, indices in sources])
