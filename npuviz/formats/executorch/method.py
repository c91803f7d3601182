"""One method of a program as nodes. Operator i is its i-th call of a kernel or a delegate."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Array, Node, Role, Tensor
from npuviz.errors import NpuvizError
from npuviz.formats import streams
from npuviz.formats.executorch.kernels import kernel_op
from npuviz.formats.executorch.schema import (
    CHAIN_INSTRUCTIONS,
    TYPE_NAMES,
    AllocationSlot,
    CallSlot,
    DelegateSlot,
    ExtraSlot,
    InstructionKind,
    MethodSlot,
    TensorSlot,
    ValueKind,
)
from npuviz.formats.executorch.segments import ProgramData
from npuviz.formats.flatbuffer import FlatTable
from npuviz.formats.problems import DamagedFile, check_operator_count, check_shape, item_at

_SCALAR_CODES = {ValueKind.INT: "q", ValueKind.BOOL: "?", ValueKind.DOUBLE: "d"}


class Method:
    """A tensor's shape is that of its axes in memory, so one that is stored channels last is NHWC."""

    def __init__(self, table: FlatTable, data: ProgramData) -> None:
        self._data = data
        self._values = [value.union(0, 1) for value in table.tables(MethodSlot.VALUES)]
        self._kernels = [
            ".".join(filter(None, map(each.text, (0, 1)))) for each in table.tables(MethodSlot.OPERATORS)
        ]
        self._delegates = table.tables(MethodSlot.DELEGATES)
        self._names = Names()
        self._tensors: dict[int, Tensor] = {}
        self._orders: dict[Tensor, tuple[int, ...]] = {}
        # Memory 0 is the constants. The others are laid one after another.
        sizes = [streams.aligned(max(size, 0)) for size in table.numbers(MethodSlot.MEMORY_SIZES, "q")[1:]]
        *self._bases, planned_bytes = accumulate(sizes, initial=0)
        self.arena = streams.Arena()
        self.arena.append(planned_bytes)
        self.planned_bytes = planned_bytes
        self.delegates: dict[Node, FlatTable] = {}

        inputs, outputs = (
            self._tensor_numbers(table.numbers(slot)) for slot in (MethodSlot.INPUTS, MethodSlot.OUTPUTS)
        )
        self._labels = {number: f"output_{port}" for port, number in enumerate(outputs)}
        self._labels |= {number: f"input_{port}" for port, number in enumerate(inputs)}
        self.inputs = tuple(self._written(number) for number in inputs)
        calls = _calls(table)
        self.nodes = tuple(self._node(index, *call) for index, call in enumerate(calls))
        self.outputs = tuple(self._read(number) for number in outputs)

    def is_reordered(self, tensor: Tensor) -> bool:
        return list(self._orders[tensor]) != sorted(self._orders[tensor])

    def _node(self, index: int, kind: int, call: FlatTable) -> Node:
        callee, arguments = call.scalar(CallSlot.CALLEE, "i"), call.numbers(CallSlot.ARGUMENTS)
        if kind == InstructionKind.KERNEL:
            return self._kernel_node(index, item_at(self._kernels, callee, "kernel"), arguments)
        delegate = item_at(self._delegates, callee, "delegate")
        numbers = self._tensor_numbers(arguments)
        # Inputs come first, and nothing marks where they end but that they already have values.
        count = next((at for at, number in enumerate(numbers) if not self._has_value(number)), len(numbers))
        inputs = tuple(map(self._read, numbers[:count]))
        op = ops.Opaque(delegate.text(DelegateSlot.BACKEND))
        node: Node = Node(op, inputs, tuple(map(self._written, numbers[count:])), (index,))
        self.delegates[node] = delegate
        return node

    def _kernel_node(self, index: int, name: str, arguments: Sequence[int]) -> Node:
        """The last argument is what the kernel returns, which most kernels are also given to write into."""
        results = dict.fromkeys(self._tensor_numbers(arguments[-1:]))
        given = self._tensor_numbers(arguments[:-1])
        inputs = tuple(
            self._read(number) for number in given if number not in results or self._has_value(number)
        )
        outputs = tuple(map(self._written, results))
        if (
            name.startswith("executorch_prim::et_view")
            and inputs
            and outputs
            and inputs[0].name in self.arena.tensors
        ):
            self.arena.put(outputs[0], self.arena.tensors[inputs[0].name].offset)
        scalars = [
            value[1].scalar(0, _SCALAR_CODES[ValueKind(value[0])], 0.0 if value[0] == ValueKind.DOUBLE else 0)
            for number in arguments[:-1]
            if (value := self._values[number]) and value[0] in _SCALAR_CODES
        ]
        tensors = (*inputs, *outputs)
        is_in_one_order = len({self._orders[each] for each in tensors}) == 1 or not any(
            map(self.is_reordered, tensors)
        )
        op = kernel_op(name, inputs, scalars, outputs) if is_in_one_order else ops.Opaque(name)
        return Node(op, inputs, outputs, (index,))

    def _tensor_numbers(self, numbers: Iterable[int]) -> list[int]:
        """Those values that are tensors, with lists of tensors spelled out."""
        found = []
        for number in numbers:
            value = item_at(self._values, number, "value")
            is_list = value and value[0] in (ValueKind.TENSORS, ValueKind.OPTIONAL_TENSORS)
            found += [item for item in value[1].numbers(0) if item >= 0] if value and is_list else [number]
        return [
            n for n in found if (each := item_at(self._values, n, "value")) and each[0] == ValueKind.TENSOR
        ]

    def _table(self, number: int) -> FlatTable:
        value = self._values[number]
        assert value is not None
        return value[1]

    def _has_value(self, number: int) -> bool:
        table = self._table(number)
        return (
            number in self._tensors
            or bool(table.scalar(TensorSlot.BUFFER, "I"))
            or table.has(TensorSlot.EXTRA)
        )

    def _written(self, number: int) -> Tensor:
        role = Role.DATA if number in self._labels else Role.VARIABLE
        return self._define(number, replace(self._bare(number), role=role))

    def _read(self, number: int) -> Tensor:
        """A tensor that nothing has written is a constant or, if it has planned memory, state."""
        if number in self._tensors:
            return self._tensors[number]
        table, tensor = self._table(number), self._bare(number)
        buffer, extra = table.scalar(TensorSlot.BUFFER, "I"), table.table(TensorSlot.EXTRA)
        if extra and extra.scalar(ExtraSlot.IS_EXTERNAL, "b"):
            raise NpuvizError(
                f"The program keeps the tensor {extra.text(ExtraSlot.NAME)!r} in another file (.ptd), which "
                "npuviz does not read. Export it with all data inside the .pte."
            )
        if table.has(TensorSlot.ALLOCATION) or not buffer:
            segment = extra.scalar(ExtraSlot.MUTABLE_SEGMENT, "Q") if extra else 0
            first = _values(tensor, self._data.first_state(segment, buffer)) if buffer else None
            return self._define(number, replace(tensor, role=Role.VARIABLE, data=first, stateful=True))
        values = _values(tensor, self._data.constant(buffer))
        return self._define(number, replace(tensor, role=Role.CONSTANT, data=values))

    def _bare(self, number: int) -> Tensor:
        table, name = self._table(number), self._names.fresh(self._labels.get(number, f"value_{number}"))
        sizes, code = table.numbers(TensorSlot.SIZES), table.scalar(TensorSlot.TYPE, "b")
        order = table.numbers(TensorSlot.DIM_ORDER, "B") or range(len(sizes))
        if sorted(order) != list(range(len(sizes))):
            raise DamagedFile(f"tensor {name!r} has the order of axes {list(order)}")
        tensor = Tensor(name, tuple(sizes[axis] for axis in order), TYPE_NAMES.get(code, f"type_{code}"))
        check_shape(name, tensor.shape, tensor.itemsize)
        return tensor

    def _define(self, number: int, tensor: Tensor) -> Tensor:
        table = self._table(number)
        self._tensors[number], self._orders[tensor] = tensor, table.numbers(TensorSlot.DIM_ORDER, "B")
        if place := table.table(TensorSlot.ALLOCATION):
            memory, low, high = (place.scalar(slot, "I") for slot in AllocationSlot)
            self.arena.put(tensor, item_at(self._bases, memory - 1, "planned memory") + (high << 32 | low))
        return tensor


def _calls(method: FlatTable) -> list[tuple[int, FlatTable]]:
    chains = method.tables(MethodSlot.CHAINS)
    check_operator_count(sum(chain.count(CHAIN_INSTRUCTIONS) for chain in chains))
    calls = []
    for instruction in (each for chain in chains for each in chain.tables(CHAIN_INSTRUCTIONS)):
        call = instruction.union(0, 1)
        if call is None or call[0] > max(InstructionKind):
            raise DamagedFile("it has an instruction of no known kind")
        if call[0] in (InstructionKind.MOVE, InstructionKind.JUMP):
            raise NpuvizError(
                "The program has a branch or a loop, which npuviz does not follow. Export one path."
            )
        if call[0] != InstructionKind.FREE:
            calls.append(call)
    return calls


def _values(tensor: Tensor, stored: Array) -> Array:
    if len(stored) < tensor.nbytes:
        raise DamagedFile(f"tensor {tensor.name!r} needs {tensor.nbytes:,} bytes, but has {len(stored):,}")
    return np.frombuffer(stored.data, tensor.numpy_dtype, tensor.size).reshape(tensor.shape)


def constant_result(methods: Mapping[str, FlatTable], name: str) -> Any:
    """The number that a method without instructions returns, which is how exporters attach facts."""
    if name not in methods or len(outputs := methods[name].numbers(MethodSlot.OUTPUTS)) != 1:
        return None
    value = item_at(methods[name].tables(MethodSlot.VALUES), outputs[0], "value").union(0, 1)
    return (
        value[1].scalar(0, _SCALAR_CODES[ValueKind(value[0])])
        if value and value[0] in _SCALAR_CODES
        else None
    )
