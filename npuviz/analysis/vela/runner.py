"""Vela's figures for a model, with the configuration of an npuviz target."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event, Lock
from typing import NamedTuple

from npuviz.analysis.figures import vela_verdict
from npuviz.analysis.obstacles import why_vela_cannot_compile, why_vela_does_not_apply
from npuviz.analysis.subprocesses import Workspace, time_limit
from npuviz.analysis.vela import process
from npuviz.analysis.vela.allocation import Moment
from npuviz.analysis.vela.command import vela_args, vela_flags
from npuviz.analysis.vela.configuration import with_configuration
from npuviz.analysis.vela.outputs import Outputs, read_outputs
from npuviz.analysis.vela.schedule import VelaSchedule, numbers_operators
from npuviz.compiler.targets import Target, get_target
from npuviz.errors import NpuvizError, choose
from npuviz.formats import tflite_bytes
from npuviz.results import Model, Result, as_model
from npuviz.results.model import ModelSource
from npuviz.results.records import VelaFigures
from npuviz.results.request import parse_goal
from npuviz.text.units import MIB, parse_size

DEFAULT_TIMEOUT = 120.0
_REMEMBERED_RUNS = 256
_REMEMBERED_BYTES = 128 * MIB


class _Job(NamedTuple):
    program: process.VelaProgram
    args: tuple[str, ...]
    config: str | None
    """The target's configuration, whole and clean, for Vela to read in place of any file."""


_remembered: OrderedDict[tuple[bytes, _Job], Outputs] = OrderedDict()
_remembered_lock = Lock()


class VelaRun(NamedTuple):
    figures: VelaFigures
    moments: tuple[Moment, ...] = ()
    compiled: bytes = b""
    debug_database: bytes = b""


def run_vela(
    model: ModelSource,
    target: Target | str,
    sram: int | str | None = None,
    optimise: str = "performance",
    *,
    ignore_ops: str | Iterable[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
) -> VelaFigures:
    """Compile with the real Vela. If it is absent, fails or runs out of time, `error` says so.

    `ignore_ops` are operator types, such as "SOFTMAX", that Vela must leave on the CPU.
    """
    model, target = as_model(model), get_target(target)
    budget = target.memory.default_budget if sram is None else parse_size(sram)
    types = {operator.type for operator in model.graph.operators}
    typed = ignore_ops.split(",") if isinstance(ignore_ops, str) else ignore_ops or ()
    ignored = [choose("operator type", each, sorted(types)) for each in typed]
    flags = vela_flags(parse_goal(optimise), budget, ignored)
    return _run(model, target, flags, budget, timeout, why_vela_cannot_compile(model, target)).figures


def with_vela(result: Result, timeout: float = DEFAULT_TIMEOUT) -> Result:
    """The result with Vela's figures, or the reason why there are none, in `result.vela`."""
    if not isinstance(result, Result):
        raise NpuvizError(f"with_vela takes the result of nv.compile, not a {type(result).__name__}.")
    return replace(result, vela=run_like(result, timeout).figures)


def run_like(
    result: Result, timeout: float, cancelled: Event | None = None, size: int | None = None
) -> VelaRun:
    """Another thread can stop Vela by setting `cancelled`. `size` replaces the budget that it is given."""
    result = replace(result, vela=None)
    obstacle, flags = why_vela_does_not_apply(result), vela_args(result, size)
    run = _run(result.model, result.target, flags, result.budget_bytes, timeout, obstacle, cancelled)
    if not (run.compiled and numbers_operators(run.debug_database)):
        return run
    schedule = VelaSchedule(result, run.compiled, run.debug_database)
    return run._replace(figures=replace(run.figures, _schedule=schedule))


def run_fitting(result: Result, timeout: float, cancelled: Event | None = None) -> VelaRun:
    """Vela spends the SRAM that it is given. If that leaves the runtime no room, it gets less."""
    run = run_like(result, timeout, cancelled)
    used, excess = run.figures.sram_bytes or 0, _excess(result, run.figures)
    if result.optimise == "size" or not 0 < excess < used <= (result.budget_bytes or 0):
        return run
    tighter = run_like(result, timeout, cancelled, used - excess)
    return tighter if tighter.figures.sram_bytes and not _excess(result, tighter.figures) else run


def _excess(result: Result, figures: VelaFigures) -> int:
    """By how much Vela's file, with all that lies beside it, is over the SRAM."""
    verdict = vela_verdict(replace(result, vela=figures))
    check = None if verdict is None else verdict.check("sram")
    return max(-int(check.margin or 0), 0) if check else 0


def _run(
    model: Model,
    target: Target,
    flags: Sequence[str],
    budget: int | None,
    timeout: float,
    obstacle: str | None,
    cancelled: Event | None = None,
) -> VelaRun:
    timeout = time_limit("Vela", timeout)
    args = (*(target.vela_args or ()), *flags)
    figures = VelaFigures(version=None, args=args, sram_bytes=None, npu_cycles=None, fits=None)
    program = process.find_vela()
    if obstacle or program is None:
        return VelaRun(replace(figures, error=obstacle or process.why_vela_is_missing()))
    try:
        figures = replace(figures, version=process.version_of(program))
        if limit := process.what_it_cannot_do(figures.version, args):
            return VelaRun(replace(figures, error=limit))
        outputs = _remembered_outputs(model, _Job(program, args, target.vela_config), timeout, cancelled)
    except NpuvizError as error:
        return VelaRun(replace(figures, error=str(error)))
    figures = replace(figures, cpu_operators=outputs.cpu_operators)
    if outputs.npu_cycles == 0:
        return VelaRun(replace(figures, error="Vela compiled nothing for the NPU, so it gives no figures."))
    flash_bytes = 0 if target.memory.constants.name == "dram" else len(outputs.compiled)
    peak = max(outputs.moments, key=lambda moment: moment.live_bytes, default=None)
    figures = replace(
        figures,
        sram_bytes=outputs.sram_bytes,
        npu_cycles=outputs.npu_cycles,
        dram_bytes=outputs.dram_bytes,
        flash_bytes=flash_bytes,
        fits=budget is None or outputs.sram_bytes + flash_bytes * target.weights_in_sram <= budget,
        peak_operator=peak.operator if peak else None,
    )
    return VelaRun(figures, outputs.moments, outputs.compiled, outputs.debug_database)


def _remembered_outputs(model: Model, job: _Job, timeout: float, cancelled: Event | None) -> Outputs:
    # Names are all that ties what Vela prints and writes to our operators.
    data = tflite_bytes(model.graph, unique_names=True)
    key = (hashlib.sha256(data).digest(), job)
    with _remembered_lock:
        outputs = _remembered.get(key)
    if outputs is None:
        with Workspace("Vela", cancelled) as workspace:
            printed = workspace.run(
                _prepared_command(workspace.folder, data, job), timeout, process.ENVIRONMENT
            )
            outputs = read_outputs(workspace.folder, printed, model.graph)
        with _remembered_lock:
            _remembered[key] = outputs
            while len(_remembered) > _REMEMBERED_RUNS or _remembered_bytes() > _REMEMBERED_BYTES:
                _remembered.popitem(last=False)
    return outputs


def _remembered_bytes() -> int:
    return sum(len(outputs.compiled) + len(outputs.debug_database) for outputs in _remembered.values())


def _prepared_command(folder: Path, data: bytes, job: _Job) -> list[str]:
    """Write Vela's input files into `folder`, and give the command that names them."""
    model_path, config_path, args = folder / "model.tflite", folder / "system.ini", job.args
    model_path.write_bytes(data)
    if job.config is not None:
        config_path.write_text(job.config, encoding="utf-8")
        args = with_configuration(args, config_path)
    reports = ("--verbose-allocation", "--enable-debug-db", "--output-dir", str(folder))
    return [*job.program, str(model_path), *args, *reports]
