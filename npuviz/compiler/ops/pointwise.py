"""What operators share whose output elements each depend on the inputs at the same position."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from npuviz.compiler.ir import Array, Node, Quantisation, Tensor
from npuviz.compiler.ops.arithmetic.encoding import (
    UNBOUNDED,
    Bounds,
    centred,
    is_quantised,
    quantised_steps,
    saturator,
    scale_of,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.tables import tabulated, tabulated_pairs, through_reals
from npuviz.compiler.ops.base import Inferred, Kernel, Op, Work, WorkKind
from npuviz.compiler.ops.checks import Inputs, broadcast_shape, check_same_type, operand
from npuviz.compiler.ops.reads import Reads, broadcast_read

Operation = Callable[[Array, Array], Array]

_TABLE_PAYS_FROM = 1 << 15
"""Output elements, against the 65,536 entries of a table of all pairs."""

ZERO_TO_ONE = {
    "int8": Quantisation.per_tensor(1 / 256, -128),
    "uint8": Quantisation.per_tensor(1 / 256),
    "int16": Quantisation.per_tensor(1 / 32768),
}
MINUS_ONE_TO_ONE = {
    "int8": Quantisation.per_tensor(1 / 128),
    "uint8": Quantisation.per_tensor(1 / 128, 128),
    "int16": Quantisation.per_tensor(1 / 32768),
}


class Pointwise(Op):
    work_kind: ClassVar[WorkKind] = "elementwise"

    def propagators(self, node: Node) -> Reads | None:
        return [broadcast_read(tensor.shape, node.output.shape) if tensor else None for tensor in node.inputs]

    def work(self, node: Node) -> Work:
        return Work(self.work_kind)


class Unary(Pointwise):
    """Ports: input."""

    fixed_quantisation: ClassVar[dict[str, Quantisation]] = {}
    """The output's, by type, where the operator fixes it."""

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data = operand(self, inputs)
        return [Inferred(data.shape, data.dtype, self.fixed_quantisation.get(data.dtype))]

    def real(self, values: Array) -> Array:
        raise NotImplementedError

    def quantised(self, values: Array, data: Tensor, output: Tensor) -> Array:
        """The stored outputs for stored inputs, before saturation."""
        return through_reals(self.real, values, data, output)

    def kernel(self, node: Node) -> Kernel:
        data, output, saturate = node.input(), node.output, saturator(node.output)
        if not is_quantised(data):
            return quiet_kernel(lambda values: saturate(self.real(values)))
        look_up = tabulated(lambda values: saturate(self.quantised(values, data, output)), data)
        return lambda inputs, region: [look_up(inputs[0])]


class Binary(Pointwise):
    """Ports: left, right. They broadcast as in NumPy."""

    required_inputs = 2
    mixed_types: ClassVar[tuple[tuple[str, str], ...]] = ()
    """The pairs of different types that it takes."""

    def infer(self, inputs: Inputs) -> list[Inferred]:
        left, right = operand(self, inputs, 0), operand(self, inputs, 1)
        if (left.dtype, right.dtype) not in self.mixed_types:
            check_same_type(self, left, right)
        return [Inferred(broadcast_shape(self, right, left.shape, right.shape), left.dtype)]

    def real(self, left: Array, right: Array) -> Array:
        raise NotImplementedError

    def bounds(self) -> Bounds:
        return UNBOUNDED

    def quantised(self, node: Node) -> Operation:
        """From both inputs' steps above their zero points to the output's."""
        left_scale, right_scale, output_scale = scales_of(node)
        return lambda left, right: quantised_steps(
            self.real(left * left_scale, right * right_scale), output_scale
        )

    def kernel(self, node: Node) -> Kernel:
        left, right, output = node.input(0), node.input(1), node.output
        saturate = saturator(output, self.bounds())
        if not is_quantised(left):
            return quiet_kernel(lambda first, second: saturate(self.real(first, second)))
        operation, zero_point = self.quantised(node), zero_point_of(output)

        def compute(first: Array, second: Array) -> Array:
            return saturate(operation(centred(first, left), centred(second, right)) + zero_point)

        worth_a_table = left.itemsize == right.itemsize == 1 and output.size >= _TABLE_PAYS_FROM
        with np.errstate(all="ignore"):
            return quiet_kernel(tabulated_pairs(compute, left, right) if worth_a_table else compute)


def scales_of(node: Node) -> tuple[np.float32, np.float32, np.float32]:
    """Left, right and output."""
    return scale_of(node.input(0)), scale_of(node.input(1)), scale_of(node.output)


def quiet_kernel(function: Callable[..., Array]) -> Kernel:
    """Infinities and NaNs are results like any other, as they are in LiteRT."""
    quiet = np.errstate(all="ignore")(function)
    return lambda inputs, region: [quiet(*inputs)]
