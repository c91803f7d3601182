"""All that can be recovered from one compiled file on one target, worked out when first asked for."""

from bisect import bisect_left
from collections.abc import Mapping
from functools import cached_property

from npuviz.backends.ethos_u.faults import StreamError
from npuviz.backends.ethos_u.recovery.buffers import FoundBuffer, find_buffers, find_steps, merged, step_ends
from npuviz.backends.ethos_u.recovery.layers import StreamLayer
from npuviz.backends.ethos_u.recovery.tracing import Labels, Trace, trace
from npuviz.compiler.ir import Graph, Precompiled, Tensor
from npuviz.compiler.ir.graph import Area
from npuviz.compiler.partition.precompiled import why_it_does_not_run
from npuviz.compiler.program.layout import MemoryName
from npuviz.compiler.targets.target import Target
from npuviz.errors import NpuvizError
from npuviz.results.binaries.layers import LayerGraph, LayerOp, layer_op
from npuviz.results.binaries.targets import target_for
from npuviz.results.binaries.timing import Timing, memories_of
from npuviz.results.model import Model
from npuviz.text.units import round_up

_ALIGNMENT = 16


class Recovery:
    def __init__(self, model: Model, target: Target, labels: Labels | None = None) -> None:
        assert model.precompiled is not None
        self.graph: Graph = model.graph
        self.compiled: Precompiled = model.precompiled
        self.obstacle = why_it_does_not_run(self.compiled, target)
        # On another NPU it has no time, but it has the memories that it was compiled for.
        self.target = target_for(model, None) if self.obstacle else target
        self.source_tensors: Mapping[StreamLayer, Tensor] = {}
        """The source model's tensor that each layer writes all or part of, where that is known."""
        try:
            self.trace: Trace = trace(self.graph, labels)
        except StreamError as error:
            raise NpuvizError(f"{model.name!r} is truncated or corrupt. {error}") from None

    @cached_property
    def steps(self) -> list[list[StreamLayer]]:
        return find_steps(self.trace.layers)

    @cached_property
    def buffers(self) -> list[FoundBuffer]:
        return find_buffers(self.trace.contents, step_ends(self.steps))

    @cached_property
    def described(self) -> list[LayerOp | None]:
        """For each layer; None on the CPU."""
        return [None if layer.node else layer_op(layer) for layer in self.trace.layers]

    @cached_property
    def layer_graph(self) -> LayerGraph:
        return LayerGraph(self.graph, self.trace, self.source_tensors)

    @cached_property
    def timing(self) -> Timing | None:
        if self.obstacle:
            return None
        ends = step_ends(self.steps)
        step_of = [bisect_left(ends, moment) for moment in range(len(self.trace.actions))]
        return Timing(self.trace, self.compiled, self.target, step_of)

    # Memories

    @cached_property
    def other_constants(self) -> dict[Tensor, tuple[int, int]]:
        """The command streams and the CPU's constants, placed after the NPU's: the start and the end."""
        places, end = {}, self.trace.constant_bytes
        weights = {code.constants.ctypes.data for code in self.compiled.code}
        for graph in (self.graph, *self.graph.subgraphs):
            for tensor in graph.tensors.values():
                if tensor.is_constant and tensor.values.ctypes.data not in weights:
                    start = round_up(end, _ALIGNMENT)
                    places[tensor] = start, (end := start + tensor.nbytes)
        return places

    @cached_property
    def area_bytes(self) -> dict[Area, int]:
        compiled = self.compiled
        ends = (end for _, end in self.other_constants.values())
        # A .pte has its streams inside its delegates, and not as tensors.
        streams = sum(len(code.payload) for code in compiled.code) if compiled.kernels is not None else 0
        return {
            "arena": compiled.arena_bytes or 0,
            "fast": compiled.fast_bytes or 0,
            "constants": max(ends, default=self.trace.constant_bytes) + streams,
        }

    @cached_property
    def places(self) -> dict[Area, tuple[MemoryName, int]]:
        """The memory of each area, and its address there. Areas that share one follow each other."""
        places, ends = {}, dict[MemoryName, int]()
        for area in self.area_bytes:
            name = memories_of(self.target)[area].name
            places[area] = name, ends.get(name, 0)
            ends[name] = places[area][1] + self.area_bytes[area]
        return places

    def memory_bytes(self, name: MemoryName) -> int:
        return sum(self.area_bytes[area] for area, (memory, _) in self.places.items() if memory == name)

    def constant_spans(self) -> dict[tuple[int, int], list[StreamLayer]]:
        """The NPU's constants, in pieces that do not overlap, and the layers that read each."""
        own = {
            layer: merged((*layer.weights, *layer.constants), _ALIGNMENT - 1) for layer in self.trace.layers
        }
        pieces = merged((span for spans in own.values() for span in spans), gap=-1)
        readers: dict[tuple[int, int], list[StreamLayer]] = {piece: [] for piece in pieces}
        for layer, spans in own.items():
            for start, _ in spans:
                readers[pieces[bisect_left(pieces, (start + 1,)) - 1]].append(layer)
        return readers
