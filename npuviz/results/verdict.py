"""The one verdict: will a file that the user can get load and run within the limits given?

The report, exit codes, advice, sweeps, `build` and the explorer all read it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal

from npuviz.frozen import frozen
from npuviz.results.needs import Maker, Needs
from npuviz.results.request import Request
from npuviz.results.table import Table
from npuviz.text.labels import counted, operators_label
from npuviz.text.tables import paragraph
from npuviz.text.units import format_bytes, format_seconds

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
    caveat: str | None = None
    """What a check that is met leaves out."""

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
        """True is a promise about a file. None for a plan, and where a check is unknown or has a caveat."""
        if self.status == "missed":
            return False
        is_whole = not any(check.caveat for check in self.checks)
        return True if self.passed and self.delivered_by and is_whole else None

    def __bool__(self) -> bool:
        return self.passed

    def check(self, name: str) -> Check | None:
        return next((check for check in self.checks if check.name == name), None)

    def misses(self, name: str) -> bool:
        return any(check.name == name and check.status == "missed" for check in self.checks)

    def with_checks(self, *checks: Check) -> "Verdict":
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
    return Verdict(needs.delivered_by, Table((*_loading(needs), *_limits(needs, request))), needs.notes)


def _loading(needs: Needs) -> Iterator[Check]:
    for message, operators in needs.failures:
        yield Check(name="loads", status="missed", message=message, operators=operators)
    if needs.malformed and not needs.failures:
        message = (
            f"It may not load: the tensors or options of {operators_label(needs.malformed)} "
            "do not suit the operator's type."
        )
        yield Check(name="loads", status="unknown", message=message, operators=needs.malformed)


def figures(needs: Needs, request: Request) -> dict[str, float | None]:
    """What is held against each limit. A memory's figure has all that lies in it."""
    target = request.target
    weights = needs.flash_bytes if target.weights_in_sram else 0
    in_sram, in_dram = (0, needs.runtime_bytes) if target.memory.spills else (needs.runtime_bytes, 0)
    return {
        "sram": None if needs.sram_bytes is None or weights is None else needs.sram_bytes + weights + in_sram,
        "dram": None if needs.dram_bytes is None else needs.dram_bytes + in_dram,
        "flash": needs.file_bytes or needs.flash_bytes,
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
            yield _sram(needs, request, limit)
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


def _sram(needs: Needs, request: Request, limit: int) -> Check:
    whole = measure("sram", figures(needs, request)["sram"], limit, "bytes")
    if whole.met or not needs.budget_is_for_tensors or whole.margin is None:
        return whole
    tensors = measure("sram", figures(replace(needs, runtime_bytes=0), request)["sram"], limit, "bytes")
    if not tensors.met:
        return whole
    caveat = (
        f"the arena must be about {format_bytes(int(-whole.margin))} larger, for the runtime's bookkeeping"
    )
    return replace(tensors, message=f"{tensors.message.removesuffix('.')}, but {caveat}.", caveat=caveat)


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
    outcome = f"{show(margin)} to spare" if margin >= 0 else f"{show(-margin)} too much"
    against = f"; the limit is {limit}" if unit == "operators" else f" of {show(limit)}, {outcome}"
    return Check(
        name=name,
        status="met" if margin >= 0 else "missed",
        figure=figure,
        limit=limit,
        margin=margin,
        unit=unit,
        message=f"{title}: {show(figure)}{against}.",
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
