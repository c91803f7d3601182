"""A traced file as timed commands, and each layer's share of the time."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from npuviz.backends.ethos_u.recovery.accesses import instructions_of
from npuviz.backends.ethos_u.recovery.tracing import Trace
from npuviz.compiler.ir import Node, Precompiled
from npuviz.compiler.ir.graph import Area
from npuviz.compiler.program.commands import Action, Command, Cost
from npuviz.compiler.program.timeline import Timeline, time_commands
from npuviz.compiler.targets.ethos_u.cost import EthosUCost, InstructionCost
from npuviz.compiler.targets.ethos_u.operation import Dma, Operation, Wait
from npuviz.compiler.targets.memory import Memory
from npuviz.compiler.targets.target import Target

_OPERATIONS_IN_FLIGHT = 2
_DMAS_IN_FLIGHT = {"u55": 1, "u65": 2, "u85": 4}


@dataclass
class LayerTime:
    cycles: int = 0
    """From the end of the work before it to its own end, so that a wait for weights counts as its own."""
    busy: Counter[str] = field(default_factory=Counter)
    """Cycles at work, by engine or memory. Those of a memory include the waits for it."""
    read_bytes: Counter[str] = field(default_factory=Counter)
    written_bytes: Counter[str] = field(default_factory=Counter)


def memories_of(target: Target) -> dict[Area, Memory]:
    return {"constants": target.memory.constants, "arena": target.memory.arena, "fast": target.memory.sram}


class Timing:
    """Operators are numbered as layers here. The commands have no operands, which timing does not need."""

    def __init__(self, trace: Trace, compiled: Precompiled, target: Target, step_of: Sequence[int]) -> None:
        self._trace, self._target = trace, target
        self._prices = list(_prices(trace, compiled, target))
        self._costs: dict[int, tuple[Cost, InstructionCost]] = {}
        self._actions: dict[tuple[int | None, int], Action] = {}
        self._uses = Counter[tuple[int, int]]()
        self.moments: list[int] = []
        """Of each command."""
        self.commands = list(self._commands(step_of))
        self.timeline: Timeline = time_commands(self.commands, target)
        self.layers = self._shares()

    def _commands(self, step_of: Sequence[int]) -> Iterator[Command]:
        """The stream is read in order: nothing starts before its queue has room and its waits are over."""
        trace, family = self._trace, str(self._target.npu).split("-")[1]
        depths = {"operation": _OPERATIONS_IN_FLIGHT, "dma": _DMAS_IN_FLIGHT[family]}
        queues: dict[str, deque[int]] = {"operation": deque(), "dma": deque()}
        finished: dict[str, int] = {}
        for moment, action in enumerate(trace.actions):
            if isinstance(action, Node):
                self.moments.append(moment)
                yield Command("cpu", step_of[moment], self._action(moment), (), (), None)
                continue
            is_wait = isinstance(action, Wait)
            kind = (
                action.on if isinstance(action, Wait) else "dma" if isinstance(action, Dma) else "operation"
            )
            queue = queues[kind]
            while len(queue) > (action.outstanding if isinstance(action, Wait) else depths[kind] - 1):
                finished[kind] = queue.popleft()
            if is_wait:
                continue
            queue.append(len(self.moments))
            self.moments.append(moment)
            other = finished.get("operation" if kind == "dma" else "dma")
            yield Command(
                "dma" if kind == "dma" else "compute",
                step_of[moment],
                self._action(moment),
                (),
                (),
                self._cost(moment),
                () if other is None else (other,),
                action.block if isinstance(action, Operation) else None,
            )

    def _action(self, moment: int) -> Action:
        layer, operator = self._trace.owners[moment], self._trace.operators[moment]
        key = layer.index if layer else None, operator
        if key not in self._actions:
            node = layer.node if layer else None
            sources = (layer.index,) if layer else ()
            self._actions[key] = Action("", sources, operator, "cpu" if node else "npu", node)
        return self._actions[key]

    def _cost(self, moment: int) -> Cost:
        price, layer = self._prices[moment], self._trace.owners[moment]
        assert price is not None
        # Instructions that differ only in their addresses share one price.
        if id(price) not in self._costs:
            self._costs[id(price)] = Cost(price.cycles, price.ports, price.mac, price.post), price
        if layer:
            self._uses[layer.index, id(price)] += 1
        return self._costs[id(price)][0]

    def _shares(self) -> list[LayerTime]:
        times = [LayerTime() for _ in self._trace.layers]
        for (index, key), count in self._uses.items():
            price, time = self._costs[key][1], times[index]
            memories = Counter(price.ports) | Counter(price.waiting)
            for totals, amounts in (
                (time.busy, {"mac": price.mac, "post-processing": price.post, **memories}),
                (time.read_bytes, price.read_bytes),
                (time.written_bytes, price.written_bytes),
            ):
                totals.update({name: count * amount for name, amount in amounts.items() if amount})
        starts, ends = np.zeros((2, len(self.commands)), np.int64)
        own = self.timeline.command >= 0
        starts[self.timeline.command[own]], ends[self.timeline.command[own]] = (
            self.timeline.start[own],
            self.timeline.end[own],
        )
        operator, reached, last = None, 0, None
        for command, moment, start, end in zip(
            self.commands, self.moments, starts.tolist(), ends.tolist(), strict=True
        ):
            if command.action.partition != operator:
                operator, reached = command.action.partition, start
            layer = self._trace.owners[moment]
            is_load = command.engine == "dma" and (layer is None or layer.chain)
            if layer and command.cost and not is_load:
                last = times[layer.index]
                last.cycles += max(end - reached, 0)
                reached = max(reached, end)
        if last:  # Loads that nothing waits for may end later.
            last.cycles += self.timeline.npu_cycles - sum(time.cycles for time in times)
        return times


def _prices(trace: Trace, compiled: Precompiled, target: Target) -> Iterator[InstructionCost | None]:
    """For each moment."""
    assert isinstance(target.cost, EthosUCost)
    areas, code_of = memories_of(target), {code.operator: code for code in compiled.code}
    for operator, group in groupby(trace.operators):
        if code := code_of.get(operator):
            memories = {region: areas[extent.area] for region, extent in code.regions.items()}
            yield from target.cost.instructions(instructions_of(code.payload), memories)
        else:
            yield from (None for _ in group)
