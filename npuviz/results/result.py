"""A compiled model: one schedule, picked from the frontier."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

from npuviz.compiler.ir import Precompiled
from npuviz.compiler.partition.network import Network
from npuviz.compiler.passes import PassManager, PassRecord
from npuviz.compiler.program.commands import Program
from npuviz.compiler.program.timeline import Timeline
from npuviz.compiler.simulator.custom import Functions
from npuviz.compiler.simulator.inputs import Inputs
from npuviz.compiler.targets.target import Target
from npuviz.errors import choose
from npuviz.formats import refuse_to_overwrite, write_atomically
from npuviz.frozen import frozen
from npuviz.results import display, memory_map, records
from npuviz.results.binaries.targets import target_for
from npuviz.results.explanation import explain
from npuviz.results.model import Model, ModelSource, Path, as_model
from npuviz.results.needs import Needs, needs_of, own_needs
from npuviz.results.planned import plan
from npuviz.results.request import Pins, Request, Size, make_request, parse_goal
from npuviz.results.schedules import Execution, Layer
from npuviz.results.simulation import Run, Simulator
from npuviz.results.support import Support, check_request
from npuviz.results.table import Table, plain
from npuviz.results.verdict import MEMORIES, Verdict, judge
from npuviz.text.units import parse_size

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FIGURES = (
    "budget_bytes",
    "fits",
    "sram_bytes",
    "dram_bytes",
    "flash_bytes",
    "npu_cycles",
    "latency_seconds",
)
_TABLES = ("operators", "layers", "partitions", "cascades", "steps", "buffers", "frontier")


@frozen(eq=False, repr=False)
class Result(display.Explorable):
    """In a file that is already compiled, what cannot be read from it is None or empty."""

    request: Request
    execution: Execution
    vela: records.VelaFigures | None = None
    rknn: records.RknnFigures | None = None

    @property
    def support(self) -> Support:
        return self.execution.support

    @property
    def optimise(self) -> str:
        return self.request.goal

    @property
    def budget_bytes(self) -> int | None:
        return self.request.budget

    @property
    def sram_limit(self) -> int | None:
        return self.request.sram_limit

    @property
    def tensor_limit(self) -> int | None:
        """What is left of the SRAM for the schedule, after the runtime's bookkeeping and any weights."""
        if self.sram_limit is None:
            return None
        runtime = 0 if self.target.memory.spills else self.support.bookkeeping_bytes
        weights = (self.flash_bytes or 0) if self.target.weights_in_sram else 0
        return max(self.sram_limit - runtime - weights, 0)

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
    def compiled_for(self) -> str | None:
        """The NPU that a compiled file is for; None for a source model."""
        return self.execution.precompiled.npu if self.execution.precompiled else None

    @property
    def passes(self) -> tuple[PassRecord, ...]:
        return self.execution.passes

    @property
    def networks(self) -> tuple[Network, ...]:
        return self.execution.networks

    @property
    def notes(self) -> tuple[str, ...]:
        unknown = ", ".join(f"#{index}" for index in self.execution.host.unknown[:8])
        more = " and others" if len(self.execution.host.unknown) > 8 else ""
        partial = f"The latency leaves out the CPU operators whose time is unknown: {unknown}{more}."
        return (*self.support.notes, *([partial] if unknown else []))

    # Figures

    @property
    def sram_bytes(self) -> int | None:
        return self.execution.sram_bytes

    @property
    def dram_bytes(self) -> int | None:
        return self.execution.dram_bytes

    @property
    def flash_bytes(self) -> int | None:
        return self.execution.flash_bytes

    @property
    def fits(self) -> bool | None:
        """Whether this schedule loads and is within the budget, be there a file for it or not.

        `verdict` is about the file that can be had. Only on a board does this count the runtime's
        bookkeeping and the other memories too.
        """
        needs, on_board = replace(own_needs(self), delivered_by="npuviz"), self.target.board is not None
        verdict = judge(needs if on_board else replace(needs, runtime_bytes=0), self.request)
        names = ("loads", *MEMORIES) if on_board else ("loads", "sram")
        return Verdict("npuviz", Table(check for check in verdict.checks if check.name in names)).tick

    @cached_property
    def needs(self) -> Needs:
        return needs_of(self)

    @cached_property
    def verdict(self) -> Verdict:
        """Whether a file that can be had will load and run within the limits given."""
        return judge(self.needs, self.request)

    @property
    def npu_cycles(self) -> int | None:
        return self.execution.npu_cycles

    @property
    def latency_seconds(self) -> float | None:
        cycles = self.npu_cycles
        return None if cycles is None else cycles / self.target.clock_hz + self.execution.host.seconds

    @property
    def latency_is_partial(self) -> bool:
        return bool(self.execution.host.unknown)

    # Tables

    @property
    def operators(self) -> Table[records.CostedOperator]:
        return self.execution.operators

    @property
    def layers(self) -> Table[Layer]:
        """Those found in a compiled file's command streams; empty for a plan of npuviz's."""
        return self.execution.layers

    @property
    def partitions(self) -> Table[records.Partition]:
        return self.support.partitions

    @property
    def cascades(self) -> Table[records.Cascade]:
        return self.execution.cascades

    @property
    def buffers(self) -> Table[records.Buffer]:
        return self.execution.buffers

    @property
    def steps(self) -> Table[records.Step]:
        return self.execution.steps

    @cached_property
    def frontier(self) -> Table[records.FrontierPoint]:
        return self.execution.frontier

    @property
    def point(self) -> int | None:
        """This schedule's index in `frontier`; None if the user has fixed a cascade."""
        return self.execution.point

    @property
    def unstriped(self) -> records.FrontierPoint | None:
        """Every operator whole, one after the other."""
        return self.execution.unstriped

    @cached_property
    def peak(self) -> records.Peak | None:
        over = 0 if self.sram_limit is None else max((self.sram_bytes or 0) - self.sram_limit, 0)
        return memory_map.find_peak(self.steps, self.buffers, over)

    @cached_property
    def by_layer(self) -> "Result":
        """A compiled file with its layers in place of its operators. Any other result is itself."""
        execution = self.execution.by_layer
        return self if execution is self.execution else replace(self, execution=execution)

    @property
    def explanation(self) -> tuple[str, ...]:
        return (*explain(self.by_layer, is_layers=self.by_layer is not self), *self.execution.remarks)

    def walk(self, cascade: int) -> records.CascadeWalk:
        """A cascade's tensors, parts and stripes, in run order."""
        return self.execution.walk(cascade)

    # Other schedules

    def with_sram(self, sram: Size) -> "Result":
        """Pick again from the frontier. None is the target's default budget."""
        return self._asking(replace(self.request, sram=None if sram is None else parse_size(sram)), sram)

    def with_optimise(self, optimise: str) -> "Result":
        return self._asking(replace(self.request, optimise=parse_goal(optimise)))

    def at_point(self, index: int) -> "Result":
        """Adopt a point of the frontier, whether or not it is within the budget."""
        return replace(self, execution=self.execution.at_point(index))

    def with_stripes(
        self,
        cascade: int,
        stripe_shape: Sequence[int] | int | None = None,
        buffering: str | None = None,
        weights: str | None = None,
    ) -> "Result":
        """Fix a cascade's stripe shape (or only its height) and buffering, and have that costed."""
        return replace(self, execution=self.execution.with_stripes(cascade, stripe_shape, buffering, weights))

    def recompiled(self, **changes: Any) -> "Result":
        """Compile again, with some of `compile`'s arguments changed."""
        return compile(changes.pop("model", self.model), **(self.request.arguments | changes))

    # Simulation

    @property
    def commands(self) -> Program:
        return self.execution.commands

    @property
    def timeline(self) -> Timeline:
        return self.execution.timeline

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

    def build(self, verify: bool = True, *, self_test: bool = False) -> Model:
        """This schedule as a compiled model, for TFLite Micro and Arm's driver. `save` writes it."""
        from npuviz.results.building.build import build

        return build(self, verify, self_test)

    def to_dict(self) -> dict[str, Any]:
        """The report that docs/report.md describes."""
        extras = ("compiled_for", "optimise", "latency_is_partial", "notes", "explanation", "peak")
        asked_for = [name for name in ("vela", "rknn") if getattr(self, name)]
        keys = (*_FIGURES, *extras, *_TABLES, *asked_for)
        judged = {"verdict": self.verdict.to_dict(), "runtime_bytes": self.needs.runtime_bytes}
        return self.support.to_dict() | judged | {key: plain(getattr(self, key)) for key in keys}

    def plot(self, view: str = "graph", ax: "Axes | None" = None, **options: Any) -> "Figure":
        """The graph, memory, timeline, stripes or tradeoff view as a figure. Stripes takes `cascade=`."""
        return display.figure(view, self, ax, **options)

    def save_html(self, path: Path, *, values: Any = None) -> None:
        """The explorer as one file that needs neither Python nor a network.

        Give a report of `quantisation_error` as `values` to put it, and its input, in the page.
        """
        self._save(path, display.html_text(self, values).encode())

    def save_json(self, path: Path) -> None:
        self._save(path, display.json_text(self).encode())

    def save_csv(self, path: Path, table: str = "operators") -> None:
        # The byte order mark makes spreadsheets read the names as UTF-8.
        text = display.csv_text(getattr(self, choose("table", table, _TABLES)), self.notes)
        self._save(path, text.encode("utf-8-sig"))

    def save_trace(self, path: Path) -> None:
        """The timeline as a Chrome trace, which Perfetto opens."""
        self._save(path, display.trace_text(self).encode())

    @property
    def input_paths(self) -> tuple[str, ...]:
        """The files that this result was made from."""
        config: Any = self.target.parameters.get("config") or ()
        configs = (config,) if isinstance(config, str) else config
        return (*self.model.paths, *configs, *filter(None, [self.target.file]))

    def _save(self, path: Path, contents: bytes) -> None:
        refuse_to_overwrite(path, self.input_paths)
        write_atomically(path, contents)

    def _asking(self, request: Request, sram: Size = None) -> "Result":
        """The same frontier under another budget or goal. `sram` is the budget as it was given."""
        unpicked, smallest = Result(request, self.execution, rknn=self.rknn), request.goal == "size"
        if request.sram_limit is not None and self.target.weights_in_sram and self.frontier:
            # The command stream lies in SRAM too, and each schedule has its own.
            points = range(len(self.frontier))
            candidates = map(unpicked.at_point, points if smallest else reversed(points))
            fitting = (each for each in candidates if (each.sram_bytes or 0) <= (each.tensor_limit or 0))
            confirmed = (each for each in fitting if not each.verdict.misses("sram"))
            return next(confirmed, None) or unpicked.at_point(0)
        # A point's own figure, given back as the budget, asks for that point.
        is_a_point = isinstance(sram, Integral) and any(point.sram_bytes == sram for point in self.frontier)
        # Where the bookkeeping alone is over a bare NPU's budget, leaving room for it is pointless.
        is_hopeless = unpicked.tensor_limit == 0 and not self.target.board
        limit = request.sram_limit if is_a_point or is_hopeless else unpicked.tensor_limit
        return replace(unpicked, execution=self.execution.picked(limit, smallest))


def compile(
    model: ModelSource,
    target: Target | str | None = None,
    sram: Size = None,
    optimise: str | None = None,
    *,
    cpu: Pins = (),
    quantise: str | None = None,
    skip_passes: str | Iterable[str] = (),
    flash: Size = None,
    max_latency: float | str | None = None,
    max_cpu_operators: int | None = None,
) -> Result:
    """Search the whole frontier, then pick the fastest schedule within `sram`, or the smallest for "size".

    A budget that is too low gives the smallest schedule, and `fits` is false. `flash`, `max_latency` and
    `max_cpu_operators` are limits for `verdict`, and do not change the schedule.
    """
    model = as_model(model)
    skipped = PassManager(skip_passes).skip
    request = make_request(
        target_for(model, target),
        sram,
        optimise,
        cpu,
        quantise,
        skipped,
        flash,
        max_latency,
        max_cpu_operators,
    )
    support = check_request(model, request)
    if support.precompiled:
        from npuviz.results.binaries.execution import read_execution

        execution = read_execution(support)
    else:
        execution = plan(support, request.skip_passes)
    return Result(request, execution)._asking(request, sram)
