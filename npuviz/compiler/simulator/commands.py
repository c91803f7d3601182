"""The command stream: everything that the simulated hardware is told."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, overload

from npuviz.compiler.cascade.parts import Part
from npuviz.compiler.cascade.storage import LINEAR, Brick
from npuviz.compiler.cascade.weights import WeightStream
from npuviz.compiler.ir import Shape, Tensor
from npuviz.compiler.stripes import Region
from npuviz.compiler.targets.memory import MemoryName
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
    """NPU cycles, from the planner's cost model."""

    cycles: int
    ports: Mapping[str, int]
    mac: int = 0
    post: int = 0


class Command(NamedTuple):
    engine: Engine
    step: int
    part: Part
    reads: tuple[Operand, ...]
    """A DMA's source, or one for each of the part's reads and then its encoded weights."""
    writes: tuple[Operand, ...]
    cost: Cost | None
    """None on the CPU."""
    after: tuple[int, ...] = ()
    """Commands that must have finished. Besides that, each engine runs its own commands in order."""

    @property
    def title(self) -> str:
        node = self.part.node
        return f"{self.engine.upper()} {node.type}" + "".join(f" #{index}" for index in node.sources[:1])

    def __str__(self) -> str:
        reads, writes = (", ".join(map(str, operands)) for operands in (self.reads, self.writes))
        after = "  after " + ", ".join(map(str, self.after)) if self.after else ""
        return f"step {self.step}  {self.title}  {reads} -> {writes}{after}"


@frozen(eq=False)
class CommandStream(Sequence[Command]):
    """`print` lists it, one command a line."""

    commands: tuple[Command, ...]
    memory_bytes: Mapping[MemoryName, int]
    constants: Mapping[Operand, Tensor | WeightStream]
    inputs: Mapping[Tensor, Operand]
    """Where the model's inputs and state are put before the first command."""
    outputs: Mapping[Tensor, Operand]
    """Where its outputs and state are found after the last."""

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
