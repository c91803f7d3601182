"""The search for advice: cheap changes first, and dearer ones while the model still does not fit."""

from collections.abc import Iterable
from typing import Any

from npuviz.analysis.advice import changes, notes
from npuviz.analysis.advice.hardware import hardware_changes
from npuviz.analysis.advice.ranking import improves, ranked
from npuviz.analysis.advice.recipe import Recipe
from npuviz.analysis.advice.records import AdviceList, advice_from
from npuviz.analysis.advice.smaller_input import shrink_until_it_fits, smaller_extents
from npuviz.analysis.advice.trials import Bench, Trial
from npuviz.analysis.figures import figures_of
from npuviz.analysis.progress import Progress, reporting
from npuviz.analysis.vela.runner import DEFAULT_TIMEOUT, why_vela_does_not_apply
from npuviz.compiler.targets import Target
from npuviz.errors import NpuvizError
from npuviz.results import Result, compile
from npuviz.results.model import ModelSource
from npuviz.results.support import Pins
from npuviz.units import format_bytes

# Over its budget, Vela falls back on nearly its smallest schedule: `--optimise Size` gains only this much.
_NEAR_MISS = 1.15
_ALREADY_COMPILED = "The file is already compiled, so nothing in it can change. Ask about the original model."


def advise(
    model: ModelSource | Result,
    target: Target | str | None = None,
    sram: int | str | None = None,
    optimise: str | None = None,
    *,
    cpu: Pins | None = None,
    quantise: str | None = None,
    vela: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress | bool | None = None,
) -> AdviceList:
    """Changes that make the model fit or run better, best first. Each has been applied and compiled.

    Given a result, its target, budget and options are the defaults. On Ethos-U, "fits" means that the real
    Vela's result fits too, unless it is not installed or `vela` is false. `timeout` limits each of its runs.
    """
    given = {"target": target, "sram": sram, "optimise": optimise, "cpu": cpu, "quantise": quantise}
    with reporting(progress) as report:
        report(0, 1, "Compiling the model as it is")
        baseline = _baseline(model, {key: value for key, value in given.items() if value is not None})
        if baseline.precompiled:
            return AdviceList((), baseline, figures_of(baseline), (_ALREADY_COMPILED,), None)
        with Bench(baseline, vela, timeout, report) as bench:
            advice = _Search(bench).run()
            bench.report_end()
    return advice


def _baseline(model: ModelSource | Result, arguments: dict[str, Any]) -> Result:
    if isinstance(model, Result):
        # Picking again undoes a schedule chosen by hand, which the advice could not be compared with.
        return model.recompiled(**arguments) if arguments else model.with_optimise(model.optimise)
    if "target" not in arguments:
        raise NpuvizError("Advice needs a target, such as 'ethos-u55-128'. nv.target_names() lists them.")
    return compile(model, **arguments)


class _Search:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._notes: list[str] = []
        self._floor_bytes: int | None = None

    def run(self) -> AdviceList:
        bench, baseline = self._bench, self._bench.baseline
        bench.ask_vela(baseline)
        quantised = bench.attempt(baseline.recipe.then(changes.quantise(baseline.result)))
        start = quantised or baseline
        self._edit_the_ends(start)
        bench.finish()
        # Vela's peak and placement may point to more than npuviz's own did.
        self._edit_the_ends(start)
        self._move_temporaries(start)
        self._try([start.recipe.then(changes.narrow_padded(start))], start)
        bench.finish()
        self._optimise_for_size(start)
        here = list(bench.trials)
        self._try([start.recipe.then(change) for change in hardware_changes(start)], start)
        resized = None if any(trial.fits for trial in here) else self._shrink(here)
        return self._conclude(start, resized)

    def _try(self, recipes: Iterable[Recipe], rival: Trial) -> list[Trial]:
        """Vela is asked only about what could fit, and could be better than `rival`."""
        trials = []
        for recipe in recipes:
            if trial := self._bench.attempt(recipe):
                trials.append(trial)
                if trial.result.fits and (improves(trial, rival) or not rival.fits):
                    self._bench.ask_vela(trial)
        return trials

    def _edit_the_ends(self, start: Trial) -> None:
        front = [changes.cut_preprocessing(start), *changes.io_changes(start)]
        self._try([start.recipe.then(tail, *front) for tail in changes.cut_tails(start)], start)
        uncut = start.recipe.then(*front)
        # A compilation takes a while: skip one that could only rank below advice that fits.
        if _may_fit(uncut, start) or not any(trial.fits for trial in self._bench.trials):
            self._try([uncut], start)

    def _move_temporaries(self, start: Trial) -> None:
        """On the model as it is, and on the edit that came closest if that was not enough."""
        self._try([start.recipe.then(changes.pin_temporaries(start))], start)
        edited = [trial for trial in self._bench.trials if trial.recipe.model is not start.recipe.model]
        if edited and not any(trial.fits for trial in edited):
            closest = min(edited, key=lambda trial: trial.needed_bytes)
            self._try([closest.recipe.then(changes.pin_temporaries(closest))], closest)

    def _optimise_for_size(self, start: Trial) -> None:
        budget = start.result.budget_bytes
        if start.result.optimise == "size" or start.result.target.memory.spills:
            return
        if budget is None:
            self._try([start.recipe.then(changes.OPTIMISE_SIZE)], start)
            return
        missed = [trial for trial in self._bench.trials if trial.result.fits and not trial.fits]
        if not start.fits and (
            near := [trial for trial in missed if trial.needed_bytes <= budget * _NEAR_MISS]
        ):
            # Of those that Vela narrowly misses: the one that asks least, and the one that came closest.
            for trial in dict.fromkeys([near[0], min(near, key=lambda trial: trial.needed_bytes)]):
                self._try([trial.recipe.then(changes.OPTIMISE_SIZE)], trial)
            self._bench.finish()

    def _shrink(self, trials: list[Trial]) -> Trial | None:
        """Nothing fits: find the floor, then the largest input that does."""
        by_need = sorted(trials, key=lambda trial: trial.needed_bytes)
        self._bench.ask_vela(by_need[0])
        self._bench.finish(by_need[0])
        asked = [trial for trial in by_need if trial.vela_bytes is not None]
        closest = min(asked or by_need, key=lambda trial: trial.needed_bytes)
        self._floor_bytes, too_large = closest.needed_bytes, notes.input_too_large(closest)
        self._notes += [*filter(None, [too_large]), notes.floor(closest)]
        why = too_large or f"At full size it needs at least {format_bytes(closest.needed_bytes)}."
        for trial in dict.fromkeys([closest, *by_need]):
            if "channels" not in trial.recipe.kinds and (
                extents := smaller_extents(trial.recipe.model.graph)
            ):
                return shrink_until_it_fits(self._bench, trial, extents, why)
        self._notes.append("Its graph does not allow a smaller input. Export it again at a smaller size.")
        return None

    def _conclude(self, start: Trial, resized: Trial | None) -> AdviceList:
        bench, baseline = self._bench, self._bench.baseline
        bench.finish()
        trials = [trial for trial in bench.trials if "resize" not in trial.recipe.kinds or trial is resized]
        # Until all that is offered as fitting has been put to Vela.
        while unconfirmed := [
            trial for trial in ranked(trials, baseline) if trial.fits and bench.ask_vela(trial)
        ]:
            bench.finish(*unconfirmed)
        before = figures_of(baseline.result)
        advice = [advice_from(trial.recipe, trial.result, before) for trial in ranked(trials, baseline)]
        said = [*self._about_vela(), *self._notes, *notes.cpu_islands(start)]
        return AdviceList(tuple(advice), baseline.result, before, tuple(said), self._floor_bytes)

    def _about_vela(self) -> list[str]:
        baseline = self._bench.baseline
        result = baseline.result
        if result.target.vela_args is None:
            return []
        obstacle = result.vela.error if result.vela else why_vela_does_not_apply(result.model, result.target)
        if obstacle:
            return [f"{obstacle.rstrip('.')}. Where Vela's figure is missing, a fit is only npuviz's."]
        return (
            [peak]
            if baseline.result.fits and not baseline.fits and (peak := notes.velas_peak(baseline))
            else []
        )


def _may_fit(recipe: Recipe, trial: Trial) -> bool:
    """Whether each step that is over the budget holds a tensor that the recipe removes or changes."""
    result, kept = trial.result, recipe.model.graph.tensors
    gone = {
        name
        for name, tensor in trial.recipe.model.graph.tensors.items()
        if name not in kept or kept[name].shape != tensor.shape
    }
    freed = [buffer for buffer in result.buffers if not gone.isdisjoint(buffer.tensors)]
    return all(
        any(buffer.first_step <= step.index <= buffer.last_step for buffer in freed)
        for step in result.steps
        if step.live_bytes > (result.budget_bytes or step.live_bytes)
    )
