"""Compiling recipes: with npuviz in the caller's thread, and with Vela beside it."""

import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Event

from npuviz.analysis.advice.recipe import Recipe
from npuviz.analysis.figures import makers, own_verdict, schedule_fits, vela_verdict
from npuviz.analysis.obstacles import why_vela_does_not_apply
from npuviz.analysis.vela.allocation import Moment
from npuviz.analysis.vela.process import takes_pins
from npuviz.analysis.vela.runner import VelaRun, run_fitting
from npuviz.compiler.ir import Node
from npuviz.errors import NpuvizError
from npuviz.results import Result, compile
from npuviz.results.verdict import Check, figures
from npuviz.text.progress import Progress

_MOST_VELA_PROCESSES = 4
_SECONDS_BETWEEN_REPORTS = 0.25
_PICKED_FROM_FRONTIER = ("sram", "optimise")


@dataclass(eq=False)
class Trial:
    recipe: Recipe
    result: Result
    moments: tuple[Moment, ...] = ()
    """Vela's SRAM over time, once it has run."""

    @property
    def vela_bytes(self) -> int | None:
        return self.result.vela.sram_bytes if self.result.vela else None

    @cached_property
    def fits_alone(self) -> bool:
        """By npuviz's schedule."""
        return schedule_fits(self.result)

    @property
    def fits(self) -> bool:
        """By npuviz's schedule, and by Vela's if there is one."""
        vela = vela_verdict(self.result)
        return self.fits_alone and (vela is None or vela.passed)

    @property
    def only_vela_fits(self) -> bool:
        return not self.fits_alone and "vela" in makers(self.result)

    @property
    def builds(self) -> bool:
        """Whether the file that npuviz builds meets every limit."""
        return "npuviz" in makers(self.result)

    @property
    def misses(self) -> list[Check]:
        """In npuviz's schedule or in Vela's."""
        verdicts = (own_verdict(self.result), vela_verdict(self.result))
        return [check for each in verdicts if each is not None for check in each.checks if check.met is False]

    @property
    def lacks_sram(self) -> bool:
        return any(check.name == "sram" for check in self.misses)

    @property
    def other_bytes(self) -> int:
        """What the SRAM holds beside the schedule: the runtime's own data, and maybe the weights."""
        needed = figures(replace(self.result.needs, sram_bytes=0), self.result.request)["sram"]
        return int(needed or 0)

    @cached_property
    def least_bytes(self) -> int:
        """The SRAM of npuviz's smallest schedule."""
        return self.result.frontier[0].sram_bytes

    @property
    def needed_bytes(self) -> int:
        """The least SRAM known to do. Within the budget Vela spends what it is given, which says nothing."""
        vela = vela_verdict(self.result)
        over = vela is not None and (sram := vela.check("sram")) is not None and not sram.met
        return max(self.least_bytes, self.vela_bytes or 0) if over else self.least_bytes

    @cached_property
    def cpu_operators(self) -> int:
        return sum(operator.placement == "cpu" for operator in self.result.support.operators)

    def crowded_operators(self) -> set[int]:
        """Those over the budget, in npuviz's schedule or in Vela's; if none is, those at the peak."""
        result = self.result
        budget = result.tensor_limit
        if self.lacks_sram and budget is not None:
            crowded = {index for step in result.steps if step.live_bytes > budget for index in step.operators}
            crowded |= {moment.operator for moment in self.moments if moment.live_bytes > budget}
            if crowded:
                return crowded
        if self.fits_alone and self.lacks_sram and result.vela and result.vela.peak_operator is not None:
            return {result.vela.peak_operator}
        peak = result.at_point(0).peak
        return set(peak.operators if peak else ())

    def on_cpu(self, nodes: Iterable[Node]) -> set[Node]:
        """Of the model's nodes, those that npuviz or Vela leaves on the CPU."""
        result = self.result
        indices = {operator.index for operator in result.support.operators if operator.placement == "cpu"}
        indices.update(result.vela.cpu_operators or () if result.vela else ())
        return {node for node in nodes if node.sources[0] in indices}


class Bench:
    """Runs trials, each only once, and reports progress. Use it in a `with` block."""

    def __init__(self, baseline: Result, use_vela: bool, timeout: float, progress: Progress) -> None:
        self.baseline = Trial(Recipe.of(baseline), baseline)
        self.trials = [self.baseline]
        self._use_vela, self._timeout, self._progress = use_vela, timeout, progress
        self._pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_VELA_PROCESSES))
        self._running: dict[Trial, Future[VelaRun]] = {}
        self._cancelled = Event()
        self._done = 1

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *raised: object) -> None:
        self._cancelled.set()
        self._pool.shutdown(cancel_futures=True)

    def attempt(self, recipe: Recipe) -> Trial | None:
        """Compile it. None if it repeats a trial or npuviz refuses it."""
        same_model = [trial for trial in self.trials if _outline(trial.recipe) == _outline(recipe)]
        if any(trial.recipe.options == recipe.options for trial in same_model):
            return None
        self._report(f"Trying: {recipe.title}")
        try:
            trial = Trial(recipe, _compiled(recipe, same_model))
        except NpuvizError:
            return None
        finally:
            self._done += 1
        self.trials.append(trial)
        return trial

    def ask_vela(self, trial: Trial) -> bool:
        """Start Vela in the background, if it has something new to say. `finish` collects its figures."""
        result = trial.result
        if not self._use_vela or result.vela or trial in self._running:
            return False
        if why_vela_does_not_apply(result):
            return False
        self._running[trial] = self._pool.submit(run_fitting, result, self._timeout, self._cancelled)
        return True

    @property
    def can_pin(self) -> bool:
        """A pin is no advice if the Vela that must confirm it is too old to take it."""
        asks_vela = self._use_vela and not why_vela_does_not_apply(self.baseline.result)
        return not asks_vela or takes_pins()

    def finish(self, *trials: Trial) -> None:
        """Wait for Vela's figures for these trials, or for all."""
        for trial in [trial for trial in trials or self.trials if trial in self._running]:
            while wait([self._running[trial]], _SECONDS_BETWEEN_REPORTS).not_done:
                self._report(f"Running Vela: {trial.recipe.title}")
            run = self._running.pop(trial).result()
            trial.result, trial.moments = replace(trial.result, vela=run.figures), run.moments
            self._done += 1

    def report_end(self) -> None:
        self._progress(self._done, self._done, "Done")

    def _report(self, text: str) -> None:
        self._progress(self._done, self._done + len(self._running) + 1, text)


def _outline(recipe: Recipe) -> list[object]:
    """Enough to tell two edits of one model apart."""
    graph = recipe.model.graph
    ends = [{(tensor.name, tensor.shape) for tensor in side} for side in (graph.inputs, graph.outputs)]
    return [*ends, *((node.type, node.output.shape) for node in graph.nodes if node.outputs)]


def _compiled(recipe: Recipe, same_model: list[Trial]) -> Result:
    """Without a new search, if a trial already has the frontier."""
    options = recipe.options
    searched = [key for key in options if key not in _PICKED_FROM_FRONTIER]
    for trial in same_model:
        if trial.recipe.model is recipe.model and all(
            options[k] == trial.recipe.options[k] for k in searched
        ):
            return trial.result.with_sram(options["sram"]).with_optimise(options["optimise"])
    return compile(recipe.model, **options)
