"""One model at one size on one target: the unit of work, whose frontier serves every budget."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

from npuviz.analysis.delivery import vela_checks, waits_for_vela, with_fitting_vela
from npuviz.analysis.figures import caveats, figures_of
from npuviz.compiler.targets import Target
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen
from npuviz.results import Model, Result, compile
from npuviz.results.verdict import Status
from npuviz.text.escaping import one_line


@frozen
class SweepRow:
    """A figure is None where it is unknown, and `error` says why if the case failed."""

    model: str
    size: str | None
    """The input's height and width, such as "96x96". None is the model's own."""
    target: str
    budget_bytes: int | None
    fits: bool | None = None
    """By npuviz's schedule, as `Result.fits`. `status` is the verdict."""
    sram_bytes: int | None = None
    dram_bytes: int | None = None
    flash_bytes: int | None = None
    npu_cycles: int | None = None
    latency_seconds: float | None = None
    latency_is_partial: bool = False
    cpu_operators: int | None = None
    vela_fits: bool | None = None
    vela_sram_bytes: int | None = None
    error: str | None = None
    notes: tuple[str, ...] = ()
    status: Status = "unknown"
    """One of "met", "missed" or "unknown", for the file that can be had; with `vela`, for Vela's too."""
    delivered_by: str | None = None
    """Who makes that file: "npuviz", "vela", or "file" if it runs as it is. None for a plan."""
    reason: str | None = None
    """Why `status` is not "met"; if it is, any caveat, such as that only the tensors fit."""

    _SHOWN = ("model", "size", "target", "budget_bytes", "sram_bytes", "latency_seconds", "status", "error")


def subject(row: SweepRow) -> str:
    return f"{row.model} at {row.size}" if row.size else row.model


@frozen
class Settings:
    budgets: tuple[int | None, ...]
    arguments: Mapping[str, Any]
    """Those of `compile` that every case has."""
    vela: bool
    timeout: float


@frozen
class Case:
    """It goes to other processes and machines, so it holds values and no paths."""

    blank: SweepRow
    """What its rows have in common."""
    target: Target
    settings: Settings

    def failed(self, error: BaseException) -> list[SweepRow]:
        reason = str(error) if isinstance(error, NpuvizError) else f"{type(error).__name__}: {error}"
        default = self.target.memory.default_budget
        return [
            replace(self.blank, budget_bytes=budget or default, error=one_line(reason).rstrip(": "))
            for budget in self.settings.budgets
        ]


def run_case(case: Case, model: Model) -> list[SweepRow]:
    settings = case.settings
    try:
        searched = compile(model, case.target, None, **settings.arguments)
        return [_row(case, searched.with_sram(budget)) for budget in settings.budgets]
    except Exception as error:  # Even a fault in a user's own target must not lose the other cases.
        return case.failed(error)


def _row(case: Case, result: Result) -> SweepRow:
    asks_vela = case.settings.vela and result.target.vela_args is not None
    asks_vela = asks_vela and not result.precompiled
    result = with_fitting_vela(result, case.settings.timeout) if asks_vela else result
    verdict = result.verdict.with_checks(*vela_checks(result, asks_vela))
    deciding = (check for check in verdict.checks if check.status == verdict.status)
    reason = next((check.message for check in deciding if check.caveat or not check.met), None)
    could_ask = verdict.status == "unknown" and not asks_vela and waits_for_vela(result)
    figures = asdict(figures_of(result))
    if verdict.delivered_by == "vela":
        figures["latency_seconds"] = result.needs.latency_seconds
    shared = {field.name for field in fields(SweepRow)}
    return replace(
        case.blank,
        budget_bytes=result.budget_bytes,
        error=result.vela.error if result.vela else None,
        notes=caveats(result),
        status=verdict.status,
        delivered_by=verdict.delivered_by,
        reason=reason and reason + " To judge it, pass vela=True (--vela)." * could_ask,
        **{name: value for name, value in figures.items() if name in shared},
    )
