"""What convolutions and pools share: a window that slides over height and width."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from npuviz.compiler.ir import Node
from npuviz.compiler.ops.base import Op


class Pads(NamedTuple):
    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0


Padding = Literal["SAME", "VALID"] | Pads


@dataclass(frozen=True)
class Windowed(Op):
    def window_size(self, node: Node) -> tuple[int, int]:
        """Height and width, without dilation."""
        op = node.op
        return op.window if hasattr(op, "window") else (node.input(1).shape[1], node.input(1).shape[2])

    def pads(self, node: Node) -> Pads:
        """The padding in elements. SAME puts an odd element at the bottom and right."""
        op = node.op
        if isinstance(op.padding, Pads):
            return op.padding
        if op.padding == "VALID":
            return Pads()
        large, small = node.input().shape, node.output.shape
        if op.type == "TRANSPOSE_CONV":
            large, small = small, large
        sides = []
        for axis in (0, 1):
            reach = (self.window_size(node)[axis] - 1) * getattr(op, "dilation", (1, 1))[axis] + 1
            total = max((small[axis + 1] - 1) * op.stride[axis] + reach - large[axis + 1], 0)
            sides += [total // 2, total - total // 2]
        return Pads(*sides)
