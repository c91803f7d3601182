"""An ONNX value, and how the IR holds it.

The IR's images are NHWC and ONNX's are NCHW. A value therefore remembers the order in which its axes are
stored, and nothing moves until an operator needs another order. Shape (1, 8, 4, 6) with order (0, 2, 3, 1)
is stored as (1, 4, 6, 8). A Transpose changes only the order, and most Reshapes only the shape.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from npuviz.compiler.ir import Array, Quantisation, Shape, Tensor
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen

Order = tuple[int, ...]
"""For each stored axis, the file's axis that it is."""
Item = TypeVar("Item")

NHWC = (0, 2, 3, 1)


class Unconvertible(NpuvizError):
    """The IR has no form for this use of an operator, which becomes opaque."""


class IntegerForm(NamedTuple):
    """How real values are stored. It is the `origin` of a float constant that the file has quantised."""

    dtype: str
    quantisation: Quantisation


class Arrangement(NamedTuple):
    """The `origin` of a computed tensor that has a name from the file."""

    shape: Shape
    order: Order

    def restored(self, stored: Array) -> Array:
        """A tensor's values as ONNX has them."""
        return stored.reshape(permuted(self.shape, self.order)).transpose(inverse(self.order))


@frozen(eq=False)
class Value:
    tensor: Tensor
    """Has the bytes of the value in `order`, under any shape."""
    shape: Shape
    order: Order
    moved_by: int | None = None
    """The Transpose or Reshape of the file whose work has been put off."""
    open_type: Any = None
    """ONNX's type, where the true shape is known only at run time and `shape` stands in for it."""

    @classmethod
    def of(cls, tensor: Tensor, order: Order | None = None) -> "Value":
        order = file_order(tensor.rank) if order is None else order
        return cls(tensor, permuted(tensor.shape, inverse(order)), order)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> str:
        return self.tensor.dtype

    @property
    def is_constant(self) -> bool:
        return self.tensor.is_constant

    @property
    def array(self) -> Array:
        return Arrangement(self.shape, self.order).restored(self.tensor.values)

    def axis(self, axis: int, new_axes: int = 0) -> int:
        rank = self.rank + new_axes
        if not -rank <= axis < rank:
            raise Unconvertible(f"It names axis {axis} of a tensor of rank {rank}.")
        return axis % rank

    def is_stored_in(self, order: Order) -> bool:
        """Axes of size 1 may stand anywhere."""
        return self._long_axes(order) == self._long_axes(self.order)

    def _long_axes(self, order: Order) -> list[int]:
        return [axis for axis in order if self.shape[axis] != 1]

    def order_ending_in(self, axis: int) -> Order:
        return (*(other for other in self.order if other != axis), axis)

    def with_rank(self, rank: int) -> "Value":
        """With axes of size 1 in front, as broadcasting adds them."""
        added = rank - self.rank
        order = (*range(added), *(axis + added for axis in self.order))
        return Value(self.tensor, (1,) * added + self.shape, order, self.moved_by)


def file_order(rank: int) -> Order:
    return tuple(range(rank))


def channels_last(rank: int) -> Order:
    return (0, *range(2, rank), 1)


def permuted(items: Sequence[Item], order: Iterable[int]) -> tuple[Item, ...]:
    return tuple(items[axis] for axis in order)


def inverse(order: Order) -> Order:
    return tuple(map(order.index, range(len(order))))


def leading(values: Sequence[Value]) -> Value:
    """The value whose order the others should take: the largest, and among equals a reordered one."""
    return max(
        values, key=lambda value: (not value.is_constant, value.size, value.order != file_order(value.rank))
    )
