"""Vela's figures for a model, with the configuration of an npuviz target."""

import hashlib
import tempfile
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from npuviz.analysis.obstacles import why_vela_cannot_compile, why_vela_does_not_apply
from npuviz.analysis.vela.allocation import Moment
from npuviz.analysis.vela.command import vela_args, vela_flags
from npuviz.analysis.vela.outputs import Outputs, read_outputs
from npuviz.analysis.vela.process import NOT_INSTALLED, Program, VelaError, execute, find_vela, version_of
from npuviz.compiler.targets import Target, get_target
from npuviz.errors import NpuvizError, choose
from npuviz.formats import tflite_bytes
from npuviz.results import Model, Result, as_model
from npuviz.results.model import ModelSource
from npuviz.results.records import VelaFigures
from npuviz.results.request import parse_goal
from npuviz.text.units import parse_size

DEFAULT_TIMEOUT = 120.0
# The operating system cannot wait for an infinite time, nor for a very long one.
_LONGEST_TIMEOUT = 1e6
_REMEMBERED_RUNS = 256


class _Job(NamedTuple):
    args: tuple[str, ...]
    config: str | None
    """The text of the user's own configuration, cleaned of what Vela's parser would refuse."""


_remembered: OrderedDict[tuple[Program, bytes, _Job], Outputs] = OrderedDict()
_remembered_lock = Lock()


class VelaRun(NamedTuple):
    figures: VelaFigures
    moments: tuple[Moment, ...] = ()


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


def run_like(result: Result, timeout: float) -> VelaRun:
    obstacle = why_vela_does_not_apply(result)
    return _run(result.model, result.target, vela_args(result), result.budget_bytes, timeout, obstacle)


def time_limit(seconds: object) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or not float(seconds) > 0:
        raise NpuvizError(f"Vela's time limit must be a positive number of seconds, not {seconds!r}.")
    return min(float(seconds), _LONGEST_TIMEOUT)


def _run(
    model: Model,
    target: Target,
    flags: Sequence[str],
    budget: int | None,
    timeout: float,
    obstacle: str | None,
) -> VelaRun:
    timeout = time_limit(timeout)
    args = (*(target.vela_args or ()), *flags)
    figures = VelaFigures(version=None, args=args, sram_bytes=None, npu_cycles=None, fits=None)
    program = find_vela()
    if obstacle or program is None:
        return VelaRun(replace(figures, error=obstacle or NOT_INSTALLED))
    try:
        figures = replace(figures, version=version_of(program))
        outputs = _remembered_outputs(program, model, _Job(args, target.vela_config), timeout)
    except NpuvizError as error:
        return VelaRun(replace(figures, error=str(error)))
    figures = replace(figures, cpu_operators=outputs.cpu_operators)
    if outputs.npu_cycles == 0:
        return VelaRun(replace(figures, error="Vela compiled nothing for the NPU, so it gives no figures."))
    peak = max(outputs.moments, key=lambda moment: moment.live_bytes, default=None)
    figures = replace(
        figures,
        sram_bytes=outputs.sram_bytes,
        npu_cycles=outputs.npu_cycles,
        fits=budget is None or outputs.sram_bytes <= budget,
        peak_operator=peak.operator if peak else None,
    )
    return VelaRun(figures, outputs.moments)


def _remembered_outputs(program: Program, model: Model, job: _Job, timeout: float) -> Outputs:
    # Names are all that ties what Vela prints and writes to our operators.
    data = tflite_bytes(model.graph, unique_names=True)
    key = (program, hashlib.sha256(data).digest(), job)
    with _remembered_lock:
        outputs = _remembered.get(key)
    if outputs is None:
        try:
            with tempfile.TemporaryDirectory(prefix="npuviz-vela-") as folder:
                printed = execute(program, _prepared_arguments(Path(folder), data, job), timeout)
                outputs = read_outputs(Path(folder), printed, model.graph)
        except OSError as error:
            raise VelaError(f"Vela's temporary files could not be written: {error.strerror}.") from None
        with _remembered_lock:
            _remembered[key] = outputs
            if len(_remembered) > _REMEMBERED_RUNS:
                _remembered.popitem(last=False)
    return outputs


def _prepared_arguments(folder: Path, data: bytes, job: _Job) -> list[str]:
    """Write Vela's input files into `folder`, and give the arguments that name them."""
    model_path, config_path, args = folder / "model.tflite", folder / "system.ini", list(job.args)
    model_path.write_bytes(data)
    if job.config is not None:
        config_path.write_text(job.config, encoding="utf-8")
        args = [word for before, word in pairwise(["", *args]) if "--config" not in (before, word)]
        args += ["--config", str(config_path)]
    return [str(model_path), *args, "--verbose-allocation", "--output-dir", str(folder)]
