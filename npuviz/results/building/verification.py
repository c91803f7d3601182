"""Reading a built file back, running it on the emulator, and comparing it with the source model.

Every tensor is compared, since a classifier's output alone proves little. Each operator's reference kernel
is given the inputs that the emulator had, so that a rounding which the hardware cannot avoid is judged
where it arises and does not spread.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Graph, Node, Tensor
from npuviz.compiler.ops.running import run_node
from npuviz.compiler.program.memories import Memories
from npuviz.compiler.simulator.inputs import seeded_noise
from npuviz.compiler.simulator.recorder import Recorder
from npuviz.compiler.targets.ethos_u.lowering import rounding_tolerance
from npuviz.compiler.targets.ethos_u.operation import Instruction, Wait
from npuviz.errors import NpuvizError
from npuviz.results.binaries.running import FileRunner
from npuviz.results.building.assembly import Assembled
from npuviz.results.planned import Planned


def verify(planned: Planned, assembled: Assembled, built: Graph) -> None:
    """Raises an `NpuvizError` for a hazard in a stream, or a value that differs."""
    source = ops.bind_variables(planned.support.graph)
    state = {tensor: ops.initial_state(tensor) for tensor in source.tensors.values() if tensor.stateful}
    runner = FileRunner(built, _stand_ins(built))
    # A second run shows whether the first left the right state behind.
    for seed in range(2 if state else 1):
        inputs = seeded_noise(source.inputs, seed)
        try:
            emulated = _emulated_values(runner, assembled, inputs)
        except NpuvizError as error:
            raise _failure(str(error)) from None
        values = state | dict(zip(source.inputs, inputs, strict=True))
        with np.errstate(all="ignore"):
            _compare(source, values, emulated)
        state = {tensor: values[tensor] for tensor in state}


def _failure(cause: str) -> NpuvizError:
    return NpuvizError(
        f"The built file failed its check on the emulator, so it must not be used. {cause} This is a fault "
        "in npuviz: pin that operator to the CPU, or compile with Vela."
    )


def _stand_ins(graph: Graph) -> dict[str, Callable[..., Any]]:
    """Random outputs for CPU operators that npuviz cannot compute, so that what follows them is checked."""
    assert graph.precompiled is not None
    random, by_name = np.random.default_rng(0), dict[str, list[Node]]()
    for node in graph.nodes:
        if isinstance(node.op, ops.Opaque) and node.sources[0] not in graph.precompiled.operators:
            by_name.setdefault(node.op.name, []).append(node)

    def stand_in(turns: Iterator[Node]) -> Callable[..., Any]:
        return lambda *_: seeded_noise(next(turns).outputs, int(random.integers(1 << 31)))

    return {name: stand_in(itertools.cycle(nodes)) for name, nodes in by_name.items()}


def _emulated_values(runner: FileRunner, assembled: Assembled, inputs: Sequence[Array]) -> dict[str, Array]:
    """By name. Each command's output is read from the emulator's memory when its last instruction ends."""
    program, machine, built = assembled.program, runner.new_machine(), runner.graph
    arena, fast = machine.memories["arena"], machine.memories["fast"]
    memories = Memories({"sram": fast if len(fast) else arena, "dram": arena})
    on_npu = [o for c in program if c.engine == "compute" for o in c.writes if not o.tensor.stateful]
    written = {program.aliases[operand.tensor].root for operand in on_npu}
    tensors = [tensor for tensor, alias in program.aliases.items() if alias.root in written]
    recorder = Recorder(program.aliases, tensors)
    served = [index for stream in assembled.streams for index in stream.commands]
    turns = itertools.pairwise([*served, None])

    def watch(operator: int, instruction: Instruction | Node, values: Array | None) -> None:
        if isinstance(instruction, Wait | Node):
            return
        index, following = next(turns)
        if index is not None and index != following and (command := program[index]).engine == "compute":
            operand = command.writes[0]
            start = program.arena_start if operand.site.memory == "dram" else 0
            site = operand.site._replace(address=operand.site.address - start)
            recorder.record(operand, memories.read(operand._replace(site=site)))

    in_file = [tensor for node in built.nodes for tensor in node.outputs if tensor.dtype != "resource"]
    handed_over = runner.run(dict(zip(built.inputs, inputs, strict=True)), in_file, True, watch, machine)
    recorded = {tensor.name: recorder.values(tensor) for tensor in tensors}
    return recorded | {tensor.name: values for tensor, values in handed_over.items()}


def _compare(source: Graph, values: dict[Tensor, Array], emulated: Mapping[str, Array]) -> None:
    """Fills `values`, which starts with the inputs and the state."""
    # For a tensor that fusion removed, its rounding is judged at the next one that exists.
    carried: dict[Tensor, int] = {}
    for node in source.nodes:
        if isinstance(node.op, ops.Opaque):
            values |= {tensor: emulated[tensor.name] for tensor in node.outputs if tensor.name in emulated}
            continue
        results = run_node(node, [None if t is None else values.get(t, t.data) for t in node.inputs])
        for tensor, expected in zip(
            (*node.outputs, *map(node.input, node.op.state_ports)), results, strict=True
        ):
            found = values[tensor] = (
                emulated.get(tensor.name, expected) if tensor in node.outputs else expected
            )
            if tensor.name in emulated and np.array_equal(found, expected, equal_nan=tensor.is_float):
                continue
            allowed = sum(carried.get(each, 0) for each in node.runtime_inputs)
            allowed += rounding_tolerance(node) if node.device == "npu" else 0
            if found is expected:
                carried[tensor] = allowed
                continue
            distance = np.abs(found.astype(np.float64) - expected.reshape(found.shape))
            if wrong := np.count_nonzero(~(distance <= allowed)):
                raise _failure(
                    f"{wrong:,} of the {found.size:,} values of #{node.sources[0]} {node.type} differ from "
                    f"the source model's, by up to {distance.max():g}."
                )
