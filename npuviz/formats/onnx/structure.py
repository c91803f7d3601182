"""The file's graph as it is written: parsing, and the order in which its operators can run."""

import heapq
from collections.abc import Container, Sequence

import onnx
from google.protobuf.message import DecodeError

from npuviz.errors import NpuvizError
from npuviz.formats.onnx.tensors import text
from npuviz.formats.problems import DamagedFile, check_operator_count

STANDARD_DOMAINS = ("", "ai.onnx")
# Before this, broadcasting was an attribute with rules of its own.
_OLDEST_OPSET = 7


def parse(contents: bytes) -> onnx.ModelProto:
    try:
        model = onnx.ModelProto.FromString(contents)
    except DecodeError:
        raise DamagedFile("it starts as an ONNX model but cannot be parsed as one") from None
    if not model.graph.output:
        raise DamagedFile("it holds no graph with outputs")
    check_operator_count(len(model.graph.node))
    return model


def opset_of(model: onnx.ModelProto) -> int:
    if not model.opset_import:
        raise DamagedFile("it names no operator set")
    newest = onnx.defs.onnx_opset_version()
    opset = next((entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS), newest)
    if opset < _OLDEST_OPSET:
        raise NpuvizError(
            f"The model has ONNX opset {opset}, and npuviz reads opset {_OLDEST_OPSET} up. "
            "Export it again, or upgrade it with onnx.version_converter."
        )
    return min(opset, newest)


def names_of(fields: Sequence[str | bytes]) -> list[str]:
    return [text(field) for field in fields]


def captured_names(operator: onnx.NodeProto) -> list[str]:
    """What the graphs in an operator's attributes read from the graph around it."""
    captured: dict[str, None] = {}
    for graph in (attribute.g for attribute in operator.attribute if attribute.HasField("g")):
        own = {text(entry.name) for entry in (*graph.input, *graph.initializer)}
        own.update(name for inner in graph.node for name in names_of(inner.output))
        read = [name for inner in graph.node for name in names_read(inner)]
        read += [text(entry.name) for entry in graph.output]
        captured.update((name, None) for name in read if name not in own)
    return list(captured)


def names_read(operator: onnx.NodeProto) -> list[str]:
    return [*filter(None, names_of(operator.input)), *captured_names(operator)]


def producers_by_name(operators: Sequence[onnx.NodeProto]) -> dict[str, int]:
    producers: dict[str, int] = {}
    for index, operator in enumerate(operators):
        for name in filter(None, names_of(operator.output)):
            if name in producers:
                raise DamagedFile(f"operator {index} writes {name!r}, which already has a value")
            producers[name] = index
    return producers


def run_order(operators: Sequence[onnx.NodeProto], given: Container[str]) -> list[int]:
    """The file's order, but with producers first where an editor has left them behind."""
    producers = producers_by_name(operators)
    readers: list[list[int]] = [[] for _ in operators]
    waiting = [0] * len(operators)
    for index, operator in enumerate(operators):
        for name in names_read(operator):
            if name in producers:
                readers[producers[name]].append(index)
                waiting[index] += 1
            elif name not in given:
                raise DamagedFile(f"operator {index} reads {name!r}, which nothing computes")
    ready, order = [index for index, count in enumerate(waiting) if not count], []
    while ready:
        order.append(heapq.heappop(ready))
        for reader in readers[order[-1]]:
            waiting[reader] -= 1
            if not waiting[reader]:
                heapq.heappush(ready, reader)
    if len(order) < len(operators):
        stuck = next(index for index, count in enumerate(waiting) if count)
        raise DamagedFile(f"it has a cycle, which operator {stuck} waits for")
    return order
