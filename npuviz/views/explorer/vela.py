"""The real Vela's figures, beside npuviz's."""

from npuviz.analysis.figures import vela_latency_seconds
from npuviz.analysis.vela import vela_available, with_vela
from npuviz.results import Result
from npuviz.results.records import VelaFigures
from npuviz.text.units import format_bytes
from npuviz.views import wording
from npuviz.views.explorer.common import Data, chip

_CAVEAT = "Vela's own cycles. The latency adds npuviz's estimate for the CPU."
_ABSENT = "Vela's own schedule may need more. To see its real figure: pip install 'npuviz[vela]'"


def vela_data(result: Result) -> Data | None:
    """None where Vela has nothing to say."""
    if result.vela:
        return {"is_installed": result.vela.version is not None} | _outcome(result, result.vela)
    if not wording.can_ask_vela(result):
        return None
    if vela_available():
        return {"is_installed": True, "is_awaited": True}
    return {"verdict": chip("Vela is not installed", None, _ABSENT), "notes": [_ABSENT]}


def _outcome(result: Result, vela: VelaFigures) -> Data:
    sentence = wording.vela_fit(result)
    if vela.sram_bytes is None:
        return {"verdict": chip("No figure from Vela", None, sentence), "notes": [sentence]}
    is_judged = result.sram_limit is not None
    notes = [sentence, *wording.vela_details(result)]
    text = f"Vela needs {format_bytes(vela.sram_bytes)}"
    return {
        "verdict": chip(text, vela.fits if is_judged else None, " ".join(filter(None, notes))),
        "notes": notes,
        "point": _point(result, vela, "Vela, this budget" if is_judged else "Vela"),
    }


def vela_extremes(result: Result) -> Data:
    """Runs Vela for its smallest and its fastest schedule."""
    unlimited = result.with_sram(None)
    goals = {"Vela, smallest": "size", "Vela, fastest": "performance"}
    runs = {label: with_vela(unlimited.with_optimise(goal)).vela for label, goal in goals.items()}
    return {
        "points": [_point(result, vela, label) for label, vela in runs.items() if vela and vela.sram_bytes]
    }


def _point(result: Result, vela: VelaFigures, label: str) -> Data:
    return {
        "label": label,
        "sram_bytes": vela.sram_bytes,
        "npu_cycles": vela.npu_cycles,
        "npu_seconds": (vela.npu_cycles or 0) / result.target.clock_hz,
        "latency_seconds": vela_latency_seconds(result, vela),
        "caveat": _CAVEAT,
    }
