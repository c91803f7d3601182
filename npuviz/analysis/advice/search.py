"""The search for advice: cheap changes first, and dearer ones while the model still does not fit."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from npuviz.analysis.advice import changes, ends, notes
from npuviz.analysis.advice.hardware import hardware_recipes
from npuviz.analysis.advice.ranking import WORTHWHILE, burden, improves, needs_less, ranked
from npuviz.analysis.advice.recipe import Recipe
from npuviz.analysis.advice.records import AdviceList, advice_from
from npuviz.analysis.advice.smaller_input import SHRINKING, shrink_until_it_fits, smaller_extents
from npuviz.analysis.advice.trials import Bench, Trial
from npuviz.analysis.figures import caveats, figures_of, vela_failed
from npuviz.analysis.obstacles import why_vela_does_not_apply
from npuviz.analysis.vela.runner import DEFAULT_TIMEOUT
from npuviz.compiler.targets import Target
from npuviz.errors import NpuvizError
from npuviz.results import Result, compile
from npuviz.results.model import ModelSource
from npuviz.results.request import Pins
from npuviz.text.progress import Progress, reporting

# Each edit that is taken further costs up to three more compilations.
_MOST_EDITS_PURSUED = 2
_MOST_ROUNDS_OF_PINS = 2
_NEAR_MISS = 1.5
_ALREADY_COMPILED = "The file is already compiled, so nothing in it can change. Ask about the original model."


def advise(
    model: ModelSource | Result,
    target: Target | str | None = None,
    sram: int | str | None = None,
    optimise: str | None = None,
    *,
    cpu: Pins | None = None,
    quantise: str | None = None,
    flash: int | str | None = None,
    max_latency: float | str | None = None,
    max_cpu_operators: int | None = None,
    vela: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress | bool | None = None,
) -> AdviceList:
    """Changes that make the model fit or run better, best first. Each has been applied and compiled.

    Given a result, its target, budget and options are the defaults. On Ethos-U, the search goes on until
    the real Vela's result fits too, unless `vela` is false. `timeout` limits each of its runs.
    """
    given: dict[str, Any] = {
        "target": target,
        "sram": sram,
        "optimise": optimise,
        "cpu": cpu,
        "quantise": quantise,
    }
    given |= {"flash": flash, "max_latency": max_latency, "max_cpu_operators": max_cpu_operators}
    with reporting(progress) as report:
        report(0, 1, "Compiling the model as it is")
        baseline = _baseline(model, {key: value for key, value in given.items() if value is not None})
        if baseline.precompiled:
            return AdviceList((), baseline, figures_of(baseline), (_ALREADY_COMPILED,), None)
        with Bench(baseline, vela, timeout, report) as bench:
            advice = _AdviceSearch(bench).run()
            bench.report_end()
    return advice


def _baseline(model: ModelSource | Result, arguments: dict[str, Any]) -> Result:
    if isinstance(model, Result):
        # Picking again undoes a schedule chosen by hand, which the advice could not be compared with.
        return model.recompiled(**arguments) if arguments else model.with_optimise(model.optimise)
    if "target" not in arguments:
        raise NpuvizError("Advice needs a target, such as 'ethos-u55-128'. nv.target_names() lists them.")
    return compile(model, **arguments)


class _AdviceSearch:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._notes: list[str] = []
        self._floor_bytes: int | None = None

    def run(self) -> AdviceList:
        bench, baseline = self._bench, self._bench.baseline
        bench.ask_vela(baseline)
        quantised = bench.attempt(baseline.recipe.then(changes.quantise(baseline.result)))
        start = quantised or baseline
        start = bench.attempt(start.recipe.then(changes.fold_shapes(start.result))) or start
        self._edit_the_ends(start)
        bench.finish()
        # Vela's peak and placement may point to more than npuviz's own did.
        self._edit_the_ends(start)
        bench.finish()
        edited = [trial for trial in bench.trials if trial.recipe.model is not start.recipe.model]
        promising = sorted((trial for trial in edited if needs_less(trial, start)), key=_by_need)
        if bench.can_pin:
            self._move_temporaries([start, *promising[:_MOST_EDITS_PURSUED]])
        self._optimise_for_size(start)
        bench.finish()
        if not any(trial.fits for trial in bench.trials):
            self._cut_deeper(start)
            self._optimise_for_size(start)
        self._try([start.recipe.then(changes.narrow_padded(start))], start)
        bench.finish()
        here = [trial for trial in bench.trials if "channels" not in trial.recipe.kinds]
        # Where Vela fits the model as it is, there is no floor to speak of, and no call for a smaller input.
        is_solved = baseline.only_vela_fits or any(trial.fits for trial in here)
        closest = None if is_solved else self._find_floor(here)
        self._try(hardware_recipes(start, closest), start)
        return self._conclude(start, closest and self._shrink(closest, here))

    def _try(self, recipes: Iterable[Recipe], rival: Trial) -> list[Trial]:
        """Vela is asked only about what could be better than `rival`."""
        trials = [trial for recipe in recipes if (trial := self._bench.attempt(recipe))]
        for trial in trials:
            fits = trial.fits_alone
            if (fits and improves(trial, rival)) or (not rival.fits and (fits or needs_less(trial, rival))):
                self._bench.ask_vela(trial)
        return trials

    def _edit_the_ends(self, start: Trial) -> None:
        front = ends.io_changes(start)
        for tail in ends.cut_tails(start):
            self._try([start.recipe.then(tail, *front)], start)
        uncut = start.recipe.then(*front)
        # A compilation takes a while: skip one that cannot fit, unless there is no cut to do better.
        if _may_fit(uncut, start) or not any("cut" in trial.recipe.kinds for trial in self._bench.trials):
            self._try([uncut], start)

    def _move_temporaries(self, trials: list[Trial]) -> None:
        """Moving the worst operators to the CPU can bare others, so this goes more than one round."""
        for _ in range(_MOST_ROUNDS_OF_PINS):
            # This is for SRAM alone: the CPU's times are too rough to promise a gain in speed.
            wanting = [trial for trial in trials if trial.lacks_sram or trial.result.budget_bytes is None]
            trials = [
                pinned
                for trial in wanting
                for pinned in self._try([trial.recipe.then(changes.pin_temporaries(trial))], trial)
            ]
            self._bench.finish()

    def _cut_deeper(self, start: Trial) -> None:
        """The cuts that ask more of the application, where they touch what is still too large."""
        closest = self._closest(self._bench.trials)
        if decoding := ends.cut_box_decoding(start, closest):
            self._try([start.recipe.then(decoding, *ends.io_changes(start))], closest)
            closest = self._closest(self._bench.trials)
        if not closest.fits:
            self._try([closest.recipe.then(ends.cut_crowded_preprocessing(closest))], closest)
        self._bench.finish()

    def _optimise_for_size(self, start: Trial) -> None:
        """Even far over its budget, Vela's `Performance` can need a quarter more than its `Size`."""
        if start.result.optimise == "size" or start.result.target.memory.spills:
            return
        if (budget := start.result.budget_bytes) is None:
            self._try([start.recipe.then(changes.OPTIMISE_SIZE)], start)
            return
        trials = sorted(self._bench.trials, key=burden)
        cheaper = takewhile(lambda trial: not trial.fits, trials)
        # Those that only Vela misses: npuviz's own result is already its smallest when it does not fit.
        missed = [trial for trial in cheaper if trial.fits_alone and trial.lacks_sram]
        near = [trial for trial in missed if trial.needed_bytes <= budget * _NEAR_MISS]
        for trial in dict.fromkeys([*near[:_MOST_EDITS_PURSUED], *sorted(missed, key=_by_need)[:1]]):
            self._try([trial.recipe.then(changes.OPTIMISE_SIZE)], trial)

    def _closest(self, trials: list[Trial]) -> Trial:
        """The trial that needs least, by Vela's figure too wherever it gives one."""
        self._bench.finish()
        while self._bench.ask_vela(closest := min(trials, key=_by_need)):
            self._bench.finish(closest)
        # A further change must earn its place.
        return min((trial for trial in trials if _is_as_small(trial, closest)), key=burden)

    def _find_floor(self, trials: list[Trial]) -> Trial:
        closest = self._closest(trials)
        if closest.lacks_sram:
            self._floor_bytes = closest.needed_bytes
            floor = notes.floor(closest, with_vela=any(trial.builds for trial in trials))
            self._notes += filter(None, [notes.input_too_large(closest), floor])
        self._notes += filter(None, [notes.weights_too_large(closest)])
        return closest

    def _shrink(self, closest: Trial, trials: list[Trial]) -> Trial | None:
        """The largest input that fits, on the closest trial whose graph allows another size."""
        if not closest.misses or any(check.name not in SHRINKING for check in closest.misses):
            return None
        why = notes.input_too_large(closest) or notes.at_full_size(closest)
        for trial in dict.fromkeys([closest, *sorted(trials, key=_by_need)]):
            if extents := smaller_extents(trial.recipe.model.graph):
                resized = shrink_until_it_fits(self._bench, trial, extents, why)
                return resized and self._at_full_speed(resized)
        self._notes += filter(None, [notes.fixed_size(closest)])
        return None

    def _at_full_speed(self, resized: Trial) -> Trial:
        """The smaller input may leave room for the fast schedule again."""
        if not resized.fits or changes.OPTIMISE_SIZE not in resized.recipe.changes:
            return resized
        recipe = resized.recipe.without(changes.OPTIMISE_SIZE, self._bench.baseline.recipe.options)
        faster = self._try([recipe], self._bench.baseline)
        self._bench.finish()
        return next((trial for trial in faster if trial.fits), resized)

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
        result = baseline.result
        # That a model is float goes without saying beside the advice to quantise it.
        trust = caveats(result) if result.support.quantise else result.target.notes
        said = [*trust, *self._about_vela(), *self._notes, *notes.cpu_islands(start)]
        return AdviceList(tuple(advice), baseline.result, before, tuple(said), self._floor_bytes)

    def _about_vela(self) -> list[str]:
        baseline = self._bench.baseline
        result = baseline.result
        if result.target.vela_args is None:
            return []
        obstacle = result.vela.error if result.vela else why_vela_does_not_apply(result)
        if obstacle:
            way_on = " To judge without Vela, pass vela=False (--no-vela)." * vela_failed(result)
            return [
                f"{obstacle.rstrip('.')}. Where Vela's figure is missing, a fit is only npuviz's.{way_on}"
            ]
        if baseline.only_vela_fits:
            return [notes.ONLY_VELA_FITS]
        # The note on the floor names the peak too.
        only_vela_misses = baseline.fits_alone and baseline.lacks_sram and self._floor_bytes is None
        return list(filter(None, [notes.velas_peak(baseline)])) if only_vela_misses else []


def _by_need(trial: Trial) -> tuple[int, ...]:
    return _lasting_misses(trial), trial.needed_bytes, trial.least_bytes, *burden(trial)


def _lasting_misses(trial: Trial) -> int:
    """Those that neither more SRAM nor a smaller input would cure."""
    return len({check.name for check in trial.misses} - SHRINKING)


def _is_as_small(trial: Trial, closest: Trial) -> bool:
    as_well_known = trial.vela_bytes is not None or closest.vela_bytes is None
    is_as_curable = _lasting_misses(trial) <= _lasting_misses(closest)
    return as_well_known and is_as_curable and closest.needed_bytes > trial.needed_bytes * (1 - WORTHWHILE)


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
        if step.live_bytes > (result.tensor_limit or step.live_bytes)
    )
