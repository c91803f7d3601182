"""Drops the slides that a whole schedule turns out not to need.

The search prices every overlap with its slide, since it cannot know where the input will lie. An
input that its producer can write high in memory needs none. That suits every other tensor along a
chain, because in a tight schedule they take turns at the two ends of the SRAM.
"""

from collections.abc import Iterator, Sequence

from npuviz.compiler.cascade.overlap import Overlap
from npuviz.compiler.cascade.plan import Plan
from npuviz.compiler.cascade.prices import Prices
from npuviz.compiler.cascade.storage import Storage


def slide_choices(plans: Sequence[Plan], prices: Prices) -> Iterator[tuple[Plan, ...]]:
    """The plans with different slides dropped, the likeliest to pack well first."""
    pinned = {plan.overlap.output for plan in plans if plan.overlap}
    movable = (
        frozenset(plan.overlap.source for plan in plans if plan.overlap and plan.overlap.slides) - pinned
    )
    for high in dict.fromkeys((movable - _low_storages(plans), movable, frozenset())):
        yield tuple(
            _without_slide(plan, plan.overlap, prices)
            if plan.overlap and plan.overlap.source in high
            else plan
            for plan in plans
        )


def _low_storages(plans: Sequence[Plan]) -> set[Storage]:
    """An overlap leaves its output low; any other step puts its own at the end opposite its largest input."""
    is_low: dict[Storage, bool] = {}
    for plan in plans:
        chain = plan.walk.chain
        read = [chain.storage(r.tensor) for r in plan.part(plan.first).reads if not r.tensor.is_constant]
        largest = max(read, key=lambda storage: storage.size, default=None)
        for output in plan.residency.born[plan.last]:
            if plan.overlap and plan.overlap.shift:
                is_low[output] = True
            elif largest in is_low:
                is_low[output] = is_low[largest] == bool(plan.overlap)
    return {storage for storage, low in is_low.items() if low}


def _without_slide(plan: Plan, overlap: Overlap, prices: Prices) -> Plan:
    at_the_top = overlap._replace(shift=overlap.size - overlap.source.size, slides=False)
    return plan._replace(
        overlap=at_the_top, cycles=plan.cycles - prices.slide(overlap.source.size, overlap.shift)
    )
