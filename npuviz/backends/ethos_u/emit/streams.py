"""A program's NPU commands as lists of instructions, one for each partition."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from npuviz.backends.ethos_u.emit.addressing import ARENA, CONSTANTS, FAST, Stored
from npuviz.backends.ethos_u.emit.constants import ConstantPool, TableSlots
from npuviz.backends.ethos_u.emit.operations import Translator
from npuviz.backends.ethos_u.weights import EncodedWeights, WeightOrder, encode_weights
from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.program.commands import Action, Command, Operand, Program, Site
from npuviz.compiler.targets.ethos_u.cost import EthosUCost
from npuviz.compiler.targets.ethos_u.operation import AddressRange, Dma, FeatureMap, Operation
from npuviz.compiler.targets.memory import MemorySystem

_Slice = tuple[Action, range]
"""The weights of some output channels, named by their bytes in the planner's stream."""


class Stream(NamedTuple):
    instructions: list[Operation | Dma]
    commands: list[int]
    """For each instruction, the index of the command that it serves."""


class _Weights(NamedTuple):
    encoded: EncodedWeights
    block_depth: int
    """They are in the order for this depth, so every operation that reads them must have it."""


class Emitter:
    """For the programs of one schedule, which may differ in their addresses. It encodes weights once."""

    def __init__(self, cost: EthosUCost, memory: MemorySystem) -> None:
        self._cost = cost
        self._memories = {CONSTANTS: memory.constants, ARENA: memory.arena, FAST: memory.sram}
        self._sram_region = FAST if memory.spills else ARENA
        self._arena_start = 0
        self._pool = ConstantPool()
        self._translator = Translator(self._locate, self._store)
        self._weights: dict[_Slice, _Weights] = {}
        self._encoded: dict[tuple, EncodedWeights] = {}
        self._stored: dict[tuple[Tensor, Site, tuple[int, ...]], Stored] = {}
        self._blocked: dict[tuple, Operation] = {}

    @property
    def constants(self) -> bytes:
        return bytes(self._pool.data)

    def weight_buffer_bytes(self, program: Program) -> dict[Action, int]:
        """The size that each operation's weight buffer must really have."""
        self._encode_weights(program)
        sizes: dict[Action, int] = {}
        for (action, _), weights in self._weights.items():
            sizes[action] = max(sizes.get(action, 0), len(weights.encoded.data))
        return sizes

    def streams(self, program: Program) -> dict[int | None, Stream]:
        """By partition. One whose operators only rename bytes has none."""
        self._encode_weights(program)
        streams: dict[int | None, Stream] = {}
        for index, command in enumerate(program):
            if command.action.device != "npu":
                continue
            if command.action.partition not in streams:
                stream = streams[command.action.partition] = Stream([], [])
                tables = TableSlots(self._cost.accelerator, self._pool)
            made = list(self._dma(command) if command.engine == "dma" else self._compute(command, tables))
            stream.instructions.extend(made)
            stream.commands.extend([index] * len(made))
        return streams

    def arena_offset(self, operand: Operand) -> int:
        """Of a tensor that the runtime must find."""
        stored = self._locate(operand)
        assert stored.region == ARENA and not stored.bricks
        return stored.address([0] * operand.tensor.rank)

    # Addresses

    def _locate(self, operand: Operand) -> Stored:
        tensor, _, site, shift = operand
        if (tensor, site, shift) not in self._stored:
            if site.memory == "sram":
                region, base = self._sram_region, site.address
            elif not tensor.is_constant:
                region, base = ARENA, site.address - self._arena_start
            else:
                region, base = CONSTANTS, self._pool.add(tensor.values.tobytes())
            self._stored[tensor, site, shift] = Stored.of(operand, region, base)
        return self._stored[tensor, site, shift]

    def _store(self, values: Array) -> Stored:
        size = values.itemsize
        return Stored(CONSTANTS, self._pool.add(values.tobytes()), values.dtype.name, size, (size,), (0,))

    # Weights

    def _encode_weights(self, program: Program) -> None:
        """Each slice in the order that suits its tallest stripe. Any other can use that stripe's block."""
        self._arena_start = program.arena_start
        tallest: dict[_Slice, tuple[tuple[int, ...], Command]] = {}
        for command in program:
            if command.engine == "compute" and command.action.weights:
                key, size = _slice_of(command), tuple(map(len, command.writes[0].region))
                if key not in self._weights and (key not in tallest or size > tallest[key][0]):
                    tallest[key] = size, command
        for key, (_, command) in tallest.items():
            self._weights[key] = self._encode(command)

    def _encode(self, command: Command) -> _Weights:
        node, estimate, accelerator = command.action.node, command.reads[-1], self._cost.accelerator
        assert node is not None
        region = self._sram_region if estimate.site.memory == "sram" else CONSTANTS
        share = AddressRange(region, 0, len(estimate.region[0]) // accelerator.cores)
        largest = max(self._translator.operations(command), key=lambda each: each.ofm.shape)
        operation = self._cost.configured(
            largest._replace(weights=(share,) * accelerator.cores), self._memories
        )
        order, channels = WeightOrder.of(operation), command.writes[0].region[-1]
        records = node.op.scale_records(node, channels)
        key = command.action.weights, channels, order, *(column.tobytes() for column in records)
        if key not in self._encoded:
            self._encoded[key] = encode_weights(accelerator, node.op.weights(node, channels), records, order)
        return _Weights(self._encoded[key], order.block_depth)

    def _place_of(self, weights: EncodedWeights, operand: Operand) -> AddressRange:
        """Weights that turn out too large for their buffer are read from where they are stored."""
        site, length = operand.site, len(weights.data)
        if site.memory == "sram" and length <= math.prod(site.shape):
            return AddressRange(self._sram_region, site.address, length)
        return AddressRange(CONSTANTS, self._pool.add(weights.data), length)

    # Commands

    def _dma(self, command: Command) -> Iterator[Dma]:
        source, destination = command.reads[0], command.writes[0]
        if source.tensor.is_constant:
            weights = self._weights[_slice_of(command)].encoded
            origin, target = self._place_of(weights, source), self._place_of(weights, destination)
        else:
            origin, target = (
                AddressRange(stored.region, stored.address([span.start]), len(span))
                for stored, span in ((self._locate(each), each.region[0]) for each in (source, destination))
            )
        if origin != target:
            yield Dma(origin, target)

    def _compute(self, command: Command, tables: TableSlots) -> Iterator[Operation | Dma]:
        node = command.action.node
        assert node is not None
        weights = self._weights[_slice_of(command)] if command.action.weights else None
        for operation in self._translator.operations(command):
            table = None if operation.arithmetic.table is None else node.op.table
            yield from tables.prepare(table)
            if table:
                arithmetic = operation.arithmetic._replace(table=tables.slot_of(table))
                operation = operation._replace(arithmetic=arithmetic)
            if weights:
                place = self._place_of(weights.encoded, command.reads[-1])
                streams, scales = weights.encoded.ranges(place.region, place.address)
                operation = operation._replace(weights=streams, scales=scales)
            yield self._with_block(operation, weights.block_depth if weights else None)

    def _with_block(self, operation: Operation, depth: int | None) -> Operation:
        maps = (*operation.inputs, operation.ofm)
        key = operation.arithmetic, operation.weights, depth, *map(_whatever_its_address, maps)
        if key not in self._blocked:
            self._blocked[key] = self._cost.configured(operation, self._memories, depth)
        like = self._blocked[key]
        return operation._replace(
            block=like.block,
            part_kernel=like.part_kernel,
            shram=like.shram,
            accumulator_bits=like.accumulator_bits,
        )


def _slice_of(command: Command) -> _Slice:
    return command.action, command.reads[-1].region[0]


def _whatever_its_address(feature_map: FeatureMap) -> tuple:
    return feature_map.region, feature_map.dtype, feature_map.shape, feature_map.strides, feature_map.bricks
