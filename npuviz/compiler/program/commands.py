"""Commands: everything that the hardware is told."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import Literal, NamedTuple, overload

from npuviz.compiler.ir import Array, Device, Node, Shape, Tensor
from npuviz.compiler.program.layout import LINEAR, Alias, Brick, MemoryName
from npuviz.compiler.program.weights import WeightStream
from npuviz.compiler.stripes import Region
from npuviz.frozen import frozen

Engine = Literal["dma", "compute", "cpu"]

_COMMANDS_IN_REPR = 12


class Site(NamedTuple):
    """An array in memory."""

    memory: MemoryName
    address: int
    shape: Shape
    brick: Brick = LINEAR
    wraps: bool = False
    """A rolling buffer: row r lies at r modulo its height."""


class Operand(NamedTuple):
    """A region of a tensor, and where it lies."""

    tensor: Tensor
    region: Region
    site: Site
    shift: tuple[int, ...]
    """Added to an index of the tensor, it gives the index in the site."""

    def __str__(self) -> str:
        site = self.site
        spans = ",".join(f"{span.start}:{span.stop}" for span in self.region)
        layout = "" if site.brick == LINEAR else " bricks " + "x".join(map(str, site.brick))
        ring = f" ring {site.shape[1]}" if site.wraps else ""
        return f"{self.tensor.name!r}[{spans}] @{site.memory}:{site.address:#x}{layout}{ring}"


class Cost(NamedTuple):
    """NPU cycles, from the target's cost model."""

    cycles: int
    ports: Mapping[str, int]
    mac: int = 0
    post: int = 0


@frozen(eq=False)
class Action:
    """The operation that a command works on. The commands for all its stripes share one."""

    type: str
    sources: tuple[int, ...]
    """The operators of the user's file that it stands for. The first does the work."""
    partition: int | None
    device: Device | None
    node: Node | None = None
    """Its arithmetic, and on the CPU its work. None where only an NPU's own registers describe it."""
    ports: tuple[int, ...] = ()
    """The node's port for each of a command's reads."""
    weights: WeightStream | None = None

    @classmethod
    def of(cls, node: Node, ports: tuple[int, ...] = (), weights: WeightStream | None = None) -> "Action":
        return cls(node.type, node.sources, node.partition, node.device, node, ports, weights)

    @cached_property
    def parameters(self) -> tuple[Array | None, ...]:
        """By port, the constants that are part of the command and not in memory."""
        assert self.node is not None
        ports = self.node.op.parameter_ports
        return tuple(t.data if t and port in ports else None for port, t in enumerate(self.node.inputs))


class Command(NamedTuple):
    engine: Engine
    step: int
    action: Action
    reads: tuple[Operand, ...]
    """A DMA's source, or one for each of the action's ports and then its encoded weights."""
    writes: tuple[Operand, ...]
    cost: Cost | None
    """None on the CPU."""
    after: tuple[int, ...] = ()
    """Commands that must have finished. Besides that, each engine runs its own commands in order."""
    block: Shape | None = None
    """The outputs that an NPU computes at a time: height, width and depth."""

    @property
    def title(self) -> str:
        action = self.action
        return f"{self.engine.upper()} {action.type}" + "".join(f" #{index}" for index in action.sources[:1])

    def __str__(self) -> str:
        reads, writes = (", ".join(map(str, operands)) for operands in (self.reads, self.writes))
        after = "  after " + ", ".join(map(str, self.after)) if self.after else ""
        return f"step {self.step}  {self.title}  {reads} -> {writes}{after}"


@frozen(eq=False)
class Program(Sequence[Command]):
    """`print` lists it, one command a line."""

    commands: tuple[Command, ...]
    memory_bytes: Mapping[MemoryName, int]
    constants: Mapping[Operand, Tensor | WeightStream] = field(default_factory=dict)
    inputs: Mapping[Tensor, Operand] = field(default_factory=dict)
    """Where the model's inputs and state are put before the first command."""
    outputs: Mapping[Tensor, Operand] = field(default_factory=dict)
    """Where its outputs and state are found after the last."""
    aliases: Mapping[Tensor, Alias] = field(default_factory=dict)
    """Every tensor that memory holds at some time, and the bytes that it shares with others."""
    handed_over: Mapping[Tensor, Operand] = field(default_factory=dict)
    """The tensors that the application, the CPU or another partition sees, each where it is first written."""
    arena_start: int = 0
    """Where the tensors begin in a memory that holds the constants too."""
    nodes: tuple[Node, ...] = ()
    """The operations in run order, with those that only rename bytes and so have no command."""

    def __len__(self) -> int:
        return len(self.commands)

    @overload
    def __getitem__(self, index: int) -> Command: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Command]: ...
    def __getitem__(self, index: int | slice) -> Command | Sequence[Command]:
        return self.commands[index]

    def __iter__(self) -> Iterator[Command]:
        return iter(self.commands)

    def __str__(self) -> str:
        return self._listing(len(self))

    def __repr__(self) -> str:
        rest = len(self) - _COMMANDS_IN_REPR
        return self._listing(_COMMANDS_IN_REPR) + (f"\n... and {rest} more" if rest > 0 else "")

    def _listing(self, count: int) -> str:
        return "\n".join(f"{index:>5}  {command}" for index, command in enumerate(self.commands[:count]))
