"""Where a plan's cycles go, part by part."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from npuviz.compiler.cascade.plan import Plan, weight_slices
from npuviz.compiler.cascade.prices import Prices
from npuviz.compiler.ir import Shape


class Share(NamedTuple):
    cycles: int
    busy: Counter[str]
    """Cycles of work for "mac", "post-processing" and each memory. They overlap."""
    block: Shape


def plan_shares(plan: Plan, prices: Prices) -> dict[int, Share]:
    """By part. Slides, and weight loads hidden behind other work, are booked to the last one."""
    chain = plan.walk.chain
    working = [index for index in plan.members if plan.part(index).on_npu and index not in chain.inline]
    shares = {index: _share(plan, index, prices) for index in working}
    if working:
        rest = plan.cycles - sum(share.cycles for share in shares.values())
        last = shares[working[-1]]
        shares[working[-1]] = last._replace(cycles=last.cycles + rest)
    return shares


def _share(plan: Plan, index: int, prices: Prices) -> Share:
    part, heights, bands = plan.part(index), np.array(plan.heights(index)), plan.bands(index)
    cycles, busy = 0, Counter[str]()
    for band in bands:
        table = plan.price_table(index, band, prices)
        cycles += int(table.cycles[heights].sum())
        engines = {"mac": table.detail.mac, "post-processing": table.detail.post, **table.detail.ports}
        busy.update({name: int(per_height[heights - 1].sum()) for name, per_height in engines.items()})
        busy[prices.memory.arena.name] += int((table.cycles - table.compute)[heights].sum())
    if part.weights and plan.weights != "streamed":
        loads = sum(map(prices.weight_load, weight_slices(part, bands, plan.banding)))
        cycles += loads
        busy[prices.memory.constants.name] += loads
    block = plan.price_table(index, bands[0], prices).detail.block[heights.max() - 1]
    return Share(cycles, busy, tuple(map(int, block)))
