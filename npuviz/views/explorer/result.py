"""What was asked and what came of it: the budget, the verdict, the frontier and the passes."""

import math
from dataclasses import replace

from npuviz.results import Result
from npuviz.results.needs import own_needs
from npuviz.results.verdict import figures
from npuviz.text.labels import operators_label
from npuviz.text.units import KIB, format_bytes, format_seconds, round_up
from npuviz.views import wording
from npuviz.views.explorer.common import Data, chip
from npuviz.views.explorer.passes import stage_list
from npuviz.views.explorer.tradeoff import frontier_data, point_data
from npuviz.views.facts import condition_facts
from npuviz.views.verdicts import chips, headline

# The sizes that chips come in: 2, 3, 4, 6, 8 KiB and so on.
_USUAL_SIZES = tuple(factor * KIB << power for power in range(17) for factor in (2, 3))
_ONE_SCHEDULE = [
    "The file is already compiled, so it has one schedule and went through none of npuviz's passes.",
    "Open the model that it was compiled from.",
]


def result_data(result: Result) -> Data:
    is_capped, facts = result.sram_limit != result.budget_bytes, list(condition_facts(result))
    return {
        "lacks": _ONE_SCHEDULE if result.precompiled else None,
        "verdict": _verdict(result),
        "headline": " ".join([headline(result), *(fact.text for fact in facts if fact.label == "Build")]),
        "assumed": [fact.text for fact in facts if fact.label == "Assumed"],
        "notes": result.notes,
        "optimise": None if result.precompiled else result.optimise,
        "budget_bytes": result.budget_bytes,
        "sram_limit": result.sram_limit,
        "tensor_limit": result.tensor_limit,
        "budget_cap": f"The chip has {format_bytes(result.sram_limit)}" if is_capped else None,
        "budget_stops": _budget_stops(result),
        "point": result.point,
        "current": point_data(result, result),
        "frontier": frontier_data(result),
        **stage_list(result),
    }


def request_text(result: Result) -> str:
    """All that the header's controls say, for a page that has none."""
    request, limit = result.request, result.sram_limit
    options = [
        f"{name.replace('_', ' ')} {value}"
        for name, value in result.target.parameters.items()
        if name in result.target.choices
    ]
    indices = [pin for pin in request.cpu if isinstance(pin, int)]
    pins = filter(None, [operators_label(indices), *(pin for pin in request.cpu if isinstance(pin, str))])
    parts = [
        f"on {result.target.name}" + f" ({', '.join(options)})" * bool(options),
        "no SRAM limit" if limit is None else f"SRAM limit {format_bytes(limit)}",
        request.flash and f"flash limit {format_bytes(request.flash)}",
        request.goal == "size" and "optimised for size",
        request.cpu and f"pinned to the CPU: {', '.join(pins)}",
        request.quantise and f"estimated as {request.quantise}",
        request.skip_passes and f"passes off: {', '.join(request.skip_passes)}",
    ]
    return " · ".join(part for part in parts if isinstance(part, str))


def _verdict(result: Result) -> list[Data]:
    """The verdict's own chips, and then the figures that no limit was set for."""
    verdict = result.verdict
    judged = [chip(*each) for each in chips(result)]
    others = {"dram": (result.dram_bytes, "DRAM"), "flash": (result.flash_bytes, "flash")}
    latency = chip(_latency(result), None, f"{wording.latency(result)} {wording.accuracy(result)}")
    return [
        *judged,
        *(
            chip(f"{format_bytes(size)} {label}")
            for name, (size, label) in others.items()
            if size and not verdict.check(name)
        ),
        *[latency] * (verdict.check("latency") is None),
    ]


def _latency(result: Result) -> str:
    if not result.latency_seconds:
        return "Latency unknown"
    return f"{'at least ' * result.latency_is_partial}~{format_seconds(result.latency_seconds)}"


def _budget_stops(result: Result) -> list[int | None]:
    """The slider's positions: each frontier point, and the usual sizes from below the least to well above."""
    beside = int(figures(replace(own_needs(result), sram_bytes=0), result.request)["sram"] or 0)
    needs = [
        beside + size
        for size in [point.sram_bytes for point in result.frontier] or [result.sram_bytes or KIB]
    ]
    memory = result.target.memory
    usual = (size for size in _USUAL_SIZES if needs[0] / 3 <= size <= 3 * needs[-1])
    # A whole number of KiB reads best, unless it would pass over the point.
    wholes = [round_up(need or 1, KIB) for need in needs]
    points = zip(needs, wholes, [*needs[1:], math.inf], strict=True)
    own = {whole if whole < following else need for need, whole, following in points}
    sizes = own.union(usual, filter(None, [memory.default_budget]))
    stops = sorted(size for size in sizes if size <= (memory.capacity or size))
    return [*stops] if memory.default_budget else [*stops, None]
