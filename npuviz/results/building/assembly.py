"""From a schedule to the bytes of a .tflite file."""

from typing import NamedTuple

from npuviz.backends.ethos_u.emit.addressing import ARENA, FAST
from npuviz.backends.ethos_u.emit.streams import Emitter, Stream
from npuviz.backends.ethos_u.pack import pack
from npuviz.backends.ethos_u.payload import write_payload
from npuviz.compiler.cascade.commands import emit_commands
from npuviz.compiler.cascade.schedule import with_encoded_weights
from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.partition.network import Network
from npuviz.compiler.program.commands import Program
from npuviz.compiler.program.layout import MemoryName
from npuviz.compiler.targets.ethos_u.cost import EthosUCost
from npuviz.formats.tflite.linking import NpuCall, link
from npuviz.results.planned import Planned


class Assembled(NamedTuple):
    contents: bytes
    program: Program
    """With the addresses that the file has."""
    streams: list[Stream]
    """One for each NPU operator of the file, in order."""
    memory_bytes: dict[MemoryName, int]
    """With the file itself, in the memory that holds it."""
    arena_bytes: int
    """What the firmware's arena must hold, beside the runtime's own records."""


def assemble(planned: Planned) -> Assembled:
    target, schedule, program = planned.support.target, planned.schedule, planned.commands
    assert isinstance(target.cost, EthosUCost)
    accelerator, memory = target.cost.accelerator, target.memory
    emitter = Emitter(target.cost, memory)
    encoded_bytes = emitter.weight_buffer_bytes(program)
    if any(plan.weights != "streamed" for plan in schedule.plans):
        schedule = with_encoded_weights(schedule, encoded_bytes)
        program = emit_commands(schedule, planned.compiled.graph)

    by_partition = emitter.streams(program)
    steps: list[Node | NpuCall] = []
    streams = []
    for network in planned.networks:
        if network.device == "cpu":
            steps += network.nodes
            continue
        streams.append(by_partition.get(network.partition, Stream([], [])))
        words = pack(accelerator, streams[-1].instructions, {} if memory.spills else {FAST: ARENA})
        state = _state_of(network)
        steps.append(NpuCall(write_payload(accelerator, words), (*network.inputs, *state), network.outputs))

    offsets = {tensor.name: emitter.arena_offset(operand) for tensor, operand in program.handed_over.items()}
    arena_bytes = schedule.planned_bytes(memory.arena.name)
    fast_bytes = schedule.sram_bytes if memory.spills else None
    contents = link(planned.support.model.graph, steps, emitter.constants, offsets, arena_bytes, fast_bytes)
    sizes = dict(program.memory_bytes)
    with_scratch = sizes[memory.arena.name] - schedule.arena_start
    sizes[memory.constants.name] += len(contents) - schedule.constants.size
    return Assembled(contents, program, streams, sizes, with_scratch)


def _state_of(network: Network) -> list[Tensor]:
    """The runtime must know of it, to give it its first values."""
    return list(dict.fromkeys(t for node in network.nodes for t in node.runtime_inputs if t.stateful))
