"""The timeline in Chrome's Trace Event Format, which Perfetto opens.

Each lane is a thread. Perfetto needs the events of a thread to nest, so steps, which overlap
where weights are fetched early, are cut to follow one another on a thread of their own.
"""

from collections.abc import Iterator
from typing import Any

from npuviz.compiler.program.timeline import LANES, Timeline
from npuviz.results import Result
from npuviz.text.labels import operators_label
from npuviz.views import wording
from npuviz.views.spans import step_spans

Event = dict[str, Any]

_PROCESS = 1
_STEPS = "Steps"
# Thread 0 is the idle thread, and the one whose id is the process's is its main thread.
_THREADS = {name: number for number, name in enumerate((_STEPS, *LANES), start=_PROCESS + 1)}


def chrome_trace(result: Result) -> dict[str, Any]:
    result = result.by_layer
    return {
        "displayTimeUnit": "ns",
        "otherData": {
            "model": result.model.name,
            "target": result.target.name,
            "accuracy": wording.accuracy(result),
            "notes": list(result.notes),
        },
        "traceEvents": [*_names(result), *_notes(result), *_steps(result), *_bars(result)],
    }


def _names(result: Result) -> Iterator[Event]:
    name = f"{wording.title(result)} (estimated)"
    yield {"ph": "M", "name": "process_name", "pid": _PROCESS, "args": {"name": name}}
    for lane, thread in _THREADS.items():
        metadata = {"ph": "M", "pid": _PROCESS, "tid": thread}
        yield metadata | {"name": "thread_name", "args": {"name": lane}}
        yield metadata | {"name": "thread_sort_index", "args": {"sort_index": thread}}


def _notes(result: Result) -> Iterator[Event]:
    """As instants of the process, since viewers do not show `otherData` beside the timeline."""
    for note in result.notes:
        yield {"ph": "i", "s": "p", "name": note, "pid": _PROCESS, "tid": _THREADS[_STEPS], "ts": 0}


def _steps(result: Result) -> Iterator[Event]:
    for index, (start, end) in step_spans(result.timeline).items():
        step = result.steps[index]
        kind = step.device.upper() if step.cascade is None else f"Cascade {step.cascade}:"
        name = f"{kind} {operators_label(step.operators)}"
        event = _slice(result.timeline, _STEPS, name, start, end, {"step": index})
        yield event
        live = {"bytes": step.live_bytes}
        yield {"ph": "C", "name": "SRAM live", "pid": _PROCESS, "ts": event["ts"], "args": live}


def _bars(result: Result) -> Iterator[Event]:
    timeline = result.timeline
    fields = ("lane", "start", "end", "busy", "operator", "step", "unknown")
    bars = zip(*(getattr(timeline, field).tolist() for field in fields), strict=True)
    for lane, start, end, busy, index, step, unknown in bars:
        name, args = "Hand-over", dict[str, Any](step=step)
        if index >= 0:
            operator = result.support.operators[index]
            name = wording.operator_name(operator)
            args |= {"operator": index, "output": operator.output}
        if unknown:
            name += " (time unknown)"
        else:
            args |= {"cycles": end - start, "busy_cycles": busy, "stall_cycles": end - start - busy}
        yield _slice(timeline, LANES[lane], name, start, end, args)


def _slice(timeline: Timeline, lane: str, name: str, start: int, end: int, args: dict[str, Any]) -> Event:
    # Perfetto cuts times to whole nanoseconds, so a slice ends one early lest it overlap the next.
    first, last = (round(cycle * 1e9 / timeline.clock_hz) for cycle in (start, end))
    microseconds = {"ts": first / 1000, "dur": max(last - first - 1, 0) / 1000}
    return {"ph": "X", "name": name, "pid": _PROCESS, "tid": _THREADS[lane], **microseconds, "args": args}
