"""A gate for CI: has a model grown since a stored report?"""

import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from npuviz.analysis.together import Together
from npuviz.errors import NpuvizError
from npuviz.results import Result
from npuviz.results.support import FORMAT_VERSION
from npuviz.results.verdict import FORMATS, TITLES, Check, Unit, Verdict

Report = Mapping[str, Any]

DEFAULT_TOLERANCE = 0.01

_FIRST_RELEASE = "0.1.0"
"""Its reports do not name their version."""
_UNITS: dict[str, Unit] = {
    "sram": "bytes",
    "dram": "bytes",
    "flash": "bytes",
    "latency": "seconds",
    "cpu_operators": "operators",
}
_MOST_NAMED = 3
_PERCENT = re.compile(r"([0-9]{1,6}(?:\.[0-9]*)?|\.[0-9]+)\s*%|(0)")


class _Figure(NamedTuple):
    total: float | None
    shares: Mapping[int, float]
    """By operator."""


class _Summary(NamedTuple):
    """What is compared, read from a report of any release."""

    model: str
    version: str
    request: Mapping[str, object]
    operators: Sequence[tuple[str, str | None]]
    """The type and output of each."""
    figures: Mapping[str, _Figure]
    macs: Sequence[float]
    vela: Mapping[str, float]


def against_baseline(
    subject: Result | Together,
    baseline: str | os.PathLike[str] | Report,
    tolerance: float | str = DEFAULT_TOLERANCE,
) -> Verdict:
    """The subject's verdict, with checks that SRAM, DRAM, flash, latency and the CPU's share have not grown.

    `baseline` is a JSON report or its path. `tolerance` is the growth allowed, such as 0.02 or "2%".
    """
    if not isinstance(subject, Result | Together):
        raise NpuvizError(f"against_baseline takes a result of nv.compile, not a {type(subject).__name__}.")
    allowed, stored = _parse_tolerance(tolerance), _read(baseline)
    results = subject.results if isinstance(subject, Together) else (subject,)
    if len(stored) != len(results):
        raise NpuvizError(
            f"The baseline is a report of {len(stored)} model(s), and this run has {len(results)}."
        )
    by_name = {summary.model: summary for summary in stored}
    if len(by_name) == len(stored) and set(by_name) == {result.model.name for result in results}:
        stored = [by_name[result.model.name] for result in results]
    checks: list[Check] = []
    notes: list[str] = []
    for old, result in zip(stored, results, strict=True):
        new, prefix = _summary(result.to_dict()), f"{result.model.name}: " * (len(results) > 1)
        found = _checks(*_like_for_like(old, new, result.verdict.delivered_by == "vela"), allowed)
        checks += [replace(check, message=prefix + check.message) for check in found]
        notes += _differences(old, new)
    return replace(
        subject.verdict.with_checks(*checks), notes=tuple(dict.fromkeys((*subject.verdict.notes, *notes)))
    )


def _parse_tolerance(tolerance: object) -> float:
    if isinstance(tolerance, Real) and not isinstance(tolerance, bool) and 0 <= float(tolerance) < math.inf:
        return float(tolerance)
    if isinstance(tolerance, str) and (match := _PERCENT.fullmatch(tolerance.strip())):
        return float(match[1] or 0) / 100
    raise NpuvizError(f"Cannot read {tolerance!r} as a tolerance. Give a percentage, such as 2% or 0%.")


def _read(baseline: object) -> list[_Summary]:
    name = repr(os.fspath(baseline)) if isinstance(baseline, str | os.PathLike) else "The baseline"
    try:
        report: Any = baseline
        if isinstance(baseline, str | os.PathLike):
            report = json.loads(Path(baseline).expanduser().read_bytes())
        if report["format_version"] > FORMAT_VERSION:
            raise NpuvizError(f"{name} is in a later report format than this npuviz reads. Upgrade npuviz.")
        return [_summary(each) for each in report.get("models", [report])]
    except OSError as error:
        raise NpuvizError(f"Cannot read the baseline {name}: {(error.strerror or '').lower()}.") from None
    except json.JSONDecodeError as error:
        cause = f"it is not JSON (line {error.lineno}: {error.msg})"
    except UnicodeError:
        cause = "it is not text in UTF-8 or UTF-16"
    except KeyError as error:
        cause = f"it lacks the key {error}"
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError, RecursionError):
        cause = "its values are not those of a report"
    raise NpuvizError(f"{name} is not a report of npuviz: {cause}. Make one with `npuviz report --json`.")


def _summary(report: Report) -> _Summary:
    rows = report["operators"]
    on_cpu = {index: 1 for index, row in enumerate(rows) if row["placement"] == "cpu"}
    stored = {memory: Counter[int]() for memory in ("dram", "flash")}
    for buffer in report["buffers"]:
        if buffer["memory"] in stored:
            stored[buffer["memory"]][next(iter(buffer["operators"]), -1)] += int(buffer["size"])

    def column(key: str) -> dict[int, float]:
        return {index: _number(row[key]) or 0 for index, row in enumerate(rows)}

    vela = report.get("vela") or {}
    return _Summary(
        model=str(report["model"]),
        version=str(report.get("npuviz_version", _FIRST_RELEASE)),
        request={key: report[key] for key in ("target", "target_parameters", "budget_bytes", "optimise")},
        operators=[(str(row["type"]), row["output"] and str(row["output"])) for row in rows],
        figures={
            "sram": _Figure(_number(report["sram_bytes"]), column("sram_bytes")),
            "dram": _Figure(_number(report["dram_bytes"]), stored["dram"]),
            "flash": _Figure(_number(report["flash_bytes"]), stored["flash"]),
            "latency": _Figure(_number(report["latency_seconds"]), column("seconds")),
            "cpu_operators": _Figure(len(on_cpu), on_cpu),
        },
        macs=list(column("macs").values()),
        vela={name: size for name in ("sram", "flash") if (size := _number(vela.get(f"{name}_bytes")))},
    )


def _number(value: Any) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise ValueError(value)
    return value


def _like_for_like(old: _Summary, new: _Summary, is_velas: bool) -> tuple[_Summary, _Summary]:
    """Where Vela delivers the file, its figures count, if the baseline has them too."""
    before, after = dict(old.figures), dict(new.figures)
    if old.version == _FIRST_RELEASE != new.version:
        after["flash"] = _flash_as_first_counted(old, new)
    for name in old.vela.keys() & new.vela.keys() if is_velas else ():
        before[name] = before[name]._replace(total=old.vela[name])
        after[name] = after[name]._replace(total=new.vela[name])
    return old._replace(figures=before), new._replace(figures=after)


def _flash_as_first_counted(old: _Summary, new: _Summary) -> _Figure:
    """The first release left out commands and padding, so an unchanged operator keeps its old size."""
    before, after, earlier = old.figures["flash"], new.figures["flash"], _earlier_indices(old, new)
    if not before.shares:
        return before
    shares = {index: size for index, size in after.shares.items() if index >= 0}
    for index, was in earlier.items():
        if new.macs[index] == old.macs[was]:
            shares[index] = before.shares.get(was, 0)
    return _Figure(sum(shares.values()), shares)


def _checks(old: _Summary, new: _Summary, tolerance: float) -> Iterator[Check]:
    for name, unit in _UNITS.items():
        before, after, show = old.figures[name].total, new.figures[name].total, FORMATS[unit]
        # What the baseline did not know, or what is still nothing, sets no limit.
        if before is None or (name == "dram" and not before and not after):
            continue
        title, limit = TITLES[name], before * (1 + tolerance)
        check = Check(name=f"baseline_{name}", status="unknown", limit=limit, unit=unit, message="")
        if after is None:
            yield replace(check, message=f"{title} is unknown; the baseline had {show(before)}.")
            continue
        check = replace(check, figure=after, margin=limit - after)
        change = f" ({after / before - 1:+.1%})" if before and after != before else ""
        if after <= limit or math.isclose(after, limit):
            message = f"{title}: {show(after)}, against {show(before)} in the baseline{change}."
            yield replace(check, status="met", message=message)
            continue
        growth = _growth(old, new, name)
        message = (
            f"{title} has grown from {show(before)} to {show(after)}{change}{_named(new, growth, unit)}."
        )
        yield replace(check, status="missed", message=message, operators=tuple(growth))


def _growth(old: _Summary, new: _Summary, name: str) -> dict[int, float]:
    """By operator, the largest first."""
    before, after, earlier = old.figures[name], new.figures[name], _earlier_indices(old, new)
    # Only an operator that is above the old peak can have raised it.
    peak = max(before.shares.values(), default=0) if name == "sram" else 0
    grown = {
        index: share - before.shares.get(earlier.get(index, -2), 0)
        for index, share in after.shares.items()
        if index >= 0 and share > peak
    }
    return {index: grown[index] for index in sorted(grown, key=lambda i: -grown[i]) if grown[index] > 0}


def _earlier_indices(old: _Summary, new: _Summary) -> dict[int, int]:
    """Operators are paired by name where a name has stayed, and else by their order among those of a type."""
    named = {operator: index for index, operator in enumerate(old.operators) if operator[1]}
    pairs = {index: named.pop(operator) for index, operator in enumerate(new.operators) if operator in named}
    taken, left = set(pairs.values()), dict[str, list[int]]()
    for index, (kind, _) in reversed(list(enumerate(old.operators))):
        if index not in taken:
            left.setdefault(kind, []).append(index)
    for index, (kind, _) in enumerate(new.operators):
        if index not in pairs and left.get(kind):
            pairs[index] = left[kind].pop()
    return pairs


def _named(new: _Summary, growth: Mapping[int, float], unit: Unit) -> str:
    names = [
        f"#{index} {new.operators[index][0]}" + ("" if unit == "operators" else f" (+{FORMATS[unit](more)})")
        for index, more in list(growth.items())[:_MOST_NAMED]
    ]
    rest = f" and {len(growth) - len(names)} more" if len(growth) > len(names) else ""
    return f", at {', '.join(names)}{rest}" if names else ""


def _differences(old: _Summary, new: _Summary) -> Iterator[str]:
    if old.version != new.version:
        weights = (
            " Flash is compared by the weights of operators that have changed."
            if old.version == _FIRST_RELEASE
            else ""
        )
        yield (
            f"The baseline is from version {old.version} of npuviz and this is {new.version}, "
            f"so the estimates may differ even for the same model.{weights}"
        )
    before, after = old.request, new.request
    if before["target"] != after["target"]:
        yield f"The baseline is for a different target, {before['target']}; this is {after['target']}."
    elif before["target_parameters"] != after["target_parameters"]:
        yield f"The baseline's target had different options: {json.dumps(before['target_parameters'])}."
    if before["budget_bytes"] != after["budget_bytes"] or before["optimise"] != after["optimise"]:
        yield "The baseline had a different budget or goal, and so a different schedule."
