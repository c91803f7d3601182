"""Changes that need other hardware. Each changes one thing, and keeps the rest of the user's system."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from npuviz.analysis.advice.recipe import AdvisedChange, Effort, Recipe
from npuviz.analysis.advice.trials import Trial
from npuviz.analysis.commands import changed_options
from npuviz.compiler.targets import Target, board_names, get_target, option_choices, other_npus, target_names
from npuviz.errors import NpuvizError
from npuviz.results import check
from npuviz.results.verdict import MEMORIES, judge
from npuviz.text.labels import counted
from npuviz.text.units import KIB, format_bytes, round_up

_SRAM_STEP = 16 * KIB
_MOST_LARGER_NPUS = 3
# A system configuration sets the clock and every memory at once.
_NOT_ONE_THING = ("system_config", "host", "npu")


def hardware_recipes(start: Trial, closest: Trial | None) -> list[Recipe]:
    """Ways to meet the limits that it misses; if it misses none, at most two ways to run faster.

    `closest` is the trial that needs least, if none fits: more SRAM is asked for that one.
    """
    target = start.result.target
    if not target.has_npu:
        return []
    others = [*_variants(target), *sorted(_other_chips(target), key=peak_macs_per_second)]
    if start.fits:
        found = [_supports_more(start, others), _weights_in_sram(start, others), *_faster(start, others)[:1]]
        return [start.recipe.then(change) for change in found if change][:2]
    least, missed = closest or start, {check.name for check in start.misses}
    ways = [(least, _more_sram(least))] if least.lacks_sram else []
    ways += [(start, _spills(start, others))] if start.lacks_sram else []
    ways += [(start, _supports_more(start, others))] if missed - set(MEMORIES) else []
    ways += [(start, change) for change in _faster(start, others) if "latency" in missed]
    ways += [(start, _another_board(start))] if target.board else []
    return [trial.recipe.then(change) for trial, change in ways if change]


def peak_macs_per_second(target: Target) -> float:
    return target.cost.macs_per_cycle * target.clock_hz


def _variants(target: Target) -> Iterator[Target]:
    """The target with one option changed."""
    for option, values in option_choices(target).items():
        for value in values if option not in _NOT_ONE_THING else ():
            with suppress(NpuvizError):
                variant = get_target(target, **{option: value})
                if variant.parameters != target.parameters and variant.clock_hz == target.clock_hz:
                    yield variant


def _other_chips(target: Target) -> Iterator[Target]:
    """Each other NPU in the same system. Where the NPU is part of a chip, each that takes these options."""
    yield from (others := other_npus(target))
    if not others and not target.board:
        for other in _same_toolchain(target):
            with suppress(NpuvizError):
                yield get_target(other.name, **(changed_options(target) or {}))


def _same_toolchain(target: Target) -> list[Target]:
    others = (get_target(name) for name in target_names() if name != target.name)
    return [other for other in others if target.toolchain and other.toolchain == target.toolchain]


def _more_sram(trial: Trial) -> AdvisedChange | None:
    needed = trial.needed_bytes + trial.other_bytes
    step = _SRAM_STEP if needed > 4 * _SRAM_STEP else KIB
    size, capacity = round_up(needed, step), trial.result.target.memory.capacity
    if capacity is not None and size > capacity:
        return None
    opening = "Even then" if trial.recipe.changes else "As it is,"
    return AdvisedChange(
        "hardware",
        Effort.HARDWARE,
        f"give the model {format_bytes(size)} of SRAM",
        f"{opening} it needs {format_bytes(needed)}.",
        cost="A chip with more SRAM, or a larger share of this one's.",
        options={"sram": size},
    )


def _spills(trial: Trial, others: list[Target]) -> AdvisedChange | None:
    target = trial.result.target
    if target.memory.spills:
        return None
    why = "There, whole tensors live in DRAM and the SRAM is only a cache."
    if other := next((other for other in others if other.memory.spills), None):
        return _move(trial, other, why, "Room in DRAM for the tensors.")
    # Another system altogether is an answer only for a user who has not described their own.
    strangers = [] if target.board or changed_options(target) != {} else _same_toolchain(target)
    other = min((other for other in strangers if other.memory.spills), key=peak_macs_per_second, default=None)
    cost = "Another system, with DRAM. These figures are for its default clock and memories, not for yours."
    return _move(trial, other, why, cost) if other else None


def _weights_in_sram(trial: Trial, others: list[Target]) -> AdvisedChange | None:
    result = trial.result
    tensors = result.dram_bytes if result.target.memory.spills else result.sram_bytes
    together = (tensors or 0) + (result.flash_bytes or 0)
    if _reads_weights_at_sram_speed(result.target) or together > (result.tensor_limit or 0):
        return None
    same_npu = [other for other in others if _is_same_chip(other, result.target)]
    other = next((other for other in same_npu if other.weights_in_sram), None)
    why = "The weights fit in the SRAM beside the tensors."
    cost = "The weights must be copied to SRAM at start-up, which leaves less of it for the application."
    return _move(trial, other, why, cost) if other else None


def _reads_weights_at_sram_speed(target: Target) -> bool:
    memory = target.memory
    return not memory.spills and memory.constants.read_bytes_per_cycle >= memory.sram.read_bytes_per_cycle


def _supports_more(trial: Trial, others: list[Target]) -> AdvisedChange | None:
    target, own = trial.result.target, trial.result.support
    as_fast = [other for other in others if peak_macs_per_second(other) >= peak_macs_per_second(target)]
    for other in as_fast if trial.cpu_operators else ():
        if not _is_same_chip(other, target):
            support = check(trial.recipe.model, other, cpu=own.cpu, quantise=own.quantise)
            gained = trial.cpu_operators - sum(operator.placement == "cpu" for operator in support.operators)
            if gained > 0:
                why = f"It runs {counted(gained, 'operator')} that {target.npu} leaves on the CPU."
                return _move(trial, other, why, _another_chip(other))
    return None


def _faster(trial: Trial, others: list[Target]) -> list[AdvisedChange]:
    """One NPU of each of the next few sizes."""
    macs = trial.result.target.cost.macs_per_cycle
    by_size = {other.cost.macs_per_cycle: other for other in reversed(others)}
    return [
        _move(trial, by_size[size], f"It has {size} MAC units, not {macs}.", _another_chip(by_size[size]))
        for size in sorted(size for size in by_size if size > macs)[:_MOST_LARGER_NPUS]
    ]


def _another_board(trial: Trial) -> AdvisedChange | None:
    """The nearest in speed of those whose memories would hold it; if it is too slow, a faster one."""
    result = trial.result
    needs = replace(result.needs, delivered_by="npuviz", sram_bytes=trial.needed_bytes)
    latency = next((check for check in trial.misses if check.name == "latency"), None)
    speed = peak_macs_per_second(result.target) * (
        (latency.figure or 1) / (latency.limit or 1) if latency else 1
    )

    def has_room(board: Target) -> bool:
        in_dram = (
            replace(needs, sram_bytes=0, dram_bytes=trial.needed_bytes) if board.memory.spills else needs
        )
        verdict = judge(in_dram, replace(result.request, target=board, sram=None, flash=None))
        return all(check.met is not False for check in verdict.checks if check.name in MEMORIES)

    boards = [get_target(name) for name in board_names() if name != result.target.name]
    boards = sorted(filter(has_room, boards), key=peak_macs_per_second)
    if not boards:
        return None
    board = next((board for board in boards if peak_macs_per_second(board) >= speed), boards[-1])
    why = f"It has an {board.npu}, and room for the model."
    cost = "Another board, with its own clock, memories and CPU. A sweep over all boards shows the others."
    options = {"target": board, "sram": None, "flash": None}
    return AdvisedChange("hardware", Effort.HARDWARE, f"use {board.name}", why, cost, options=options)


def _is_same_chip(one: Target, other: Target) -> bool:
    return (one.name, one.npu) == (other.name, other.npu)


def _another_chip(other: Target) -> str:
    return "Another chip." + " These figures keep your clock, memories and CPU." * bool(other.vela_args)


def _move(trial: Trial, other: Target, why: str, cost: str) -> AdvisedChange:
    """The title names what changes. The budget stays, unless the other has one of its own."""
    target = trial.result.target
    if other.name == target.name:
        changed = (
            f"{key}={value}" for key, value in other.parameters.items() if target.parameters.get(key) != value
        )
        title = f"use {other.name} ({', '.join(changed)})"
    else:
        title = f"use {other.name}"
    kept = {} if other.memory.default_budget else {"sram": trial.result.budget_bytes}
    return AdvisedChange("hardware", Effort.HARDWARE, title, why, cost, options={"target": other, **kept})
