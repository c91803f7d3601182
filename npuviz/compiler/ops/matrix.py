"""Matrix products."""

from dataclasses import dataclass

from npuviz.compiler.ir import Node, Shape, Tensor
from npuviz.compiler.ops.base import Activation, Inferred, Op, Work
from npuviz.compiler.ops.checks import Inputs, broadcast_shape, check_bias, operand, unsuitable
from npuviz.compiler.ops.reads import Reads, broadcast_read, weighted_reads
from npuviz.compiler.stripes import AxisMap, Propagator


@dataclass(frozen=True)
class FullyConnected(Op):
    """Ports: input, weights [O, I], bias?. The input is read as rows of I elements, whatever its shape."""

    TYPE = "FULLY_CONNECTED"
    required_inputs = 2
    weight_ports = (1, 2)

    activation: Activation = "NONE"
    keep_dims: bool = False
    shuffled_weights: bool = False
    asymmetric_inputs: bool = False

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data, weights = operand(self, inputs), operand(self, inputs, 1, rank=2)
        channels, depth = weights.shape
        if not depth or data.size % depth or (self.keep_dims and data.shape[-1:] != (depth,)):
            raise unsuitable(self, data, f"rows of {depth} elements for the weights {weights.name!r}")
        check_bias(self, inputs, channels)
        rows = data.shape[:-1] if self.keep_dims else (data.size // depth,)
        return [Inferred((*rows, channels), data.dtype)]

    def propagators(self, node: Node) -> Reads:
        shape, followed = node.input().shape, self._row_axes(node)
        axes = [AxisMap(axis) if axis < followed else AxisMap.all_of(size) for axis, size in enumerate(shape)]
        return weighted_reads(node, axes)

    def _row_axes(self, node: Node) -> int:
        """How many leading axes the input shares with the output: all but its last, or none."""
        rows = node.output.shape[:-1]
        return len(rows) if node.input().shape[: len(rows)] == rows else 0

    def work(self, node: Node) -> Work:
        return Work("matrix", depth=node.input(1).shape[1])


@dataclass(frozen=True)
class BatchMatMul(Op):
    """Ports: left, right. All axes but the last two broadcast."""

    TYPE = "BATCH_MATMUL"
    required_inputs = 2

    transpose_left: bool = False
    transpose_right: bool = False

    def _matrix_shape(self, tensor: Tensor, transposed: bool) -> Shape:
        if tensor.rank < 2:
            raise unsuitable(self, tensor, "inputs of rank 2 or more")
        return tensor.shape[-2:][:: -1 if transposed else 1]

    def infer(self, inputs: Inputs) -> list[Inferred]:
        left, right = operand(self, inputs, 0), operand(self, inputs, 1)
        rows, depth = self._matrix_shape(left, self.transpose_left)
        right_depth, columns = self._matrix_shape(right, self.transpose_right)
        if right_depth != depth:
            raise unsuitable(self, right, f"a right matrix of {depth} rows")
        batches = broadcast_shape(self, right, left.shape[:-2], right.shape[:-2])
        return [Inferred((*batches, rows, columns), left.dtype)]

    def propagators(self, node: Node) -> Reads:
        rank, summed = node.output.rank, AxisMap.all_of(self.work(node).depth)

        def read(tensor: Tensor, matrix: list[AxisMap], transposed: bool) -> Propagator:
            batches = broadcast_read(tensor, node.output).axes[:-2]
            return Propagator.from_axes(rank, [*batches, *(reversed(matrix) if transposed else matrix)])

        return [
            read(node.input(0), [AxisMap(rank - 2), summed], self.transpose_left),
            read(node.input(1), [summed, AxisMap(rank - 1)], self.transpose_right),
        ]

    def work(self, node: Node) -> Work:
        return Work("matrix", depth=self._matrix_shape(node.input(), self.transpose_left)[1])
