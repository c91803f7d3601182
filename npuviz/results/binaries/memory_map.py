"""A compiled file's buffers as the rows of a table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from npuviz.backends.ethos_u.recovery.buffers import FoundBuffer
from npuviz.backends.ethos_u.recovery.layers import StreamLayer
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH
from npuviz.results.binaries.recovery import Recovery
from npuviz.results.records import Buffer
from npuviz.results.table import Table

Numbers = Callable[[Iterable[StreamLayer]], tuple[int, ...]]
"""The operators that some layers work for."""

# A buffer that holds several things is named for the first of these.
_KINDS = ("state", "input", "output", "tensor", "rolling", "weights")


def list_buffers(recovery: Recovery, numbers: Numbers) -> Table[Buffer]:
    return Table(
        [*(_buffer(found, recovery, numbers) for found in recovery.buffers), *_constants(recovery, numbers)]
    )


def _buffer(found: FoundBuffer, recovery: Recovery, numbers: Numbers) -> Buffer:
    graph, (memory, base) = recovery.layer_graph, recovery.places[found.area]
    parts = sorted(found.contents, key=lambda each: each.start - each.end)
    kinds = {"rolling" if any(layer.is_rolling for layer in each.writers) else each.kind for each in parts}
    users = [layer for each in parts for layer in each.writers or each.readers]
    names: list[str] = []
    for each in parts:
        known = [tensor.name for tensor in map(recovery.source_tensors.get, each.writers) if tensor]
        names += [*known, *each.names] or (tensor.name for tensor in graph.tensors([each]))
    is_one_tensor = len(users) == 1 and kinds <= {"tensor", "rolling"}
    return Buffer(
        tensors=tuple(
            dict.fromkeys(names or [graph.output(each).name for each in users if each.outputs] or ["unnamed"])
        ),
        memory=memory,
        offset=base + found.start,
        size=found.end - found.start,
        first_step=found.first_step,
        last_step=found.last_step,
        kind=min(kinds, key=_KINDS.index),
        operators=numbers(users),
        padding_bytes=_padding_bytes(users[0], found.end - found.start) if is_one_tensor else 0,
    )


def _padding_bytes(writer: StreamLayer, size: int) -> int:
    if not (writer.chain and writer.chain[-1].ofm.bricks):
        return 0
    spare = -writer.shape[2] % BRICK_DEPTH
    return size * spare // (writer.shape[2] + spare)


def _constants(recovery: Recovery, numbers: Numbers) -> Iterator[Buffer]:
    (memory, base), last_step = recovery.places["constants"], max(len(recovery.steps) - 1, 0)

    def buffer(names: Iterable[str], span: tuple[int, int], layers: Iterable[StreamLayer]) -> Buffer:
        start, end = span
        return Buffer(
            tuple(names), memory, base + start, end - start, 0, last_step, "constants", numbers(layers), 0
        )

    for span, layers in recovery.constant_spans().items():
        yield buffer((recovery.layer_graph.output(layer).name for layer in layers), span, layers)
    layers_of = defaultdict(list)
    for layer in recovery.trace.layers:
        layers_of[layer.operator].append(layer)
    for tensor, span in recovery.other_constants.items():
        readers = (port.node.sources[0] for port in recovery.graph.consumers(tensor))
        yield buffer([tensor.name], span, (layer for index in readers for layer in layers_of[index][:1]))
