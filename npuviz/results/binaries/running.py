"""Running a compiled file as its runtime would: streams on an emulated NPU, the rest by our kernels."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from npuviz.backends.ethos_u.execute import Emulator
from npuviz.backends.ethos_u.faults import StreamError
from npuviz.backends.ethos_u.payload import read_payload
from npuviz.backends.ethos_u.recovery.accesses import instructions_of
from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Graph, Node, Precompiled, Tensor
from npuviz.compiler.ir.graph import Area, Extent, NpuCode
from npuviz.compiler.ops.running import stripe_inputs
from npuviz.compiler.simulator import custom
from npuviz.compiler.stripes import whole
from npuviz.compiler.targets.ethos_u.operation import AddressRange, Instruction
from npuviz.errors import NpuvizError

Watcher = Callable[[int, Instruction | Node, Array | None], None]
"""Called after each instruction and each CPU operator, with the index of the file's operator. It gets the
values that an NPU operation wrote, which it must copy to keep."""

# What a memory holds before anything is written to it, so that reading it shows in the results.
_UNWRITTEN = 0xA5
# Pages that nothing touches cost nothing, however large an arena a damaged file asks for.
_MOST_MARKED_BYTES = 32 << 20


@dataclass
class RunMemories:
    memories: dict[Area, Array]
    loose: dict[Tensor, Array] = field(default_factory=dict)
    """Tensors that the runtime keeps among its own records: scalars and resource variables."""
    kept: dict[Tensor, Array] = field(default_factory=dict)

    def bytes_at(self, extent: Extent) -> Array:
        return self.memories[extent.area][extent.offset : extent.end]


class FileRunner:
    """Keeps the model's state, and the decoded weights, from one run to the next."""

    def __init__(self, graph: Graph, functions: custom.Functions | None = None, stop_at_custom: bool = False):
        assert graph.precompiled is not None
        self.graph, self._compiled = ops.bind_variables(graph), graph.precompiled
        on_cpu = [node for node in self.graph.nodes if node.sources[0] not in self._compiled.operators]
        supplied = custom.custom_kernels(on_cpu, functions or {})
        self.stops = [node for node, kernel in supplied.items() if kernel is None]
        if self.stops and not stop_at_custom:
            raise custom.refusal(self.stops[0])
        skipped, self.missing = custom.unreachable(self.graph.nodes, self.stops)
        self.skipped = {node.sources[0] for node in skipped}
        self._kernel_of = cache(lambda node: supplied.get(node) or node.op.kernel(node))
        self._emulator_of = cache(_emulator)
        self._checked: set[NpuCode] = set()
        self._state: dict[Tensor | Extent, Array] | None = None
        every = [each.precompiled for each in (graph, *graph.subgraphs) if each.precompiled]
        self.sizes: dict[Area, int] = {
            "arena": max(each.arena_bytes or 0 for each in every),
            "fast": max(each.fast_bytes or 0 for each in every),
        }

    def reset(self) -> None:
        self._state = None

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the streams need of the hardware that Arm has not published."""
        notes = (note for code in self._compiled.code for note in self._emulator_of(code).assumptions)
        return tuple(dict.fromkeys(notes))

    def new_machine(self) -> RunMemories:
        memories = {area: np.zeros(size, np.uint8) for area, size in self.sizes.items()}
        for memory in memories.values():
            memory[:_MOST_MARKED_BYTES] = _UNWRITTEN
        return RunMemories(memories)

    def run(
        self,
        inputs: Mapping[Tensor, Array],
        keep: Collection[Tensor] = (),
        check: bool = False,
        watch: Watcher | None = None,
        machine: RunMemories | None = None,
    ) -> dict[Tensor, Array]:
        """The outputs that the run reaches, and the tensors in `keep`.

        The state changes only when a run completes, so an interrupted one leaves no trace.
        """
        machine, places = machine or self.new_machine(), self._compiled.tensors
        machine.kept = dict.fromkeys(keep, np.zeros(0))
        state = dict(self._first_state()) if self._state is None else self._state
        for holder, values in (state | dict(inputs)).items():
            if isinstance(holder, Extent):
                machine.bytes_at(holder)[...] = values
            else:
                _write(machine, places, holder, values)
        with np.errstate(all="ignore"):
            self._run_graph(self.graph, self._compiled, machine, check, watch)
        self._state = {
            holder: (
                machine.bytes_at(holder) if isinstance(holder, Extent) else _read(machine, places, holder)
            ).copy()
            for holder in state
        }
        reached = (tensor for tensor in self.graph.outputs if tensor not in self.missing)
        constants = {tensor: tensor.values for tensor in keep if tensor.is_constant}
        return (
            machine.kept | constants | {tensor: _read(machine, places, tensor).copy() for tensor in reached}
        )

    def _first_state(self) -> Iterator[tuple[Tensor | Extent, Array]]:
        # The streams' scratch memory is stateful too, but only so that nothing need write it first.
        on_cpu = {
            tensor
            for node in self.graph.nodes
            if not isinstance(node.op, ops.Opaque)
            for tensor in node.inputs
        }
        for tensor in self.graph.tensors.values():
            if tensor.stateful and (tensor.name in self._compiled.tensors or tensor in on_cpu):
                yield tensor, ops.initial_state(tensor)
        for code in self._compiled.code:
            if code.state and code.first_state is not None:
                yield code.state, np.pad(code.first_state, (0, code.state.size - len(code.first_state)))

    def _run_graph(
        self, graph: Graph, compiled: Precompiled, machine: RunMemories, check: bool, watch: Watcher | None
    ) -> None:
        code_of = {code.operator: code for code in compiled.code}
        for index, node in enumerate(graph.nodes):
            if graph is self.graph and index in self.skipped:
                continue
            for tensor in node.runtime_inputs:
                # Later streams may add to a concatenation without listing it as their output.
                if tensor in machine.kept and not tensor.stateful:
                    machine.kept[tensor] = _read(machine, compiled.tensors, tensor).copy()
            if index in code_of:
                self._run_stream(node, code_of[index], compiled, machine, check, watch)
                continue
            if isinstance(node.op, ops.CallOnce):
                self._call_once(self.graph.subgraphs[node.op.subgraph - 1], machine, check)
            else:
                self._run_kernel(node, compiled.tensors, machine)
            if watch:
                watch(index, node, None)

    def _call_once(self, subgraph: Graph, machine: RunMemories, check: bool) -> None:
        """`bind_variables` has found the first values that are constants. A stream may write others."""
        if self._state is None and subgraph.precompiled:
            if len(subgraph.precompiled.code) < len(subgraph.nodes):
                raise NpuvizError(
                    "npuviz cannot run a subgraph that sets variables on both the NPU and the CPU."
                )
            own = self._compiled.tensors
            if any(own.get(name, place) != place for name, place in subgraph.precompiled.tensors.items()):
                raise NpuvizError("The file sets its variables at other addresses than it reads them from.")
            self._run_graph(subgraph, subgraph.precompiled, machine, check, None)

    def _run_kernel(self, node: Node, places: Mapping[str, Extent], machine: RunMemories) -> None:
        arguments = [None if tensor is None else _read(machine, places, tensor) for tensor in node.inputs]
        if node.outputs and not any(tensor.size for tensor in node.outputs):
            return
        region = whole(node.output.shape) if node.outputs else ()
        results = self._kernel_of(node)(stripe_inputs(node, arguments, region), region)
        written = (*node.outputs, *map(node.input, node.op.state_ports))
        # A result may be a view of an input, which the result before it may overwrite.
        for tensor, values in zip(written, [np.array(each) for each in results], strict=True):
            _write(machine, places, tensor, values)

    def _run_stream(
        self,
        node: Node,
        code: NpuCode,
        compiled: Precompiled,
        machine: RunMemories,
        check: bool,
        watch: Watcher | None,
    ) -> None:
        emulator, places = self._emulator_of(code), compiled.tensors
        inputs = [tensor for tensor in node.inputs if tensor and tensor.name in code.tensors]
        for tensor in inputs:
            if code.tensors[tensor.name] != places.get(tensor.name):
                machine.bytes_at(code.tensors[tensor.name])[...] = _as_bytes(_read(machine, places, tensor))
        regions = {region: machine.bytes_at(extent) for region, extent in code.regions.items() if region}

        def observe(index: int, values: Array | None) -> None:
            assert watch is not None
            watch(code.operator, emulator.instructions[index], values)

        try:
            if check and code not in self._checked:
                # In TFLite, Vela leaves tensors in the arena for later streams without listing them.
                stands_alone = compiled.kernels is not None or code is compiled.code[0]
                _check(emulator, code, [code.tensors[each.name] for each in inputs] if stands_alone else None)
                self._checked.add(code)
            emulator.run({0: code.constants, **regions}, observe if watch else None)
        except StreamError as error:
            raise NpuvizError(f"Operator #{code.operator} cannot run. {error}") from None
        for tensor in node.outputs:
            if tensor.name in code.tensors:
                _write(machine, places, tensor, _read(machine, code.tensors, tensor).copy())


def _emulator(code: NpuCode) -> Emulator:
    return Emulator(read_payload(code.payload).accelerator, instructions_of(code.payload))


def _check(emulator: Emulator, code: NpuCode, inputs: list[Extent] | None) -> None:
    from npuviz.backends.ethos_u.hazards import find_hazards

    regions = {region: extent for region, extent in code.regions.items() if region}
    first_with = {extent: region for region, extent in reversed(regions.items())}
    written = [
        AddressRange(region, data.offset - extent.offset, data.size)
        for data in filter(None, (*(inputs or ()), code.state))
        for extent, region in first_with.items()
        if data.area == extent.area and extent.offset <= data.offset < extent.end
    ]
    aliases = {
        region: first_with[extent] for region, extent in regions.items() if first_with[extent] != region
    }
    if hazards := find_hazards(
        emulator.accelerator, emulator.instructions, aliases, None if inputs is None else written
    ):
        raise hazards[0].error()


def _read(machine: RunMemories, places: Mapping[str, Extent], tensor: Tensor) -> Array:
    if tensor.is_constant:
        return tensor.values
    if tensor.name in places:
        return machine.bytes_at(places[tensor.name]).view(tensor.numpy_dtype).reshape(tensor.shape)
    if tensor not in machine.loose:
        raise NpuvizError(f"The tensor {tensor.name!r} is read, but the file gives it no place in memory.")
    return machine.loose[tensor]


def _write(machine: RunMemories, places: Mapping[str, Extent], tensor: Tensor, values: Array) -> None:
    values = np.asarray(values).astype(tensor.numpy_dtype, copy=False).reshape(tensor.shape)
    if tensor.name in places:
        machine.bytes_at(places[tensor.name])[...] = _as_bytes(values)
    else:
        machine.loose[tensor] = values
    if tensor in machine.kept:
        machine.kept[tensor] = values.copy()


def _as_bytes(values: Array) -> Array:
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)
