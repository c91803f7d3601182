"""What the passes did."""

from collections.abc import Iterable
from dataclasses import field
from typing import NamedTuple

from npuviz.compiler.ir import Graph
from npuviz.frozen import frozen


class Change(NamedTuple):
    operators: tuple[int, ...]
    """Indices of the file's operators that it concerns."""
    description: str


Outcome = tuple[Graph, list[Change]]


@frozen
class PassRecord:
    name: str
    skipped: bool
    before: Graph = field(repr=False)
    after: Graph = field(repr=False)
    changes: tuple[Change, ...] = ()


def removed_by(records: Iterable[PassRecord], tensor_name: str) -> str | None:
    """The name of the pass that removed a tensor, or None if none did."""
    for record in records:
        if tensor_name in record.before.tensors and tensor_name not in record.after.tensors:
            return record.name
    return None
