"""Which trials are worth offering, and in what order."""

from collections.abc import Sequence

from npuviz.analysis.advice.recipe import Effort
from npuviz.analysis.advice.trials import Trial

# A smaller gain is within the error of the estimates.
WORTHWHILE = 0.03
_MOST_ON_THIS_HARDWARE = 5


def improves(trial: Trial, other: Trial) -> bool:
    """Whether `trial` is clearly better than `other` in some way, whatever it costs in the others."""
    if trial.fits != other.fits:
        return trial.fits
    if trial.fits and trial.recipe.effort is Effort.HARDWARE:
        return _is_faster(trial, other)
    if trial.cpu_operators < other.cpu_operators and trial.result.target.has_npu:
        return True
    return saving(trial, other) >= WORTHWHILE


def _is_faster(trial: Trial, other: Trial) -> bool:
    return (trial.result.latency_seconds or 0) <= (other.result.latency_seconds or 0) * (1 - WORTHWHILE)


def _is_slowed_for_size(trial: Trial, baseline: Trial) -> bool:
    return trial.result.optimise != baseline.result.optimise and _is_faster(baseline, trial)


def needs_less(trial: Trial, other: Trial) -> bool:
    """Whether `trial` clearly needs less SRAM, in npuviz's smallest schedule or in Vela's."""
    pairs = [(trial.least_bytes, other.least_bytes), (trial.vela_bytes, other.vela_bytes)]
    return any(new and old and new <= old * (1 - WORTHWHILE) for new, old in pairs)


def saving(trial: Trial, other: Trial) -> float:
    """The largest share that `trial` saves of `other`'s SRAM, DRAM or time."""
    ours, theirs = trial.result, other.result
    pairs: list[tuple[float | None, float | None]] = [(ours.dram_bytes, theirs.dram_bytes)]
    if trial.cpu_operators <= other.cpu_operators:
        pairs.append((ours.latency_seconds, theirs.latency_seconds))
    if ours.budget_bytes is None:
        pairs.append((ours.sram_bytes, theirs.sram_bytes))
    if not ours.target.memory.spills or not other.fits:
        pairs.append((trial.least_bytes, other.least_bytes))
    if not other.fits or ours.budget_bytes is None:
        pairs.append((trial.vela_bytes, other.vela_bytes))
    return max((1 - new / old for new, old in pairs if new is not None and old), default=0.0)


def ranked(trials: Sequence[Trial], baseline: Trial) -> list[Trial]:
    """Best first. A trial goes if one that asks no more of the user does as well."""
    kept = [baseline]
    for trial in sorted((trial for trial in trials if trial is not baseline), key=burden):
        # Retraining and other hardware are choices of another kind, worth knowing of in any case.
        rivals = [baseline] if trial.recipe.effort >= Effort.RETRAINING else kept
        if all(improves(trial, rival) or _is_another_way(trial, rival) for rival in rivals):
            kept.append(trial)
    order = sorted(kept[1:], key=lambda trial: _rank(trial, baseline))
    if not baseline.fits:
        order = _with_a_build(_without_half_measures(order, baseline), trials, baseline)
    here = [trial for trial in order if trial.recipe.effort is not Effort.HARDWARE]
    return here[:_MOST_ON_THIS_HARDWARE] + order[len(here) :]


def _without_half_measures(order: Sequence[Trial], baseline: Trial) -> list[Trial]:
    """Of what still does not fit: the one that needs least SRAM, if that is what is short."""
    solved = any(trial.fits and trial.recipe.effort <= Effort.APPLICATION for trial in order)
    misses = [trial for trial in order if not trial.fits and trial.recipe.effort is not Effort.HARDWARE]
    helpful = [trial for trial in misses if trial.needed_bytes <= baseline.needed_bytes * (1 - WORTHWHILE)]
    wanted = helpful[:1] if baseline.lacks_sram and not solved else []
    # What the network's author should know in any case.
    wanted += [
        trial for trial in misses if trial.recipe.kinds[-1:] in (("channels",), ("quantise",), ("shapes",))
    ]
    return [trial for trial in order if trial.fits or trial in wanted]


def _with_a_build(order: list[Trial], trials: Sequence[Trial], baseline: Trial) -> list[Trial]:
    """The least change that npuviz can build, if that asks less of the user than what Vela needs."""
    built = [trial for trial in trials if trial.builds and trial.recipe.effort is not Effort.HARDWARE]
    least = min(built, key=burden, default=None)
    if least is None or least is baseline or least.fits:
        return order
    fitting = [trial for trial in order if trial.fits and trial.recipe.effort is not Effort.HARDWARE]
    others = [trial for trial in order if trial is not least]
    return [*others[: len(fitting[:1])], least, *others[len(fitting[:1]) :]]


def _is_another_way(trial: Trial, rival: Trial) -> bool:
    """Fitting by quite other means gives the user a choice, even at a higher price."""
    return trial.fits and not set(rival.recipe.kinds) <= set(trial.recipe.kinds)


def burden(trial: Trial) -> tuple[int, int, int]:
    return trial.recipe.effort, len(trial.recipe.changes), -len(trial.recipe.model.graph.nodes)


def _rank(trial: Trial, baseline: Trial) -> tuple[float, ...]:
    other_hardware = trial.recipe.effort is Effort.HARDWARE
    if other_hardware:
        return other_hardware, not trial.fits, _chip(trial) != _chip(baseline)
    if baseline.fits:
        # It fits already, so speed matters more than SRAM.
        frees_cpu = trial.cpu_operators < baseline.cpu_operators and not _is_slowed_for_size(trial, baseline)
        only_smaller = not _is_faster(trial, baseline) and not frees_cpu
        return other_hardware, not trial.fits, only_smaller, trial.recipe.effort, -saving(trial, baseline)
    if trial.fits:
        return other_hardware, 0, trial.recipe.effort, len(trial.recipe.changes), -saving(trial, baseline)
    return other_hardware, 1, trial.needed_bytes, trial.recipe.effort


def _chip(trial: Trial) -> tuple[str, str | None]:
    return trial.result.target.name, trial.result.target.npu
