"""A profiler's events beside the operators that they stand for."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from npuviz.analysis.measurements.logs import Event
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen
from npuviz.results import Result

NPU = "NPU"
"""The type of a whole partition on the NPU, which a profiler sees as one operator."""

_NPU_TAG = re.compile(r"ethos.?u", re.IGNORECASE)
_BUILT_IN_TAG = re.compile(r"[A-Z][A-Z0-9_]*")
_COMMON_TICK_RATES = (1e6, 1e3, 32768, 1e4, 1e5)


@frozen
class MeasuredOperator:
    """One of the log's operators, or all of a type where the log and the model cannot be paired."""

    type: str
    operators: tuple[int, ...]
    """In the model's file. Empty if npuviz does not expect this type on the CPU."""
    measured_seconds: float | None
    estimated_seconds: float | None
    ratio: float | None
    """Estimated over measured."""


class _Expected(NamedTuple):
    type: str
    operators: tuple[int, ...]
    seconds: float | None


def tick_rate(events: Sequence[Event], host_hz: float) -> tuple[float, bool]:
    """Ticks a second, and whether the log's whole milliseconds confirm that."""
    timed = [(event.ticks, event.seconds) for event in events if event.ticks and event.seconds is not None]
    least = max((ticks / (seconds + 1e-3) for ticks, seconds in timed), default=0)
    most = min((ticks / seconds for ticks, seconds in timed if seconds), default=math.inf)
    if most == math.inf or least > most * 1.001:
        return host_hz, False
    usual = (rate for rate in (host_hz, *_COMMON_TICK_RATES) if least <= rate <= most * 1.001)
    return next(usual, math.sqrt(least * most)), True


def paired_operators(
    result: Result, events: Sequence[Event], by_type: bool, ticks_per_second: float
) -> list[MeasuredOperator]:
    expected = _expected(result)
    timed = [
        (
            NPU if _NPU_TAG.search(event.tag) else event.tag,
            event.seconds or 0 if event.ticks is None else event.ticks / ticks_per_second,
        )
        for event in events
    ]
    # A profiler also times such things as "AllocateTensors", and "Invoke" around all the operators.
    if events[0].ticks is not None:
        known = {each.type.casefold() for each in expected}
        timed = [each for each in timed if _BUILT_IN_TAG.fullmatch(each[0]) or each[0].casefold() in known]
    if not any(seconds for _, seconds in timed):
        raise NpuvizError(
            "The log has no time for any operator. TFLite Micro counts ticks only if the firmware "
            "implements GetCurrentTimeTicks."
        )
    return _paired(_one_run(timed, len(expected)), expected, by_type)


def _expected(result: Result) -> list[_Expected]:
    expected = []
    for partition in result.partitions:
        rows = [result.operators[index] for index in partition.operators]
        if partition.device == "npu":
            seconds = sum(row.seconds or 0 for row in rows) + result.target.handover_seconds
            is_known = result.npu_cycles is not None
            expected.append(_Expected(NPU, partition.operators, seconds if is_known else None))
        else:
            expected += [_Expected(row.type, (row.index,), row.seconds) for row in rows]
    return expected


def _one_run(timed: list[tuple[str, float]], expected: int) -> list[tuple[str, float]]:
    """A log may go on for many inferences, and stop in the middle of one. Each operator gets its median."""
    tags = [tag for tag, _ in timed]
    whole_runs = [expected] if expected and len(tags) % expected == 0 else []
    periods = (*whole_runs, *range(1, len(tags) // 2 + 1), len(tags))
    period = next(each for each in periods if tags[each:] == tags[:-each])
    return [(tags[at], median(seconds for _, seconds in timed[at::period])) for at in range(period)]


def _paired(
    timed: list[tuple[str, float]], expected: list[_Expected], by_type: bool
) -> list[MeasuredOperator]:
    """Compilers order operators differently, so the nth of a type is paired with the nth of that type."""
    waiting: dict[str, list[_Expected]] = defaultdict(list)
    for each in expected:
        waiting[each.type.casefold()].append(each)
    counts = Counter(tag for tag, _ in timed)
    one_to_one = {tag for tag in counts if not by_type and counts[tag] == len(waiting[tag.casefold()])}
    rows = []
    for tag, seconds in timed:
        if tag in one_to_one:
            rows.append(_row(tag, [waiting[tag.casefold()].pop(0)], seconds))
        elif counts.pop(tag, 0):
            total = sum(seconds for other, seconds in timed if other == tag)
            rows.append(_row(tag, waiting.pop(tag.casefold(), []), total))
    return rows + [_row(left[0].type, left, None) for left in waiting.values() if left]


def _row(tag: str, expected: list[_Expected], measured: float | None) -> MeasuredOperator:
    known = [each.seconds for each in expected if each.seconds is not None]
    estimated = sum(known) if expected and len(known) == len(expected) else None
    operators = tuple(index for each in expected for index in each.operators)
    ratio = estimated / measured if measured and estimated is not None else None
    return MeasuredOperator(tag, operators, measured, estimated, ratio)
