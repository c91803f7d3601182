"""The one interface through which a result learns how its model runs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import ClassVar, NamedTuple, NoReturn, Protocol

from npuviz.compiler.ir import Array, Precompiled, Shape
from npuviz.compiler.partition.network import Network
from npuviz.compiler.passes import PassRecord
from npuviz.compiler.program.commands import Program
from npuviz.compiler.program.timeline import Timeline, time_commands
from npuviz.compiler.simulator.custom import Functions
from npuviz.compiler.simulator.debug import Debug
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen
from npuviz.results import costs, records
from npuviz.results.support import Support
from npuviz.results.table import Table
from npuviz.text.progress import Counted

Keep = bool | str | Iterable[str]


@frozen
class Layer:
    """NPU operations in a compiled file that together make one tensor."""

    index: int
    """Its place among the layers and the CPU's operators, in run order. The explorer shows this number."""
    operator: int
    type: str
    fused: tuple[str, ...]
    """What else is done to its results before they reach memory."""
    output: str
    input_shape: Shape
    output_shape: Shape
    dtype: str
    kernel: tuple[int, int] | None
    stride: tuple[int, int] | None
    weight_bytes: int
    """As encoded, with the biases and scales."""
    macs: int
    operations: int
    stripes: int
    """The pieces in height and width. Each may take several operations, for slices of the depth."""
    cascade: int | None
    npu_cycles: int | None
    """None, like the rest, on a target that the file does not run on."""
    bound: str | None
    read_bytes: Mapping[str, int] | None
    written_bytes: Mapping[str, int] | None
    """Bus traffic by memory, with that of the DMAs which bring its weights."""

    _SHOWN: ClassVar[tuple[str, ...]] = (
        *("index", "type", "input_shape", "output_shape", "kernel", "weight_bytes", "stripes", "npu_cycles"),
    )


class Computed(NamedTuple):
    """What one run gives. The fields are those of `Run`."""

    outputs: list[Array | None]
    tensors: dict[str, Array]
    arena_bytes: int
    stopped_at: tuple[int, ...]


class Runner(Protocol):
    """Runs a model again and again, and keeps its state in between."""

    def reset(self) -> None: ...

    def check_size(self, keep: Keep) -> None:
        """Refuse a run that would be too large, before its inputs are made."""

    def run(
        self, inputs: Sequence[Array], keep: Keep, check: bool, debug: Debug, progress: Counted
    ) -> Computed: ...


@frozen(eq=False)
class Execution:
    """How a model runs on its target: figures, tables, commands and values.

    This class knows nothing but the file, as for code from a compiler whose format is closed. Its
    subclasses know a schedule: one that npuviz planned, or one that it read from a command stream.
    """

    support: Support
    remarks: tuple[str, ...] = field(default=(), kw_only=True)
    """Sentences to follow the explanation of the peak."""

    @property
    def precompiled(self) -> Precompiled | None:
        """The compiled file whose schedule this is; None for a plan of npuviz's."""
        return self.support.precompiled

    # Figures

    @property
    def sram_bytes(self) -> int | None:
        return self.support.precompiled.arena_bytes if self.support.precompiled else None

    @property
    def dram_bytes(self) -> int | None:
        return None

    @property
    def flash_bytes(self) -> int | None:
        return self.support.precompiled.weight_bytes if self.support.precompiled else None

    @property
    def npu_cycles(self) -> int | None:
        return None

    @cached_property
    def host(self) -> costs.HostTime:
        return costs.host_time(self.networks, self.support.target)

    # Tables

    @cached_property
    def operators(self) -> Table[records.CostedOperator]:
        return costs.uncosted_operators(self.support)

    @cached_property
    def layers(self) -> Table[Layer]:
        return Table()

    @cached_property
    def cascades(self) -> Table[records.Cascade]:
        return Table()

    @cached_property
    def buffers(self) -> Table[records.Buffer]:
        return Table()

    @cached_property
    def steps(self) -> Table[records.Step]:
        return Table()

    def walk(self, cascade: int) -> records.CascadeWalk:
        self._refuse()

    @cached_property
    def by_layer(self) -> "Execution":
        """For pictures: a compiled file with its layers as the operators. Any other is as it is."""
        return self

    # Commands and values

    @cached_property
    def commands(self) -> Program:
        self._refuse()

    @cached_property
    def timeline(self) -> Timeline:
        return time_commands((), self.support.target)

    @property
    def assumptions(self) -> tuple[str, ...]:
        """Sentences on what a simulation takes on trust, to be shown with its values."""
        return ()

    def runner(self, custom: Functions, stop_at_custom: bool) -> Runner:
        self._refuse()

    # What only the planner has

    @property
    def passes(self) -> tuple[PassRecord, ...]:
        return ()

    @property
    def networks(self) -> tuple[Network, ...]:
        return ()

    @property
    def frontier(self) -> Table[records.FrontierPoint]:
        return Table()

    @property
    def point(self) -> int | None:
        return None

    @property
    def unstriped(self) -> records.FrontierPoint | None:
        return None

    def picked(self, limit: int | None, smallest: bool) -> "Execution":
        """The fastest schedule within `limit`; the smallest if asked for, or if none fits."""
        return self

    def at_point(self, index: int) -> "Execution":
        self._refuse()

    def with_stripes(
        self, cascade: int, shape: Sequence[int] | int | None, buffering: str | None, weights: str | None
    ) -> "Execution":
        self._refuse()

    def _refuse(self) -> NoReturn:
        name = self.support.model.name
        raise NpuvizError(f"{name} is already compiled, so it has no schedule. Load the original.")
