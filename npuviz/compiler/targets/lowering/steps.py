"""Writes down the hardware operations that one source operator takes."""

from collections.abc import Sequence
from dataclasses import replace

from npuviz.compiler.ir import Node, Role, Shape, Tensor
from npuviz.compiler.ops import Op, Reshape, Step, Work
from npuviz.compiler.ops.reads import broadcast_read
from npuviz.compiler.stripes import Propagator

ELEMENTWISE = Work("elementwise")
"""Elementwise work with a `depth` stands for that many commands in a row."""
LOOKUP = Work("lookup")
COPY = Work("copy")

Input = Tensor | tuple[Tensor, Propagator | None]
"""A bare tensor is read element by element, with broadcasting."""


def derived(source: Node, op: Op, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor]) -> Node:
    """A node that traces back to the same operators as `source`."""
    return Node(op, tuple(inputs), tuple(outputs), source.sources, source.partition, source.device)


def temporary(like: Tensor, label: str, shape: Shape) -> Tensor:
    """The same kind of numbers in another shape."""
    name = f"{like.name}/{label}"
    return replace(like, name=name, shape=shape, role=Role.DATA, data=None, stateful=False, origin=None)


def reshape(source: Node, before: Tensor, after: Tensor) -> Node:
    return derived(source, Reshape(after.shape), [before], [after])


class Steps:
    def __init__(self, source: Node) -> None:
        self.source = source
        self._nodes: list[Node] = []

    def add(
        self,
        primitive: str,
        *inputs: Input,
        shape: Shape | None = None,
        dtype: str | None = None,
        work: Work = ELEMENTWISE,
        kind: type[Step] = Step,
    ) -> Tensor:
        """A step and its temporary, which by default has the shape and type of the source's output."""
        final = self.source.output
        name = f"{final.name}/{len(self._nodes)}_{primitive.lower()}"
        output = Tensor(name, final.shape if shape is None else shape, dtype or final.dtype)
        tensors, reads = _ports(inputs, output.shape)
        self._nodes.append(derived(self.source, kind(primitive, work, tuple(reads)), tensors, [output]))
        return output

    def finish(
        self, primitive: str, *inputs: Input, work: Work = ELEMENTWISE, holds: Sequence[Tensor] = ()
    ) -> list[Node]:
        """The step that writes the source's output. `holds` are kept in memory until then, but not read."""
        source = self.source
        extra = [item for item in inputs if item not in source.inputs]
        tensors, reads = _ports([*extra, *holds], source.output.shape)
        ports = (*source.inputs, *tensors)
        unread = tuple(
            port
            for port, tensor in enumerate(ports)
            if tensor in holds or (port < len(source.inputs) and tensor not in inputs)
        )
        own = source.op.propagators(source)
        step = Step(primitive, work, None if own is None else (*own, *reads), source, unread)
        return [*self._nodes, derived(source, step, ports, source.outputs)]


def _ports(inputs: Sequence[Input], output: Shape) -> tuple[list[Tensor], list[Propagator | None]]:
    pairs = [
        (item, broadcast_read(item.shape, output)) if isinstance(item, Tensor) else item for item in inputs
    ]
    return [tensor for tensor, _ in pairs], [read for _, read in pairs]
