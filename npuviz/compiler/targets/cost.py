"""The one interface through which the planner and the simulator price work."""

import math
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from npuviz.compiler.ir import Array, Node, Shape, Tensor
from npuviz.compiler.ops.base import Work
from npuviz.compiler.targets.memory import Memory


def plane(shape: Shape) -> tuple[int, int, int]:
    """Any shape as rows, columns and channels: leading axes fold into the rows."""
    *leading, columns, channels = (1, 1, *shape)
    return math.prod(leading), columns, channels


def is_elementwise(work: Work | None) -> bool:
    return work is not None and work.kind in ("elementwise", "lookup")


def reads_all_channels(work: Work) -> bool:
    """Each output channel depends on the whole depth of the input."""
    return work.kind in ("convolution", "matrix") or (work.kind in ("reduce", "pool") and work.depth > 1)


class Access(NamedTuple):
    """Where an operand lies, and how."""

    memory: Memory
    bricked: bool


class StripeQuery(NamedTuple):
    """Stripes of one node's output that differ only in height. One query prices all the heights."""

    node: Node
    work: Work
    rows: Array
    columns: int
    channels: int
    inputs: tuple[Access | None, ...]
    """By port; None for weights, parameters and absent inputs."""
    output: Access
    weights: Memory | None
    """Where the encoded weights are read from while the stripe is computed."""
    weight_bytes: int
    """The encoded weights and biases of these channels."""
    block_depth: int | None = None
    """The only depth of block to try, where the weights have been encoded for one."""

    def operands(self) -> list[tuple[Tensor, Access]]:
        """The inputs that the hardware reads, the feature map first."""
        return [
            (self.node.input(port), access) for port, access in enumerate(self.inputs) if access is not None
        ]

    def result(self) -> Tensor:
        """The tensor written: the output, or the state of a node that has none."""
        node = self.node
        return node.output if node.outputs else node.input(node.op.state_ports[0])


class StripeCost(NamedTuple):
    """NPU cycles, as float arrays with one entry per height."""

    cycles: Array
    """The whole command, with its overhead. No other field exceeds it."""
    mac: Array
    post: Array
    ports: Mapping[str, Array]
    """How long each memory is kept busy, by name."""
    block: Array
    """The block configuration chosen: one row of (height, width, depth) per entry."""
    waiting: Mapping[str, Array] = {}
    """How long the command would take for a memory's latency alone. Other commands may use it meanwhile."""


class CostModel(Protocol):
    @property
    def macs_per_cycle(self) -> int: ...

    def stripe(self, query: StripeQuery) -> StripeCost:
        """One compute command, at the best block configuration."""

    def transfer(self, nbytes: Array, source: Memory, destination: Memory, bricked: bool) -> Array:
        """Cycles of one DMA command per entry. `bricked` marks an intermediate feature map."""
