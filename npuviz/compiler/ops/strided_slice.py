"""STRIDED_SLICE: NumPy's basic indexing, written as three vectors and five masks."""

from collections.abc import Sequence

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.base import Inferred, Kernel, Movement
from npuviz.compiler.ops.checks import Inputs, integers, operand, unsuitable
from npuviz.compiler.ops.parameters import with_late_parameters
from npuviz.compiler.ops.reads import Reads, data_reads, has_constant_parameters
from npuviz.compiler.stripes import AxisMap, Region
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen

_Pick = range | int | None
"""The indices kept of an input axis, the one index of an axis that goes, or None for a new axis."""


@frozen
class StridedSlice(Movement):
    """Ports: input, begin, end, strides. With `offset`, each end counts from its begin."""

    TYPE = "STRIDED_SLICE"
    required_inputs = 4
    parameter_ports = (1, 2, 3)

    begin_mask: int = 0
    end_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0
    shrink_axis_mask: int = 0
    offset: bool = False

    def boxes(self, node: Node) -> list[Region] | None:
        """The one box of the input that the output is. None if it has gaps or is decided at run time."""
        if not has_constant_parameters(node):
            return None
        picks = [pick for pick in self.picks(node.inputs) if pick is not None]
        spans = [range(pick, pick + 1) if isinstance(pick, int) else pick for pick in picks]
        if any(span.step != 1 and len(span) > 1 for span in spans):
            return None
        return [tuple(range(span.start, span.start + len(span)) for span in spans)]

    def _index(self, inputs: Inputs) -> list[slice | int | None]:
        """The NumPy index, with the ellipsis written out."""
        begin = integers(self, inputs, 1)
        end, strides = (integers(self, inputs, port, count=len(begin)) for port in (2, 3))
        if 0 in strides:
            raise NpuvizError(f"{self.type} needs strides other than 0, but they are {list(strides)}.")
        index: list[slice | int | None] = []
        ellipsis = len(begin)
        for position, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
            bit = 1 << position
            if self.ellipsis_mask & bit:
                ellipsis = position
            elif self.new_axis_mask & bit:
                index.append(None)
            elif self.shrink_axis_mask & bit:
                index.append(0 if self.begin_mask & bit else start)
            else:
                last = None if self.end_mask & bit else stop + start * self.offset
                index.append(slice(None if self.begin_mask & bit else start, last, step))
        data, named = operand(self, inputs), len(index) - index.count(None)
        if named > data.rank:
            raise unsuitable(self, data, f"an input of rank {named} or more")
        index[ellipsis:ellipsis] = [slice(None)] * (data.rank - named)
        return index

    def picks(self, inputs: Inputs) -> list[_Pick]:
        data = operand(self, inputs)
        axes = map(range, data.shape)
        try:
            return [None if entry is None else next(axes)[entry] for entry in self._index(inputs)]
        except IndexError:
            raise unsuitable(self, data, f"an input that reaches {list(integers(self, inputs, 1))}") from None

    def infer(self, inputs: Inputs) -> list[Inferred]:
        kept = (pick for pick in self.picks(inputs) if not isinstance(pick, int))
        return [
            Inferred(tuple(1 if pick is None else len(pick) for pick in kept), operand(self, inputs).dtype)
        ]

    def propagators(self, node: Node) -> Reads | None:
        if not has_constant_parameters(node) or not node.output.size:
            return None
        axes, output_axis = [], 0
        for pick in self.picks(node.inputs):
            if isinstance(pick, int):
                axes.append(AxisMap(None, 0, 1, pick))
                continue
            if pick is not None:
                forwards = AxisMap(output_axis, pick.step, 1 - pick.step, pick.start)
                axes.append(forwards if pick.step > 0 else AxisMap(None, 0, pick[0] - pick[-1] + 1, pick[-1]))
            output_axis += 1
        return data_reads(node, axes)

    def kernel(self, node: Node) -> Kernel:
        if self.propagators(node) is None:
            return self._whole_kernel(node)
        kept = [pick for pick in self.picks(node.inputs) if not isinstance(pick, int)]
        steps = tuple(
            slice(None, None, pick.step) if isinstance(pick, range) else slice(None)
            for pick in self.picks(node.inputs)
            if pick is not None
        )
        # An axis that runs backwards is read whole, and so is cut to the stripe here.
        backwards = [axis for axis, pick in enumerate(kept) if pick is not None and pick.step < 0]

        def cut(inputs: Sequence[Array], region: Region) -> list[Array]:
            shape = [
                node.output.shape[axis] if axis in backwards else len(span)
                for axis, span in enumerate(region)
            ]
            data = inputs[0][steps].reshape(shape)
            for axis in backwards:
                data = data.take(region[axis], axis)
            return [data]

        return cut

    @with_late_parameters
    def _whole_kernel(self, node: Node) -> Kernel:
        index = (*self._index(node.inputs), ...)
        return lambda inputs, region: [inputs[0][index]]
