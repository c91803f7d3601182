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
from npuviz.compiler.targets.ethos_u.blocks import Blocks, fitting_blocks, given_block
from npuviz.compiler.targets.ethos_u.constants import EthosUConstants
from npuviz.compiler.targets.ethos_u.operation import SHRAM, TABLE_SLOT_BYTES, Dma, Instruction, Operation
from npuviz.compiler.targets.ethos_u.planned import Repeated, planned_workloads
from npuviz.compiler.targets.ethos_u.shram import ShramRule, accumulator_bits, prefers_part_kernel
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
        """Each operation has block dependency 0, and each stripe loads its table again."""
        repeated = planned_workloads(self.accelerator, query, self.file_memory)
        costs = [self._repeated(each, query) for each in repeated]
        cycles, mac, post, ports, block = costs[0]
        for other in costs[1:]:
            cycles, mac, post = cycles + other.cycles, mac + other.mac, post + other.post
            ports = {**ports, **{name: busy + ports.get(name, 0) for name, busy in other.ports.items()}}
        if repeated[0].workload.computation.arithmetic.table is not None:
            nbytes = getattr(query.node.op, "table_bytes", 0) or _table_bytes(query.result().itemsize)
            cycles = cycles + self._dma_cycles(nbytes, self.file_memory, _SHRAM)
        return StripeCost(cycles, mac, post, ports, block)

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
        fetched, chain = 0, None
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
                cost = known.get(key) or known.setdefault(key, self._operation(each, memories, stream_bytes))
                if chain and any(source.chained for source in each.inputs):
                    cost, chain = _chained(chain, cost)
                else:
                    chain = cost if each.ofm.chained else None
            costs.append(cost)
        return costs

    def _repeated(self, repeated: Repeated, query: StripeQuery) -> StripeCost:
        workload, times, for_each_row = repeated
        rows = np.array([workload.computation.output[0]]) if for_each_row else query.rows
        timing, blocks = self._finalists(workload, query.block_depth, rows.astype(float))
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
        )

    def _finalists(
        self, workload: Workload, depth: int | None, rows: Array
    ) -> tuple[OperationCycles, Blocks]:
        """The times of the blocks that are best, among those of their height, for the whole output."""
        blocks = fitting_blocks(self.accelerator, workload.computation, depth)
        flows = operation_flows(self.accelerator, workload, blocks, self.constants.burst_waste)
        issue = self._issue(self.constants.operation_bytes, 0)
        fixed = self.accelerator, self.constants, workload
        if (height := workload.computation.output[0]) * len(blocks.height) > _FEW_PRICES:
            cycles = time_operation(*fixed, blocks, flows, np.array([[height]], float), issue).cycles[0]
            # Complex numbers compare by their real part first, so one pass finds each run's minimum.
            best = np.minimum.reduceat(cycles + 1j * np.arange(len(cycles)), blocks.runs).imag.astype(
                np.int64
            )
            blocks = Blocks._make([*(field[best] for field in blocks[:-1]), best])
            flows = [flow.of_blocks(best) for flow in flows]
        return time_operation(*fixed, blocks, flows, rows[:, None], issue), blocks

    def _issue(self, stream_bytes: float, block_dependency: int) -> Issue:
        memory = self.file_memory
        return Issue(memory.bus, stream_bytes / memory.read_bytes_per_cycle, block_dependency)

    def _operation(
        self, operation: Operation, memories: Mapping[int, Memory], stream_bytes: int
    ) -> InstructionCost:
        workload = decoded_workload(operation, memories)
        blocks = given_block(self.accelerator, workload.computation, operation.block, operation.microblock)
        flows = operation_flows(self.accelerator, workload, blocks, self.constants.burst_waste)
        rows = np.array([[workload.computation.output[0]]], float)
        issue = self._issue(stream_bytes, operation.block_dependency)
        timing = time_operation(self.accelerator, self.constants, workload, blocks, flows, rows, issue)
        read, written = Counter[str]({self.file_memory.name: stream_bytes}), Counter[str]()
        for flow in flows:
            nbytes = flow.lines(rows, np.ceil(rows / blocks.height)) * flow.line_bytes
            (written if flow.is_write else read)[flow.port.name] += round(nbytes.item())
        cycles, mac, post = (math.ceil(figure.item()) for figure in timing[:3])
        ports = {name: math.ceil(busy.item()) for name, busy in timing.ports.items()}
        return InstructionCost(cycles, ports, mac, post, dict(read), dict(written))

    def _dma(self, dma: Dma, memories: Mapping[int, Memory], stream_bytes: int) -> InstructionCost:
        source, destination = (
            _SHRAM if end.region == SHRAM else memories[end.region] for end in (dma.source, dma.destination)
        )
        nbytes = dma.total_bytes
        cycles = math.ceil(self._dma_cycles(nbytes, source, destination))
        read = Counter[str]({self.file_memory.name: stream_bytes}) + Counter[str]({source.name: nbytes})
        written: dict[str, int] = {} if destination is _SHRAM else {destination.name: nbytes}
        slower = destination if destination.write_bytes_per_cycle < source.read_bytes_per_cycle else source
        return InstructionCost(cycles, {slower.name: cycles}, 0, 0, dict(read), written)

    def _dma_cycles(self, nbytes: Array | int, source: Memory, destination: Memory) -> Array | float:
        """It waits for its first word, then runs at the pace of the slower end."""
        rate = min(source.read_bytes_per_cycle, destination.write_bytes_per_cycle)
        fetch = self.constants.dma_bytes / self.file_memory.read_bytes_per_cycle
        return nbytes / rate + (max(source.latency_cycles, destination.latency_cycles) + fetch)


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
        link._replace(cycles=added, ports=own, mac=0, post=min(link.post, added)),
        chain._replace(cycles=cycles, ports=ports, post=post),
    )
