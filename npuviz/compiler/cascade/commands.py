"""From a schedule to its program: a command for each stripe, weight load and move, with its addresses."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache
from typing import NamedTuple

from npuviz.compiler.cascade.cost import CostTable
from npuviz.compiler.cascade.overlap import Overlap, move_copies
from npuviz.compiler.cascade.schedule import PlacedBuffer, Schedule, Use
from npuviz.compiler.cascade.storage import Storage
from npuviz.compiler.cascade.stripes import Band
from npuviz.compiler.ir import Array, Graph, Shape, Tensor
from npuviz.compiler.program.commands import Command, Cost, Operand, Program, Site
from npuviz.compiler.program.layout import Alias, padded
from npuviz.compiler.program.weights import WeightStream
from npuviz.compiler.stripes import region_shape, whole
from npuviz.compiler.targets.memory import MemoryName

_MEMORIES: tuple[MemoryName, ...] = ("sram", "dram", "flash")


class Addresses:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._whole: dict[Hashable, list[PlacedBuffer]] = defaultdict(list)
        self._working: dict[tuple[int, Use, Hashable], list[int]] = defaultdict(list)
        for buffer in schedule.buffers:
            if buffer.use == "whole":
                self._whole[buffer.holds].append(buffer)
                continue
            self._working[buffer.first_step, buffer.use, buffer.holds].append(buffer.address)
            if isinstance(overlap := buffer.holds, Overlap):
                self._whole[overlap.source].append(buffer._replace(address=buffer.address + overlap.shift))
                self._whole[overlap.output].append(buffer)

    def working(self, step: int, use: Use, holds: Hashable) -> list[int]:
        """The SRAM addresses of buffers that last for one step."""
        return self._working[step, use, holds]

    def constant(self, constant: Tensor | WeightStream) -> Operand:
        tensor = constant if isinstance(constant, Tensor) else constant.tensor
        memory = self._schedule.costs.memory.constants.name
        site = Site(memory, self._schedule.constants.addresses[constant], tensor.shape)
        return Operand(tensor, whole(tensor.shape), site, (0,) * tensor.rank)

    def whole(self, tensor: Tensor, step: int) -> Operand:
        """A tensor that is not in a rolling buffer."""
        if tensor.is_constant:
            return self.constant(tensor)
        storage, frame, start = self._schedule.sequence.placements[tensor]
        buffer = self._buffer(storage, step)
        return Operand(
            tensor, whole(tensor.shape), Site(buffer.memory, buffer.address, frame, storage.brick), start
        )

    def _buffer(self, storage: Storage, step: int) -> PlacedBuffer:
        return next(
            buffer for buffer in self._whole[storage] if buffer.first_step <= step <= buffer.last_step
        )


def emit_commands(schedule: Schedule, graph: Graph) -> Program:
    addresses, queue = Addresses(schedule), _Queue()
    for step in range(len(schedule.plans)):
        _StepEmitter(schedule, step, addresses, queue).emit()
    placements, last_step = schedule.sequence.placements, max(len(schedule.plans) - 1, 0)
    state = [tensor for tensor in placements if tensor.stateful]
    return Program(
        commands=tuple(queue.commands),
        memory_bytes={name: schedule.memory_bytes(name) for name in _MEMORIES},
        constants={addresses.constant(constant): constant for constant in schedule.constants.addresses},
        inputs={t: addresses.whole(t, 0) for t in (*graph.inputs, *state) if t in placements},
        outputs={t: addresses.whole(t, last_step) for t in (*graph.outputs, *state) if t in placements},
        aliases={t: Alias(storage.root, frame, start) for t, (storage, frame, start) in placements.items()},
        handed_over={
            tensor: addresses.whole(tensor, schedule.step_of[max(storage.first, 0)])
            for tensor, (storage, _, _) in placements.items()
            if not storage.private
        },
        arena_start=schedule.arena_start,
        nodes=tuple(part.node for part in schedule.sequence.parts),
    )


class _Queue:
    """Each command waits for the one before it, except a prefetch, which runs beside that one."""

    def __init__(self) -> None:
        self.commands: list[Command] = []
        self._before_latest: tuple[int, ...] = ()
        self._latest: tuple[int, ...] = ()

    def add(self, command: Command, also_after: tuple[int, ...] = ()) -> None:
        self.commands.append(command._replace(after=self._latest + also_after))
        self._before_latest, self._latest = self._latest, (len(self.commands) - 1,)

    def prefetch(self, command: Command) -> int:
        self.commands.append(command._replace(after=self._before_latest))
        return len(self.commands) - 1


class _Work(NamedTuple):
    """What all of one part's stripes in one band share."""

    band: Band
    operands: list[Operand]
    weights: tuple[Operand, ...]


class _StepEmitter:
    def __init__(self, schedule: Schedule, step: int, addresses: Addresses, queue: _Queue) -> None:
        self.step = step
        self.plan = plan = schedule.plans[step]
        self.sequence = schedule.sequence
        self.costs = schedule.costs
        self.addresses = addresses
        self.queue = queue
        self.rings = plan.rings()
        self.weight_buffers = schedule.weight_buffers(plan)
        self.bands = {index: plan.bands(index) for index in plan.members if index not in self.sequence.inline}
        self._prefetch: Command | None = None
        self._prefetched: tuple[int, ...] = ()
        self._table = cache(self._cost_table)
        self._cost = cache(self._compute_cost)

    def emit(self) -> None:
        plan = self.plan
        if plan.overlap and plan.overlap.moves_input:
            self._move_up(plan.overlap)
        stripes = [stripe for stripe in plan.stripes() if stripe[0] in self.bands]
        for band_index in range(len(plan.bands(plan.last))):
            work = {index: self._begin_band(index, band_index) for index in self.bands}
            for index, rows in stripes:
                self._stripe(index, rows, work[index])

    def _move_up(self, overlap: Overlap) -> None:
        size, (address,) = overlap.source.size, self.addresses.working(self.step, "overlap", overlap)
        as_bytes, site = (
            Tensor(overlap.source.root.name, (size,), "uint8"),
            Site("sram", address, (overlap.size,)),
        )
        for span in move_copies(size, overlap.shift):
            source = Operand(as_bytes, (span,), site, (0,))
            moved = source._replace(site=site._replace(address=address + overlap.shift, shape=(size,)))
            self.queue.add(self._dma(self.plan.last, source, moved, self.costs.sram_copy(len(span))))

    def _begin_band(self, index: int, band_index: int) -> _Work:
        part, bands = self.plan.part(index), self.bands[index]
        operands = [self._locate(tensor, band_index) for tensor in part.operands]
        if part.weights is None:
            return _Work(bands[band_index], operands, ())
        if self.plan.weights == "streamed":
            return _Work(bands[band_index], operands, (self._stored_weights(index, band_index),))
        load = self._weight_load(index, band_index)
        double = self.plan.weights == "double"
        if band_index == 0 or (self.plan.cuts_depth and not double):
            self.queue.add(load)
        if double and band_index + 1 < len(bands):
            self._prefetch = self._weight_load(index, band_index + 1)
        return _Work(bands[band_index], operands, load.writes)

    def _locate(self, tensor: Tensor, band_index: int) -> Operand:
        storage = None if tensor.is_constant else self.sequence.storage(tensor)
        if storage is None or storage not in self.rings:
            return self.addresses.whole(tensor, self.step)
        (address,) = self.addresses.working(self.step, "rolling", storage)
        site = Site("sram", address, padded(self.rings[storage], storage.brick), storage.brick, wraps=True)
        columns, channels = self.bands[storage.first][band_index]
        batch, row, column, channel = self.sequence.placements[tensor].start
        return Operand(tensor, (), site, (batch, row, column - columns.start, channel - channels.start))

    def _stored_weights(self, index: int, band_index: int) -> Operand:
        weights = self.plan.part(index).weights
        assert weights is not None
        span = weights.byte_range(self.bands[index][band_index].channels)
        return self.addresses.constant(weights)._replace(region=(span,))

    def _weight_load(self, index: int, band_index: int) -> Command:
        source = self._stored_weights(index, band_index)
        buffers, (span,) = self.addresses.working(self.step, "weights", index), source.region
        site = Site("sram", buffers[band_index % len(buffers)], (self.weight_buffers[index],))
        buffered = source._replace(site=site, shift=(-span.start,))
        return self._dma(index, source, buffered, self.costs.weight_load(len(span)))

    def _stripe(self, index: int, rows: range, work: _Work) -> None:
        part, count = self.plan.part(index), len(self.plan.part(index).reads)
        region = part.region(rows, *work.band)
        regions = [*(read.region(region) for read in part.reads), region]
        operands = [
            Operand(o.tensor, cut, o.site, o.shift) for o, cut in zip(work.operands, regions, strict=False)
        ]
        operands += work.operands[len(operands) :]
        stores = []
        if part.on_npu and self.plan.staging_bytes:
            for position, staged, cycles in list(self._staged(index, len(rows), work.band, operands)):
                if position < count:
                    self.queue.add(self._dma(index, operands[position], staged, cycles))
                else:
                    stores.append(self._dma(index, staged, operands[position], cycles))
                operands[position] = staged
        cost, block = self._cost(index, work.band, len(rows)) if part.on_npu else (None, None)
        reads, writes = (*operands[:count], *work.weights), tuple(operands[count:])
        command = Command(
            "compute" if part.on_npu else "cpu", self.step, part.action, reads, writes, cost, (), block
        )
        self.queue.add(command, self._prefetched)
        self._prefetched = (self.queue.prefetch(self._prefetch),) if self._prefetch else ()
        self._prefetch = None
        for store in stores:
            self.queue.add(store)

    def _staged(
        self, index: int, height: int, band: Band, operands: list[Operand]
    ) -> Iterator[tuple[int, Operand, int]]:
        """The operands that pass through the staging buffer: position, copy there, and cycles to transfer."""
        (address,) = self.addresses.working(self.step, "staging", self.plan.last)
        for position, transfer in enumerate(self._table(index, band).transfers):
            if transfer:
                tensor, region, home, _ = operands[position]
                site = Site("sram", address, region_shape(region), home.brick)
                staged = Operand(tensor, region, site, tuple(-span.start for span in region))
                yield position, staged, int(transfer.cycles[height])
                address += int(transfer.nbytes[height])

    def _cost_table(self, index: int, band: Band) -> CostTable:
        """Weights are encoded for one block depth, so all stripes take that of the tallest."""
        plan = self.plan
        table = plan.cost_table(index, band, self.costs)
        if plan.part(index).weights is None:
            return table
        heights = plan.heights(index)
        widest = max(
            (b for b in self.bands[index] if b.channels == band.channels), key=lambda b: len(b.columns)
        )
        depth = int(plan.cost_table(index, widest, self.costs).detail.block[max(heights) - 1, 2])
        if all(table.detail.block[height - 1, 2] == depth for height in set(heights)):
            return table
        return plan.cost_table(index, band, self.costs, depth)

    def _compute_cost(self, index: int, band: Band, height: int) -> tuple[Cost, Shape]:
        def cycles(per_height: Array) -> int:
            return math.ceil(per_height[height - 1])

        detail = self._table(index, band).detail
        ports = {name: cycles(busy) for name, busy in detail.ports.items()}
        cost = Cost(cycles(detail.cycles), ports, cycles(detail.mac), cycles(detail.post))
        return cost, tuple(detail.block[height - 1].tolist())

    def _dma(self, index: int, source: Operand, destination: Operand, cycles: int) -> Command:
        far_end = destination if source.site.memory == "sram" else source
        cost = Cost(cycles, {far_end.site.memory: cycles})
        return Command("dma", self.step, self.plan.part(index).action, (source,), (destination,), cost)
