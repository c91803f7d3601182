"""Operators that give the same bytes another shape."""

import math

from npuviz.compiler.ir import Node
from npuviz.compiler.ops.base import Inferred, Kernel, Movement
from npuviz.compiler.ops.checks import Inputs, checked_axis, integers, operand, optional, unsuitable
from npuviz.frozen import frozen


class _Reshaping(Movement):
    only_reshapes = True

    def kernel(self, node: Node) -> Kernel:
        return lambda inputs, region: [inputs[0].reshape(node.output.shape)]


@frozen
class Reshape(_Reshaping):
    """Ports: input, new shape?; without that port, `shape` gives it. One size may be -1."""

    TYPE = "RESHAPE"
    parameter_ports = (1,)

    shape: tuple[int, ...] | None = None

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data, port = operand(self, inputs), optional(inputs, 1)
        from_port = self.shape is None or (port is not None and port.rank == 1)
        wanted = integers(self, inputs, 1) if from_port else self.shape or ()
        known = math.prod(size for size in wanted if size != -1)
        shape = tuple(data.size // max(known, 1) if size == -1 else size for size in wanted)
        if wanted.count(-1) > 1 or min(shape, default=0) < 0 or math.prod(shape) != data.size:
            raise unsuitable(self, data, f"an input whose elements fill the shape {list(wanted)}")
        return [Inferred(shape, data.dtype)]


@frozen
class Squeeze(_Reshaping):
    """Ports: input. With no `axes`, every axis of size 1 goes."""

    TYPE = "SQUEEZE"

    axes: tuple[int, ...] = ()

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        single = {axis for axis, size in enumerate(data.shape) if size == 1}
        dropped = {checked_axis(self, data, axis) for axis in self.axes} or single
        if not dropped <= single:
            raise unsuitable(self, data, f"size 1 on the axes {list(self.axes)}")
        return [
            Inferred(tuple(size for axis, size in enumerate(data.shape) if axis not in dropped), data.dtype)
        ]


class ExpandDims(_Reshaping):
    """Ports: input, axis."""

    TYPE = "EXPAND_DIMS"
    required_inputs = 2
    parameter_ports = (1,)

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        axis = checked_axis(self, data, integers(self, inputs, 1, count=1)[0], new_axes=1)
        return [Inferred((*data.shape[:axis], 1, *data.shape[axis:]), data.dtype)]
