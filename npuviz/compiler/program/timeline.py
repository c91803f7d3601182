"""Runs a command stream against the clock, with no arithmetic.

A command starts when its engine is free and the commands that it waits for have ended. It ends when
its own cycles have passed and every memory port, which serves commands in order, has served it.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import Protocol

import numpy as np

from npuviz.compiler.ir import Array, Node
from npuviz.compiler.program.commands import Command, Cost
from npuviz.frozen import frozen

LANES = ("MAC", "Post-processing", "DMA", "CPU")
_MAC, _POST, _DMA, _CPU = range(len(LANES))
_BAR_FIELDS = ("lane", "start", "end", "busy", "operator", "step", "command", "unknown")
_NONE = -1


@frozen(eq=False)
class Timeline:
    """Bars, as parallel arrays in order of command. Times are in cycles of the NPU's clock."""

    lane: Array
    """An index into `LANES`."""
    start: Array
    end: Array
    busy: Array
    """The cycles of the bar in which its engine works; for the rest it waits for memory or another engine."""
    operator: Array
    """The source operator; -1 for a hand-over."""
    step: Array
    command: Array
    """An index into the command stream; -1 for a hand-over."""
    unknown: Array
    """True for a CPU operator whose time is unknown, and whose bar therefore has no length."""
    clock_hz: float
    npu_cycles: int
    total_cycles: int


class CpuTimes(Protocol):
    def seconds(self, node: Node) -> float | None: ...


class Clocked(Protocol):
    """What timing needs to know of a target."""

    @property
    def clock_hz(self) -> float: ...
    @property
    def handover_seconds(self) -> float: ...
    @property
    def call_seconds(self) -> float: ...
    @property
    def host(self) -> CpuTimes: ...


def time_commands(stream: Iterable[Command], target: Clocked) -> Timeline:
    clock = _Clock(target)
    clock.wait_for_host(0, target.call_seconds)
    npu_cycles = 0
    for _, group in groupby(stream, key=lambda command: command.action.partition):
        commands = list(group)
        if commands[0].action.device == "npu":
            clock.wait_for_host(commands[0].step, target.handover_seconds)
        began = clock.now
        for command in commands:
            clock.run(command, began)
        npu_cycles += clock.now - began if commands[0].action.device == "npu" else 0
    table = np.array(clock.bars, np.int64).reshape(-1, len(_BAR_FIELDS))
    columns = dict(zip(_BAR_FIELDS, table.T.copy(), strict=True))
    columns["unknown"] = columns["unknown"].astype(bool)
    return Timeline(**columns, clock_hz=target.clock_hz, npu_cycles=npu_cycles, total_cycles=clock.now)


class _Clock:
    def __init__(self, target: Clocked) -> None:
        self.target = target
        self.now = 0
        """When all that has been issued so far will have ended."""
        self.bars: list[tuple[int, ...]] = []
        self._ends: list[int] = []
        self._free_at = Counter[str]()
        """By engine or memory port."""

    def wait_for_host(self, step: int, seconds: float) -> None:
        cycles = round(seconds * self.target.clock_hz)
        if cycles:
            self.bars.append((_CPU, self.now, self.now + cycles, cycles, _NONE, step, _NONE, False))
            self.now += cycles

    def run(self, command: Command, earliest: int) -> None:
        action = command.action
        seconds = None if command.cost or action.node is None else self.target.host.seconds(action.node)
        cost = command.cost or Cost(round((seconds or 0) * self.target.clock_hz), {})
        start = max(earliest, self._free_at[command.engine], *[self._ends[index] for index in command.after])
        end = start + cost.cycles
        for port, busy in cost.ports.items():
            if busy:
                self._free_at[port] = max(self._free_at[port], start) + busy
                end = max(end, self._free_at[port])
        unknown = command.cost is None and seconds is None
        label = (action.sources[0] if action.sources else _NONE, command.step, len(self._ends), unknown)
        self.bars += [(lane, start, end, busy, *label) for lane, busy in _lanes(command, cost)]
        self._ends.append(end)
        self._free_at[command.engine] = end
        self.now = max(self.now, end)


def _lanes(command: Command, cost: Cost) -> list[tuple[int, int]]:
    """The lanes that a command occupies, with the cycles that it works in each."""
    if command.engine != "compute":
        return [(_DMA if command.engine == "dma" else _CPU, cost.cycles)]
    return [(lane, busy) for lane, busy in ((_MAC, cost.mac), (_POST, cost.post)) if busy] or [(_POST, 0)]
