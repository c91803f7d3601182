"""Which runs of consecutive parts are worth pricing as cascades.

In a small network all are. In a large one two kinds are left out, since others do as well:

- A run with a waist: a point inside at which no more bytes are live than at either end. Two
  cascades that meet there need no more SRAM.
- A run whose parts reach full speed alone, in less SRAM than the rest of the network needs anyway.
"""

from collections.abc import Callable, Iterator, Sequence

from npuviz.compiler.cascade.liveness import live_totals
from npuviz.compiler.cascade.parts import Part
from npuviz.compiler.cascade.plan import Plan
from npuviz.compiler.cascade.residency import Residency
from npuviz.compiler.cascade.storage import Chain, Storage

MAX_CASCADE_PARTS = 24
EXHAUSTIVE_PARTS = 12
NEGLIGIBLE_GAIN = 0.02


def is_small(chain: Chain) -> bool:
    return len(chain.parts) <= EXHAUSTIVE_PARTS


def cascade_starts(residency: Residency, lone_plans: Sequence[list[Plan]]) -> list[list[int]]:
    """For each part, the first parts of the cascades that end there, nearest first."""
    chain = residency.chain
    starts = [list(_possible_starts(residency, last)) for last in range(len(chain.parts))]
    if is_small(chain):
        return starts
    crossing = _crossing_bytes(chain, lambda storage: storage.size)
    starts = [list(_without_waist(firsts, last, crossing)) for last, firsts in enumerate(starts)]

    in_sram = _crossing_bytes(chain, residency.sram_bytes)
    floor = _least_possible_peak(starts, lone_plans, in_sram)
    full_speed = [_full_speed_bytes(plans) for plans in lone_plans]

    def may_gain(first: int, last: int) -> bool:
        if max(full_speed[first : last + 1]) > max(floor, in_sram[first], in_sram[last + 1]):
            return True
        return any(not residency.holds(s) and s.last <= last for s in residency.born[first])

    return [[first for first in firsts if may_gain(first, last)] for last, firsts in enumerate(starts)]


def _possible_starts(residency: Residency, last: int) -> Iterator[int]:
    """A first part whose output is not in a rolling buffer may as well run before the others."""
    parts = residency.chain.parts
    for first in range(last - 1, max(last - MAX_CASCADE_PARTS, -1), -1):
        if not _may_join(parts[first], parts[last]):
            return
        if any(storage.rollable and storage.last <= last for storage in residency.born[first]):
            yield first


def _may_join(part: Part, sink: Part) -> bool:
    return part.striped and sink.divisible and part.node.partition == sink.node.partition


def _crossing_bytes(chain: Chain, size: Callable[[Storage], int]) -> list[int]:
    """Entry n is what is live between part n - 1 and part n."""
    return live_totals(((size(s), s.first + 1, s.last) for s in chain.storages), len(chain.parts) + 1)


def _without_waist(firsts: list[int], last: int, crossing: list[int]) -> Iterator[int]:
    for first in firsts:
        if min(crossing[first + 1 : last + 1]) > min(crossing[first], crossing[last + 1]):
            yield first


def _least_possible_peak(
    starts: list[list[int]], lone_plans: Sequence[list[Plan]], in_sram: list[int]
) -> int:
    """A lower bound: a cascade needs at least what is live at its ends."""
    peaks = [0]
    for last, firsts in enumerate(starts):
        cascaded = [max(peaks[first], in_sram[first], in_sram[last + 1]) for first in firsts]
        peaks.append(min([max(peaks[last], lone_plans[last][0].sram_bytes), *cascaded]))
    return peaks[-1]


def _full_speed_bytes(plans: list[Plan]) -> int:
    return next(plan.sram_bytes for plan in plans if plan.cycles <= plans[-1].cycles * (1 + NEGLIGIBLE_GAIN))
