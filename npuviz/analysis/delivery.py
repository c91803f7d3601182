"""Asking Vela for the file that a verdict is about."""

from dataclasses import replace

from npuviz.analysis.obstacles import why_vela_does_not_apply
from npuviz.results import Result
from npuviz.results.needs import vela_needs
from npuviz.results.verdict import Check, judge


def waits_for_vela(result: Result) -> bool:
    """npuviz cannot build it, and Vela can."""
    return result.verdict.delivered_by is None and not why_vela_does_not_apply(result)


def with_fitting_vela(result: Result, timeout: float) -> Result:
    """Vela fills the budget that it is given. If that leaves the runtime no room, it is given less."""
    from npuviz.analysis.vela.runner import run_fitting

    return replace(result, vela=run_fitting(result, timeout).figures)


def vela_checks(result: Result, was_asked: bool) -> list[Check]:
    """What Vela's run adds: nothing if all is well, or if it is absent and was not asked for."""
    vela = result.vela
    if vela is None or not (was_asked or vela.version):
        return []
    if vela.sram_bytes is None:
        return [Check(name="vela", status="unknown", message=f"Vela gave no figure. {vela.error}")]
    if result.verdict.delivered_by == "vela":
        return []
    checks = judge(vela_needs(result, vela), result.request).checks
    return [
        replace(check, name="vela", message=f"With Vela's file: {check.message}")
        for check in checks
        if not check.met and check not in result.verdict.checks
    ]
