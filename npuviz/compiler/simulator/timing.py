"""Runs a command stream against the clock, with no arithmetic.

A command starts when its engine is free and the commands that it waits for have ended. It ends when
its own cycles have passed and every memory port, which serves commands in order, has served it.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby

import numpy as np

from npuviz.compiler.simulator.commands import Command, Cost
from npuviz.compiler.simulator.timeline import LANES, Timeline
from npuviz.compiler.targets.target import Target

_MAC, _POST, _DMA, _CPU = range(len(LANES))
_BAR_FIELDS = ("lane", "start", "end", "busy", "operator", "step", "command", "unknown")
_NONE = -1


def time_commands(stream: Iterable[Command], target: Target) -> Timeline:
    clock = _Clock(target)
    npu_cycles = 0
    for _, group in groupby(stream, key=lambda command: command.part.node.partition):
        commands = list(group)
        if commands[0].part.on_npu:
            clock.hand_over(commands[0].step)
        began = clock.now
        for command in commands:
            clock.run(command, began)
        npu_cycles += clock.now - began if commands[0].part.on_npu else 0
    table = np.array(clock.bars, np.int64).reshape(-1, len(_BAR_FIELDS))
    columns = dict(zip(_BAR_FIELDS, table.T.copy(), strict=True))
    columns["unknown"] = columns["unknown"].astype(bool)
    return Timeline(**columns, clock_hz=target.clock_hz, npu_cycles=npu_cycles, total_cycles=clock.now)


class _Clock:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.now = 0
        """When all that has been issued so far will have ended."""
        self.bars: list[tuple[int, ...]] = []
        self._ends: list[int] = []
        self._free_at = Counter[str]()
        """By engine or memory port."""

    def hand_over(self, step: int) -> None:
        cycles = round(self.target.handover_seconds * self.target.clock_hz)
        if cycles:
            self.bars.append((_CPU, self.now, self.now + cycles, cycles, _NONE, step, _NONE, False))
            self.now += cycles

    def run(self, command: Command, earliest: int) -> None:
        node = command.part.node
        seconds = None if command.cost else self.target.host.seconds(node)
        cost = command.cost or Cost(round((seconds or 0) * self.target.clock_hz), {})
        start = max(earliest, self._free_at[command.engine], *[self._ends[index] for index in command.after])
        end = start + cost.cycles
        for port, busy in cost.ports.items():
            if busy:
                self._free_at[port] = max(self._free_at[port], start) + busy
                end = max(end, self._free_at[port])
        unknown = command.cost is None and seconds is None
        label = (node.sources[0] if node.sources else _NONE, command.step, len(self._ends), unknown)
        self.bars += [(lane, start, end, busy, *label) for lane, busy in _lanes(command, cost)]
        self._ends.append(end)
        self._free_at[command.engine] = end
        self.now = max(self.now, end)


def _lanes(command: Command, cost: Cost) -> list[tuple[int, int]]:
    """The lanes that a command occupies, with the cycles that it works in each."""
    if command.engine != "compute":
        return [(_DMA if command.engine == "dma" else _CPU, cost.cycles)]
    return [(lane, busy) for lane, busy in ((_MAC, cost.mac), (_POST, cost.post)) if busy] or [(_POST, 0)]
