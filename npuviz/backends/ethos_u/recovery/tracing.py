"""Following the data through a compiled file, instruction by instruction, without computing any."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from npuviz.backends.ethos_u.faults import StreamError
from npuviz.backends.ethos_u.recovery.accesses import dma_spans, instructions_of
from npuviz.backends.ethos_u.recovery.addresses import Combs, LastWriters, combs_of
from npuviz.backends.ethos_u.recovery.layers import (
    Candidate,
    ContentsKind,
    Occupant,
    OpenLayers,
    Portion,
    Span,
    StreamLayer,
    settings_of,
)
from npuviz.compiler.ir import Graph, Node, Precompiled, Tensor
from npuviz.compiler.ir.graph import Area, Extent, NpuCode
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH
from npuviz.compiler.targets.ethos_u.operation import (
    SHRAM,
    AddressRange,
    Dma,
    FeatureMap,
    Instruction,
    Operation,
)

Labels = Mapping[tuple[int, int], int]
"""Source operators, by the file's operator and the offset in its stream."""

_Access = tuple[Area, int, int, Combs]


class Trace(NamedTuple):
    """A moment is a position in `actions`."""

    actions: list[Instruction | Node]
    operators: list[int]
    """The file's operator at each moment."""
    owners: list[StreamLayer | None]
    """The layer that each action serves. None for a wait, and for a load that nothing reads."""
    layers: list[StreamLayer]
    contents: list[Occupant]
    results: dict[str, list[Occupant]]
    """What each of the model's outputs is made of."""
    constant_bytes: int
    """Of all the streams. Their constants are laid one after another."""


def trace(graph: Graph, labels: Labels | None = None) -> Trace:
    assert graph.precompiled is not None
    return _Tracer(graph, graph.precompiled, labels or {}).run()


class _Tracer:
    def __init__(self, graph: Graph, compiled: Precompiled, labels: Labels) -> None:
        self._graph, self._compiled, self._labels = graph, compiled, labels
        self._memories: dict[Area, LastWriters[Occupant]] = {"arena": LastWriters(), "fast": LastWriters()}
        self._actions: list[Instruction | Node] = []
        self._operators: list[int] = []
        self._owners: list[StreamLayer | None] = []
        self._layers: list[StreamLayer] = []
        self._contents: list[Occupant] = []
        self._unplaced: dict[str, Occupant] = {}
        self._constant_bases: dict[tuple[int, int], int] = {}
        self._constant_bytes = 0
        # These are about the stream at hand.
        self._regions: dict[int, Extent] = {}
        self._open = OpenLayers()
        self._tables: list[tuple[int, Span]] = []

    def run(self) -> Trace:
        graph, places = self._graph, self._compiled.tensors
        code_of = {code.operator: code for code in self._compiled.code}
        states = [tensor for tensor in graph.tensors.values() if tensor.stateful and tensor.name in places]
        lasting = [self._define(tensor, -1, "state") for tensor in states]
        lasting += [self._new(code.state, -1, "state") for code in code_of.values() if code.state]
        for tensor in graph.inputs:
            self._define(tensor, -1, "input")
        for index, node in enumerate(graph.nodes):
            if index in code_of:
                self._stream(node, code_of[index])
            else:
                self._cpu_operator(node, index)
        results = {tensor.name: self._holding(tensor) for tensor in graph.outputs}
        for contents in (each for parts in results.values() for each in parts):
            contents.kind = "output" if contents.kind == "tensor" else contents.kind
            lasting.append(contents)
        for contents in lasting:
            contents.last = len(self._actions)
        return Trace(
            self._actions,
            self._operators,
            self._owners,
            self._layers,
            self._contents,
            results,
            self._constant_bytes,
        )

    # The runtime's part

    def _cpu_operator(self, node: Node, index: int) -> None:
        moment = self._record(node, index)
        layer = self._new_layer(index, moment)
        layer.node, self._owners[moment] = node, layer
        self._use((each for tensor in node.runtime_inputs for each in self._holding(tensor)), layer, moment)
        for tensor in node.outputs:
            layer.outputs.append(self._define(tensor, moment, "tensor"))
            layer.outputs[-1].writers = (layer,)

    def _stream(self, node: Node, code: NpuCode) -> None:
        key = code.constants.ctypes.data, len(code.constants)
        if key not in self._constant_bases:
            self._constant_bases[key] = self._constant_bytes
            self._constant_bytes += len(code.constants)
        self._regions = {**code.regions, 0: code.regions[0]._replace(offset=self._constant_bases[key])}
        self._open, self._tables = OpenLayers(), []
        places, first = self._compiled.tensors, len(self._actions)
        for tensor in filter(None, node.inputs):
            if (own := code.tensors.get(tensor.name)) and own != places.get(tensor.name):
                self._copy(tensor, self._holding(tensor), own, first)
        self._instructions(code)
        last = max(len(self._actions) - 1, first)
        for tensor in node.outputs:
            if (own := code.tensors.get(tensor.name)) is None:
                continue
            parts = self._found(own)
            for contents in parts:
                contents.last = max(contents.last, last)
                contents.names += [tensor.name] * (tensor.name not in contents.names)
            if own != places[tensor.name]:
                self._copy(tensor, parts, places[tensor.name], last)

    def _copy(self, tensor: Tensor, sources: Sequence[Occupant], destination: Extent, moment: int) -> None:
        for source in sources:
            source.last = max(source.last, moment)
        copy = self._new(destination, moment, "tensor")
        copy.names, copy.copy_of = [tensor.name], tuple(sources)
        copy.writers = tuple(dict.fromkeys(layer for source in sources for layer in source.writers))

    def _define(self, tensor: Tensor, moment: int, kind: ContentsKind) -> Occupant:
        if place := self._compiled.tensors.get(tensor.name):
            contents = self._new(place, moment, kind)
        else:
            contents = self._unplaced[tensor.name] = Occupant("arena", 0, 0, moment, moment, kind)
        contents.names.append(tensor.name)
        return contents

    def _holding(self, tensor: Tensor) -> list[Occupant]:
        if place := self._compiled.tensors.get(tensor.name):
            return self._found(place)
        return [self._unplaced[tensor.name]] if tensor.name in self._unplaced else []

    def _found(self, place: Extent) -> list[Occupant]:
        return list(dict.fromkeys(self._memories[place.area].read(place.offset, place.end)))

    # The NPU's part

    def _instructions(self, code: NpuCode) -> None:
        chain: dict[int, Operation] = {}
        instructions = instructions_of(code.payload)
        for instruction in instructions:
            moment = self._record(instruction, code.operator)
            if isinstance(instruction, Operation):
                chain[moment] = instruction
                if not (instruction.ofm.chained or instruction.arithmetic.keeps_sums):
                    self._operations(chain, code.operator)
                    chain = {}
            elif isinstance(instruction, Dma):
                self._dma(instruction, moment, code.operator)
        if chain:
            raise StreamError(chain[max(chain)].offset, "the result of its last operation is never written")

    def _operations(self, by_moment: Mapping[int, Operation], operator: int) -> None:
        chain, moment = list(by_moment.values()), max(by_moment)
        inputs: dict[Occupant, None] = {}
        loads: list[Occupant] = []
        weights: list[Span] = []
        constants: list[Span] = []
        for operation in chain:
            for feature_map in operation.inputs:
                for access in self._accesses(feature_map, operation.offset):
                    self._read(access, inputs, loads, constants)
            for span in (*operation.weights, *operation.scales):
                if span.length:
                    self._read((*self._located(span, operation.offset), ()), inputs, loads, weights)
        last = chain[-1]
        writes = self._accesses(last.ofm, last.offset)
        label = self._labels.get((operator, chain[0].offset))
        candidate = Candidate((label, settings_of(chain)), last.ofm, writes[0][1:3], inputs, tuple(weights))
        layer = self._place(candidate, writes, operator, min(by_moment), moment, chain, last.offset)
        layer.label = label
        layer.weights.update(weights)
        layer.constants.update(constants)
        for each in by_moment:
            self._owners[each] = layer
        for load in loads:
            load.last, load.readers[layer] = moment, None
            self._owners[load.first] = self._owners[load.first] or layer
        if self._tables and any(operation.arithmetic.table is not None for operation in chain):
            for loaded_at, table in self._tables:
                self._owners[loaded_at] = layer
                layer.constants.add(table)
            self._tables = []

    def _dma(self, dma: Dma, moment: int, operator: int) -> None:
        if not dma.total_bytes:
            return
        source, destination = dma_spans(dma)
        area, start, end = self._located(source, dma.offset)
        inputs: dict[Occupant, None] = {}
        loads: list[Occupant] = []
        constants: list[Span] = []
        self._read((area, start, end, ()), inputs, loads, constants)
        if destination.region == SHRAM:
            self._tables += [(moment, span) for span in constants]
            for contents in (*inputs, *loads):
                contents.last = moment
            return
        write = (*self._located(destination, dma.offset), ())
        if area == "constants" and not dma.repeats:
            _check_writable(write[0], dma.offset)
            self._new(Extent(write[0], write[1], destination.length), moment, "weights").loaded_from = start
            return
        if dma.indices:
            rows = AddressRange(dma.indices.region, dma.indices.address, 4 * dma.repeats[0].count)
            self._read((*self._located(rows, dma.offset), ()), inputs, loads, constants)
        length = dma.source.length
        shape = dma.total_bytes // length, 1, length
        output = FeatureMap.dense(destination.region, destination.address, "uint8", shape)
        candidate = Candidate(("dma", length), output, write[1:3], inputs, ())
        layer = self._owners[moment] = self._place(
            candidate, [write], operator, moment, moment, (), dma.offset
        )
        layer.constants.update(constants)
        for load in loads:
            load.last = moment

    def _place(
        self,
        candidate: Candidate,
        writes: Sequence[_Access],
        operator: int,
        began: int,
        moment: int,
        chain: Sequence[Operation],
        offset: int,
    ) -> StreamLayer:
        """Add an operation to its layer, which may be a new one."""
        area = writes[0][0]
        if continued := self._open.continued(candidate):
            layer, corner = continued
        else:
            _check_writable(area, offset)
            layer, corner = self._new_layer(operator, began), (0, 0, 0)
            layer.chain = chain
            layer.outputs.append(Occupant(area, *candidate.span, began, moment, writers=(layer,)))
            self._contents.append(layer.outputs[0])
            self._open.open(layer, candidate)
        self._open.add(
            layer, Portion(moment, corner, candidate.output.shape, chain[0] if chain else None), candidate
        )
        self._use(candidate.inputs, layer, moment)
        output = layer.outputs[0]
        output.last = moment
        for _, start, end, combs in writes:
            if candidate.output.bricks:  # The rest of the last brick belongs to the tensor too.
                end += (start - end) % (BRICK_DEPTH * candidate.output.element_bytes)
            output.start, output.end = min(output.start, start), max(output.end, end)
            self._memories[area].write(start, end, output, combs)
        return layer

    def _read(
        self, access: _Access, inputs: dict[Occupant, None], loads: list[Occupant], constants: list[Span]
    ) -> None:
        """Sort what is read: computed data, and constants, which may have come through a load."""
        area, start, end, combs = access
        if area == "constants":
            constants.append((start, end))
            return
        for contents in self._memories[area].read(start, end, combs):
            if contents.loaded_from is None:
                inputs[contents] = None
            else:
                shift = contents.loaded_from - contents.start
                loads.append(contents)
                constants.append((max(start, contents.start) + shift, min(end, contents.end) + shift))

    def _accesses(self, feature_map: FeatureMap, offset: int) -> list[_Access]:
        accesses = []
        for span in feature_map.spans():
            area, start, end = self._located(span, offset)
            accesses.append((area, start, end, combs_of(feature_map, start)))
        return accesses

    def _located(self, span: AddressRange, offset: int) -> tuple[Area, int, int]:
        region, address, length = span
        if region not in self._regions:
            raise StreamError(offset, f"it uses region {region}, which the file does not give it")
        area, base, size = self._regions[region]
        if address < 0 or address + length > size:
            raise StreamError(
                offset,
                f"it reaches from {address:#x} to {span.end:#x} in region {region}, which has {size:,} bytes",
            )
        return area, base + address, base + address + length

    # Records

    def _record(self, action: Instruction | Node, operator: int) -> int:
        self._actions.append(action)
        self._operators.append(operator)
        self._owners.append(None)
        return len(self._actions) - 1

    def _new_layer(self, operator: int, moment: int) -> StreamLayer:
        self._layers.append(StreamLayer(len(self._layers), operator, moment, moment))
        return self._layers[-1]

    def _new(self, place: Extent, moment: int, kind: ContentsKind) -> Occupant:
        contents = Occupant(place.area, place.offset, place.end, moment, moment, kind)
        self._memories[place.area].write(place.offset, place.end, contents)
        self._contents.append(contents)
        return contents

    @staticmethod
    def _use(inputs: Iterable[Occupant], layer: StreamLayer, moment: int) -> None:
        for contents in inputs:
            contents.last = moment
            contents.readers[layer] = layer.inputs[contents] = None


def _check_writable(area: Area, offset: int) -> None:
    if area == "constants":
        raise StreamError(offset, "it writes to the constants")
