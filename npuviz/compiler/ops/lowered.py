"""Operators that only lowering creates."""

from collections.abc import Sequence

import numpy as np

from npuviz.compiler.ir import Node
from npuviz.compiler.ops.base import Kernel, Op, Work
from npuviz.compiler.stripes import AxisMap, Propagator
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


class StoreState(Op):
    """Ports: value, state of the same shape."""

    TYPE = "STORE_STATE"
    state_ports = (1,)
    has_side_effects = True

    def work(self, node: Node) -> Work:
        return Work("copy")

    def kernel(self, node: Node) -> Kernel:
        return lambda inputs, region: [inputs[0].copy()]


class Step(Op):
    """No node has this any more."""
