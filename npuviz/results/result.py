"""A compiled model: one schedule, picked from the frontier."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from npuviz.compiler.cascade.fixing import fix_cascade
from npuviz.compiler.cascade.schedule import Schedule
from npuviz.compiler.ir import Precompiled
from npuviz.compiler.partition.network import Network
from npuviz.compiler.passes import PassManager, PassRecord
from npuviz.compiler.pipeline import Compiled, compile_graph
from npuviz.compiler.simulator.commands import CommandStream
from npuviz.compiler.simulator.custom import Functions
from npuviz.compiler.simulator.emit import emit_commands
from npuviz.compiler.simulator.inputs import Inputs
from npuviz.compiler.simulator.timeline import Timeline
from npuviz.compiler.simulator.timing import time_commands
from npuviz.compiler.targets.target import Target
from npuviz.errors import NpuvizError, choose, numbered
from npuviz.formats import write_atomically
from npuviz.frozen import frozen
from npuviz.results import cascades, costs, display, memory_map, records
from npuviz.results.explanation import explain
from npuviz.results.model import Model, ModelSource, Path
from npuviz.results.simulation import Run, Simulator
from npuviz.results.support import Pins, Support, check_with
from npuviz.results.table import Table, plain
from npuviz.units import parse_size

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Size = int | float | str | None

_FIGURES = (
    "budget_bytes",
    "fits",
    "sram_bytes",
    "dram_bytes",
    "flash_bytes",
    "npu_cycles",
    "latency_seconds",
)
_TABLES = ("operators", "partitions", "cascades", "steps", "buffers", "frontier")


@frozen(eq=False, repr=False)
class Result(display.Explorable):
    """In a file that is already compiled, what cannot be read from it is None or empty."""

    support: Support
    optimise: str
    budget_bytes: int | None
    _compiled: Compiled
    _skip_passes: tuple[str, ...]
    _schedule: Schedule | None = None
    _fixed_steps: frozenset[int] = frozenset()
    vela: records.VelaFigures | None = None

    @property
    def model(self) -> Model:
        return self.support.model

    @property
    def target(self) -> Target:
        return self.support.target

    @property
    def precompiled(self) -> Precompiled | None:
        return self.support.precompiled

    @property
    def passes(self) -> tuple[PassRecord, ...]:
        return self._compiled.passes

    @property
    def networks(self) -> tuple[Network, ...]:
        return self._compiled.networks

    @property
    def notes(self) -> tuple[str, ...]:
        unknown = ", ".join(f"#{index}" for index in self._host.unknown[:8])
        more = " and others" if len(self._host.unknown) > 8 else ""
        partial = f"The latency leaves out the CPU operators whose time is unknown: {unknown}{more}."
        return (*self.support.notes, *([partial] if unknown else []))

    # Figures

    @property
    def sram_bytes(self) -> int | None:
        return self.precompiled.arena_bytes if self.precompiled else self._scheduled.sram_bytes

    @property
    def dram_bytes(self) -> int | None:
        return None if self.precompiled else self._scheduled.memory_bytes("dram")

    @property
    def flash_bytes(self) -> int | None:
        return self.precompiled.weight_bytes if self.precompiled else self._scheduled.memory_bytes("flash")

    @property
    def fits(self) -> bool | None:
        """Whether npuviz's schedule is within the budget. The vendor's compiler may need more."""
        if self._limit is None:
            return True
        return None if self.sram_bytes is None else self.sram_bytes <= self._limit

    @property
    def npu_cycles(self) -> int | None:
        return None if self.precompiled else self._scheduled.cycles

    @property
    def latency_seconds(self) -> float | None:
        return None if self.precompiled else self._point_of(self._scheduled).latency_seconds

    @property
    def latency_is_partial(self) -> bool:
        return bool(self._host.unknown)

    # Tables

    @cached_property
    def operators(self) -> Table[records.CostedOperator]:
        if self._schedule is None:
            return costs.uncosted_operators(self.support)
        return costs.costed_operators(self.support, self._schedule, self.steps, self._host)

    @property
    def partitions(self) -> Table[records.Partition]:
        return self.support.partitions

    @cached_property
    def cascades(self) -> Table[records.Cascade]:
        return cascades.list_cascades(self._schedule, self._fixed_steps) if self._schedule else Table()

    @cached_property
    def buffers(self) -> Table[records.Buffer]:
        return memory_map.list_buffers(self._schedule, self._compiled.graph) if self._schedule else Table()

    @cached_property
    def steps(self) -> Table[records.Step]:
        cascade_of_step = {cascade.step: cascade.id for cascade in self.cascades}
        return (
            memory_map.list_steps(self._schedule, self.buffers, cascade_of_step)
            if self._schedule
            else Table()
        )

    @cached_property
    def frontier(self) -> Table[records.FrontierPoint]:
        return Table(map(self._point_of, self._schedules))

    @property
    def point(self) -> int | None:
        """This schedule's index in `frontier`; None if the user has fixed a cascade."""
        return next(
            (index for index, schedule in enumerate(self._schedules) if schedule is self._schedule), None
        )

    @property
    def unstriped(self) -> records.FrontierPoint | None:
        """Every operator whole, one after the other."""
        frontier = self._compiled.frontier
        return self._point_of(frontier.unstriped) if frontier else None

    @cached_property
    def peak(self) -> records.Peak | None:
        over = 0 if self._limit is None else max((self.sram_bytes or 0) - self._limit, 0)
        return memory_map.find_peak(self.steps, self.buffers, over)

    @property
    def explanation(self) -> tuple[str, ...]:
        if self.peak is None:
            return ()
        return explain(
            self.peak, self._scheduled.sram_bytes, self.support.operators, self._limit, self.point == 0
        )

    def walk(self, cascade: int) -> records.CascadeWalk:
        """A cascade's tensors, parts and stripes, in run order."""
        return cascades.walk_cascade(self._scheduled, numbered("cascade", cascade, self.cascades))

    # Other schedules

    def with_sram(self, sram: Size) -> "Result":
        """Pick again from the frontier. None is the target's default budget."""
        return replace(self, budget_bytes=_budget(sram, self.target))._picked()

    def with_optimise(self, optimise: str) -> "Result":
        return replace(self, optimise=parse_goal(optimise))._picked()

    def at_point(self, index: int) -> "Result":
        """Adopt a point of the frontier, whether or not it is within the budget."""
        return replace(
            self, _schedule=numbered("frontier point", index, self._schedules), _fixed_steps=frozenset()
        )

    def with_stripes(
        self,
        cascade: int,
        stripe_shape: Sequence[int] | int | None = None,
        buffering: str | None = None,
        weights: str | None = None,
    ) -> "Result":
        """Fix a cascade's stripe shape (or only its height) and buffering, and have that costed."""
        step = numbered("cascade", cascade, self.cascades).step
        schedule = fix_cascade(self._scheduled, step, stripe_shape, buffering, weights)
        return replace(self, _schedule=schedule, _fixed_steps=self._fixed_steps | {step})

    def recompiled(self, **changes: Any) -> "Result":
        """Compile again, with some of `compile`'s arguments changed."""
        return compile(changes.pop("model", self.model), **(self._options | changes))

    # Simulation

    @cached_property
    def commands(self) -> CommandStream:
        return emit_commands(self._scheduled, self._compiled.graph)

    @cached_property
    def timeline(self) -> Timeline:
        return time_commands(self.commands if self._schedule else (), self.target)

    def simulator(self, custom: Functions | None = None, stop_at_custom: bool = False) -> Simulator:
        return Simulator(self, custom, stop_at_custom)

    def simulate(
        self,
        inputs: Inputs = None,
        *,
        custom: Functions | None = None,
        stop_at_custom: bool = False,
        **options: Any,
    ) -> Run:
        """One run from the model's first state. The options are those of `Simulator.run`."""
        return self.simulator(custom, stop_at_custom).run(inputs, **options)

    # Output

    def to_dict(self) -> dict[str, Any]:
        """The report that docs/report.md describes."""
        extras = ("optimise", "latency_is_partial", "notes", "explanation", "peak")
        asked_for = ("vela",) if self.vela else ()
        keys = (*_FIGURES, *extras, *_TABLES, *asked_for)
        return self.support.to_dict() | {key: plain(getattr(self, key)) for key in keys}

    def plot(self, view: str = "graph", ax: "Axes | None" = None, **options: Any) -> "Figure":
        """The graph, memory, timeline, stripes or tradeoff view as a figure. Stripes takes `cascade=`."""
        return display.figure(view, self, ax, **options)

    def save_html(self, path: Path) -> None:
        """The explorer as one file that needs neither Python nor a network."""
        write_atomically(path, display.html_text(self).encode())

    def save_json(self, path: Path) -> None:
        write_atomically(path, display.json_text(self).encode())

    def save_csv(self, path: Path, table: str = "operators") -> None:
        # The byte order mark makes spreadsheets read the names as UTF-8.
        text = display.csv_text(getattr(self, choose("table", table, _TABLES)), self.notes)
        write_atomically(path, text.encode("utf-8-sig"))

    def save_trace(self, path: Path) -> None:
        """The timeline as a Chrome trace, which Perfetto opens."""
        write_atomically(path, display.trace_text(self).encode())

    @property
    def _options(self) -> dict[str, Any]:
        """The arguments of `compile`, after the model, that give this result."""
        is_default = self.budget_bytes == self.target.memory.default_budget
        return {
            "target": self.target,
            "sram": None if is_default else self.budget_bytes,
            "optimise": self.optimise,
            "cpu": self.support.cpu,
            "quantise": self.support.quantise,
            "skip_passes": self._skip_passes,
        }

    @property
    def _schedules(self) -> tuple[Schedule, ...]:
        return self._compiled.frontier.schedules if self._compiled.frontier else ()

    @property
    def _scheduled(self) -> Schedule:
        if self._schedule is None:
            raise NpuvizError(
                f"{self.model.name} is already compiled, so it has no schedule. Load the original."
            )
        return self._schedule

    @property
    def _limit(self) -> int | None:
        """What `fits` is judged against: a budget cannot give a chip more SRAM than it has."""
        return min(filter(None, (self.budget_bytes, self.target.memory.capacity)), default=None)

    @cached_property
    def _host(self) -> costs.HostTime:
        return costs.host_time(self.networks, self.target)

    def _point_of(self, schedule: Schedule) -> records.FrontierPoint:
        latency = schedule.cycles / self.target.clock_hz + self._host.seconds
        return records.FrontierPoint(
            schedule.sram_bytes, schedule.cycles, latency, schedule.memory_bytes("dram")
        )

    def _picked(self) -> "Result":
        frontier = self._compiled.frontier
        schedule = frontier.pick(self._limit, smallest=self.optimise == "size") if frontier else None
        return replace(self, _schedule=schedule, _fixed_steps=frozenset(), vela=None)


def compile(
    model: ModelSource,
    target: Target | str,
    sram: Size = None,
    optimise: str = "performance",
    *,
    cpu: Pins = (),
    quantise: str | None = None,
    skip_passes: str | Iterable[str] = (),
) -> Result:
    """Search the whole frontier, then pick the fastest schedule within `sram`, or the smallest for "size".

    A budget that is too low gives the smallest schedule, and `fits` is false.
    """
    goal, manager = parse_goal(optimise), PassManager(skip_passes)
    budget = None if sram is None else parse_size(sram)
    support = check_with(manager, model, target, cpu, quantise)
    compiled = compile_graph(support._checked, support.target, manager)
    return Result(support, goal, None, compiled, tuple(sorted(manager.skip))).with_sram(budget)


def parse_goal(optimise: str) -> str:
    return choose("goal", optimise, ("performance", "size"))


def _budget(sram: Size, target: Target) -> int | None:
    return target.memory.default_budget if sram is None else parse_size(sram)
