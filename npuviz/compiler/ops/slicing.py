"""Operators that take parts of a tensor."""

import itertools
from collections.abc import Sequence

from npuviz.compiler.ir import Node, Shape
from npuviz.compiler.ops.base import Inferred, Kernel, Movement, Op
from npuviz.compiler.ops.checks import Inputs, check_positive, checked_axis, integers, operand, unsuitable
from npuviz.compiler.ops.parameters import with_late_parameters
from npuviz.compiler.ops.reads import Reads, data_reads, has_constant_parameters
from npuviz.compiler.stripes import AxisMap, Region, region_shape, slices, whole
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen

_MOST_PARTS = 1 << 16


def resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def boxes_along(shape: Shape, axis: int, sizes: Sequence[int]) -> list[Region]:
    """The tensor cut on one axis into parts of these sizes."""
    box, edges = whole(shape), itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [(*box[:axis], range(start, stop), *box[axis + 1 :]) for start, stop in edges]


def _check_parts(op: Op, count: int) -> None:
    if count > _MOST_PARTS:
        raise NpuvizError(f"{op.type} needs at most {_MOST_PARTS:,} outputs, but would have {count:,}.")


class _Cut(Movement):
    """Each output is a box of the input."""

    def boxes(self, node: Node) -> list[Region] | None:
        """Where each output lies in the input. None if that is decided at run time."""
        return self._boxes(node.inputs) if has_constant_parameters(node) else None

    def _boxes(self, inputs: Inputs) -> list[Region]:
        raise NotImplementedError

    def infer(self, inputs: Inputs) -> list[Inferred]:
        return [Inferred(region_shape(box), operand(self, inputs).dtype) for box in self._boxes(inputs)]

    @with_late_parameters
    def kernel(self, node: Node) -> Kernel:
        parts = [
            (slices(box), output.shape)
            for box, output in zip(self._boxes(node.inputs), node.outputs, strict=True)
        ]
        return lambda inputs, region: [inputs[0][box].reshape(shape) for box, shape in parts]


@frozen
class Split(_Cut):
    """Ports: input, axis."""

    TYPE = "SPLIT"
    required_inputs = 2
    parameter_ports = (1,)

    count: int = 2

    def _boxes(self, inputs: Inputs) -> list[Region]:
        data = operand(self, inputs)
        axis = checked_axis(self, data, integers(self, inputs, 1, count=1)[0])
        check_positive(self, "count", [self.count])
        _check_parts(self, self.count)
        if data.shape[axis] % self.count or data.shape[axis] < self.count:
            raise unsuitable(self, data, f"a multiple of {self.count} elements on axis {axis}")
        return boxes_along(data.shape, axis, [data.shape[axis] // self.count] * self.count)


@frozen
class SplitV(_Cut):
    """Ports: input, sizes, axis. One size may be -1."""

    TYPE = "SPLIT_V"
    required_inputs = 3
    parameter_ports = (1, 2)

    count: int = 2

    def _boxes(self, inputs: Inputs) -> list[Region]:
        data, wanted = operand(self, inputs), integers(self, inputs, 1, count=self.count)
        axis = checked_axis(self, data, integers(self, inputs, 2, count=1)[0])
        rest = data.shape[axis] - sum(size for size in wanted if size != -1)
        sizes = [rest if size == -1 else size for size in wanted]
        if min(sizes, default=-1) < 0 or sum(sizes) != data.shape[axis]:
            raise unsuitable(self, data, f"an axis {axis} that divides into {list(wanted)}")
        return boxes_along(data.shape, axis, sizes)


@frozen
class Unpack(_Cut):
    """Ports: input. The outputs lack `axis`."""

    TYPE = "UNPACK"

    axis: int = 0

    def _boxes(self, inputs: Inputs) -> list[Region]:
        data = operand(self, inputs)
        axis = checked_axis(self, data, self.axis)
        return boxes_along(data.shape, axis, [1] * data.shape[axis])

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        axis = checked_axis(self, data, self.axis)
        _check_parts(self, data.shape[axis])
        return [Inferred((*data.shape[:axis], *data.shape[axis + 1 :]), data.dtype)] * data.shape[axis]


class Slice(_Cut):
    """Ports: input, begin, size. A size of -1 reaches the end."""

    TYPE = "SLICE"
    required_inputs = 3
    parameter_ports = (1, 2)

    def _boxes(self, inputs: Inputs) -> list[Region]:
        data = operand(self, inputs)
        begin, sizes = (integers(self, inputs, port, count=data.rank) for port in (1, 2))
        box = []
        for start, size, end in zip(begin, sizes, data.shape, strict=True):
            stop = end if size == -1 else start + size
            if not 0 <= start <= stop <= end:
                raise unsuitable(self, data, f"an input that holds {list(sizes)} elements from {list(begin)}")
            box.append(range(start, stop))
        return [tuple(box)]

    def propagators(self, node: Node) -> Reads | None:
        if (boxes := self.boxes(node)) is None:
            return None
        return data_reads(node, [AxisMap(axis, shift=span.start) for axis, span in enumerate(boxes[0])])

    def kernel(self, node: Node) -> Kernel:
        if has_constant_parameters(node):
            return lambda inputs, region: [inputs[0]]  # The propagator has done the slicing.
        return super().kernel(node)
