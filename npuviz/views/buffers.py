"""What the buffers of a schedule hold, in terms of operators, and where each memory is fullest."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from npuviz.results import Result
from npuviz.results.records import Buffer, Peak, Step
from npuviz.results.table import Table
from npuviz.views.explorer.drawing import brief_type

MEMORY_LABELS = {"sram": "SRAM", "dram": "DRAM", "flash": "Flash"}

_MOST_CONTENTS = 6
_ROLES = {
    "constants": "Constants of",
    "weights": "Weights of",
    "staging": "Staging for",
    "temporary": "Temporary of",
    "state": "State of",
}


class Content(NamedTuple):
    """One tensor in a buffer."""

    name: str
    operator: int | None
    """The one that writes it; for weights and constants, one that reads it. None for the model's input."""
    step: int
    """When it arrives."""
    brief: str
    label: str


class BufferContents:
    """An operator that works in place, or a view, puts several tensors in one buffer."""

    def __init__(self, result: Result) -> None:
        graph = result.support.graph
        self._operators = result.support.operators
        self._inputs = {tensor.name for tensor in graph.inputs}
        self._writers = {tensor.name: node.sources[0] for node in graph.nodes for tensor in node.outputs}
        self._steps: dict[int, int] = {}
        for step in result.steps:
            for operator in step.operators:
                self._steps.setdefault(operator, step.index)

    def of(self, buffer: Buffer) -> list[Content]:
        """In the order in which they arrive."""
        known = [name for name in buffer.tensors if name in self._writers or name in self._inputs]
        if buffer.kind in _ROLES or not known:
            operator, role = next(iter(buffer.operators), None), _ROLES.get(buffer.kind, "Temporary of")
            brief = buffer.kind.capitalize() if operator is None else self._title(operator)
            label = brief if operator is None else f"{role} {brief}"
            return [Content(next(iter(buffer.tensors), ""), operator, buffer.first_step, brief, label)]
        contents = {self._writers.get(name): self._tensor(name, buffer) for name in reversed(known)}
        return sorted(
            contents.values(), key=lambda each: (each.step, each.operator is not None, each.operator)
        )[:_MOST_CONTENTS]

    def _tensor(self, name: str, buffer: Buffer) -> Content:
        if name not in self._writers:
            return Content(name, None, buffer.first_step, "Input", "The model's input")
        operator = self._writers[name]
        title = self._title(operator)
        return Content(
            name, operator, self._steps.get(operator, buffer.first_step), title, f"Output of {title}"
        )

    def _title(self, operator: int) -> str:
        return f"#{operator} {brief_type(self._operators[operator].type)}"


def step_edges(steps: Sequence[Step]) -> list[float]:
    """Where steps begin and end on an axis on which every operator is one unit wide.

    A cascade is wider. The steps of one operator share its unit, but those near the peak stay in sight.
    """
    shares = Counter(index for step in steps for index in step.operators)
    peak = max((step.live_bytes for step in steps), default=0) or 1
    widths = (
        max(sum(1 / shares[index] for index in step.operators), (step.live_bytes / peak) ** 2) or 1
        for step in steps
    )
    return [0, *accumulate(widths)]


def memory_bytes(result: Result, memory: str) -> int | None:
    return {"sram": result.sram_bytes, "dram": result.dram_bytes, "flash": result.flash_bytes}[memory]


def limit_name(result: Result) -> str:
    """What `result.sram_limit` is: a budget cannot give a chip more SRAM than it has."""
    return "Budget" if result.sram_limit == result.budget_bytes else "The chip's SRAM"


def peak_of(result: Result, memory: str) -> Peak | None:
    """None for a memory that holds only constants, which never change."""
    if memory == "sram":
        return result.peak
    buffers = [buffer for buffer in result.buffers if buffer.memory == memory]
    if not result.steps or all(buffer.kind == "constants" for buffer in buffers):
        return None
    changes: dict[int, int] = defaultdict(int)
    for buffer in buffers:
        changes[buffer.first_step] += buffer.size
        changes[buffer.last_step + 1] -= buffer.size
    totals = list(accumulate(changes[step.index] for step in result.steps))
    step = result.steps[totals.index(max(totals))]
    live = (buffer for buffer in buffers if buffer.first_step <= step.index <= buffer.last_step)
    return Peak(step.index, max(totals), step.operators, Table(sorted(live, key=lambda each: -each.size)), 0)
