"""Operators that put a tensor's elements in another order."""

from collections.abc import Sequence

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.base import Inferred, Kernel, Movement
from npuviz.compiler.ops.checks import Inputs, check_positive, checked_axis, integers, operand, unsuitable
from npuviz.compiler.ops.parameters import with_late_parameters
from npuviz.compiler.ops.reads import Reads, data_reads, has_constant_parameters, ratio
from npuviz.compiler.stripes import AxisMap, Region, region_shape
from npuviz.compiler.stripes.config import Exact
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen


class Transpose(Movement):
    """Ports: input, permutation."""

    TYPE = "TRANSPOSE"
    required_inputs = 2
    parameter_ports = (1,)
    linear_only = True

    def _permutation(self, inputs: Inputs) -> list[int]:
        data = operand(self, inputs)
        order = [checked_axis(self, data, axis) for axis in integers(self, inputs, 1, count=data.rank)]
        if len(set(order)) < len(order):
            raise NpuvizError(f"{self.type} needs each axis once, but its permutation is {order}.")
        return order

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        return [Inferred(tuple(data.shape[axis] for axis in self._permutation(inputs)), data.dtype)]

    def propagators(self, node: Node) -> Reads | None:
        if not has_constant_parameters(node):
            return None
        order = self._permutation(node.inputs)
        return data_reads(node, [AxisMap(order.index(axis)) for axis in range(len(order))])

    @with_late_parameters
    def kernel(self, node: Node) -> Kernel:
        order = self._permutation(node.inputs)
        return lambda inputs, region: [inputs[0].transpose(order)]


@frozen
class DepthToSpace(Movement):
    """Ports: input."""

    TYPE = "DEPTH_TO_SPACE"

    block: int = 2

    def infer(self, inputs: Inputs) -> list[Inferred]:
        image, block = operand(self, inputs, rank=4), self.block
        check_positive(self, "block", [block])
        batches, height, width, channels = image.shape
        if channels % block**2:
            raise unsuitable(self, image, f"a multiple of {block**2} channels")
        return [Inferred((batches, height * block, width * block, channels // block**2), image.dtype)]

    def propagators(self, node: Node) -> Reads:
        return _scaled_reads(node, ratio(1, self.block))

    def kernel(self, node: Node) -> Kernel:
        block = self.block

        def spread(inputs: Sequence[Array], region: Region) -> list[Array]:
            batches, height, width, _ = inputs[0].shape
            blocks = inputs[0].reshape(batches, height, width, block, block, -1).swapaxes(2, 3)
            image = blocks.reshape(batches, height * block, width * block, -1)
            _, rows, columns, channels = region
            stripe = image[:, rows.start % block :, columns.start % block :, channels.start : channels.stop]
            return [stripe[:, : len(rows), : len(columns)]]

        return spread


@frozen
class SpaceToDepth(Movement):
    """Ports: input."""

    TYPE = "SPACE_TO_DEPTH"

    block: int = 2

    def infer(self, inputs: Inputs) -> list[Inferred]:
        image, block = operand(self, inputs, rank=4), self.block
        check_positive(self, "block", [block])
        batches, height, width, channels = image.shape
        if height % block or width % block:
            raise unsuitable(self, image, f"a height and width that are multiples of {block}")
        return [Inferred((batches, height // block, width // block, channels * block**2), image.dtype)]

    def propagators(self, node: Node) -> Reads:
        return _scaled_reads(node, self.block)

    def kernel(self, node: Node) -> Kernel:
        def fold(inputs: Sequence[Array], region: Region) -> list[Array]:
            batches, height, width, _ = region_shape(region)
            blocks = inputs[0].reshape(batches, height, self.block, width, self.block, -1).swapaxes(2, 3)
            return [blocks.reshape(batches, height, width, -1)[..., region[3].start : region[3].stop]]

        return fold


def _scaled_reads(node: Node, scale: Exact) -> Reads:
    channels = AxisMap.all_of(node.input().shape[3])
    return data_reads(node, [AxisMap(0), AxisMap(1, scale), AxisMap(2, scale), channels])
