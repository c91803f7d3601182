"""The one verdict: will a file that the user can get load and run within the limits given?

The report, exit codes, advice, sweeps, `build` and the explorer all read it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from npuviz import formats
from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.partition.precompiled import why_it_does_not_run
from npuviz.frozen import frozen
from npuviz.results.records import VelaFigures
from npuviz.results.request import Request
from npuviz.results.table import Table
from npuviz.text.labels import counted, operators_label
from npuviz.text.tables import paragraph
from npuviz.text.units import format_bytes, format_seconds

if TYPE_CHECKING:
    from npuviz.results.result import Result
    from npuviz.results.support import Support

Maker = Literal["npuviz", "vela", "rknn", "file"]

_BUILT_FOR = ("ethos-u55-", "ethos-u65-")
Status = Literal["met", "missed", "unknown"]
Unit = Literal["bytes", "seconds", "operators"]

FORMATS: dict[Unit, Callable[[Any], str]] = {
    "bytes": format_bytes,
    "seconds": format_seconds,
    "operators": lambda count: counted(count, "operator"),
}
TITLES = {"sram": "SRAM", "dram": "DRAM", "flash": "Flash", "latency": "Latency", "cpu_operators": "CPU"}
MEMORIES = ("sram", "dram", "flash")


@frozen(kw_only=True)
class Check:
    name: str
    """A key of `TITLES`, or "loads", "vela", or "baseline_" and a key of `TITLES`."""
    status: Status
    figure: float | None = None
    limit: float | None = None
    margin: float | None = None
    """The limit less the figure: negative where it is missed."""
    unit: Unit | None = None
    message: str
    operators: tuple[int, ...] = ()
    """Those that account for a miss."""

    _SHOWN = ("name", "status", "message")

    @property
    def met(self) -> bool | None:
        return None if self.status == "unknown" else self.status == "met"


@frozen(repr=False)
class Verdict:
    delivered_by: Maker | None
    """Who makes the file that was judged: "npuviz", "vela", "rknn" or, if it runs as it is, "file".

    None for a plan, which nothing turns into a file.
    """
    checks: Table[Check]
    """One for each limit that was given, and one for each thing that stops the model from loading."""
    notes: tuple[str, ...] = ()
    """What a reader of the checks should know, such as that a baseline is for another target."""

    @property
    def status(self) -> Status:
        statuses = {check.status for check in self.checks}
        return "missed" if "missed" in statuses else "unknown" if "unknown" in statuses else "met"

    @property
    def passed(self) -> bool:
        """Every check is met. The exit code is then 0."""
        return self.status == "met"

    @property
    def tick(self) -> bool | None:
        """True is a promise about a file. None where a check is unknown, and for a plan that misses none."""
        if self.status == "missed":
            return False
        return True if self.passed and self.delivered_by else None

    def __bool__(self) -> bool:
        return self.passed

    def check(self, name: str) -> Check | None:
        return next((check for check in self.checks if check.name == name), None)

    def with_checks(self, *checks: Check) -> Verdict:
        return replace(self, checks=Table((*self.checks, *checks)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "delivered_by": self.delivered_by,
            "checks": self.checks.to_dicts(),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        lines = [paragraph(check.message, f"  {check.status:<8}") for check in self.checks]
        lines += [paragraph(note, "  note    ") for note in self.notes]
        return "\n".join([f"Verdict: {self.status}, delivered by {self.delivered_by or 'nothing'}", *lines])


def judge(needs: Needs, request: Request) -> Verdict:
    failures = (
        Check(name="loads", status="missed", message=message, operators=operators)
        for message, operators in needs.failures
    )
    return Verdict(needs.delivered_by, Table((*failures, *_limits(needs, request))))


def figures(needs: Needs, request: Request) -> dict[str, float | None]:
    """What is held against each limit. A memory's figure has all that lies in it."""
    target = request.target
    weights = needs.flash_bytes if target.weights_in_sram else 0
    in_sram, in_dram = (0, needs.runtime_bytes) if target.memory.spills else (needs.runtime_bytes, 0)
    return {
        "sram": None if needs.sram_bytes is None or weights is None else needs.sram_bytes + weights + in_sram,
        "dram": None if needs.dram_bytes is None else needs.dram_bytes + in_dram,
        "flash": needs.flash_bytes,
        "latency": needs.latency_seconds,
        "cpu_operators": len(needs.cpu_operators),
    }


def _limits(needs: Needs, request: Request) -> Iterator[Check]:
    needed, board = figures(needs, request), request.target.board
    if (limit := request.sram_limit) is not None:
        # Where tensors can spill to DRAM, any compiler keeps within the chip's own SRAM.
        memory = request.target.memory
        is_own = memory.spills and limit >= (memory.default_budget or limit + 1)
        if needs.delivered_by not in (None, "rknn"):
            yield measure("sram", needed["sram"], limit, "bytes")
        elif not is_own:
            yield _planned("sram", needed["sram"], limit)
    for name, room in (("dram", board.dram_bytes if board else None), ("flash", request.flash_limit)):
        if room is not None:
            yield measure(name, needed[name], room, "bytes")
    if request.max_latency is not None:
        yield measure("latency", needed["latency"], request.max_latency, "seconds", needs.latency_is_partial)
    if request.max_cpu_operators is not None:
        count, most = len(needs.cpu_operators), request.max_cpu_operators
        yield measure("cpu_operators", count, most, "operators", operators=needs.cpu_operators)


def measure(
    name: str,
    figure: float | None,
    limit: float,
    unit: Unit,
    is_partial: bool = False,
    operators: tuple[int, ...] = (),
) -> Check:
    """A partial figure leaves something out: it can miss a limit, but it cannot meet one."""
    show, title = FORMATS[unit], TITLES[name]
    if figure is None or (is_partial and figure <= limit):
        known = "unknown" if figure is None else f"at least {show(figure)}, and the rest is unknown"
        message = f"{title}: {known}; the limit is {show(limit)}."
        return Check(name=name, status="unknown", figure=figure, limit=limit, unit=unit, message=message)
    margin = limit - figure
    outcome = (
        f"{show(margin)} to spare"
        if margin >= 0
        else f"{show(-margin)} too {'many' if operators else 'much'}"
    )
    return Check(
        name=name,
        status="met" if margin >= 0 else "missed",
        figure=figure,
        limit=limit,
        margin=margin,
        unit=unit,
        message=f"{title}: {show(figure)} of {show(limit)}, {outcome}.",
        operators=() if margin >= 0 else operators,
    )


def _planned(name: str, figure: float | None, limit: int) -> Check:
    """The vendor's compiler makes its own schedule, and may need much more than npuviz's plan."""
    if figure is not None and figure > limit:
        return measure(name, figure, limit, "bytes")
    message = (
        f"{TITLES[name]}: npuviz's plan needs {FORMATS['bytes'](figure)} of {format_bytes(limit)}, "
        "but the vendor's compiler may need more."
    )
    return Check(name=name, status="unknown", figure=figure, limit=limit, unit="bytes", message=message)


class LoadFailure(NamedTuple):
    message: str
    operators: tuple[int, ...] = ()


@frozen(kw_only=True)
class Needs:
    """A figure is None where it is unknown."""

    delivered_by: Maker | None
    """None for a plan, which nothing turns into a file."""
    failures: tuple[LoadFailure, ...]
    sram_bytes: int | None
    """Tensors and buffers, as compilers count them."""
    dram_bytes: int | None
    flash_bytes: int | None
    runtime_bytes: int
    """An estimate of what the runtime adds to the arena, in whichever memory that lies."""
    latency_seconds: float | None
    latency_is_partial: bool
    cpu_operators: tuple[int, ...]


def needs_of(result: Result) -> Needs:
    """Those of the first that applies: the file as it is, npuviz's build, the vendor's, or else the plan."""
    from npuviz.results.building import why_not_buildable  # It imports `Support`, which imports this.

    support, own = result.support, own_needs(result)
    if support.precompiled or runs_as_it_is(support):
        return _of_the_file(result, own)
    if result.execution.precompiled:
        return _with_scratch(replace(own, delivered_by="vela"), support)
    if why_not_buildable(support) is None:
        return replace(own_needs(as_built(result)), delivered_by="npuviz")
    if result.vela and result.vela.sram_bytes is not None:
        return vela_needs(result, result.vela)
    if (rknn := result.rknn) and rknn.loads is not None:
        return replace(
            own,
            delivered_by="rknn",
            failures=() if rknn.loads else tuple(load_failures(support, rknn.cpu_operators)) or _RKNN_FAILURE,
            latency_seconds=rknn.latency_seconds or own.latency_seconds,
            cpu_operators=own.cpu_operators if rknn.cpu_operators is None else rknn.cpu_operators,
        )
    return own


_RKNN_FAILURE = (LoadFailure("RKNN-Toolkit2 leaves a layer on the CPU that the runtime has no kernel for."),)


def as_built(result: Result) -> Result:
    """A build leaves to the CPU the few operators that the rules accept but npuviz cannot write."""
    from npuviz.results.building import unwritable_operators
    from npuviz.results.planned import Planned

    left = unwritable_operators(result.execution) if isinstance(result.execution, Planned) else {}
    return result.recompiled(cpu=(*result.request.cpu, *left)) if left else result


def own_needs(result: Result) -> Needs:
    """Of the result's own schedule, whether or not anything delivers it."""
    return Needs(
        delivered_by=None,
        failures=result.support.load_failures,
        sram_bytes=result.sram_bytes,
        dram_bytes=result.dram_bytes,
        flash_bytes=result.flash_bytes,
        runtime_bytes=result.support.bookkeeping_bytes,
        latency_seconds=result.latency_seconds,
        latency_is_partial=result.latency_is_partial,
        cpu_operators=tuple(row.index for row in result.support.operators if row.placement == "cpu"),
    )


def vela_needs(result: Result, vela: VelaFigures) -> Needs:
    """Vela does not time the CPU and the hand-overs, so those stay npuviz's estimates."""
    own = own_needs(result)
    on_cpu = own.cpu_operators if vela.cpu_operators is None else vela.cpu_operators
    cycles = (vela.npu_cycles or 0) - (result.npu_cycles or 0)
    needs = replace(
        own,
        delivered_by="vela",
        failures=tuple(load_failures(result.support, on_cpu)),
        sram_bytes=vela.sram_bytes,
        dram_bytes=vela.dram_bytes,
        flash_bytes=vela.flash_bytes,
        latency_seconds=(own.latency_seconds or 0) + cycles / result.target.clock_hz,
        cpu_operators=on_cpu,
    )
    return _with_scratch(needs, result.support)


def _with_scratch(needs: Needs, support: Support) -> Needs:
    """Vela leaves the CPU kernels' scratch to the runtime, which at worst puts it after everything else."""
    scratch = map(support.runtime.scratch_bytes, _nodes_of(support.graph, needs.cpu_operators))
    return replace(needs, runtime_bytes=needs.runtime_bytes + max(scratch, default=0))


def _of_the_file(result: Result, own: Needs) -> Needs:
    """The runtime places whatever the file's own plan leaves out."""
    graph, compiled = result.support.graph, result.support.precompiled
    in_flash = result.target.memory.constants.name == "flash"
    flash = (result.model.file_bytes if in_flash else None) or own.flash_bytes
    needs = replace(own, delivered_by="file", flash_bytes=flash)
    extents = compiled.tensors if compiled else {}
    offsets = {tensor: extents[name].offset for name, tensor in graph.tensors.items() if name in extents}
    placed = result.support.runtime.tensor_bytes(graph, offsets)
    if placed is None:
        return needs
    if compiled:
        more = max(placed - (compiled.arena_bytes or 0), 0)
        return replace(needs, runtime_bytes=needs.runtime_bytes + more)
    return needs if result.target.memory.spills else replace(needs, sram_bytes=placed)


def runs_as_it_is(support: Support) -> bool:
    """Nothing is for the NPU, so there is nothing to compile."""
    if support.is_synthetic or any(node.device == "npu" for node in support.graph.nodes):
        return False
    if support.runtime.links_kernels or support.runtime.npu_kernel:
        return formats.format_of(support.model.graph).is_tflite
    return not support.target.has_npu


def load_failures(support: Support, on_cpu: Collection[int] | None = None) -> Iterator[LoadFailure]:
    """All that is known to stop the model from loading. `on_cpu` is another compiler's placement."""
    graph, runtime = support.graph, support.runtime
    if graph.precompiled and (mismatch := why_it_does_not_run(graph.precompiled, support.target)):
        yield LoadFailure(mismatch, graph.precompiled.operators)
        return
    if runtime.links_kernels and not formats.format_of(support.model.graph).is_tflite:
        return  # It depends on the operators that a converter will choose.
    if on_cpu is None:
        on_cpu = {row.index for row in support.operators if row.placement == "cpu"}
    missing: dict[str, list[int]] = {}
    for node in _nodes_of(graph, on_cpu):
        if kernel := runtime.missing_kernel(node, graph.operators[node.sources[0]].type):
            missing.setdefault(kernel, []).append(node.sources[0])
    for node in (node for subgraph in graph.subgraphs for node in subgraph.nodes):
        if kernel := runtime.missing_kernel(node, node.type):
            missing.setdefault(kernel, [])
    if missing:
        listed = [f"{name} ({operators_label(found) or 'in a subgraph'})" for name, found in missing.items()]
        named = ", ".join(listed[:3]) + (f" and {len(listed) - 3} more" if len(listed) > 3 else "")
        indices = tuple(sorted({index for found in missing.values() for index in found}))
        yield LoadFailure(f"There is no CPU kernel in {runtime.name} for {named}.", indices)


def _nodes_of(graph: Graph, operators: Iterable[int]) -> list[Node]:
    wanted = set(operators)
    return [node for node in graph.nodes if wanted.intersection(node.sources[:1])]
