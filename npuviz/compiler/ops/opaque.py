"""Operators that npuviz can carry but not compute."""

from dataclasses import field

from npuviz.compiler.ir import Node
from npuviz.compiler.ops.base import Kernel, Op
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen


@frozen
class Opaque(Op):
    """A custom operator, or a standard one that npuviz has never met. Its ports are the file's."""

    required_inputs = 0
    has_side_effects = True  # It may have some, so it keeps its place in the order.

    name: str
    custom: bool = False
    options: bytes = field(default=b"", compare=False, repr=False)
    """A custom operator's, as the file has them."""

    @property
    def type(self) -> str:
        return "CUSTOM" if self.custom else self.name

    def kernel(self, node: Node) -> Kernel:
        raise NpuvizError(f"npuviz has no kernel for the {'custom ' * self.custom}operator {self.name!r}.")
