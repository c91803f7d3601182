"""The target's cost model, asked once for every stripe height of a part and then looked up."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from npuviz.compiler.cascade.parts import Part
from npuviz.compiler.cascade.storage import PartSequence, Storage
from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.program.layout import LINEAR, Brick
from npuviz.compiler.stripes import Propagator
from npuviz.compiler.targets.cost import Access, StripeCost, StripeQuery
from npuviz.compiler.targets.memory import Memory
from npuviz.compiler.targets.target import Target


class Location(NamedTuple):
    """Where an operand lies, and in what layout."""

    memory: Memory
    brick: Brick


class Transfer(NamedTuple):
    """Staging one operand in SRAM, by stripe height."""

    nbytes: Array
    cycles: Array


class CostTable(NamedTuple):
    """Indexed by stripe height. Height 0 is an iteration in which the part does nothing."""

    cycles: Array
    """The compute command and the transfers that it waits for."""
    compute: Array
    staging_bytes: Array
    transfers: tuple[Transfer | None, ...]
    """By operand: the part's reads, then its writes."""
    detail: StripeCost
    """Indexed by height less one."""


class CostTables:
    """A `CostTable` for each part, band size and place of its operands. Alike parts share theirs."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.memory = target.memory
        self._tables: dict[tuple, CostTable] = {}
        self._alike: dict[Part, Part] = {}
        self._by_signature: dict[tuple, Part] = {}
        self._copies: dict[tuple[int, str], int] = {}

    def operands(
        self, sequence: PartSequence, part: Part, memory_of: Callable[[Storage], Memory]
    ) -> tuple[Location, ...]:
        def operand(tensor: Tensor) -> Location:
            if tensor.is_constant:
                return Location(self.memory.constants, LINEAR)
            storage = sequence.storage(tensor)
            return Location(memory_of(storage), storage.brick)

        return tuple([operand(tensor) for tensor in part.operands])

    def table(
        self,
        part: Part,
        columns: int,
        channels: int,
        operands: tuple[Location, ...],
        buffered: bool,
        block_depth: int | None = None,
    ) -> CostTable:
        buffered = buffered and part.weights is not None
        key = (
            self._first_alike(part),
            columns,
            channels,
            buffered,
            block_depth,
            *[(operand.memory.name, operand.brick) for operand in operands],
        )
        if key not in self._tables:
            self._tables[key] = self._make_table(part, columns, channels, operands, buffered, block_depth)
        return self._tables[key]

    def _first_alike(self, part: Part) -> Part:
        """The steps of a recurrent or repeated block cost the same, and so share their tables."""
        if part not in self._alike:
            self._alike[part] = self._by_signature.setdefault(part.signature(), part)
        return self._alike[part]

    def weight_load(self, nbytes: int) -> int:
        return self._copy(nbytes, self.memory.constants)

    def sram_copy(self, nbytes: int) -> int:
        return self._copy(nbytes, self.memory.sram)

    def move_up(self, size: int, shift: int) -> int:
        """Moving `size` bytes up by `shift`, in pieces of that length."""
        pieces, rest = divmod(size, shift)
        return pieces * self.sram_copy(shift) + (self.sram_copy(rest) if rest else 0)

    def _copy(self, nbytes: int, source: Memory) -> int:
        key = (nbytes, source.name)
        if key not in self._copies:
            cycles = self.target.cost.transfer(np.array([nbytes]), source, self.memory.sram, False)
            self._copies[key] = math.ceil(cycles[0])
        return self._copies[key]

    def _make_table(
        self,
        part: Part,
        columns: int,
        channels: int,
        operands: tuple[Location, ...],
        buffered: bool,
        block_depth: int | None,
    ) -> CostTable:
        sram = self.memory.sram
        rows = np.arange(1, part.rows + 1) if part.striped else np.array([part.plane[0]])
        accesses = [
            Access(sram if self.memory.staged else memory, brick != LINEAR) for memory, brick in operands
        ]
        by_port = {read.port: at for read, at in zip(part.reads, accesses, strict=False)}
        weights = part.weights
        query = StripeQuery(
            node=part.node,
            work=part.work,
            rows=rows,
            columns=columns,
            channels=channels,
            inputs=tuple(by_port.get(port) for port in range(len(part.node.inputs))),
            output=accesses[len(part.reads)],
            weights=None if weights is None else sram if buffered else self.memory.constants,
            weight_bytes=0 if weights is None else weights.size * channels // weights.channels,
            block_depth=block_depth,
        )
        detail = self.target.cost.stripe(query)
        compute = _by_height(detail.cycles)
        transfers = tuple(
            self._transfer(part, query, position, operand) for position, operand in enumerate(operands)
        )
        staged = [transfer for transfer in transfers if transfer]
        cycles = sum((transfer.cycles for transfer in staged), compute)
        staging = sum((transfer.nbytes for transfer in staged), np.zeros(len(compute), np.int64))
        return CostTable(cycles, compute, staging, transfers, detail)

    def _transfer(self, part: Part, query: StripeQuery, position: int, operand: Location) -> Transfer | None:
        sram = self.memory.sram
        is_read = position < len(part.reads)
        if not self.memory.staged or operand.memory.name == sram.name:
            return None
        tensor = part.operands[position]
        extents: list[int | Array] = list(tensor.shape)
        if part.divisible and part.shape:
            stripe: list[int | Array] = (
                [1, query.rows, query.columns] if part.striped else list(part.shape[:-1])
            )
            stripe.append(query.channels)
            extents = _read_extents(part.reads[position].propagator, stripe, tensor) if is_read else stripe
        nbytes = _staged_bytes(extents, operand.brick, tensor.itemsize) + np.zeros_like(query.rows)
        ends = (operand.memory, sram) if is_read else (sram, operand.memory)
        cycles = self.target.cost.transfer(nbytes, *ends, operand.brick != LINEAR)
        alignment = self.memory.alignment
        return Transfer(_by_height(-(-nbytes // alignment) * alignment), _by_height(cycles))


def _by_height(values: Array) -> Array:
    table = np.zeros(len(values) + 1, np.int64)
    table[1:] = np.ceil(values)
    return table


def _read_extents(propagator: Propagator | None, stripe: list, tensor: Tensor) -> list:
    """The largest box of `tensor` that a stripe of this size reads, wherever it lies."""
    if propagator is None:
        return list(tensor.shape)
    extents = []
    for (axis, scale, grow, _), size in zip(propagator.axes, tensor.shape, strict=True):
        length = np.ceil((0 if axis is None else stripe[axis]) * float(scale) + float(grow)).astype(np.int64)
        # At a fractional scale, a stripe may start part of the way through an element.
        extents.append(np.clip(length + (scale.denominator != 1), 0, size))
    return extents


def _staged_bytes(extents: list, brick: Brick, itemsize: int) -> Array:
    if brick != LINEAR:
        extents = [-(-extent // side) * side for extent, side in zip(extents[1:], brick, strict=True)]
    return np.asarray(math.prod(extents) * itemsize)
