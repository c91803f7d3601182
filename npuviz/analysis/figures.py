"""The headline figures of a result, which advice and comparisons set side by side."""

from dataclasses import replace

from npuviz.frozen import frozen
from npuviz.results import Result
from npuviz.results.needs import vela_needs
from npuviz.results.records import VelaFigures
from npuviz.results.verdict import Verdict, judge


@frozen
class Figures:
    """npuviz's, then Vela's. None is unknown."""

    fits: bool | None
    sram_bytes: int | None
    least_sram_bytes: int | None
    """Of the smallest schedule. `sram_bytes` is more where the budget leaves room for a faster one."""
    dram_bytes: int | None
    flash_bytes: int | None
    npu_cycles: int | None
    latency_seconds: float | None
    latency_is_partial: bool
    cpu_operators: int
    vela_fits: bool | None
    vela_sram_bytes: int | None
    vela_cpu_operators: int | None


def figures_of(result: Result) -> Figures:
    vela = result.vela
    return Figures(
        fits=result.fits,
        sram_bytes=result.sram_bytes,
        least_sram_bytes=result.frontier[0].sram_bytes if result.frontier else None,
        dram_bytes=result.dram_bytes,
        flash_bytes=result.flash_bytes,
        npu_cycles=result.npu_cycles,
        latency_seconds=result.latency_seconds,
        latency_is_partial=result.latency_is_partial,
        cpu_operators=sum(operator.placement == "cpu" for operator in result.support.operators),
        vela_fits=vela.fits if vela else None,
        vela_sram_bytes=vela.sram_bytes if vela else None,
        vela_cpu_operators=len(vela.cpu_operators) if vela and vela.cpu_operators is not None else None,
    )


def own_verdict(result: Result) -> Verdict:
    """On what there is without Vela: the file that npuviz builds, the file as it is, or a plan.

    The runtime's bookkeeping always counts here, so that advice never aims at a fit with a caveat.
    """
    stands_on_vela = result.vela and result.verdict.delivered_by == "vela"
    needs = replace(result, vela=None).needs if stands_on_vela else result.needs
    return judge(replace(needs, budget_is_for_tensors=False), result.request)


def schedule_fits(result: Result) -> bool:
    """Whether npuviz's own schedule meets every limit, be there a file for it or not."""
    verdict = own_verdict(result)
    is_plan = verdict.delivered_by is None
    return all(
        check.met or (is_plan and check.name == "sram" and check.met is None) for check in verdict.checks
    )


def makers(result: Result) -> tuple[str, ...]:
    """Who makes a file that meets every limit: "npuviz", "vela", or "file" for the file as it is."""
    verdicts = (own_verdict(result), vela_verdict(result))
    return tuple(each.delivered_by for each in verdicts if each and each.delivered_by and each.passed)


def vela_failed(result: Result) -> bool:
    """It was asked, and is missing, stopped or ran out of time. Finding nothing to compile is no failure."""
    return bool(result.vela and result.vela.error and result.vela.cpu_operators is None)


def vela_verdict(result: Result) -> Verdict | None:
    """On the file that Vela writes. None unless it has run and given figures."""
    if result.vela is None or result.vela.sram_bytes is None:
        return None
    return judge(vela_needs(result, result.vela), result.request)


def caveats(result: Result) -> tuple[str, ...]:
    """What a reader of its figures must know, such as that the quantisation is made up."""
    return tuple(note for note in result.support.notes if note not in result.model.notes)


def vela_latency_seconds(result: Result, vela: VelaFigures) -> float:
    """Vela's own cycles, with npuviz's estimate for the CPU and the hand-overs, which Vela does not time."""
    more_cycles = (vela.npu_cycles or 0) - (result.npu_cycles or 0)
    return (result.latency_seconds or 0) + more_cycles / result.target.clock_hz
