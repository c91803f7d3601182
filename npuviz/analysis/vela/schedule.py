"""Vela's real schedule as a result, in terms of the source model's operators.

Vela's debug database says which source operator each operation of its streams works for.
"""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from npuviz.backends.ethos_u.recovery.layers import StreamLayer
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.partition.partitioner import Partitioning
from npuviz.compiler.targets.ruling import Reason
from npuviz.errors import NpuvizError
from npuviz.formats import read_model
from npuviz.results import Model, Result, Support
from npuviz.results.binaries.execution import StreamExecution
from npuviz.results.binaries.recovery import Recovery
from npuviz.results.records import Buffer
from npuviz.text.labels import short_name
from npuviz.text.units import format_bytes

_TABLE = re.compile(r'<table name="(\w+)">\s*<!\[CDATA\[\s*(.*?)\]\]>\s*</table>', re.DOTALL)
_BUFFERS_COMPARED = 3
_NAME_LENGTH = 40
_LEFT_BY_VELA = Reason(
    "precompiled",
    "Vela left it on the CPU.",
    "outside the compiled code",
    "inside the compiled code",
    "Run Vela on the model to see its reason.",
)

Place = tuple[int, int]
"""An operator of the compiled file, and an offset in its stream."""


def numbers_operators(debug_database: bytes) -> bool:
    """Vela 3.11 and earlier do not record the source's indices, without which there is no schedule."""
    return b'"ext_key"' in debug_database


class VelaSchedule:
    """Called for `result.vela.result`. Nothing is decoded before that."""

    def __init__(self, planned: Result, compiled: bytes, debug_database: bytes) -> None:
        self._planned, self._compiled, self._database = planned, compiled, debug_database

    def __call__(self) -> Result:
        return self._result

    @cached_property
    def _result(self) -> Result:
        planned, source = self._planned, self._planned.model.graph
        model = Model(read_model(self._compiled, name=planned.model.name))
        origins = _read_origins(self._database.decode(errors="replace"), model.graph, source)
        recovery = Recovery(model, planned.target, origins.operators)
        numbering = _numbering(recovery, source, origins)
        recovery.source_tensors = _source_tensors(recovery, source, origins, numbering)
        execution = StreamExecution(
            _as_vela_placed(planned.support, recovery, numbering), recovery, numbering
        )
        remarks = tuple(_differences(Result(planned.request, execution), planned))
        return Result(planned.request, replace(execution, remarks=remarks))


class _Origins(NamedTuple):
    operators: dict[Place, int]
    tensors: dict[Place, Tensor]
    """What each operation writes all or part of. Only Vela's newer core says."""


def _read_origins(text: str, compiled: Graph, source: Graph) -> _Origins:
    tables = dict(_TABLE.findall(text))

    def rows(name: str, *columns: str) -> Iterator[list[str]]:
        header, *lines = list(csv.reader(io.StringIO(tables.get(name, "")))) or [[]]
        if set(columns) <= set(header):
            places = [header.index(column) for column in columns]
            yield from ([line[place] for place in places] for line in lines if len(line) > max(places))

    indices = {key: int(index) for key, index in rows("source", "id", "ext_key") if index.isdigit()}
    sources = {key: indices.get(origin) for key, origin in rows("optimised", "id", "source_id")}
    written = {row[0]: row[1] for row in rows("perf", "id", "name")}
    # An activation that is fused into an operation gives its output another name.
    written |= {leader: written[key] for key, leader in rows("group", "id", "group_id") if key in written}
    streams = [key for (key,) in rows("cmdstream", "id")]
    assert compiled.precompiled is not None
    operator_of = dict(zip(streams, compiled.precompiled.operators, strict=False))
    origins = _Origins({}, {})
    for offset, stream, key in rows("queue", "offset", "cmdstream_id", "optimised_id"):
        if stream in operator_of and (index := sources.get(key)) is not None and index < len(source.nodes):
            origins.operators[operator_of[stream], int(offset)] = index
    for offset, stream, key in rows("queue", "offset", "cmdstream_id", "scheduled_id"):
        if stream in operator_of and written.get(key) in source.tensors:
            origins.tensors[operator_of[stream], int(offset)] = source.tensors[written[key]]
    return origins


def _numbering(recovery: Recovery, source: Graph, origins: _Origins) -> list[tuple[int, ...]]:
    alike: dict[object, list[int]] = defaultdict(list)
    for node in reversed(source.nodes):
        alike[_identity(node)].append(node.sources[0])
    layers, numbers = recovery.trace.layers, dict[StreamLayer, tuple[int, ...]]()
    for layer in layers:
        if layer.node and (same := alike[_identity(layer.node)]):
            numbers[layer] = (same.pop(),)
        elif layer.label is not None:
            chained = (
                origins.operators.get((layer.operator, each.offset), layer.label) for each in layer.chain
            )
            numbers[layer] = tuple(dict.fromkeys(chained))
    if not numbers:
        raise NpuvizError("This version of Vela does not say which operators its commands are for.")
    # The database leaves out copies by DMA. Each counts towards the operator that it is for.
    for layer in layers:
        if layer not in numbers:
            names = [name for each in layer.outputs for name in each.names if name in source.tensors]
            makers = [port.node.sources for name in names if (port := source.producer(source.tensors[name]))]
            readers = [reader for each in layer.outputs for reader in each.readers]
            near = (
                numbers[each][:1]
                for each in (*readers, *layers[layer.index :: -1], *layers)
                if each in numbers
            )
            numbers[layer] = makers[0] if makers else next(near)
    return [numbers[layer] for layer in layers]


def _source_tensors(
    recovery: Recovery, source: Graph, origins: _Origins, numbering: Sequence[tuple[int, ...]]
) -> dict[StreamLayer, Tensor]:
    """Without Vela's word, a layer has its operator's output if no later operator can be fused into it."""
    layers = [layer for layer in recovery.trace.layers if layer.chain]
    if origins.tensors:
        places = {layer: (layer.operator, layer.chain[-1].offset) for layer in layers}
        return {layer: origins.tensors[place] for layer, place in places.items() if place in origins.tensors}
    working = {index for operators in numbering for index in operators}
    last = {source.nodes[numbering[layer.index][-1]]: layer for layer in layers}
    return {
        layer: node.output
        for node, layer in last.items()
        if node.outputs and all(port.node.sources[0] in working for port in source.consumers(node.output))
    }


def _identity(node: Node) -> object:
    return node.type, node.output.name if node.outputs else None


def _as_vela_placed(support: Support, recovery: Recovery, numbering: Sequence[tuple[int, ...]]) -> Support:
    """npuviz's own verdicts, unless Vela placed an operator otherwise."""
    on_cpu = {numbering[layer.index][0] for layer in recovery.trace.layers if layer.node}
    on_npu = {index for layer in recovery.trace.layers if not layer.node for index in numbering[layer.index]}
    decisions = list(support.checked.partitioning.decisions)
    moved = [
        index
        for index, decision in enumerate(decisions)
        if index in (on_cpu if decision.placement == "npu" else on_npu - on_cpu)
    ]
    if not moved:
        return support
    first_free = max(decision.partition for decision in decisions) + 1
    for partition, index in enumerate(moved, first_free):
        changes: Mapping = (
            {"placement": "cpu", "reasons": (_LEFT_BY_VELA,), "root_cause": index}
            if index in on_cpu
            else {"placement": "npu", "reasons": (), "root_cause": None}
        )
        decisions[index] = replace(decisions[index], partition=partition, **changes)
    return replace(
        support, checked=support.checked._replace(partitioning=Partitioning(support.graph, tuple(decisions)))
    )


def _differences(velas: Result, ours: Result) -> Iterator[str]:
    """What npuviz's schedule does with the tensors that make Vela's peak."""
    if velas.peak is None or velas.sram_bytes is None or ours.sram_bytes is None:
        return
    if ours.sram_bytes >= velas.sram_bytes:
        least = min((point.sram_bytes for point in ours.frontier), default=ours.sram_bytes)
        smallest = f" Its smallest needs {format_bytes(least)}." if least < velas.sram_bytes else ""
        yield f"npuviz's schedule needs no less, {format_bytes(ours.sram_bytes)}.{smallest}"
        return
    less = format_bytes(velas.sram_bytes - ours.sram_bytes)
    yield f"npuviz's schedule needs {format_bytes(ours.sram_bytes)}, which is {less} less."
    known = ours.model.graph.tensors
    held = [buffer for buffer in velas.peak.buffers if buffer.kind != "weights"][:_BUFFERS_COMPARED]
    tensors = [buffer for buffer in ours.buffers if buffer.kind not in ("weights", "constants")]
    for buffer in held:
        names = [name for name in buffer.tensors if name in known]
        own = [each for each in tensors if not set(names).isdisjoint(each.tensors)]
        others = {name for other in held if other is not buffer for name in other.tensors}
        if names and (saving := _saving(buffer, own, others)):
            name = short_name(names[0], _NAME_LENGTH)
            yield f"Vela holds {name!r} in {format_bytes(buffer.size)}; {saving}."
    weights, own_weights = map(_weight_buffer_bytes, (velas, ours))
    if weights > own_weights:
        sizes = format_bytes(weights), format_bytes(own_weights)
        yield f"Weight buffers take {sizes[0]} of Vela's peak, and {sizes[1]} of npuviz's."


def _weight_buffer_bytes(result: Result) -> int:
    return sum(each.size for each in result.peak.buffers if each.kind == "weights") if result.peak else 0


def _saving(velas: Buffer, own: Sequence[Buffer], others: set[str]) -> str | None:
    in_sram = [buffer for buffer in own if buffer.memory == "sram"]
    if not in_sram:
        return "npuviz keeps it in DRAM" if own else "npuviz never stores it"
    largest = max(in_sram, key=lambda buffer: buffer.size)
    if largest.size < velas.size and largest.kind == "rolling" != velas.kind:
        return f"npuviz holds only a few rows at a time, in a rolling buffer of {format_bytes(largest.size)}"
    if not others.isdisjoint(largest.tensors):
        return "npuviz writes an operator's output over its input here, so that the two share one buffer"
    return f"npuviz needs {format_bytes(largest.size)} for it" if largest.size < velas.size else None
