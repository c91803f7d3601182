"""An ExecuTorch program as a graph of its delegates and the kernels between them."""

from collections.abc import Mapping
from dataclasses import replace

from npuviz.compiler.ir import Graph, Node, Precompiled, Quantisation, SourceOperator, Tensor
from npuviz.compiler.ir.graph import Extent, NpuCode
from npuviz.formats import streams
from npuviz.formats.executorch import ethos_u
from npuviz.formats.executorch.kernels import Dequantise, Quantise
from npuviz.formats.executorch.method import Method, constant_result
from npuviz.formats.executorch.schema import DelegateSlot, MethodSlot, ProgramSlot
from npuviz.formats.executorch.segments import ProgramData
from npuviz.formats.flatbuffer import Flatbuffer, FlatTable
from npuviz.formats.notes import precompiled_note
from npuviz.formats.problems import DamagedFile

_MAIN_METHOD = "forward"


def read_pte(contents: bytes, name: str) -> Graph:
    program = Flatbuffer(contents).root()
    methods = {table.text(MethodSlot.NAME): table for table in program.tables(ProgramSlot.METHODS)}
    if not methods:
        raise DamagedFile("it holds no method")
    working = [
        key
        for key, table in methods.items()
        if table.count(MethodSlot.OPERATORS) + table.count(MethodSlot.DELEGATES)
    ]
    main = _MAIN_METHOD if _MAIN_METHOD in methods else (working or list(methods))[0]
    data = ProgramData(program)
    method = Method(methods[main], data)
    graph = Graph(
        name=name,
        nodes=method.nodes,
        inputs=method.inputs,
        outputs=method.outputs,
        operators=tuple(
            SourceOperator(node.type, node.output.name if node.outputs else None) for node in method.nodes
        ),
        origin=contents,
    )
    precompiled = _precompiled(graph, method, data)
    notes = [precompiled_note(graph, precompiled), *_notes(method, precompiled)]
    if others := [key for key in working if key != main]:
        notes.append(f"These figures are for the method {main}, and leave out {', '.join(others)}.")
    return replace(graph.substituted(_quantised(graph, methods)), precompiled=precompiled, notes=tuple(notes))


def _precompiled(graph: Graph, method: Method, data: ProgramData) -> Precompiled:
    arena = method.arena
    arena.append_rest(graph.tensors.values())
    ours = {node: table for node, table in method.delegates.items() if node.type in ethos_u.BACKENDS}
    plain = Precompiled(
        "ExecuTorch",
        tuple(node.sources[0] for node in method.delegates),
        kernels=tuple(sorted({node.type for node in graph.nodes})),
    )
    if not ours or len(ours) < len(method.delegates):
        return replace(plain, arena_bytes=None if method.delegates else arena.size, tensors=arena.tensors)
    delegates = {
        node: ethos_u.read_delegate(data.delegate(table.table(DelegateSlot.DATA)), data.named)
        for node, table in ours.items()
    }
    payloads = [delegate.payload for delegate in delegates.values()]
    npu = streams.npu_of(payloads)
    # The size of the fast memory is the application's affair, so only the streams show it.
    sizes = streams.region_sizes(payloads) if streams.can_have_fast_memory(npu) else {}
    fast_bytes = sizes.get(streams.FAST_SCRATCH)
    states = {node: arena.append(each.state_bytes) for node, each in delegates.items() if each.state_bytes}
    # Each call takes its scratch from the runtime's temporary memory, and gives it back.
    scratch = arena.append(max(delegate.scratch_bytes for delegate in delegates.values()))
    specs = {spec.text(0): spec.text(1) for spec in next(iter(ours.values())).tables(DelegateSlot.SPECS)}
    return replace(
        plain,
        arena_bytes=arena.size,
        weight_bytes=sum(len(delegate.constants) for delegate in delegates.values()),
        npu=npu,
        fast_bytes=fast_bytes,
        options=ethos_u.vela_options(specs.get("compile_flags", "")),
        code=tuple(
            _code(node, each, scratch.offset, fast_bytes, states.get(node))
            for node, each in delegates.items()
        ),
        tensors=arena.tensors,
    )


def _code(
    node: Node, delegate: ethos_u.Delegate, scratch_offset: int, fast_bytes: int | None, state: Extent | None
) -> NpuCode:
    scratch = Extent("arena", scratch_offset, delegate.scratch_bytes)
    regions = {
        streams.CONSTANTS: Extent("constants", 0, len(delegate.constants)),
        streams.SCRATCH: scratch,
        streams.FAST_SCRATCH: scratch if fast_bytes is None else Extent("fast", 0, fast_bytes),
        **({streams.STATE: state} if state else {}),
    }
    ends, ports = (*filter(None, node.inputs), *node.outputs), (*delegate.inputs, *delegate.outputs)
    about = f"Ethos-U delegate at operator {node.sources[0]}"
    if len(ends) != len(ports):
        raise DamagedFile(f"the {about} has {len(ports)} inputs and outputs, but is given {len(ends)}")
    tensors = {}
    for tensor, port in zip(ends, ports, strict=True):
        if port.offset < 0:  # Vela found no use for it.
            continue
        if port.offset + tensor.nbytes > scratch.size or port.size < tensor.nbytes:
            raise DamagedFile(f"the {about} has no room for {tensor.name!r} at offset {port.offset:,}")
        tensors[tensor.name] = Extent("arena", scratch_offset + port.offset, tensor.nbytes)
    first_state = delegate.first_state[: state.size] if state else None
    return NpuCode(
        node.sources[0], delegate.payload, delegate.constants, regions, tensors, state, first_state
    )


def _notes(method: Method, precompiled: Precompiled) -> list[str]:
    notes = []
    if backends := sorted({node.type for node in method.delegates}.difference(ethos_u.BACKENDS)):
        notes.append(
            f"It has delegates for {', '.join(backends)}, and npuviz reads only those for an Ethos-U."
        )
    if precompiled.code:
        scratch_bytes = max(code.regions[streams.SCRATCH].size for code in precompiled.code)
        notes.append(
            f"ExecuTorch needs {method.planned_bytes:,} bytes of planned memory, and {scratch_bytes:,} of "
            "temporary memory for the NPU's scratch. Both are counted here, one after the other."
        )
    if reordered := [each.name for each in (*method.inputs, *method.outputs) if method.is_reordered(each)]:
        notes.append(f"The axes of {', '.join(reordered)} are given in their order in memory, channels last.")
    return notes


def _quantised(graph: Graph, methods: Mapping[str, FlatTable]) -> dict[Tensor, Tensor]:
    """Scales are not stored. They come from the kernels that convert them, or from constant methods."""
    known: dict[Tensor, Quantisation] = {}
    for kind, ends in (("input", graph.inputs), ("output", graph.outputs)):
        for port, tensor in enumerate(ends):
            scale, zero_point = (constant_result(methods, f"{kind}{port}_{key}") for key in ("scale", "zp"))
            if isinstance(scale, float) and isinstance(zero_point, int) and 1e-30 < scale < 1e30:
                known[tensor] = Quantisation.per_tensor(scale, zero_point)
    for node in graph.nodes:
        if isinstance(node.op, Quantise | Dequantise):
            known[node.output if isinstance(node.op, Quantise) else node.input()] = node.op.quantisation
    return {
        tensor: replace(tensor, quantisation=each) for tensor, each in known.items() if not tensor.is_float
    }
