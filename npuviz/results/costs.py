"""What each of the file's operators costs, and what the whole model's latency is made of."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from npuviz.compiler.cascade.cost import CostTables
from npuviz.compiler.cascade.plan import Plan, weight_slices
from npuviz.compiler.cascade.schedule import Schedule
from npuviz.compiler.ir import Shape
from npuviz.compiler.partition.network import Network
from npuviz.compiler.targets.target import Target
from npuviz.results.records import CostedOperator, Operator, Step
from npuviz.results.support import Support
from npuviz.results.table import Table

# With no engine or memory at work for this share of the time, the rest is the commands' overhead.
_BOUNDING_SHARE = 0.4


class HostTime(NamedTuple):
    """The part of the latency that no schedule changes."""

    seconds: float
    """The CPU operators whose time is known, the call itself, and the hand-overs."""
    by_operator: dict[int, float]
    unknown: tuple[int, ...]


class Share(NamedTuple):
    cycles: int
    busy: Counter[str]
    """Cycles of work for "mac", "post-processing" and each memory. They overlap."""
    block: Shape


def host_time(networks: Sequence[Network], target: Target) -> HostTime:
    by_operator: dict[int, float] = defaultdict(float)
    unknown = []
    for node in (node for network in networks if network.device == "cpu" for node in network.nodes):
        if (seconds := target.host.seconds(node)) is None:
            unknown.append(node.sources[0])
        else:
            by_operator[node.sources[0]] += seconds
    handovers = sum(network.device == "npu" for network in networks) * target.handover_seconds
    handovers += target.call_seconds
    return HostTime(sum(by_operator.values()) + handovers, dict(by_operator), tuple(unknown))


def uncosted_operators(support: Support) -> Table[CostedOperator]:
    """For a file that is already compiled."""
    unknown: dict[str, Any] = dict.fromkeys(field.name for field in fields(CostedOperator))
    return Table(CostedOperator(**(unknown | vars(row))) for row in support.operators)


def costed_operators(
    support: Support, schedule: Schedule, steps: Sequence[Step], host: HostTime
) -> Table[CostedOperator]:
    shares: dict[int, list[Share]] = defaultdict(list)
    for plan in schedule.plans:
        for index, share in plan_shares(plan, schedule.costs).items():
            shares[plan.part(index).node.sources[0]].append(share)
    steps_of: dict[int, list[Step]] = defaultdict(list)
    for step in steps:
        for index in step.operators:
            steps_of[index].append(step)
    macs, target, unknown = _macs(support), support.target, set(host.unknown)

    def costed(row: Operator) -> CostedOperator:
        own, cycles = shares[row.index], sum(share.cycles for share in shares[row.index])
        seconds = cycles / target.clock_hz + host.by_operator.get(row.index, 0)
        return CostedOperator(
            **vars(row),
            npu_cycles=cycles,
            seconds=None if row.index in unknown else seconds,
            macs=macs[row.index],
            mac_use=macs[row.index] / (cycles * target.cost.macs_per_cycle) if cycles else None,
            bound="cpu" if row.placement == "cpu" else bound_of((share.busy for share in own), cycles),
            block=max(own, key=lambda share: share.cycles).block if own else None,
            sram_bytes=max((step.live_bytes for step in steps_of[row.index]), default=0),
            cascade=next((step.cascade for step in steps_of[row.index] if step.cascade is not None), None),
        )

    return Table(map(costed, support.operators))


def _macs(support: Support) -> Counter[int]:
    macs = Counter[int]()
    for node in support.graph.nodes:
        if node.outputs and (work := node.op.work(node)):
            macs[node.sources[0]] += round(work.macs * node.output.size)
    return macs


def bound_of(busy_cycles: Iterable[Counter[str]], cycles: int) -> str | None:
    if not cycles:
        return None
    busy = sum(busy_cycles, Counter[str]())
    return next((name for name, most in busy.most_common(1) if most >= _BOUNDING_SHARE * cycles), "overhead")


def plan_shares(plan: Plan, costs: CostTables) -> dict[int, Share]:
    """By part. Moves of inputs, and weight loads hidden behind other work, are booked to the last one."""
    sequence = plan.striping.sequence
    working = [index for index in plan.members if plan.part(index).on_npu and index not in sequence.inline]
    shares = {index: _share(plan, index, costs) for index in working}
    if working:
        rest = plan.cycles - sum(share.cycles for share in shares.values())
        last = shares[working[-1]]
        shares[working[-1]] = last._replace(cycles=last.cycles + rest)
    return shares


def _share(plan: Plan, index: int, costs: CostTables) -> Share:
    part, heights, bands = plan.part(index), np.array(plan.heights(index)), plan.bands(index)
    cycles, busy = 0, Counter[str]()
    for band in bands:
        table = plan.cost_table(index, band, costs)
        cycles += int(table.cycles[heights].sum())
        engines = {"mac": table.detail.mac, "post-processing": table.detail.post, **table.detail.ports}
        for name, waiting in table.detail.waiting.items():
            engines[name] = np.maximum(engines[name], waiting)
        busy.update({name: int(per_height[heights - 1].sum()) for name, per_height in engines.items()})
        busy[costs.memory.arena.name] += int((table.cycles - table.compute)[heights].sum())
    if part.weights and plan.weights != "streamed":
        loads = sum(map(costs.weight_load, weight_slices(part, bands, plan.banding)))
        cycles += loads
        busy[costs.memory.constants.name] += loads
    block = plan.cost_table(index, bands[0], costs).detail.block[heights.max() - 1]
    return Share(cycles, busy, tuple(map(int, block)))
