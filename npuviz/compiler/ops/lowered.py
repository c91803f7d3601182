"""Operators that only fusion and lowering create."""

from collections.abc import Sequence
from dataclasses import field, replace

import numpy as np

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops.arithmetic.tables import every_value
from npuviz.compiler.ops.base import Inferred, Kernel, Op, Work
from npuviz.compiler.ops.pointwise import Pointwise
from npuviz.compiler.ops.running import run_node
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


@frozen(eq=False)
class Tabled(Op):
    """Ports: those of `head`. Its 8-bit output then goes through `tail`, which one table can stand for."""

    name: str
    head: Node = field(repr=False)
    tail: tuple[Node, ...] = field(repr=False)
    """Elementwise operators that read only the head's output, each other, and scalars."""

    @property
    def type(self) -> str:
        return self.name

    def infer(self, inputs: Sequence[Tensor | None]) -> Sequence[Inferred]:
        return [Inferred(result.shape, result.dtype) for result in self.head.op.infer(inputs)]

    def looked_up(self, values: Array) -> Array:
        """What the tail makes of a row of the head's values."""
        known = {self.head.output: values}
        for node in self.tail:
            inputs = [known[t] if t in known else t.values.ravel() for t in filter(None, node.inputs)]
            flat = {t: replace(t, shape=values.shape) for t in (*node.runtime_inputs, node.output)}
            flat |= {t: replace(t, shape=(1,)) for t in node.inputs if t and t.is_constant}
            (known[node.output],) = run_node(node.substituted(flat), inputs)
        return known[self.tail[-1].output]

    def propagators(self, node: Node) -> Sequence[Propagator | None] | None:
        return self.head.op.propagators(self.head)

    def work(self, node: Node) -> Work:
        return self.head.op.work(self.head)

    def kernel(self, node: Node) -> Kernel:
        head, table = self.head.op.kernel(self.head), self.looked_up(every_value(self.head.output))
        return lambda inputs, region: [table.take(head(inputs, region)[0])]


class PointwiseTabled(Tabled, Pointwise):
    """Its head works element by element too, so it can work in place."""
