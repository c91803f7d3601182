"""What convolutions and pools share: a window that slides over height and width."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from npuviz.compiler.ir import Node, Shape, Tensor
from npuviz.compiler.ops.base import Op
from npuviz.compiler.ops.checks import check_positive, unsuitable
from npuviz.compiler.stripes import AxisMap
from npuviz.errors import NpuvizError

Pair = tuple[int, int]

# Kernels hold the padded image. Past both of these, the window is damage and not design.
_MOST_PADDED_ELEMENTS = 1 << 24
_MOST_GROWTH = 64


class Pads(NamedTuple):
    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0


Padding = Literal["SAME", "VALID"] | Pads


class Windowed(Op):
    if TYPE_CHECKING:  # Each subclass declares these as fields, in its own order.

        @property
        def stride(self) -> Pair: ...
        @property
        def dilation(self) -> Pair: ...
        @property
        def padding(self) -> Padding: ...

    def window_size(self, node: Node) -> Pair:
        """Height and width, without dilation."""
        _, height, width, _ = node.input(1).shape
        return height, width

    def pads(self, node: Node) -> Pads:
        """The padding in elements. SAME puts an odd element at the bottom and right."""
        return self._pads_between(node.input().shape, node.output.shape, self.window_size(node))

    def named_padding(self, node: Node) -> str | None:
        """SAME or VALID, if one of them means the node's padding."""
        if not isinstance(self.padding, Pads):
            return self.padding
        for name in ("VALID", "SAME"):
            op = replace(node.op, padding=name)
            if op.pads(node) == self.padding and op.infer(node.inputs)[0].shape == node.output.shape:
                return name
        return None

    def _pads_between(self, large: Shape, small: Shape, window: Pair) -> Pads:
        if isinstance(self.padding, Pads):
            return self.padding
        if self.padding == "VALID":
            return Pads()
        rows, columns = (
            max((small[axis] - 1) * stride + reach - large[axis], 0)
            for axis, stride, reach in zip((1, 2), self.stride, self._reach(window), strict=True)
        )
        return Pads(rows // 2, rows - rows // 2, columns // 2, columns - columns // 2)

    def _reach(self, window: Pair) -> Pair:
        """The rows and columns that a window spans once it is dilated."""
        return (window[0] - 1) * self.dilation[0] + 1, (window[1] - 1) * self.dilation[1] + 1

    def _check_window(self, window: Shape) -> None:
        for what, values in ("window", window), ("stride", self.stride), ("dilation", self.dilation):
            check_positive(self, what, values)
        valid = (
            min(self.padding) >= 0 if isinstance(self.padding, Pads) else self.padding in ("SAME", "VALID")
        )
        if not valid:
            raise NpuvizError(f"{self.type} takes SAME, VALID or pads from 0 up, not {self.padding!r}.")

    def _total_pads(self) -> Pair:
        """The rows and columns that explicit padding adds."""
        pads = self.padding if isinstance(self.padding, Pads) else Pads()
        return pads.top + pads.bottom, pads.left + pads.right

    def _output_shape(self, image: Tensor, window: Pair, channels: int) -> Shape:
        self._check_window(window)
        reach = (1, 1) if self.padding == "SAME" else self._reach(window)
        height, width = (
            (image.shape[axis + 1] + self._total_pads()[axis] - reach[axis]) // self.stride[axis] + 1
            for axis in (0, 1)
        )
        if min(height, width) < 1:
            raise unsuitable(self, image, f"an image as large as its {reach[0]}x{reach[1]} window")
        rows, columns = self._reach(window)
        padded = ((height - 1) * self.stride[0] + rows) * ((width - 1) * self.stride[1] + columns)
        if padded * image.shape[0] * image.shape[3] > max(_MOST_PADDED_ELEMENTS, image.size * _MOST_GROWTH):
            raise unsuitable(self, image, f"an image that is not dwarfed by its {rows}x{columns} window")
        return image.shape[0], height, width, channels

    def spatial_axes(self, node: Node) -> tuple[AxisMap, AxisMap]:
        """How the output's rows and columns read the input's."""
        pads, (height, width) = self.pads(node), self._reach(self.window_size(node))
        return (
            AxisMap(1, self.stride[0], height - self.stride[0], -pads.top),
            AxisMap(2, self.stride[1], width - self.stride[1], -pads.left),
        )
