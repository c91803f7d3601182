"""The Ethos-U cost model, as the planner, the emitter and the reader of compiled files use it.

The planner asks about stripes, and gets the best legal block for each. A stream from a file comes with
its blocks. Both become a `Workload`, and `time_operation` prices that.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.cost import StripeCost, StripeQuery
from npuviz.compiler.targets.ethos_u.accelerators import Accelerator, Box
from npuviz.compiler.targets.ethos_u.block_choice import fitting_blocks, velas_blocks
from npuviz.compiler.targets.ethos_u.blocks import STREAMING, Blocks, given_block
from npuviz.compiler.targets.ethos_u.constants import EthosUConstants
from npuviz.compiler.targets.ethos_u.operation import SHRAM, TABLE_SLOT_BYTES, Dma, Instruction, Operation
from npuviz.compiler.targets.ethos_u.planned import Repeated, planned_workloads
from npuviz.compiler.targets.ethos_u.shram import (
    ShramRule,
    accumulator_bits,
    lends_table_banks,
    prefers_part_kernel,
)
from npuviz.compiler.targets.ethos_u.system import AxiPort
from npuviz.compiler.targets.ethos_u.timing import Issue, OperationCycles, time_operation
from npuviz.compiler.targets.ethos_u.traffic import operation_flows
from npuviz.compiler.targets.ethos_u.workload import Workload, decoded_workload, workload_key
from npuviz.compiler.targets.memory import Memory
from npuviz.frozen import frozen

_SHRAM = Memory("sram", math.inf, math.inf)
_WORD_BYTES = 4
_FEW_PRICES = 600
"""With no more pairs of a height and a block, choosing finalists first takes longer than pricing all."""


class InstructionCost(NamedTuple):
    """NPU cycles, none of which exceeds `cycles`. The mappings are by the name of the memory."""

    cycles: int
    ports: Mapping[str, int]
    """How long each memory is kept busy."""
    mac: int
    post: int
    read_bytes: Mapping[str, int]
    written_bytes: Mapping[str, int]
    """Over the bus, the command stream's own included. The NPU's counters count these in beats."""
    waiting: Mapping[str, int]
    """How long it would take for a memory's latency alone."""


@frozen
class EthosUCost:
    accelerator: Accelerator
    constants: EthosUConstants
    file_memory: AxiPort
    """Holds the command stream and the tables."""

    @property
    def macs_per_cycle(self) -> int:
        return self.accelerator.macs

    def stripe(self, query: StripeQuery) -> StripeCost:
        """Each operation has block dependency 0. Each stripe loads its table, unless that is still there."""
        repeated = planned_workloads(self.accelerator, query, self.file_memory)
        costs = [self._repeated(each, query) for each in repeated]
        cycles, mac, post, ports, block, waiting = costs[0]
        for other in costs[1:]:
            cycles, mac, post = cycles + other.cycles, mac + other.mac, post + other.post
            ports, waiting = _summed(ports, other.ports), _summed(waiting, other.waiting)
        if repeated[0].workload.computation.arithmetic.table is not None and not self._holds_table(query):
            nbytes = getattr(query.node.op, "table_bytes", 0) or _table_bytes(query.result().itemsize)
            cycles = cycles + self._dma_cycles(nbytes, self.file_memory, _SHRAM)
        return StripeCost(cycles, mac, post, ports, block, waiting)

    def transfer(self, nbytes: Array, source: Memory, destination: Memory, bricked: bool) -> Array:
        return np.asarray(self._dma_cycles(nbytes, source, destination))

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
        alone: dict[tuple, int] = {}
        fetched, chain, work_before = 0, None, 0
        for each in instructions:
            if not isinstance(each, Operation | Dma):
                costs.append(None)
                continue
            stream_bytes, fetched = max(each.offset + _WORD_BYTES - fetched, 0), each.offset + _WORD_BYTES
            if isinstance(each, Dma):
                key: tuple = (each.source.region, each.destination.region, each.total_bytes, stream_bytes)
                cost = known.get(key) or known.setdefault(key, self._dma(each, memories, stream_bytes))
            else:
                key = (workload_key(each), each.block, each.microblock, each.block_dependency, stream_bytes)
                if key not in known:
                    known[key], alone[key] = self._operation(each, memories, stream_bytes)
                cost = known[key]
                # It can hide no more of its waiting than the operation before has work to do.
                if (cycles := alone[key] - work_before) > cost.cycles:
                    key = (key, cycles)
                    cost = known.get(key) or known.setdefault(key, _unhidden(cost, cycles))
                work_before = max(cost.mac, cost.post, *cost.ports.values())
                if chain and any(source.chained for source in each.inputs):
                    cost, chain = _chained(chain, cost)
                else:
                    chain = cost if each.ofm.chained else None
            costs.append(cost)
        return costs

    def _holds_table(self, query: StripeQuery) -> bool:
        """Only Vela compiles for the U85, and the smallest U55s lose a table to any operation without one."""
        used_by = getattr(query.node.op, "table_used_by", None)
        if used_by is None or self.accelerator.family == "u85":
            return False
        return used_by == "previous" or not lends_table_banks(self.accelerator)

    def _repeated(self, repeated: Repeated, query: StripeQuery) -> StripeCost:
        workload, times, for_each_row = repeated
        rows = np.array([workload.computation.output[0]]) if for_each_row else query.rows
        timing, blocks = self._finalists(workload, query.block_depth, rows.astype(float))
        if self.accelerator.family == "u85":
            best = np.maximum(blocks.height.searchsorted(rows, "right") - 1, 0)
        else:
            best = timing.cycles.argmin(axis=1)
        heights = np.arange(len(rows))
        factor = times * query.rows if for_each_row else times

        def chosen(figure: Array) -> Array:
            return (figure[heights, best] if figure.shape[1] > 1 else figure[:, 0]) * factor

        return StripeCost(
            chosen(timing.cycles),
            chosen(timing.mac),
            chosen(timing.post),
            {name: chosen(busy) for name, busy in timing.ports.items()},
            blocks.shapes[best.repeat(len(query.rows)) if for_each_row else best],
            {name: chosen(wait) for name, wait in timing.waiting.items()},
        )

    def _finalists(
        self, workload: Workload, depth: int | None, rows: Array
    ) -> tuple[OperationCycles, Blocks]:
        """The times of the blocks that are best, among those of their height, for the whole output."""
        computation, is_u85 = workload.computation, self.accelerator.family == "u85"
        if is_u85:
            blocks = velas_blocks(self.accelerator, computation)
        else:
            blocks = fitting_blocks(self.accelerator, computation, depth)
        flows = operation_flows(self.accelerator, workload, blocks, self.constants.burst_waste)
        issue = self._issue(self.constants.operation_bytes, 1)
        fixed = self.accelerator, self.constants, workload
        if not is_u85 and (height := computation.output[0]) * len(blocks.height) > _FEW_PRICES:
            cycles = time_operation(*fixed, blocks, flows, np.array([[height]], float), issue).cycles[0]
            # Complex numbers compare by their real part first, so one pass finds each run's minimum.
            best = np.minimum.reduceat(cycles + 1j * np.arange(len(cycles)), blocks.runs).imag.astype(
                np.int64
            )
            blocks = Blocks._make([*(field[best] for field in blocks[:-1]), best])
            flows = [flow.of_blocks(best) for flow in flows]
        return time_operation(*fixed, blocks, flows, rows[:, None], issue), blocks

    def _issue(self, stream_bytes: float, exposed: Array | float) -> Issue:
        memory = self.file_memory
        return Issue(memory.bus, stream_bytes / memory.read_bytes_per_cycle, exposed)

    def _operation(
        self, operation: Operation, memories: Mapping[int, Memory], stream_bytes: int
    ) -> tuple[InstructionCost, int]:
        """Its cost with all the overlap that its block dependency allows, and its cycles with none."""
        workload = decoded_workload(operation, memories)
        blocks = given_block(self.accelerator, workload.computation, operation.block, operation.microblock)
        flows = operation_flows(self.accelerator, workload, blocks, self.constants.burst_waste)
        rows = np.full((2, 1), workload.computation.output[0], float)
        overlapped = 1 / (1 + operation.block_dependency)
        is_streaming = workload.computation.arithmetic.kind in STREAMING
        issue = self._issue(stream_bytes, np.array([[overlapped], [overlapped if is_streaming else 1]]))
        timing = time_operation(self.accelerator, self.constants, workload, blocks, flows, rows, issue)
        read, written = Counter[str]({self.file_memory.name: stream_bytes}), Counter[str]()
        for flow in flows:
            nbytes = flow.lines(rows, np.ceil(rows / blocks.height)) * flow.line_bytes
            (written if flow.is_write else read)[flow.port.name] += round(nbytes.item(0))
        cycles, mac, post = (math.ceil(figure.item(0)) for figure in timing[:3])
        ports, waiting = (
            {name: math.ceil(each.item(0)) for name, each in figures.items()}
            for figures in (timing.ports, timing.waiting)
        )
        cost = InstructionCost(cycles, ports, mac, post, dict(read), dict(written), waiting)
        return cost, math.ceil(timing.cycles.item(1))

    def _dma(self, dma: Dma, memories: Mapping[int, Memory], stream_bytes: int) -> InstructionCost:
        source, destination = (
            _SHRAM if end.region == SHRAM else memories[end.region] for end in (dma.source, dma.destination)
        )
        nbytes = dma.total_bytes
        cycles = math.ceil(self._dma_cycles(nbytes, source, destination))
        read = Counter[str]({self.file_memory.name: stream_bytes}) + Counter[str]({source.name: nbytes})
        written: dict[str, int] = {} if destination is _SHRAM else {destination.name: nbytes}
        slower = destination if destination.write_bytes_per_cycle < source.read_bytes_per_cycle else source
        return InstructionCost(cycles, {slower.name: cycles}, 0, 0, dict(read), written, {})

    def _dma_cycles(self, nbytes: Array | int, source: Memory, destination: Memory) -> Array | float:
        """It waits for its first word, then runs at the pace of the slower end."""
        rate = min(source.read_bytes_per_cycle, destination.write_bytes_per_cycle)
        fetch = self.constants.dma_bytes / self.file_memory.read_bytes_per_cycle
        return nbytes / rate + (max(source.latency_cycles, destination.latency_cycles) + fetch)


def _summed(first: Mapping[str, Array], second: Mapping[str, Array]) -> dict[str, Array]:
    return {**first, **{name: cycles + first.get(name, 0) for name, cycles in second.items()}}


def _unhidden(cost: InstructionCost, cycles: int) -> InstructionCost:
    """What it takes longer, it spends waiting."""
    waiting = {name: wait + cycles - cost.cycles for name, wait in cost.waiting.items()}
    return cost._replace(cycles=cycles, waiting=waiting)


def _table_bytes(element_bytes: int) -> int:
    """A 16-bit table has 512 bases and slopes. The others have 256 entries."""
    return TABLE_SLOT_BYTES * (8 if element_bytes == 2 else element_bytes)


@lru_cache(maxsize=4096)
def _best_block(cost: EthosUCost, workload: Workload, depth: int | None) -> Box:
    timing, blocks = cost._finalists(workload, depth, np.array([workload.computation.output[0]], float))
    height, width, deep = blocks.shapes[timing.cycles.argmin()].tolist()
    return height, width, deep


def _chained(chain: InstructionCost, link: InstructionCost) -> tuple[InstructionCost, InstructionCost]:
    """A U85 runs a chain as one operation. Gives what a further link adds, and the chain with it."""
    ports, post = Counter(chain.ports) + Counter(link.ports), chain.post + link.post
    cycles = max(chain.cycles, post, *ports.values())
    added = cycles - chain.cycles
    own = {name: min(busy, added) for name, busy in link.ports.items()}
    return (
        link._replace(cycles=added, ports=own, mac=0, post=min(link.post, added), waiting={}),
        chain._replace(cycles=cycles, ports=ports, post=post),
    )
