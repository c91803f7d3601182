"""How advice, comparisons and sweeps state their figures."""

import itertools
from collections.abc import Iterable

from npuviz.results import Result
from npuviz.text.units import format_bytes, format_seconds

ESTIMATES = "Latencies are estimates, and for CPUs only of the order of magnitude."


def other_memories(dram_bytes: int | None, flash_bytes: int | None) -> str:
    return f"DRAM {format_bytes(dram_bytes)}, flash {format_bytes(flash_bytes)}"


def leaves_sram_unused(result: Result) -> bool:
    """Where tensors lie in DRAM, a model that stays on the CPU "fits" with no SRAM, which says nothing."""
    return result.sram_bytes == 0 and bool(result.dram_bytes)


def latency_text(seconds: float | None, is_partial: bool) -> str:
    """With a ">" where the time of some CPU operator is unknown."""
    return (">" if is_partial and seconds is not None else "") + format_seconds(seconds)


def fit_text(fits: bool | None) -> str:
    return "unknown" if fits is None else "yes" if fits else "no"


def peak_text(result: Result) -> str | None:
    indices = result.peak.operators if result.peak else ()
    if len(indices) > 1:
        return f"#{indices[0]} to #{indices[-1]}"
    return f"#{indices[0]} {result.operators[indices[0]].type}" if indices else None


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each that repeats an earlier one."""
    taken: list[str] = []
    for name in names:
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        taken.append(next(each for each in itertools.chain([name], numbered) if each not in taken))
    return taken
