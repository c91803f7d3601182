"""Changes that need other hardware: more SRAM, another memory mode or another NPU of the family."""

from collections.abc import Iterator
from typing import Any

from npuviz.analysis.advice.recipe import Change, Effort, Recipe
from npuviz.analysis.advice.trials import Trial
from npuviz.analysis.phrases import target_label
from npuviz.compiler.targets import Target, get_target, option_choices, target_names
from npuviz.errors import NpuvizError
from npuviz.results import check
from npuviz.text.labels import counted
from npuviz.text.units import KIB, format_bytes, round_up

_SRAM_STEP = 16 * KIB


def hardware_recipes(start: Trial, closest: Trial | None) -> list[Recipe]:
    """At most two: ways to fit if it does not, else ways to run faster.

    `closest` is the trial that needs least, if none fits: more SRAM is asked for that one.
    """
    if not start.result.target.has_npu:
        return []
    others = _relatives(start.result.target)
    if start.fits:
        found = [_supports_more(start, others), _weights_in_sram(start, others), _faster(start, others)]
        return [start.recipe.then(change) for change in found if change][:2]
    least = closest or start
    ways = [(least, _more_sram(least)), (start, _spills(start, others))]
    return [trial.recipe.then(change) for trial, change in ways if change]


def peak_macs_per_second(target: Target) -> float:
    return target.cost.macs_per_cycle * target.clock_hz


def _relatives(target: Target) -> list[Target]:
    """The target with one option changed, then the others of its toolchain from the slowest up."""
    family = [other for other in map(get_target, target_names()) if other.name != target.name]
    family = [other for other in family if target.toolchain and other.toolchain == target.toolchain]
    return [*_variants(target), *sorted(family, key=peak_macs_per_second)]


def _variants(target: Target) -> Iterator[Target]:
    for option, values in option_choices(target).items():
        for value in values:
            try:
                variant = get_target(target, **{option: value})
            except NpuvizError:
                continue
            if variant.parameters != target.parameters and variant.clock_hz == target.clock_hz:
                yield variant


def _more_sram(trial: Trial) -> Change | None:
    step = _SRAM_STEP if trial.needed_bytes > 4 * _SRAM_STEP else KIB
    size, capacity = round_up(trial.needed_bytes, step), trial.result.target.memory.capacity
    if capacity is not None and size > capacity:
        return None
    opening = "Even then" if trial.recipe.changes else "As it is,"
    return Change(
        "hardware",
        Effort.HARDWARE,
        f"give the model {format_bytes(size)} of SRAM",
        f"{opening} it needs {format_bytes(trial.needed_bytes)}.",
        cost="A chip with more SRAM, or a larger share of this one's.",
        options={"sram": size},
    )


def _spills(trial: Trial, others: list[Target]) -> Change | None:
    if trial.result.target.memory.spills:
        return None
    other = next((other for other in others if other.memory.spills), None)
    why = "There, whole tensors live in DRAM and the SRAM is only a cache."
    return _move(trial, other, why, "A system with DRAM.") if other else None


def _weights_in_sram(trial: Trial, others: list[Target]) -> Change | None:
    result = trial.result
    together = (result.sram_bytes or 0) + (result.flash_bytes or 0)
    if _reads_weights_at_sram_speed(result.target) or together > (result.budget_bytes or 0):
        return None
    same_npu = [other for other in others if other.name == result.target.name]
    other = next((other for other in same_npu if _reads_weights_at_sram_speed(other)), None)
    why = f"The weights fit in the SRAM beside the tensors: about {format_bytes(together)} together."
    left = (result.budget_bytes or 0) - (result.flash_bytes or 0)
    cost = f"The weights must be copied to SRAM at start-up, which leaves {format_bytes(left)} for tensors."
    return _move(trial, other, why, cost, sram=left) if other else None


def _reads_weights_at_sram_speed(target: Target) -> bool:
    memory = target.memory
    return not memory.spills and memory.constants.read_bytes_per_cycle >= memory.sram.read_bytes_per_cycle


def _supports_more(trial: Trial, others: list[Target]) -> Change | None:
    target, own = trial.result.target, trial.result.support
    as_fast = [other for other in others if peak_macs_per_second(other) >= peak_macs_per_second(target)]
    for other in as_fast if trial.cpu_operators else ():
        if other.name != target.name:
            support = check(trial.recipe.model, other, cpu=own.cpu, quantise=own.quantise)
            gained = trial.cpu_operators - sum(operator.placement == "cpu" for operator in support.operators)
            if gained > 0:
                why = f"It runs {counted(gained, 'operator')} that {target.name} leaves on the CPU."
                return _move(trial, other, why, "Another chip.")
    return None


def _faster(trial: Trial, others: list[Target]) -> Change | None:
    macs = trial.result.target.cost.macs_per_cycle
    larger = [other for other in others if other.cost.macs_per_cycle > macs]
    other = min(larger, key=peak_macs_per_second, default=None)
    if other is None:
        return None
    return _move(trial, other, f"It has {other.cost.macs_per_cycle} MAC units, not {macs}.", "Another chip.")


def _move(trial: Trial, other: Target, why: str, cost: str, **options: Any) -> Change:
    title = f"use {target_label(other)}"
    if other.memory.default_budget is None:
        options = {"sram": trial.result.budget_bytes} | options
    return Change("hardware", Effort.HARDWARE, title, why, cost, options={"target": other, **options})
