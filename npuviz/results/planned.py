"""A schedule that npuviz planned, as a result sees it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from npuviz.compiler.cascade.commands import emit_commands
from npuviz.compiler.cascade.schedule import Schedule, fix_cascade
from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.partition.network import Network
from npuviz.compiler.passes import PassManager, PassRecord, removed_by
from npuviz.compiler.pipeline import Compiled, compile_graph
from npuviz.compiler.program.commands import Program
from npuviz.compiler.program.layout import MemoryName
from npuviz.compiler.program.timeline import Timeline, time_commands
from npuviz.compiler.simulator.custom import Functions
from npuviz.compiler.simulator.debug import Debug
from npuviz.errors import NpuvizError, choose, numbered
from npuviz.formats import format_of
from npuviz.frozen import frozen
from npuviz.results import cascades, costs, memory_map, records
from npuviz.results.file_size import FileSizes
from npuviz.results.schedules import Computed, Execution, Keep, Runner
from npuviz.results.support import Support
from npuviz.results.table import Table
from npuviz.text.progress import Counted


@frozen(eq=False)
class Planned(Execution):
    compiled: Compiled
    file_sizes: FileSizes | None
    """None where the model does not end up as one file with its command streams."""
    schedule: Schedule
    fixed_steps: frozenset[int] = frozenset()
    """The steps whose stripes the user has chosen."""

    @property
    def sram_bytes(self) -> int:
        return self.schedule.sram_bytes

    @property
    def dram_bytes(self) -> int:
        return self._memory_bytes(self.schedule, "dram")

    @property
    def flash_bytes(self) -> int:
        return self._memory_bytes(self.schedule, "flash")

    @property
    def file_bytes(self) -> int:
        """An estimate of the compiled file, in whichever memory holds it."""
        return self.schedule.constants.size + self._beyond_constants(self.schedule)

    @property
    def npu_cycles(self) -> int:
        return self.schedule.cycles

    @cached_property
    def operators(self) -> Table[records.CostedOperator]:
        return costs.costed_operators(self.support, self.schedule, self.steps, self.host)

    @cached_property
    def cascades(self) -> Table[records.Cascade]:
        return cascades.list_cascades(self.schedule, self.fixed_steps)

    @cached_property
    def buffers(self) -> Table[records.Buffer]:
        listed, name = memory_map.list_buffers(self.schedule, self.compiled.graph), self._file_memory
        start = self.schedule.memory_bytes(name)
        if rest := self._memory_bytes(self.schedule, name) - start:
            label = "command streams and file structure" if self.file_sizes else "padding and gaps"
            last_step = len(self.schedule.plans) - 1
            return Table(
                [*listed, records.Buffer((label,), name, start, rest, 0, last_step, "constants", (), 0)]
            )
        return listed

    @cached_property
    def steps(self) -> Table[records.Step]:
        cascade_of_step = {cascade.step: cascade.id for cascade in self.cascades}
        return memory_map.list_steps(self.schedule, self.buffers, cascade_of_step)

    def walk(self, cascade: int) -> records.CascadeWalk:
        return cascades.walk_cascade(self.schedule, numbered("cascade", cascade, self.cascades))

    @cached_property
    def commands(self) -> Program:
        return emit_commands(self.schedule, self.compiled.graph)

    @cached_property
    def timeline(self) -> Timeline:
        return time_commands(self.commands, self.support.target)

    def runner(self, custom: Functions, stop_at_custom: bool) -> Runner:
        return _PlannedRunner(self, custom, stop_at_custom)

    @property
    def passes(self) -> tuple[PassRecord, ...]:
        return self.compiled.passes

    @property
    def networks(self) -> tuple[Network, ...]:
        return self.compiled.networks

    @property
    def frontier(self) -> Table[records.FrontierPoint]:
        return Table(map(self._point_of, self.compiled.frontier.schedules))

    @property
    def point(self) -> int | None:
        schedules = self.compiled.frontier.schedules
        return next((index for index, each in enumerate(schedules) if each is self.schedule), None)

    @property
    def unstriped(self) -> records.FrontierPoint:
        return self._point_of(self.compiled.frontier.unstriped)

    def picked(self, limit: int | None, smallest: bool) -> "Planned":
        return Planned(
            self.support, self.compiled, self.file_sizes, self.compiled.frontier.pick(limit, smallest)
        )

    def at_point(self, index: int) -> "Planned":
        schedule = numbered("frontier point", index, self.compiled.frontier.schedules)
        return Planned(self.support, self.compiled, self.file_sizes, schedule)

    def with_stripes(
        self, cascade: int, shape: Sequence[int] | int | None, buffering: str | None, weights: str | None
    ) -> "Planned":
        step = numbered("cascade", cascade, self.cascades).step
        schedule = fix_cascade(self.schedule, step, shape, buffering, weights)
        return replace(self, schedule=schedule, fixed_steps=self.fixed_steps | {step})

    @property
    def _file_memory(self) -> MemoryName:
        return self.support.target.memory.constants.name

    def _beyond_constants(self, schedule: Schedule) -> int:
        return self.file_sizes.beyond_constants(schedule) if self.file_sizes else 0

    @cached_property
    def _vendor_arena_bytes(self) -> int:
        estimate = self.support.target.memory.vendor_arena
        return estimate(self.compiled.graph) if estimate else 0

    def _memory_bytes(self, schedule: Schedule, name: MemoryName) -> int:
        memory = self.support.target.memory
        if name == "dram" and memory.vendor_arena:
            return max(schedule.memory_bytes(name), schedule.arena_start + self._vendor_arena_bytes)
        holds_file = name == self._file_memory
        return schedule.memory_bytes(name) + (self._beyond_constants(schedule) if holds_file else 0)

    def _point_of(self, schedule: Schedule) -> records.FrontierPoint:
        latency = schedule.cycles / self.support.target.clock_hz + self.host.seconds
        return records.FrontierPoint(
            schedule.sram_bytes, schedule.cycles, latency, self._memory_bytes(schedule, "dram")
        )


def plan(support: Support, skip_passes: Sequence[str]) -> Planned:
    """Search the whole frontier, and start from its smallest schedule."""
    compiled = compile_graph(support.checked, support.target, PassManager(skip_passes))
    file_sizes = None
    if support.target.runtime.npu_kernel:
        graph = support.model.graph
        file_sizes = FileSizes(compiled.graph, compiled.networks, format_of(graph).attached_bytes(graph))
    return Planned(support, compiled, file_sizes, compiled.frontier.schedules[0])


class _PlannedRunner:
    def __init__(self, planned: Planned, custom: Functions, stop_at_custom: bool) -> None:
        from npuviz.compiler.simulator.session import Session  # A report must start quickly.

        self._planned = planned
        self._graph = planned.compiled.graph
        self._session = Session(planned.commands, planned.support.target, custom, stop_at_custom)

    def reset(self) -> None:
        self._session.reset()

    def check_size(self, keep: Keep) -> None:
        self._session.check_size(self._kept(keep))

    def run(
        self, inputs: Sequence[Array], keep: Keep, check: bool, debug: Debug, progress: Counted
    ) -> Computed:
        graph, kept = self._graph, self._kept(keep)
        constant_outputs = [tensor for tensor in graph.outputs if tensor.is_constant]
        values, arena_bytes = self._session.run(
            dict(zip(graph.inputs, inputs, strict=True)), kept + constant_outputs, check, debug, progress
        )
        values = {tensor: self._as_declared(tensor, array) for tensor, array in values.items()}
        return Computed(
            outputs=[values.get(tensor) for tensor in graph.outputs],
            tensors={tensor.name: values[tensor] for tensor in kept},
            arena_bytes=arena_bytes,
            stopped_at=tuple(node.sources[0] for node in self._session.stops),
        )

    def _as_declared(self, tensor: Tensor, values: Array) -> Array:
        """What a chip computes in float16 comes back in the model's own type, as from its runtime."""
        own = self._planned.support.model.graph.tensors.get(tensor.name, tensor)
        return values.astype("float32") if (tensor.dtype, own.dtype) == ("float16", "float32") else values

    def _kept(self, keep: Keep) -> list[Tensor]:
        """Those asked for, and the inputs of the operators at which the run stops."""
        at_stops = [t for node in self._session.stops for t in node.runtime_inputs if self._is_recordable(t)]
        if isinstance(keep, bool):
            own = self._planned.support.graph.tensors if keep else {}
            named = [t for name, t in self._graph.tensors.items() if name in own and self._is_recordable(t)]
        else:
            named = [self._named(name) for name in ([keep] if isinstance(keep, str) else keep)]
        return named + at_stops

    def _is_recordable(self, tensor: Tensor) -> bool:
        return tensor in self._session.program.aliases and tensor not in self._session.missing

    def _named(self, name: str) -> Tensor:
        known = self._planned.support.graph.tensors | self._graph.tensors
        tensor = known[name if name in known else choose("tensor", name, known)]
        if tensor.is_constant or self._is_recordable(tensor):
            return tensor
        if removing := removed_by(self._planned.passes, tensor.name):
            raise NpuvizError(
                f"The pass {removing} removed the tensor {tensor.name!r}. "
                f"Compile with skip_passes=[{removing!r}] to keep it."
            )
        cause = "the run stops before it" if tensor in self._session.missing else "no memory ever holds it"
        raise NpuvizError(f"The tensor {tensor.name!r} cannot be kept: {cause}.")
