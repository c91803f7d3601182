"""What every operator says about itself: inference, stripe dependencies, work and arithmetic."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

from npuviz.compiler.ir import Array, Node, Quantisation, Shape, Tensor
from npuviz.compiler.stripes import Propagator, Region
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen

Activation = Literal["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"]
WorkKind = Literal["convolution", "depthwise", "matrix", "pool", "reduce", "elementwise", "lookup", "copy"]

Kernel = Callable[[Sequence[Any], Region], Sequence[Array]]
"""Computes a region of the output from exactly the regions that the propagators name, one array per port.

An absent input is None. It returns one array per output, then the new value of each of
`state_ports`. It never changes its arguments, though it may return views of them, and
it may cache what it derives from an argument that is the same object as before.
"""


class Inferred(NamedTuple):
    shape: Shape
    dtype: str
    quantisation: Quantisation | None = None
    """Set only where the operator fixes it, as softmax does."""


class Work(NamedTuple):
    """What one output element takes. Cost models read this and not the operator."""

    kind: WorkKind
    window: tuple[int, int] = (1, 1)
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    depth: int = 1
    """Input channels that each output element sums over."""
    upscale: tuple[int, int] = (1, 1)

    @property
    def macs(self) -> float:
        if self.kind not in ("convolution", "depthwise", "matrix"):
            return 0
        return self.window[0] * self.window[1] * self.depth / (self.upscale[0] * self.upscale[1])


@frozen
class Op:
    """An operator's attributes are its fields. Images are NHWC, and port 0 is always the data."""

    TYPE: ClassVar[str] = ""
    required_inputs: ClassVar[int] = 1
    weight_ports: ClassVar[tuple[int, ...]] = ()
    """Weights, then bias: constants that an NPU reads as an encoded stream, output channel by channel."""
    parameter_ports: ClassVar[tuple[int, ...]] = ()
    """Axes, shapes and paddings: when constant, they are part of the command and take no memory."""
    state_ports: ClassVar[tuple[int, ...]] = ()
    """Stateful inputs that the operator updates."""
    carries_quantisation: ClassVar[bool] = False
    """The outputs have the data input's quantisation."""
    has_side_effects: ClassVar[bool] = False
    only_reshapes: ClassVar[bool] = False
    """The output has the bytes of the input."""

    @property
    def linear_only(self) -> bool:
        """An NPU reaches its tensors by strides of its own, which a layout in bricks does not allow."""
        return False

    @property
    def type(self) -> str:
        return self.TYPE

    def infer(self, inputs: Sequence[Tensor | None]) -> Sequence[Inferred]:
        """The outputs, or an `NpuvizError` that says which input does not suit."""
        raise NpuvizError(f"npuviz cannot infer the outputs of {self.type}.")

    def propagators(self, node: Node) -> Sequence[Propagator | None] | None:
        """One per port, with None for an input read whole. None if only the whole output can be computed."""
        return None

    def work(self, node: Node) -> Work | None:
        """None when it is unknown."""
        return None

    def kernel(self, node: Node) -> Kernel:
        """The arithmetic of LiteRT's reference kernel, prepared for this node."""
        raise NpuvizError(f"npuviz has no kernel for {self.type}.")


class Movement(Op):
    """An operator that moves values without changing them."""

    carries_quantisation = True

    def work(self, node: Node) -> Work:
        return Work("copy")
