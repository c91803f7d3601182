"""Reading operators. One that npuviz does not know, or that contradicts itself, becomes opaque."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from npuviz.compiler import ops
from npuviz.compiler.builder.inference import can_be_inferred
from npuviz.compiler.builder.static_sizes import StaticSizes
from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.errors import NpuvizError
from npuviz.formats.consistency import check_node, with_inferred_shapes
from npuviz.formats.flatbuffer import FlatTable
from npuviz.formats.problems import DamagedFile, item_at
from npuviz.formats.tflite.operators import ENCODINGS, Encoding
from npuviz.formats.tflite.origins import NodeOrigin, OperatorCode
from npuviz.formats.tflite.schema import ABSENT, OPERATOR_NAMES, OPTIONS_CODES, CodeSlot, OperatorSlot
from npuviz.text.units import KIB

_INLINE = 1
"""An offset up to this means that the data is inside the flatbuffer and not after it."""


def read_code(table: FlatTable) -> OperatorCode:
    # Old files have only the one-byte field, and new ones stop it at 127.
    code = max(table.scalar(CodeSlot.SMALL_CODE, "b"), table.scalar(CodeSlot.CODE, "i"))
    return OperatorCode(code, table.text(CodeSlot.CUSTOM_CODE), table.scalar(CodeSlot.VERSION, "i", 1))


def read_bytes(table: FlatTable, slot: int, offset_slot: int, size_slot: int) -> Array:
    """Bytes that are either in a vector or, in large files, after the flatbuffer."""
    offset = table.scalar(offset_slot, "Q")
    if offset > _INLINE:
        return table.file.array(offset, table.scalar(size_slot, "Q"), "B")
    return table.array(slot, "B")


class NodeReader:
    """Reads one subgraph's operators in order. It corrects `tensors` where the file leaves a shape open."""

    def __init__(
        self, codes: Sequence[OperatorCode], tensors: list[Tensor], resized: set[Tensor], sizes: StaticSizes
    ) -> None:
        self._codes, self._tensors, self._resized, self._sizes = codes, tensors, resized, sizes
        self.problems: list[tuple[int, str, str]] = []
        """The index and type of each known operator that had to be made opaque, and the reason."""

    def read(self, table: FlatTable, index: int) -> Node:
        code = item_at(self._codes, table.scalar(OperatorSlot.CODE_INDEX, "I"), "operator code")
        name = OPERATOR_NAMES.get(code.code, f"BUILTIN_{code.code}")
        inputs = tuple(
            None if number == ABSENT else item_at(self._tensors, number, "tensor")
            for number in table.numbers(OperatorSlot.INPUTS)
        )
        opaque = ops.Opaque(name)
        if name == "CUSTOM":
            # Settings are short. An operator that keeps a whole program here is not copied.
            settings = _custom_options(table)
            opaque = ops.Opaque(
                code.custom_name or name, True, settings.tobytes() if len(settings) < KIB else b""
            )
        node: Node = Node(opaque, inputs, self._ports(table, OperatorSlot.OUTPUTS))
        options = table.union(OperatorSlot.OPTIONS_TYPE, OperatorSlot.OPTIONS)
        intermediates = self._ports(table, OperatorSlot.INTERMEDIATES)
        problem = "npuviz cannot work out the shape of its output."
        if encoding := ENCODINGS.get(name):
            try:
                op = _read_op(encoding, options, node.outputs, intermediates)
                node = self._checked(Node(op, encoding.from_file_order(inputs), node.outputs), table)
            except DamagedFile:
                raise
            except NpuvizError as error:
                self.problems.append((index, name, problem := str(error)))
        is_resized = node.outputs and not self._resized.isdisjoint(inputs)
        if is_resized and not can_be_inferred(self._sizes.resolved(node)):
            raise NpuvizError(
                f"input_shapes cannot be carried through operator {index} ({name}). {problem} "
                "Convert the model again with that input size."
            )
        origin = _read_origin(table, node, code, options, intermediates)
        return Node(node.op, node.inputs, node.outputs, (index,), origin=origin)

    def _ports(self, table: FlatTable, slot: int) -> tuple[Tensor, ...]:
        return tuple(item_at(self._tensors, number, "tensor") for number in table.numbers(slot))

    def _checked(self, node: Node, table: FlatTable) -> Node:
        _check_readable(node)
        is_resized = not self._resized.isdisjoint(node.inputs)
        if is_resized or any(map(_has_open_shape, node.outputs)):
            node = Node(node.op, node.inputs, with_inferred_shapes(self._sizes.resolved(node)).outputs)
        check_node(self._sizes.resolved(node))
        self._sizes.follow(node)
        for number, tensor in zip(table.numbers(OperatorSlot.OUTPUTS), node.outputs, strict=True):
            if is_resized and (tensor is not self._tensors[number] or tensor in self._sizes.constants):
                self._resized.add(tensor)
            self._tensors[number] = tensor
        return node


def _has_open_shape(tensor: Tensor) -> bool:
    return -1 in tensor.origin.shape_signature or not (tensor.shape or tensor.origin.has_rank)


def _read_origin(
    table: FlatTable,
    node: Node,
    code: OperatorCode,
    options: tuple[int, FlatTable] | None,
    intermediates: tuple[Tensor, ...],
) -> NodeOrigin:
    return NodeOrigin(
        code=code,
        op=node.op,
        dtypes=dtypes_of(node.inputs, node.outputs),
        options=options,
        options_2=table.union(OperatorSlot.OPTIONS_2_TYPE, OperatorSlot.OPTIONS_2),
        custom_options=_custom_options(table),
        custom_format=table.scalar(OperatorSlot.CUSTOM_FORMAT, "b"),
        mutating_inputs=table.array(OperatorSlot.MUTATING_INPUTS, "B"),
        intermediates=intermediates,
    )


def _custom_options(table: FlatTable) -> Array:
    large_options = OperatorSlot.LARGE_OPTIONS_OFFSET, OperatorSlot.LARGE_OPTIONS_SIZE
    return read_bytes(table, OperatorSlot.CUSTOM_OPTIONS, *large_options)


def dtypes_of(inputs: Sequence[Tensor | None], outputs: Sequence[Tensor]) -> tuple[str | None, ...]:
    return tuple(tensor.dtype if tensor else None for tensor in (*inputs, *outputs))


def _read_op(
    encoding: Encoding,
    options: tuple[int, FlatTable] | None,
    outputs: Sequence[Tensor],
    intermediates: Sequence[Tensor],
) -> ops.Op:
    # Like LiteRT, treat options of another operator's type as absent.
    table = options[1] if options and options[0] == OPTIONS_CODES[encoding.table] else None
    values: dict[str, Any] = {name: option.read(table) for name, option in encoding.options.items()}
    names = {field.name for field in fields(encoding.op)}
    if "dtype" in names and outputs:
        values["dtype"] = outputs[0].dtype
    if "intermediates" in names:
        values["intermediates"] = tuple(tensor.origin.quantisation for tensor in intermediates)
    return encoding.op(**values)


def _check_readable(node: Node) -> None:
    for tensor in (*node.inputs, *node.outputs):
        if tensor is not None and (tensor.origin.is_external or tensor.origin.quantisation_details):
            raise NpuvizError(f"Tensor {tensor.name!r} is quantised in blocks or stored in another file.")
