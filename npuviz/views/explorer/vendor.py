"""What the chip vendor's own compiler makes of the same request, beside npuviz's figures."""

from dataclasses import replace

from npuviz.analysis.delivery import with_fitting_vela
from npuviz.analysis.figures import vela_latency_seconds
from npuviz.analysis.rknn import rknn_applies, rknn_available
from npuviz.analysis.vela import vela_available, with_vela
from npuviz.analysis.vela.runner import DEFAULT_TIMEOUT
from npuviz.results import Result
from npuviz.results.records import VelaFigures
from npuviz.text.labels import counted
from npuviz.text.units import format_bytes, format_cycles, format_seconds
from npuviz.views import wording
from npuviz.views.explorer.common import Data, chip
from npuviz.views.rknn import rknn_facts, rknn_of_operator

_RKNN = "RKNN-Toolkit2"
_NO_RKNN = "To see its figures here, name its Python in NPUVIZ_RKNN_PYTHON, or open a log that it wrote."
_CAVEAT = "Vela's own cycles. The latency adds npuviz's estimate for the CPU."
_ABSENT = "Vela's own schedule may need more. To see its real figure: pip install 'npuviz[vela]'"


def awaits_vendor(result: Result) -> bool:
    return wording.can_ask_vela(result) and vela_available()


def with_vendor(result: Result) -> Result:
    """Takes seconds. A result that awaits nothing comes back as it is."""
    return with_fitting_vela(result, DEFAULT_TIMEOUT) if awaits_vendor(result) else result


def vendors_result(result: Result) -> Result | None:
    """The schedule that the vendor's compiler really made."""
    made = result.vela.result if result.vela else None
    # It may have been given less than the budget, to leave the runtime room.
    return made and replace(made, request=result.request)


def vendor_data(result: Result) -> Data | None:
    """None where no vendor's compiler has anything to say."""
    if rknn_applies(result):
        return {"name": _RKNN} | _rknn(result)
    if result.vela:
        return {"name": "Vela"} | _outcome(result, result.vela)
    if awaits_vendor(result):
        return {"name": "Vela", "is_awaited": True, "gives_schedule": True, "has_extremes": True}
    if wording.can_ask_vela(result):
        return {"name": "Vela", "verdict": chip("Vela is not installed", None, _ABSENT), "notes": [_ABSENT]}
    return None


def _rknn(result: Result) -> Data:
    """The toolkit takes much longer than Vela, so it runs only when asked."""
    figures, notes = result.rknn, [text for _, text in rknn_facts(result)]
    offers = {"can_run": rknn_available() and (figures is None or bool(figures.error)), "reads_logs": True}
    if figures is None:
        return offers | {"notes": [] if rknn_available() else [_NO_RKNN]}
    if figures.error:
        return offers | {"verdict": chip(f"No figure from {_RKNN}", None, figures.error), "notes": notes}
    parts = [
        figures.cpu_operators is not None
        and f"{counted(len(figures.cpu_operators), 'operator')} off the NPU",
        figures.internal_bytes is not None and f"{format_bytes(figures.internal_bytes)} of tensors",
        format_seconds(figures.latency_seconds)
        if figures.latency_seconds
        else figures.npu_cycles and format_cycles(figures.npu_cycles),
    ]
    return offers | {
        "verdict": chip(
            f"{_RKNN}: {', '.join(part for part in parts if isinstance(part, str))}", None, " ".join(notes)
        ),
        "notes": notes,
        "operators": [rknn_of_operator(result, each.index) for each in figures.operators],
        "placements": [{"placement": each.placement, "reasons": []} for each in figures.operators] or None,
    }


def _outcome(result: Result, vela: VelaFigures) -> Data:
    sentence = wording.vela_fit(result)
    if vela.sram_bytes is None:
        return {"notes": [sentence]}
    is_judged = result.sram_limit is not None
    return {
        "notes": [sentence, *wording.vela_details(result)],
        "point": vela_point(result, vela, "Vela, this budget" if is_judged else "Vela"),
        "has_schedule": True,
        "has_extremes": True,
    }


def vela_extremes(result: Result) -> Data:
    """Runs Vela for its smallest and its fastest schedule."""
    unlimited = result.with_sram(None)
    goals = {"Vela, smallest": "size", "Vela, fastest": "performance"}
    runs = {label: with_vela(unlimited.with_optimise(goal)).vela for label, goal in goals.items()}
    return {
        "points": [
            vela_point(result, vela, label) for label, vela in runs.items() if vela and vela.sram_bytes
        ]
    }


def vela_point(result: Result, vela: VelaFigures, label: str) -> Data:
    return {
        "label": label,
        "sram_bytes": vela.sram_bytes,
        "npu_cycles": vela.npu_cycles,
        "npu": (vela.npu_cycles or 0) / result.target.clock_hz,
        "latency": vela_latency_seconds(result, vela),
        "caveat": _CAVEAT,
    }
