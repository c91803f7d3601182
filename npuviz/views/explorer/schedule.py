"""What changes with the budget: one schedule's verdict, costs, cascades and buffers."""

import math

from npuviz.analysis.phrases import leaves_sram_unused
from npuviz.results import Result
from npuviz.results.records import Cascade, CostedOperator
from npuviz.text.labels import operators_label, shape_label
from npuviz.text.units import KIB, format_bytes, format_seconds, round_up
from npuviz.views import palette, wording
from npuviz.views.explorer.common import Data, chip
from npuviz.views.explorer.memory import memories
from npuviz.views.explorer.passes import stage_list
from npuviz.views.explorer.tradeoff import frontier_data, point_data

# The sizes that chips come in: 2, 3, 4, 6, 8 KiB and so on.
_USUAL_SIZES = tuple(factor * KIB << power for power in range(17) for factor in (2, 3))
_COST_FIELDS = ("npu_cycles", "seconds", "macs", "mac_use", "bound", "sram_bytes", "cascade")


def schedule_data(result: Result) -> Data:
    return {
        "no_schedule": wording.NO_SCHEDULE if result.precompiled else None,
        "verdict": _verdict(result),
        "notes": result.notes,
        "optimise": result.optimise,
        "budget_bytes": result.budget_bytes,
        "budget_stops": _budget_stops(result),
        "point": result.point,
        "current": point_data(result, result),
        "frontier": frontier_data(result),
        "operators": list(map(_cost, result.operators)),
        "cascades": list(map(cascade_data, result.cascades)),
        "steps": [step.operators for step in result.steps],
        "memories": memories(result),
        "explanation": result.explanation,
        **stage_list(result),
    }


def cascade_data(cascade: Cascade) -> Data:
    colour = palette.category_colour(cascade.id)
    return vars(cascade) | {"label": operators_label(cascade.operators, limit=2), "colour": colour}


def _cost(operator: CostedOperator) -> Data:
    block = shape_label(operator.block) if operator.block else None
    return {field: getattr(operator, field) for field in _COST_FIELDS} | {"block": block}


def _verdict(result: Result) -> list[Data]:
    is_judged = result.sram_limit is not None and not leaves_sram_unused(result)
    detail = " ".join(filter(None, (wording.fit(result), wording.cascading(result), wording.BOOKKEEPING)))
    others = {"DRAM": result.dram_bytes, "flash": result.flash_bytes}
    return [
        chip(wording.need(result), result.fits if is_judged else None, detail),
        *(chip(f"{format_bytes(size)} {name}") for name, size in others.items() if size),
        chip(_latency(result), None, f"{wording.latency(result)} {wording.accuracy(result)}"),
    ]


def _latency(result: Result) -> str:
    if not result.latency_seconds:
        return "Latency unknown"
    return f"{'at least ' * result.latency_is_partial}~{format_seconds(result.latency_seconds)}"


def _budget_stops(result: Result) -> list[int | None]:
    """The slider's positions: each frontier point, and the usual sizes from below the least to well above."""
    needs = [point.sram_bytes for point in result.frontier] or [result.sram_bytes or KIB]
    memory = result.target.memory
    usual = (size for size in _USUAL_SIZES if needs[0] / 3 <= size <= 3 * needs[-1])
    # A whole number of KiB reads best, unless it would pass over the point.
    wholes = [round_up(need or 1, KIB) for need in needs]
    points = zip(needs, wholes, [*needs[1:], math.inf], strict=True)
    own = {whole if whole < following else need for need, whole, following in points}
    sizes = own.union(usual, filter(None, [memory.default_budget]))
    stops = sorted(size for size in sizes if size <= (memory.capacity or size))
    return [*stops] if memory.default_budget else [*stops, None]
