"""What boards print about one inference.

A serial terminal adds time stamps and colour codes, and a firmware its own prefixes. So each pattern is
sought anywhere in a line, and lines that match nothing are passed over.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from statistics import median
from types import MappingProxyType
from typing import NamedTuple

from npuviz.errors import NpuvizError

FORMATS = (
    "Arm's ML evaluation kit",
    "ExecuTorch's arm_executor_runner",
    "TFLite Micro's MicroProfiler",
    "LiteRT's benchmark_model",
)
_KIT, _EXECUTORCH, _PROFILER, _BENCHMARK = FORMATS

_TERMINAL_CODES = re.compile(r"(?:\x1b|<ESC>|\^\[)\[[0-9;?]*[A-Za-z]|\x00")
_NUMBER = r"(\d{1,18}(?:\.\d{0,18})?(?:e[-+]?\d{1,2})?)"
_TAG = r"(?<![A-Za-z_])([A-Za-z_][\w:.-]{0,99})"
_COMMA = r'(?:"?\s{0,9}[,;\t]\s{0,9}"?|"$)'
"""Also as a spreadsheet saves it again."""
_LONGEST_LINE = 2000
_WIDEST_SPREAD = 1.25
"""Runs of one model agree more closely than this."""
_BEAT_COUNTER = re.compile(r"(AXI0|SRAM|AXI1|EXT)_(RD|WR)_DATA_BEAT")


class Event(NamedTuple):
    """One operator, or all those of one type. Of `ticks` and `seconds`, the log gives at least one."""

    tag: str
    ticks: int | None = None
    seconds: float | None = None
    """Beside ticks, this is cut to whole milliseconds."""


class Reading(NamedTuple):
    source: str
    seconds: float | None = None
    npu_cycles: float | None = None
    cpu_cycles: float | None = None
    """The whole inference, by the host's clock."""
    beats: Mapping[tuple[int, bool], float] = MappingProxyType({})
    """By AXI port, and by whether they were written."""
    streams_run: int | None = None
    """Set where the counts are sums over so many command streams, which may be several inferences."""
    events: tuple[Event, ...] = ()
    by_type: bool = False
    """Each event is the sum over the operators of its type."""


def read_log(text: str) -> Reading | None:
    """None if it is in none of the formats. Where a log has several, each adds what it knows."""
    lines = [line[:_LONGEST_LINE].rstrip() for line in _TERMINAL_CODES.sub("", text).splitlines()]
    readers = (_evaluation_kit, _executorch, _benchmark_model, _micro_profiler)
    found = [reading for reader in readers if (reading := reader(lines))]
    if len(found) > 1 and not found[0].events:
        return found[0]._replace(events=found[-1].events, by_type=found[-1].by_type)
    return found[0] if found else None


def _matches(pattern: str, lines: list[str]) -> list[re.Match[str]]:
    search = re.compile(pattern, re.IGNORECASE).search
    return [match for line in lines if (match := search(line))]


def _typical(what: str, values: list[float]) -> float | None:
    """Of several runs. The first may be slower, since caches are cold."""
    warm = values[1:] if len(values) > 2 else values
    if warm and max(warm) > _WIDEST_SPREAD * min(warm):
        raise NpuvizError(
            f"The log has runs whose {what} differ, from {min(warm):,.0f} to {max(warm):,.0f}. "
            "Keep only the lines of the runs of this model."
        )
    return median(warm) if warm else None


def _port(counter: str) -> tuple[int, bool] | None:
    match = _BEAT_COUNTER.search(counter.upper())
    return (int(match[1] in ("AXI1", "EXT")), match[2] == "WR") if match else None


def _evaluation_kit(lines: list[str]) -> Reading | None:
    # With full statistics, a line has the total, the mean, the least and the most.
    counter = re.compile(
        rf"\b(NPU \w+|Active NPU|CPU TOTAL|Time ms|DURATION)(?: \w+)? ?: *(?:\d+ */ *)?{_NUMBER}",
        re.IGNORECASE,
    )
    counts: dict[str, list[float]] = defaultdict(list)
    is_inference = True
    for line in lines:
        if heading := re.search(r"Profile for (.*):", line, re.IGNORECASE):
            is_inference = not re.search("pre.?process|post.?process", heading[1], re.IGNORECASE)
        elif is_inference and (match := counter.search(line)):
            counts[match[1].upper()].append(float(match[2]))
    cycles = counts["NPU ACTIVE"] or counts["ACTIVE NPU"] or counts["NPU TOTAL"]
    if not cycles:
        return None
    milliseconds = counts["TIME MS"] or counts["DURATION"]
    return Reading(
        _KIT,
        seconds=median(milliseconds) / 1e3 if milliseconds else None,
        npu_cycles=_typical("NPU cycles", cycles),
        cpu_cycles=median(counts["CPU TOTAL"]) if counts["CPU TOTAL"] else None,
        beats={port: median(values) for name, values in counts.items() if (port := _port(name))},
    )


def _executorch(lines: list[str]) -> Reading | None:
    def figure(label: str) -> float | None:
        matches = _matches(rf"{label} *: *{_NUMBER}(?:.*\({_NUMBER} per inference\))?", lines)
        return float(matches[-1][2] or matches[-1][1]) if matches else None

    cycles = figure("ethosu_pmu_cycle_cntr")
    if cycles is None:
        return None
    _typical("NPU cycles", [float(match[1]) for match in _matches(rf"pmu_cycle_cntr *: *{_NUMBER}", lines)])
    events = _matches(r"PMU Events *: *\[(.*)\]", lines)
    names = events[-1][1].upper().split(",") if events else []
    counts = {name: figure(f"ethosu_pmu_cntr{index}") or 0 for index, name in enumerate(names)}
    idle = sum(count for name, count in counts.items() if "NPU_IDLE" in name)
    streams = None if _matches("per inference", lines) else figure("NPU Inferences")
    # On a simulator, and on a CPU that sleeps, the CPU's counter misses nearly all of the NPU's time.
    waited = figure("cpu_wait_for_npu_cntr")
    return Reading(
        _EXECUTORCH,
        npu_cycles=cycles - idle if idle < cycles else cycles,
        cpu_cycles=figure("Inference runtime") if waited is None or waited > cycles / 20 else None,
        beats={port: count for name, count in counts.items() if (port := _port(name))},
        streams_run=round(streams) if streams else None,
    )


def _micro_profiler(lines: list[str]) -> Reading | None:
    def ticks(printed: str) -> int:
        return int(printed) % (1 << 32)  # Some builds print the count as signed.

    count, events, by_type = r"(-?\d{1,10})", [], False
    if logged := _matches(rf"{_TAG} took {count} ticks(?: \({count} ms\))?", lines):
        events = [Event(m[1], ticks(m[2]), None if m[3] is None else int(m[3]) / 1e3) for m in logged]
    elif _matches(f"Event{_COMMA}Tag{_COMMA}Ticks", lines):
        rows = _matches(rf"\d{_COMMA}{_TAG}{_COMMA}{count}{_COMMA}?$", lines)
        events = [Event(match[1], ticks(match[2])) for match in rows]
    if not events and _matches("Unique Tag", lines):
        rows = _matches(rf"{_TAG}{_COMMA}{count}{_COMMA}?$", [line for line in lines if "total" not in line])
        events = [Event(match[1], ticks(match[2])) for match in rows]
        by_type = True
    return Reading(_PROFILER, events=tuple(events), by_type=by_type) if events else None


def _benchmark_model(lines: list[str]) -> Reading | None:
    results = _matches(rf"timings in us:.*(?:Inference \(avg\)|, Inference|no stats): *{_NUMBER}", lines)
    # Without that line, the last of these is the timed run, after the warm-up.
    results = results or _matches(rf"count=\d+ first=.* avg={_NUMBER}", lines)[-1:]
    microseconds = _typical("times in microseconds", [float(match[1]) for match in results])
    events = _run_order(lines)
    if microseconds is None and not events:
        return None
    return Reading(_BENCHMARK, seconds=None if microseconds is None else microseconds / 1e6, events=events)


def _run_order(lines: list[str]) -> tuple[Event, ...]:
    """The last such table, since the first is for the interpreter's set-up."""
    starts = [index for index, line in enumerate(lines) if re.search("=+ Run Order =+", line)]
    table = [line for line in lines[starts[-1] + 1 :] if line.strip()] if starts else []
    if not table or "[node type]" not in table[0]:
        return ()
    columns = re.findall(r"\[(.*?)\]", table[0].partition("[node type]")[2])[:-1]
    if "avg ms" not in columns:
        return ()
    row = re.compile(r"([^\t]*[A-Za-z)\d])" + rf"\s+-?{_NUMBER}%?" * len(columns) + r"\s+\S")
    events = []
    for line in table[1:]:
        if not (match := row.search(line)):
            break
        figures = dict(zip(columns, map(float, match.groups()[1:]), strict=True))
        tag = re.split(r"\s{2,}", match[1].strip())[-1]
        events.append(Event(tag, seconds=figures["avg ms"] * figures.get("times called", 1) / 1e3))
    return tuple(events)
