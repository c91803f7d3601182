"""Vela's SRAM over time, from the table that `--verbose-allocation` prints."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from npuviz.compiler.ir import Graph

# The Python core, which Vela used for the U55 and U65 before 5.0, words the table in its own way.
_SRAM_TABLE = re.compile(
    r"^(?:Allocation, memory|(Tensor) Allocation for mem_area) Sram,.*?^Allocation Peak",
    re.MULTILINE | re.DOTALL,
)
_ROW = re.compile(
    r"^ *(\d+) - +(\d+): +(0x\w+) - +(0x\w+): +\d+: +\d+: (\w+) *: (?:\w+ {2,}: )?(.*)$", re.MULTILINE
)
_WEIGHTS = ("Unknown", "Weights")
"""As the format, or as the purpose."""


class Moment(NamedTuple):
    """A point in Vela's schedule at which an operator starts to write."""

    operator: int
    live_bytes: int
    temporary_bytes: int
    """The part of `live_bytes` in tensors that Vela's lowering added."""


class _VelaBuffer(NamedTuple):
    first_tick: int
    last_tick: int
    start: int
    end: int
    is_weights: bool
    name: str


def read_moments(printed: str, graph: Graph) -> tuple[Moment, ...]:
    """In run order. Empty if the table is missing, as it may be in another version of Vela."""
    table = _SRAM_TABLE.search(printed)
    allocations = [
        _VelaBuffer(int(first), int(last), int(start, 16), int(end, 16), kind in _WEIGHTS, name)
        for first, last, start, end, kind, name in _ROW.findall(table[0] if table else "")
    ]
    moments = []
    lowered = _lowered_writer if table and table[1] else _lowered_reader
    for tick, operator in _operators_by_tick(allocations, graph, lowered).items():
        live = [each for each in allocations if each.first_tick <= tick <= each.last_tick]
        known = [each for each in live if each.is_weights or each.name in graph.tensors]
        live_bytes = _covered_bytes(live)
        moments.append(Moment(operator, live_bytes, live_bytes - _covered_bytes(known)))
    return tuple(moments)


def _operators_by_tick(
    allocations: Sequence[_VelaBuffer], graph: Graph, lowered: Callable[[Graph, str], int | None]
) -> dict[int, int]:
    """Who writes at each tick. A temporary whose name says nothing belongs to the next operator."""
    writers: dict[int, list[tuple[int, int]]] = {}
    for each in allocations:
        if not each.is_weights:
            candidates = writers.setdefault(each.first_tick, [])
            find = _writer if each.name in graph.tensors else lowered
            if (operator := find(graph, each.name)) is not None:
                candidates.append((each.start - each.end, operator))
    operators: dict[int, int] = {}
    following = None
    for tick in sorted(writers, reverse=True):
        if writers[tick]:
            # A cascade starts several tensors at once: the largest speaks for it, and the first runs first.
            operators[tick], following = min(writers[tick])[1], min(index for _, index in writers[tick])
        elif following is not None:
            operators[tick] = following
    return dict(sorted(operators.items()))


def _writer(graph: Graph, name: str) -> int | None:
    """The operator that computes a tensor's bytes. Vela often names them after a later reshape."""
    port = graph.producer(graph.tensors[name])
    while port and port.node.op.only_reshapes and (earlier := graph.producer(port.node.input())):
        port = earlier
    return port.node.sources[0] if port else None


def _lowered_reader(graph: Graph, name: str) -> int | None:
    """Vela names many temporaries after the input and the type of their operator: `logits_softmax_7`."""
    for joint in reversed(list(re.finditer("_", name))):
        if tensor := graph.tensors.get(name[: joint.start()]):
            rest, readers = name[joint.end() :], [port.node for port in graph.consumers(tensor)]
            return next((node.sources[0] for node in readers if rest.startswith(node.type.lower())), None)
    return None


def _lowered_writer(graph: Graph, name: str) -> int | None:
    """The Python core names them after the output of their operator: `scores_sub1_tens0`."""
    stems = (name[: joint.start()] for joint in reversed(list(re.finditer("_", name))))
    return next((_writer(graph, stem) for stem in stems if stem in graph.tensors), None)


def _covered_bytes(allocations: Sequence[_VelaBuffer]) -> int:
    """Tensors that share storage count once."""
    total = reached = 0
    for start, end in sorted((each.start, each.end) for each in allocations):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total
