"""One measurement of one model, beside npuviz's estimate."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from npuviz.analysis.measurements.logs import FORMATS, Reading, read_log
from npuviz.analysis.measurements.operators import NPU, MeasuredOperator, paired_operators, tick_rate
from npuviz.compiler.targets.ethos_u.cost import EthosUCost
from npuviz.compiler.targets.options import within
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen
from npuviz.results import Result, Table
from npuviz.results.table import plain
from npuviz.text.labels import operators_label
from npuviz.text.tables import Grid, page_html, page_text
from npuviz.text.units import MIB, format_cycles, format_seconds, parse_latency

if TYPE_CHECKING:
    from npuviz.analysis.measurements.fitting import Fit

LATENCY, NPU_CYCLES = "latency", "NPU cycles"
TYPED = "a typed figure"

_CYCLES = re.compile(
    r"(\d{1,3}(?:[,_ ]\d{3}){1,5}|\d{1,18}(?:\.\d{0,18})?(?:e\+?\d\d?)?) *([kmg]?) *(?:npu )?cycles?"
)
_MULTIPLES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
_MAX_CHARACTERS = 64 * MIB
_OPERATORS_SHOWN = 40
_HOW = (
    "Give a time such as 12.3ms or 30fps, a count such as '413814 cycles', or a log from "
    f"{', '.join(FORMATS[:-1])} or {FORMATS[-1]}."
)


@frozen
class MeasuredFigure:
    name: str
    """"latency" in seconds, "NPU cycles", or beats on one bus."""
    measured: float
    estimated: float | None
    ratio: float | None
    """Estimated over measured."""


@frozen(eq=False, repr=False)
class Measurement:
    result: Result
    source: str
    """The log's format."""
    figures: Table[MeasuredFigure]
    operators: Table[MeasuredOperator]
    """Empty unless the log has a time for each."""
    notes: tuple[str, ...]

    def fit(self, *others: "Measurement") -> "Fit":
        """The target, with its constants fitted to this measurement and to any others on the same target."""
        from npuviz.analysis.measurements.fitting import fit

        return fit([self, *others])

    def to_dict(self) -> dict[str, Any]:
        names = {"model": self.result.model.name, "target": self.result.target.name}
        return names | {key: plain(getattr(self, key)) for key in ("source", "figures", "operators", "notes")}

    def __repr__(self) -> str:
        return page_text(self._page())

    def _repr_html_(self) -> str:
        return page_html(self._page())

    def _page(self) -> Iterator[str | Grid]:
        yield f"{self.result.model.name} on {self.result.target.name}, measured by {self.source}."
        header = ("measured", "estimated", "ratio")
        rows = [(each.name, *figure_cells(each.name, each.measured, each.estimated)) for each in self.figures]
        yield Grid(("", *header), rows, range(1, 4))
        if self.operators:
            slowest = set(
                sorted(self.operators, key=lambda row: -(row.measured_seconds or 0))[:_OPERATORS_SHOWN]
            )
            cells = [
                (
                    row.type,
                    operators_label(row.operators) if row.operators else "-",
                    *figure_cells(LATENCY, row.measured_seconds, row.estimated_seconds),
                )
                for row in self.operators
                if row in slowest
            ]
            yield Grid(("type", "operators", *header), cells, range(2, 5))
            if hidden := len(self.operators) - len(cells):
                yield f"{hidden} quicker operators are not shown."
        yield from self.notes


def figure_cells(name: str, measured: float | None, estimated: float | None) -> tuple[str, str, str]:
    def text(value: float | None) -> str:
        if name == LATENCY or value is None:
            return format_seconds(value)
        return format_cycles(value) if name == NPU_CYCLES else f"{value:,.0f}"

    return text(measured), text(estimated), f"{estimated / measured:.2f}" if measured and estimated else "-"


def measure(
    result: Result, measurement: str | float | os.PathLike[str], *, ticks_per_second: float | None = None
) -> Measurement:
    """A measurement from a board beside the estimate.

    It is a time ("12.3 ms", "30 fps"), a count ("413814 cycles"), the text of a log, or a log's path.
    `ticks_per_second` is for TFLite Micro's profiler, which does not print it.
    """
    if not isinstance(result, Result):
        raise NpuvizError(f"measure takes the result of nv.compile, not a {type(result).__name__}.")
    reading, notes = _per_inference(_reading(measurement), result), []
    host_hz = result.target.host.clock_hz
    operators: list[MeasuredOperator] = []
    if reading.events:
        rate, is_known = tick_rate(reading.events, host_hz)
        if ticks_per_second is not None:
            rate = within("ticks_per_second", ticks_per_second, 1, 1e12)
        elif not is_known and reading.events[0].ticks is not None:
            notes.append(
                f"The log does not say how long a tick is. It was taken as a cycle of the CPU, at "
                f"{host_hz / 1e6:g} MHz; if that is wrong, give the ticks per second."
            )
        operators = paired_operators(result, reading.events, reading.by_type, rate)
    seconds = reading.seconds or (reading.cpu_cycles or 0) / host_hz
    seconds = seconds or sum(row.measured_seconds or 0 for row in operators)
    if seconds and seconds < (reading.npu_cycles or 0) / result.target.clock_hz * 0.9:
        notes.append("The log's CPU time is less than the NPU's, as on a simulator, so it is left out.")
        seconds, operators = 0, []
    pairs = {LATENCY: (seconds, result.latency_seconds), NPU_CYCLES: (reading.npu_cycles, result.npu_cycles)}
    figures = [
        MeasuredFigure(name, measured, estimated, None if estimated is None else estimated / measured)
        for name, (measured, estimated) in {**pairs, **_beats(reading, result)}.items()
        if measured
    ]
    if not figures:
        raise NpuvizError("The measurement is zero. Check that the board's counters were running.")
    notes += _caveats(result, operators)
    return Measurement(result, reading.source, Table(figures), Table(operators), tuple(notes))


def _reading(measurement: object) -> Reading:
    if isinstance(measurement, Real):
        raise NpuvizError(f"{measurement!r} could be seconds or cycles. {_HOW}")
    if not isinstance(measurement, str | os.PathLike):
        raise NpuvizError(f"Cannot read a {type(measurement).__name__} as a measurement. {_HOW}")
    text = os.fspath(measurement).strip()
    if isinstance(measurement, os.PathLike) or os.path.exists(os.path.expanduser(text)):
        if reading := read_log(_file_text(Path(text).expanduser())):
            return reading
        raise NpuvizError(f"{text} is not a log that npuviz knows, saved as UTF-8. {_HOW}")
    if match := _CYCLES.fullmatch(text.casefold()):
        if not match[2] and re.fullmatch(r"\d{1,3}\.\d{3}", match[1]):
            raise NpuvizError(f"The point in {text!r} may separate thousands. Give a whole number of cycles.")
        return Reading(TYPED, npu_cycles=float(re.sub("[,_ ]", "", match[1])) * _MULTIPLES[match[2]])
    if reading := read_log(text):
        return reading
    try:
        return Reading(TYPED, seconds=parse_latency(text))
    except NpuvizError:
        what = (
            "The text is not a log that npuviz knows"
            if "\n" in text
            else f"{text[:200]!r} is no time and no file"
        )
        raise NpuvizError(f"{what}. {_HOW}") from None


def _file_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MAX_CHARACTERS + 1)
    except OSError as error:
        raise NpuvizError(f"Cannot read {path}: {error.strerror}.") from None
    if len(text) > _MAX_CHARACTERS:
        raise NpuvizError(f"{path} is longer than 64 MiB. Keep only the lines of a few inferences.")
    return text


def _per_inference(reading: Reading, result: Result) -> Reading:
    partitions = sum(partition.device == "npu" for partition in result.partitions)
    runs, rest = divmod(reading.streams_run or 0, max(partitions, 1))
    if rest or runs < 2:
        return reading
    return reading._replace(
        npu_cycles=reading.npu_cycles and reading.npu_cycles / runs,
        cpu_cycles=reading.cpu_cycles and reading.cpu_cycles / runs,
        beats={port: count / runs for port, count in reading.beats.items()},
    )


def _beats(reading: Reading, result: Result) -> dict[str, tuple[float, float | None]]:
    """Only a compiled file has an estimate: its traffic is counted from its own streams."""
    cost, moved = result.target.cost, Counter[tuple[int, bool]]()
    for layer in result.layers:
        for is_written, by_memory in ((False, layer.read_bytes), (True, layer.written_bytes)):
            for memory, nbytes in (by_memory or {}).items():
                is_external = memory != "sram" and not result.target.weights_in_sram
                moved[int(is_external), is_written] += nbytes
    width = cost.accelerator.port_bytes if moved and isinstance(cost, EthosUCost) else None
    return {
        f"{('SRAM', 'external')[port]} beats {'written' if is_written else 'read'}": (
            count,
            width and moved[port, is_written] / width,
        )
        for (port, is_written), count in sorted(reading.beats.items())
    }


def _caveats(result: Result, operators: list[MeasuredOperator]) -> Iterator[str]:
    if result.compiled_for not in (None, result.target.npu):
        yield (
            f"The file is for {result.compiled_for}, which {result.target.name} does not have, so there is "
            "no estimate. Check the target, or its option npu."
        )
    if not result.precompiled and result.target.npu:
        yield (
            "The estimate is for npuviz's schedule. If the board ran a file from Vela, "
            "give that file as the model."
        )
    if any(row.type == NPU and row.measured_seconds is None for row in operators):
        yield "The log has no operator on the NPU, so the model may have run on the CPU alone."
    if absent := [row.type for row in operators if row.type != NPU and row.measured_seconds is None]:
        yield f"The log has no time for {', '.join(absent)}. Check that no line of it is lost or damaged."
    if result.latency_is_partial and result.npu_cycles is not None:
        yield "The estimate leaves out the CPU operators whose time is unknown."
