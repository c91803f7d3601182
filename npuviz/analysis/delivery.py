"""Asking Vela for the file that a verdict is about."""

from dataclasses import replace

from npuviz.analysis.obstacles import why_vela_does_not_apply
from npuviz.results import Result
from npuviz.results.verdict import Check, judge, vela_needs

_BUDGET_FLAG = "--arena-cache-size"


def waits_for_vela(result: Result) -> bool:
    """npuviz cannot build it, and Vela can."""
    return result.verdict.delivered_by is None and not why_vela_does_not_apply(result)


def with_fitting_vela(result: Result, timeout: float) -> Result:
    """Vela fills the budget that it is given. If that leaves the runtime no room, it is given less."""
    from npuviz.analysis.vela import with_vela

    judged = with_vela(result, timeout)
    assert judged.vela
    if not (judged.vela.fits and judged.vela.sram_bytes and result.sram_limit):
        return judged
    sram = judge(vela_needs(judged, judged.vela), judged.request).check("sram")
    if sram is None or sram.margin is None or sram.met or (room := judged.vela.sram_bytes + sram.margin) <= 0:
        return judged
    tighter = with_vela(_with_budget(result, int(room)), timeout).vela
    return replace(result, vela=tighter) if tighter and tighter.fits else judged


def delivering_command(result: Result, path: str) -> str | None:
    """The command that makes the file that `result.vela` describes."""
    from npuviz.analysis.vela import vela_command

    args = result.vela.args if result.vela else ()
    budget = int(args[args.index(_BUDGET_FLAG) + 1]) if _BUDGET_FLAG in args else None
    return vela_command(_with_budget(result, budget), path)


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


def _with_budget(result: Result, budget: int | None) -> Result:
    return replace(result, request=replace(result.request, sram=budget))
