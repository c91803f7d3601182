"""What inference asks of an operator's inputs, each with the message for an input that does not suit."""

from collections.abc import Sequence

import numpy as np

from npuviz.compiler.ir import Shape, Tensor
from npuviz.compiler.ops.base import Op
from npuviz.errors import NpuvizError

Inputs = Sequence[Tensor | None]


def unsuitable(op: Op, tensor: Tensor, need: str) -> NpuvizError:
    return NpuvizError(f"{op.type} needs {need}, but {tensor.name!r} is {tensor.dtype} {list(tensor.shape)}.")


def operand(op: Op, inputs: Inputs, port: int = 0, rank: int | None = None) -> Tensor:
    tensor = optional(inputs, port)
    if tensor is None:
        raise NpuvizError(f"{op.type} needs an input at port {port}.")
    if rank is not None and tensor.rank != rank:
        raise unsuitable(op, tensor, f"rank {rank} at port {port}")
    return tensor


def all_operands(op: Op, inputs: Inputs) -> list[Tensor]:
    """For an operator that takes one input or more."""
    return [operand(op, inputs, port) for port in range(max(len(inputs), 1))]


def optional(inputs: Inputs, port: int) -> Tensor | None:
    return inputs[port] if port < len(inputs) else None


def integers(op: Op, inputs: Inputs, port: int, count: int | None = None) -> tuple[int, ...]:
    """The values of a constant parameter, flattened."""
    tensor = operand(op, inputs, port)
    if tensor.numpy_dtype.kind not in "iu" or count not in (None, tensor.size):
        amount = "integers" if count is None else f"{count} integer{'s' * (count != 1)}"
        raise unsuitable(op, tensor, f"{amount} at port {port}")
    return tuple(tensor.values.ravel().tolist())


def widths(op: Op, inputs: Inputs, port: int, axes: int) -> list[tuple[int, int]]:
    """A constant border: the elements before and after, on each of some axes."""
    values = integers(op, inputs, port, count=2 * axes)
    if min(values, default=0) < 0:
        raise NpuvizError(f"{op.type} needs borders from 0 up, but they are {list(values)}.")
    return list(zip(values[::2], values[1::2], strict=True))


def checked_axis(op: Op, tensor: Tensor, axis: int, new_axes: int = 0) -> int:
    """`axis` counted from the front, once the operator has added `new_axes` to the tensor's."""
    rank = tensor.rank + new_axes
    if not -rank <= axis < rank:
        raise unsuitable(op, tensor, f"a tensor that has an axis {axis}")
    return axis % rank


def check_positive(op: Op, what: str, values: Sequence[int]) -> None:
    if min(values, default=1) < 1:
        raise NpuvizError(f"{op.type} needs a {what} of at least 1, but it is {list(values)}.")


def check_same_type(op: Op, first: Tensor, other: Tensor) -> None:
    if other.dtype != first.dtype:
        raise unsuitable(op, other, f"inputs of one type, {first.dtype} like {first.name!r}")


def check_bias(op: Op, inputs: Inputs, channels: int) -> None:
    bias = optional(inputs, 2)
    if bias is not None and bias.size != channels:
        raise unsuitable(op, bias, f"a bias for each of its {channels} output channels")


def broadcast_shape(op: Op, tensor: Tensor, *shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise unsuitable(op, tensor, f"a shape that broadcasts with {list(shapes[0])}") from None
