"""A finished sweep, and the questions that it answers."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from npuviz.analysis.commands import changed_options
from npuviz.analysis.edits.resolution import Resolution, parse_resolution
from npuviz.analysis.edits.rewiring import shape_text
from npuviz.analysis.phrases import ESTIMATES, latency_text, other_memories
from npuviz.analysis.sweeps.cases import SweepRow, subject
from npuviz.compiler.targets import Target
from npuviz.errors import NpuvizError, choose
from npuviz.frozen import frozen
from npuviz.results import Table, display
from npuviz.results.building import UNTESTED_ON_HARDWARE
from npuviz.text.tables import Grid, page_html, page_text, paragraph
from npuviz.text.units import format_bytes, format_seconds, parse_latency

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FOOTNOTE = f"{ESTIMATES} SRAM is that of npuviz's schedule, or of a compiled file's own."

_NO_BYTES = format_bytes(0)


@frozen(eq=False, repr=False)
class Sweep:
    table: Table[SweepRow]
    """A row for each model, size, target and budget, in that order."""
    _targets: Mapping[str, Target]

    def smallest_npu(
        self, latency: float | str, model: str | None = None, size: Resolution | None = None
    ) -> str | None:
        """The target with the fewest MAC units on which every model fits and meets `latency`, or None.

        `model` and `size` narrow the question to those rows. A latency that is partly unknown meets nothing.
        """
        return next(iter(self.meeting(latency, model, size)), None)

    def meeting(
        self, latency: float | str, model: str | None = None, size: Resolution | None = None
    ) -> list[str]:
        """Every target that `smallest_npu` could name, the smallest first."""
        seconds, rows = parse_latency(latency), list(self.table)
        if model is not None:
            name = choose("model", model, [row.model for row in rows])
            rows = [row for row in rows if row.model == name]
        if size is not None:
            sides = shape_text(parse_resolution(size))
            if not (rows := [row for row in rows if row.size == sides]):
                raise NpuvizError(f"This sweep has no rows at {sides}. Add it to `sizes`.")
        passes = [{row.target for row in self._meeting(group, seconds)} for group in grouped(rows).values()]
        common = [label for label in self._targets if all(label in each for each in passes)]
        return sorted(common, key=self._npu_size)

    def verdict(self, latency: float | str) -> str:
        """For each model and size, the smallest NPU and budget that meet `latency`, or what comes closest."""
        answers = self._answers(parse_latency(latency))
        return "\n".join(
            paragraph(line, rest="  ") for line in (*answers, *self._systems(), *_notes(self.table))
        )

    def to_dict(self) -> dict[str, Any]:
        options = {label: dict(target.parameters) for label, target in self._targets.items()}
        targets = json.loads(json.dumps(options, default=str))
        return {"rows": self.table.to_dicts(), "targets": targets}

    def plot(self, latency: float | str | None = None, ax: "Axes | None" = None) -> "Figure":
        """SRAM against latency for every row, with `latency` as a line."""
        return display.figure("sweep", self, ax, deadline=None if latency is None else parse_latency(latency))

    def __repr__(self) -> str:
        return page_text(_page(self.table, self._systems()))

    def _repr_html_(self) -> str:
        return page_html(_page(self.table, self._systems()))

    def _systems(self) -> list[str]:
        """The clock and the memories decide a latency as much as the NPU does."""
        users: dict[str, list[str]] = {}
        for label, target in self._targets.items():
            if system := _system_text(target):
                users.setdefault(system, []).append(label)
        return [f"System of {', '.join(labels)}: {system}." for system, labels in users.items()]

    def _npu_size(self, label: str) -> tuple[float, float]:
        return self._targets[label].cost.macs_per_cycle, self._targets[label].clock_hz

    def _timed(self, rows: Sequence[SweepRow]) -> list[SweepRow]:
        return [row for row in rows if self._targets[row.target].has_npu and row.latency_seconds is not None]

    def _meeting(self, rows: Sequence[SweepRow], seconds: float) -> list[SweepRow]:
        known = [row for row in self._timed(rows) if row.status == "met" and not row.latency_is_partial]
        return [row for row in known if (row.latency_seconds or 0) <= seconds]

    def _answers(self, seconds: float) -> list[str]:
        return [f"{name}: {self._answer(rows, seconds)}" for name, rows in grouped(self.table).items()]

    def _answer(self, rows: Sequence[SweepRow], seconds: float) -> str:
        limit, timed = format_seconds(seconds), self._timed(rows)
        unjudged = [row for row in timed if row.status == "unknown" and (row.latency_seconds or 0) <= seconds]
        if meeting := self._meeting(rows, seconds):
            best = min(meeting, key=lambda row: (self._npu_size(row.target), row.budget_bytes or math.inf))
            answer = f"the smallest NPU that meets {limit} is {_outcome(best)}. {best.reason or ''}".rstrip()
            others = sorted(
                {row.target: None for row in meeting if row.target != best.target}, key=self._npu_size
            )
            with_files = {row.target for row in meeting if row.delivered_by}
            named = (each if each in with_files else f"{each} (as a plan)" for each in others)
            answer += f" Also met by {', '.join(named)}." * bool(others)
            doubtful = [*{row.target: None for row in unjudged if row.target not in (best.target, *others)}]
            return answer + f" {', '.join(doubtful)} may meet it, but cannot be judged." * bool(doubtful)
        if unjudged:
            row = min(unjudged, key=lambda row: self._npu_size(row.target))
            return f"no NPU here is known to meet {limit}. One that may is {_outcome(row)}. {row.reason}"
        if fitting := [row for row in timed if row.status == "met"]:
            fastest = min(fitting, key=lambda row: row.latency_seconds or 0)
            doubt = "is known to meet" if fastest.latency_is_partial else "meets"
            return f"no NPU here {doubt} {limit}. The fastest that fits is {_outcome(fastest)}."
        if timed:
            least = min(timed, key=lambda row: max(row.sram_bytes or 0, row.vela_sram_bytes or 0))
            by = "npuviz's schedule and Vela's do not both fit" if least.vela_fits else "it fits no NPU"
            by = by if least.status == "missed" else "it is not known to fit an NPU"
            return f"{by} here. The closest is {_outcome(least)}. {least.reason}"
        return next((row.error for row in rows if row.error), "no NPU here has a latency for it.")


def grouped(rows: Sequence[SweepRow]) -> dict[str, list[SweepRow]]:
    """By model and size."""
    groups: dict[str, list[SweepRow]] = {}
    for row in rows:
        groups.setdefault(subject(row), []).append(row)
    return groups


def footnote(rows: Sequence[SweepRow]) -> str:
    return " ".join([_FOOTNOTE, *_notes(rows)])


def _notes(rows: Sequence[SweepRow]) -> list[str]:
    is_built = any(row.delivered_by == "npuviz" and row.status == "met" for row in rows)
    built = [f"On Ethos-U55 and U65, a fit is for the file from `npuviz build`: {UNTESTED_ON_HARDWARE}."]
    targets: dict[str, dict[str, None]] = {}
    for row in rows:
        for note in row.notes:
            targets.setdefault(note, {})[row.target] = None
    every = {row.target for row in rows}
    notes = (note if set(own) == every else f"On {', '.join(own)}: {note}" for note, own in targets.items())
    return [*built * is_built, *notes]


def _outcome(row: SweepRow) -> str:
    text = f"{row.target}, at an estimated {latency_text(row.latency_seconds, row.latency_is_partial)}"
    text += f" with {format_bytes(row.sram_bytes)} of SRAM" + " in npuviz's schedule" * (
        row.delivered_by != "file"
    )
    text += f" and {format_bytes(row.vela_sram_bytes)} in Vela's" if row.vela_sram_bytes else ""
    text += f" ({other_memories(row.dram_bytes, row.flash_bytes)})"
    return text if row.delivered_by else f"{text}, as a plan that no file confirms"


def _system_text(target: Target) -> str | None:
    if target.board:
        return "the vendor's own, with the room that its firmware leaves" + ", and your options" * bool(
            changed_options(target)
        )
    if "system_config" not in (given := target.parameters):
        return None
    is_assumed = not {"system_config", "config"} & set(changed_options(target) or ())
    text = (
        f"{given['system_config']} at {target.clock_hz / 1e6:g} MHz, {given['memory_mode']}, {given['host']}"
    )
    return text + ". That is Arm's reference system, assumed since none was given" * is_assumed


def _remark(row: SweepRow) -> str | None:
    """Too little SRAM shows in the row itself."""
    is_plain = row.status == "missed" and (row.sram_bytes or 0) > (row.budget_bytes or math.inf)
    return row.error or (None if is_plain else row.reason)


def _fit_cell(row: SweepRow) -> str:
    if row.status == "met":
        return "tensors only" if row.reason else "yes" if row.delivered_by else "plan"
    return "no" if row.status == "missed" else "unknown"


def _page(rows: Sequence[SweepRow], systems: Sequence[str]) -> Iterator[str | Grid]:
    errors = list(dict.fromkeys(filter(None, map(_remark, rows))))
    cells = [_cells(row, errors) for row in rows]
    header = [name for name in cells[0] if any(each[name] not in ("", _NO_BYTES) for each in cells)]
    yield Grid(
        header,
        [[each[name] for name in header] for each in cells],
        range(header.index("target") + 1, len(header)),
    )
    yield from (f"[{number}] {error}" for number, error in enumerate(errors, start=1))
    yield from systems
    yield footnote(rows)


def _cells(row: SweepRow, errors: Sequence[str]) -> dict[str, str]:
    """Empty where there is nothing to say, so that such a column can be left out."""
    figures = {
        "fits": _fit_cell(row),
        "SRAM": format_bytes(row.sram_bytes),
        "Vela's SRAM": format_bytes(row.vela_sram_bytes) if row.vela_sram_bytes else "",
        "DRAM": format_bytes(row.dram_bytes),
        "flash": format_bytes(row.flash_bytes),
        "latency": latency_text(row.latency_seconds, row.latency_is_partial),
        "on CPU": str(row.cpu_operators),
    }
    return {
        "model": row.model,
        "size": row.size or "",
        "target": row.target,
        "budget": format_bytes(row.budget_bytes) if row.budget_bytes else "none",
        **(dict.fromkeys(figures, "") if row.cpu_operators is None else figures),
        "why not": f"[{errors.index(remark) + 1}]" if (remark := _remark(row)) else "",
    }
