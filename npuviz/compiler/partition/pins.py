"""Reads `cpu=`: the operators that the user keeps on the CPU."""

import re
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import NamedTuple

from npuviz.compiler.ir import Graph
from npuviz.compiler.ops import Opaque
from npuviz.compiler.targets.operator_types import folded, known_types
from npuviz.errors import NpuvizError, choose

Pins = int | str | Iterable[int | str] | None

# An index or a range, as reports print them: "12", "#12" or "#89-90".
_INDICES = re.compile(r"#?([-+]?[0-9]{1,18})(?:-#?([0-9]{1,18}))?")


class Pinned(NamedTuple):
    operators: frozenset[int]
    absent_types: tuple[str, ...]
    """Real operator types that this model happens not to have, as in a sweep over several models."""


def pinned_operators(graph: Graph, cpu: Pins) -> Pinned:
    pins = list(_single_pins(cpu))
    operators = {index for pin in pins if isinstance(pin, range) for index in _checked(graph, pin)}
    names = [pin for pin in pins if isinstance(pin, str)]
    present = _operators_by_name(graph) if names else {}
    absent = []
    for name in names:
        matches = [indices for spelling, indices in present.items() if folded(spelling) == folded(name)]
        if not matches:
            absent.append(known_types().get(folded(name)) or choose("operator type in cpu=", name, present))
        operators.update(*matches)
    return Pinned(frozenset(operators), tuple(dict.fromkeys(absent)))


def _single_pins(cpu: object) -> Iterator[range | str]:
    if isinstance(cpu, str):
        for piece in filter(str.strip, cpu.lstrip("\ufeff").split(",")):
            words = [_INDICES.fullmatch(word) for word in piece.split()]
            yield from map(_span, filter(None, words)) if all(words) else [piece]
    elif isinstance(cpu, Integral) and not isinstance(cpu, bool):
        yield range(int(cpu), int(cpu) + 1)
    elif isinstance(cpu, Iterable) and not isinstance(cpu, bytes):
        for member in cpu:
            yield from _single_pins(member)
    elif cpu is not None:
        raise NpuvizError(f"cpu= takes operator indices and types, such as [3, 'SOFTMAX'], not {cpu!r}.")


def _span(typed: re.Match[str]) -> range:
    first, last = sorted(map(int, (typed[1], typed[2] or typed[1])))
    return range(first, last + 1)


def _checked(graph: Graph, indices: range) -> range:
    for index in (indices[0], indices[-1]):
        if not 0 <= index < len(graph.operators):
            valid = f"operators 0 to {len(graph.operators) - 1}" if graph.operators else "no operators"
            raise NpuvizError(f"cpu= names operator {index}, but the model has {valid}.")
    return indices


def _operators_by_name(graph: Graph) -> dict[str, set[int]]:
    """By the file's type names, by npuviz's where they differ, and by custom operators' own."""
    found: dict[str, set[int]] = {}
    for index, operator in enumerate(graph.operators):
        found.setdefault(operator.type, set()).add(index)
    spelt_by_file = set(map(folded, found))
    for node in graph.nodes:
        name = node.op.name if isinstance(node.op, Opaque) else node.type
        if folded(name) not in spelt_by_file:
            found.setdefault(name, set()).update(node.sources[:1])
    return found
