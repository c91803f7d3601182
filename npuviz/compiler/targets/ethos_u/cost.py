"""Ethos-U cycles. The MAC array, the output unit and each memory overlap: the slowest sets the pace.

The planner asks about stripes, and gets the best legal block for each. A stream from a file comes with
its blocks. Both become a `Workload`, and `_timing` prices that.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.cost import StripeCost, StripeQuery
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Accelerator, Box
from npuviz.compiler.targets.ethos_u.blocks import STREAMING, Blocks, fitting_blocks, given_block
from npuviz.compiler.targets.ethos_u.constants import EthosUConstants
from npuviz.compiler.targets.ethos_u.operation import (
    BINARY,
    ELEMENTWISE,
    SHRAM,
    TABLE_SLOT_BYTES,
    Dma,
    Instruction,
    Operation,
    OperationKind as Kind,
)
from npuviz.compiler.targets.ethos_u.shram import ShramRule, accumulator_bits, prefers_part_kernel
from npuviz.compiler.targets.ethos_u.system import Port
from npuviz.compiler.targets.ethos_u.traffic import Flow, flows
from npuviz.compiler.targets.ethos_u.workload import Workload, decoded_workload, planned_workloads
from npuviz.compiler.targets.memory import Memory
from npuviz.frozen import frozen
from npuviz.text.units import round_up

# Cycles that one lane of a U55's or U65's output unit takes per element.
_LANE_CYCLES = {Kind.MAX_POOL: 1, Kind.MUL: 3, Kind.ADD: 6, Kind.SUB: 6}
_SCALE_CYCLES, _WIDE_CYCLES = 2, 3
_U85_DIVIDE_CYCLES = 33


class InstructionCost(NamedTuple):
    """NPU cycles. No other field exceeds `cycles`. The mappings are by the name of the memory."""

    cycles: int
    ports: Mapping[str, int]
    """How long each memory is kept busy."""
    mac: int
    post: int
    read_bytes: Mapping[str, int]
    written_bytes: Mapping[str, int]
    """Over the bus, the command stream's own included. The NPU's counters count these in beats."""


class _Timing(NamedTuple):
    """Arrays with an entry for each stripe height and block."""

    cycles: Array
    mac: Array
    post: Array
    ports: dict[str, Array]


@frozen
class EthosUCost:
    accelerator: Accelerator
    constants: EthosUConstants
    file_memory: Memory
    """Holds the command stream and the tables."""

    @property
    def macs_per_cycle(self) -> int:
        return self.accelerator.macs

    def stripe(self, query: StripeQuery) -> StripeCost:
        """Each command waits for the one before it to end, and loads its table again."""
        first, *others = (self._best(each, query) for each in planned_workloads(self.accelerator, query))
        passes = query.work.depth if query.work.kind == "elementwise" else 1
        if not others and passes == 1:
            return first
        costs = [first, *others] * passes
        names = dict.fromkeys(name for cost in costs for name in cost.ports)
        return StripeCost(
            *(sum(parts) for parts in zip(*(cost[:3] for cost in costs), strict=True)),
            {name: sum(cost.ports.get(name, 0) for cost in costs) for name in names},
            first.block,
        )

    def transfer(self, nbytes: Array, source: Memory, destination: Memory, bricked: bool) -> Array:
        rate = min(source.read_bytes_per_cycle, destination.write_bytes_per_cycle)
        fetch = self.constants.dma_bytes / self.file_memory.read_bytes_per_cycle
        return nbytes / rate + (max(source.latency_cycles, destination.latency_cycles) + fetch)

    def configured(
        self, operation: Operation, memories: Mapping[int, Memory], depth: int | None = None
    ) -> Operation:
        """A U55's or U65's operation with its best legal block, and the weight order and SHRAM for that.

        Operations that share a weight stream must be given one `depth`. `memories` is by region.
        """
        ifm, arithmetic = operation.ifm, operation.arithmetic
        bits = 8 * ifm.element_bytes
        operation = operation._replace(
            part_kernel=prefers_part_kernel(arithmetic, ifm.shape[2], bits),
            accumulator_bits=accumulator_bits(arithmetic.kind, bits),
        )
        block = _best_block(self, decoded_workload(operation, memories), depth)
        return operation._replace(block=block, shram=ShramRule.of(self.accelerator, operation).layout(block))

    def instructions(
        self, instructions: Iterable[Instruction], memories: Mapping[int, Memory]
    ) -> list[InstructionCost | None]:
        """Each one's cost with the block and dependency that it has; None for a wait.

        `memories` is by region. Each pays for the stream's bytes since the last, as their offsets tell.
        """
        costs: list[InstructionCost | None] = []
        known: dict[tuple, InstructionCost] = {}
        fetched, chain = 0, None
        for each in instructions:
            if not isinstance(each, Operation | Dma):
                costs.append(None)
                continue
            stream_bytes, fetched = max(each.offset + 4 - fetched, 0), each.offset + 4
            if isinstance(each, Dma):
                key: tuple = (each.source.region, each.destination.region, each.total_bytes, stream_bytes)
                if key not in known:
                    known[key] = self._dma(each, memories, stream_bytes)
                costs.append(known[key])
                continue
            key = (_shape_key(each), stream_bytes)
            if key not in known:
                known[key] = self._operation(each, memories, stream_bytes)
            cost = known[key]
            if chain and any(source.chained for source in each.inputs):
                cost, chain = _chained(chain, cost)
            else:
                chain = cost if each.ofm.chained else None
            costs.append(cost)
        return costs

    def _best(self, workload: Workload, query: StripeQuery) -> StripeCost:
        blocks = fitting_blocks(self.accelerator, workload.computation, query.block_depth)
        rows = query.rows.astype(float)
        timing, blocks = self._finalists(workload, blocks, rows)
        at = np.arange(len(rows)), timing.cycles.argmin(axis=1)
        cycles = timing.cycles[at]
        if workload.computation.arithmetic.table is not None:
            nbytes = _table_bytes(workload)
            cycles += self.transfer(np.array(nbytes), self.file_memory, self.file_memory_sink, False)
        return StripeCost(
            cycles,
            timing.mac[at],
            timing.post[:, 0],
            {name: np.broadcast_to(busy, timing.cycles.shape)[at] for name, busy in timing.ports.items()},
            blocks.shapes[at[1]],
        )

    @property
    def file_memory_sink(self) -> Memory:
        return _SHRAM

    def _finalists(self, workload: Workload, blocks: Blocks, rows: Array) -> tuple[_Timing, Blocks]:
        """The times of the blocks that are best, among those of their height, for the whole output."""
        stream_bytes = self.constants.operation_bytes
        moved = flows(self.accelerator, workload, blocks)
        if (height := workload.computation.output[0]) * len(blocks.height) > _FEW:
            cycles = self._timing(
                workload, blocks, moved, np.array([[height]], float), stream_bytes, 0
            ).cycles[0]
            # Complex numbers compare by their real part first, so one pass finds where each run's minimum is.
            best = np.minimum.reduceat(cycles + 1j * np.arange(len(cycles)), blocks.runs).imag.astype(
                np.int64
            )
            blocks = Blocks._make([*(field[best] for field in blocks[:-1]), best])
            moved = [Flow._make([f[best] if type(f) is np.ndarray else f for f in flow]) for flow in moved]
        return self._timing(workload, blocks, moved, rows[:, None], stream_bytes, 0), blocks

    def _timing(
        self,
        workload: Workload,
        blocks: Blocks,
        moved: list[Flow],
        rows: Array,
        stream_bytes: float,
        dependency: int,
    ) -> _Timing:
        constants = self.constants
        bands = np.ceil(rows / blocks.height)
        covered = np.ceil(rows / blocks.micro_height) * blocks.micro_height
        mac = np.maximum(covered * blocks.row_cycles, bands * blocks.decode_cycles)
        mac *= (0.5 if workload.sparse else 1) / constants.compute_speed
        post = rows * (self._row_output_cycles(workload) / constants.compute_speed)

        ports: dict[str, Array] = {}
        channels: list[Array] = []
        first_and_last: Array | float = 0
        read_wait = write_wait = 0
        for flow in moved:
            port = flow.memory
            assert isinstance(port, Port)
            busy = flow.lines(rows, bands) * (flow.line_bytes * flow.waste / port.bytes_per_cycle)
            ports[port.name] = ports[port.name] + busy if port.name in ports else busy
            rate = port.write_bytes_per_cycle if flow.is_write else port.read_bytes_per_cycle
            if rate < port.bytes_per_cycle:
                channels.append(busy * (port.bytes_per_cycle / rate))
            if flow.is_write:
                write_wait = port.write_latency_cycles
            else:
                read_wait = max(read_wait, port.latency_cycles)
            if type(flow.block_share) is np.ndarray:
                first_and_last = first_and_last + busy * flow.block_share

        count = bands * blocks.per_band
        streams = workload.computation.arithmetic.kind in STREAMING
        engines = np.maximum(
            np.maximum(mac, post), count * (max(read_wait, write_wait) / constants.blocks_in_flight)
        )
        # While the pipeline fills and drains, one block passes through the other stages on its own.
        exposed = 1 / (1 + dependency * constants.overlap) * (constants.streaming if streams else 1)
        fill = (np.minimum(mac, post) / blocks.per_band + first_and_last) / bands + (read_wait + write_wait)
        cycles = engines + fill * exposed + constants.command_cycles

        fetch = stream_bytes / self.file_memory.read_bytes_per_cycle
        wait = read_wait * exposed
        if self.file_memory.name not in ports:
            cycles = np.maximum(cycles, fetch)
        for name, busy in ports.items():
            cycles = np.maximum(cycles, busy + (wait + fetch * (name == self.file_memory.name)))
        for busy in channels:
            cycles = np.maximum(cycles, busy + wait)
        return _Timing(cycles, mac, post, ports)

    def _row_output_cycles(self, workload: Workload) -> float:
        _, columns, channels = workload.computation.output
        if workload.output.bricked and workload.computation.arithmetic.kind in ELEMENTWISE:
            channels = round_up(channels, BRICK_DEPTH)
        return columns * channels * _element_cycles(self.accelerator, workload)

    def _operation(
        self, operation: Operation, memories: Mapping[int, Memory], stream_bytes: int
    ) -> InstructionCost:
        workload = decoded_workload(operation, memories)
        blocks = given_block(self.accelerator, workload.computation, operation.block, operation.microblock)
        moved, rows = (
            flows(self.accelerator, workload, blocks),
            np.array([[workload.computation.output[0]]], float),
        )
        timing = self._timing(workload, blocks, moved, rows, stream_bytes, operation.block_dependency)
        reads, writes = Counter({self.file_memory.name: stream_bytes}), Counter[str]()
        for flow in moved:
            nbytes = flow.lines(rows, np.ceil(rows / blocks.height)) * flow.line_bytes
            (writes if flow.is_write else reads)[flow.memory.name] += round(nbytes.item())
        cycles, mac, post = (math.ceil(each.item()) for each in timing[:3])
        ports = {name: math.ceil(busy.item()) for name, busy in timing.ports.items()}
        return InstructionCost(cycles, ports, mac, post, dict(reads), dict(writes))

    def _dma(self, dma: Dma, memories: Mapping[int, Memory], stream_bytes: int) -> InstructionCost:
        source, destination = (
            _SHRAM if end.region == SHRAM else memories[end.region] for end in (dma.source, dma.destination)
        )
        nbytes = dma.total_bytes
        cycles = math.ceil(self.transfer(np.array(nbytes), source, destination, False))
        reads = Counter({self.file_memory.name: stream_bytes}) + Counter({source.name: nbytes})
        writes = {} if destination is _SHRAM else {destination.name: nbytes}
        slower = destination if destination.write_bytes_per_cycle < source.read_bytes_per_cycle else source
        return InstructionCost(cycles, {slower.name: cycles}, 0, 0, dict(reads), dict(writes))


_FEW = 600
_SHRAM = Memory("sram", math.inf, math.inf)


def _element_cycles(accelerator: Accelerator, workload: Workload) -> float:
    """What the output unit takes for one element."""
    arithmetic, lanes, cores = workload.computation.arithmetic, accelerator.output_lanes, accelerator.cores
    kind, size, output_size = arithmetic.kind, workload.computation.input_bytes, workload.output.element_bytes
    if accelerator.family == "u85":
        wide = kind in BINARY and size == 4
        return (
            _U85_DIVIDE_CYCLES
            if kind is Kind.DIV
            else max((1 + wide) / lanes, output_size / (16 if lanes < 32 else 32))
        )
    if kind in ELEMENTWISE and size == 4:
        operands = 2 if kind in BINARY else 1
        cycles = max((operands / 2) / cores + 1 / lanes, (1 + operands) / lanes)
    else:
        scale_cycles = _WIDE_CYCLES if size == 2 and kind not in ELEMENTWISE else _SCALE_CYCLES
        cycles = max(_LANE_CYCLES.get(kind, scale_cycles) / lanes, (output_size == 4) / 2 / cores)
    looks_up = arithmetic.table is not None or arithmetic.function is not None
    return max(cycles, looks_up / cores)


def _table_bytes(workload: Workload) -> int:
    if workload.output.element_bytes == 2:
        return 8 * TABLE_SLOT_BYTES
    return workload.output.element_bytes * TABLE_SLOT_BYTES


@lru_cache(maxsize=4096)
def _best_block(cost: EthosUCost, workload: Workload, depth: int | None) -> Box:
    blocks = fitting_blocks(cost.accelerator, workload.computation, depth)
    timing, blocks = cost._finalists(workload, blocks, np.array([float(workload.computation.output[0])]))
    height, width, depth = blocks.shapes[timing.cycles.argmin()].tolist()
    return height, width, depth


def _shape_key(operation: Operation) -> tuple:
    """All that its cost depends on, and no address."""
    arithmetic = operation.arithmetic
    return (
        *(arithmetic.kind, arithmetic.window, arithmetic.scalar is None, arithmetic.table is None),
        *(arithmetic.function, arithmetic.keeps_sums, arithmetic.transpose),
        *[
            (each.region, each.chained, each.dtype, each.shape, each.strides[1], each.bricks)
            for each in (*operation.inputs, operation.ofm)
        ],
        *[(stream.region, stream.length) for stream in operation.weights + operation.scales],
        *(operation.block, operation.microblock, operation.part_kernel, operation.block_dependency),
        operation.sparse_weights,
    )


def _chained(chain: InstructionCost, link: InstructionCost) -> tuple[InstructionCost, InstructionCost]:
    """A U85 runs a chain as one operation: what a further link adds, and the chain with it."""
    ports, post = Counter(chain.ports) + Counter(link.ports), chain.post + link.post
    cycles = max(chain.cycles, post, *ports.values())
    added = cycles - chain.cycles
    own = {name: min(busy, added) for name, busy in link.ports.items()}
    return (
        link._replace(cycles=added, ports=own, mac=0, post=min(link.post, added)),
        chain._replace(cycles=cycles, ports=ports, post=post),
    )
