"""A schedule's buffers, steps and peak, in terms of the user's file."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from npuviz.compiler.cascade import schedule as planned
from npuviz.compiler.cascade.overlap import Overlap
from npuviz.compiler.cascade.parts import Part
from npuviz.compiler.cascade.schedule import Schedule
from npuviz.compiler.cascade.storage import Storage
from npuviz.compiler.ir import Graph, Shape, Tensor
from npuviz.compiler.program.layout import live_totals, padded
from npuviz.results.records import Buffer, Peak, Step
from npuviz.results.table import Table


def source_operators(parts: Iterable[Part]) -> tuple[int, ...]:
    return tuple(sorted({index for part in parts for index in part.node.sources}))


def list_buffers(schedule: Schedule, graph: Graph) -> Table[Buffer]:
    rings = {storage: shape for plan in schedule.plans for storage, shape in plan.rings().items()}
    placed = [_describe(buffer, schedule, graph, rings) for buffer in schedule.buffers]
    return Table(
        [*sorted(placed, key=lambda buffer: (buffer.first_step, buffer.offset)), *_constants(schedule)]
    )


def list_steps(
    schedule: Schedule, buffers: Sequence[Buffer], cascade_of_step: Mapping[int, int]
) -> Table[Step]:
    lives = ((b.size, b.first_step, b.last_step) for b in buffers if b.memory == "sram")
    # A model with no operators has no step, but its tensors live in step 0 all the same.
    live = live_totals(lives, max(len(schedule.plans), 1))
    return Table(
        Step(
            index=index,
            device="npu" if plan.part(plan.last).on_npu else "cpu",
            operators=source_operators(map(plan.part, plan.members)),
            live_bytes=live[index],
            npu_cycles=plan.cycles,
            cascade=cascade_of_step.get(index),
        )
        for index, plan in enumerate(schedule.plans)
    )


def find_peak(steps: Sequence[Step], buffers: Sequence[Buffer], over_budget_bytes: int) -> Peak | None:
    step = max(steps, key=lambda step: step.live_bytes, default=None)
    if step is None:
        return None
    live = [b for b in buffers if b.memory == "sram" and b.first_step <= step.index <= b.last_step]
    largest_first = Table(sorted(live, key=lambda buffer: -buffer.size))
    return Peak(step.index, step.live_bytes, step.operators, largest_first, over_budget_bytes)


def _describe(
    buffer: planned.PlacedBuffer, schedule: Schedule, graph: Graph, rings: Mapping[Storage, Shape]
) -> Buffer:
    held, plan_parts = buffer.holds, schedule.sequence.parts
    tensors: Iterable[Tensor]
    if isinstance(held, Storage | Overlap):
        storages = [held] if isinstance(held, Storage) else [held.source, held.output]
        storages.sort(key=lambda storage: -storage.size)
        tensors = [tensor for storage in storages for tensor in (storage.root, *storage.tensors)]
        parts = [plan_parts[index] for storage in storages for index in storage.writers or storage.readers]
        kind = "rolling" if buffer.use == "rolling" else _kind(storages[0], graph)
        padding = max(_padding_bytes(storage, rings.get(storage, storage.root.shape)) for storage in storages)
    elif buffer.use == "scratch":
        assert isinstance(held, int)
        parts, kind, padding = [plan_parts[held]], "temporary", 0
        tensors = [Tensor(f"{parts[0].node.output.name}/scratch", (buffer.size,), "uint8")]
    elif buffer.use == "weights":
        assert isinstance(held, int)
        parts, kind, padding = [plan_parts[held]], "weights", 0
        tensors = [source.tensor for part in parts if part.weights for source in part.weights.inputs]
    else:
        parts = [plan_parts[index] for index in schedule.plans[buffer.first_step].members]
        tensors, kind, padding = _staged_tensors(parts, schedule, rings), "staging", 0
    names = tuple(dict.fromkeys(tensor.name for tensor in tensors))
    return Buffer(names, buffer.memory, *buffer[3:], kind, source_operators(parts), padding)


def _staged_tensors(
    parts: Sequence[Part], schedule: Schedule, rings: Mapping[Storage, Shape]
) -> Iterator[Tensor]:
    for tensor in (tensor for part in parts for tensor in part.operands):
        storage = None if tensor.is_constant else schedule.sequence.storage(tensor)
        if storage is None or not (storage in rings or schedule.homes.holds(storage)):
            yield tensor


def _kind(storage: Storage, graph: Graph) -> str:
    if storage.root.stateful:
        return "state"
    if storage.root in graph.inputs:
        return "input"
    if any(tensor in graph.outputs for tensor in storage.tensors):
        return "output"
    return "tensor" if any(tensor.name in graph.tensors for tensor in storage.tensors) else "temporary"


def _padding_bytes(storage: Storage, shape: Shape) -> int:
    return (math.prod(padded(shape, storage.brick)) - math.prod(shape)) * storage.root.itemsize


def _constants(schedule: Schedule) -> Iterator[Buffer]:
    constants, memory = schedule.constants, schedule.costs.memory.constants.name
    for constant, address in constants.addresses.items():
        tensors = (
            [constant] if isinstance(constant, Tensor) else [source.tensor for source in constant.inputs]
        )
        yield Buffer(
            tensors=tuple(tensor.name for tensor in tensors),
            memory=memory,
            offset=address,
            size=constants.sizes[constant],
            first_step=0,
            last_step=len(schedule.plans) - 1,
            kind="constants",
            operators=source_operators(constants.readers[constant]),
            padding_bytes=0,
        )
