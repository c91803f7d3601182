"""Operators that only lowering creates."""

from collections.abc import Sequence

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.ops.base import Kernel, Op, Work
from npuviz.compiler.stripes import AxisMap, Propagator, Region, region_shape
from npuviz.frozen import frozen


@frozen
class Copy(Op):
    """Ports: input. The output is the box of the input that starts at `start`."""

    TYPE = "COPY"
    carries_quantisation = True

    start: tuple[int, ...]

    def propagators(self, node: Node) -> Sequence[Propagator]:
        axes = [AxisMap(axis, shift=start) for axis, start in enumerate(self.start)]
        return [Propagator.from_axes(len(axes), axes)]

    def work(self, node: Node) -> Work:
        return Work("copy")

    def kernel(self, node: Node) -> Kernel:
        return lambda inputs, region: [np.asarray(inputs[0])]


@frozen
class Step(Op):
    """One of the hardware operations that a source operator takes.

    Steps decide memory and cycles, but their own rounding is not the reference kernel's. So the
    last one `finishes` the source node: its first ports are that node's, and it does that node's
    arithmetic. The others read their inputs and fill their temporaries with zeros.
    """

    primitive: str
    cost: Work
    reads: tuple[Propagator | None, ...] | None
    """As `Op.propagators`. Where the step finishes a node, they start with that node's."""
    finishes: Node | None = None
    unread_ports: tuple[int, ...] = ()
    """Ports that serve only the reference arithmetic, and so cost no traffic."""

    @property
    def type(self) -> str:
        return self.primitive

    @property
    def parameter_ports(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.finishes.op.parameter_ports if self.finishes else ()

    @property
    def state_ports(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.finishes.op.state_ports if self.finishes else ()

    def propagators(self, node: Node) -> Sequence[Propagator | None] | None:
        return self.reads

    def work(self, node: Node) -> Work:
        return self.cost

    def kernel(self, node: Node) -> Kernel:
        def placeholder(inputs: Sequence[Array | None], region: Region) -> list[Array]:
            return [np.zeros(region_shape(region), node.output.numpy_dtype)]

        if self.finishes is None:
            return placeholder
        reference, ports = self.finishes.op.kernel(self.finishes), len(self.finishes.inputs)
        return lambda inputs, region: reference(inputs[:ports], region)
