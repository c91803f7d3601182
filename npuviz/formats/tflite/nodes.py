"""Reading operators. One that npuviz does not know, or that contradicts itself, becomes opaque."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.errors import NpuvizError
from npuviz.formats.consistency import check_node
from npuviz.formats.problems import DamagedFile, item_at
from npuviz.formats.tflite.flatbuffer import Table
from npuviz.formats.tflite.operators import ENCODINGS, Encoding
from npuviz.formats.tflite.origins import NodeOrigin, OperatorCode
from npuviz.formats.tflite.schema import ABSENT, OPERATOR_NAMES, OPTIONS_CODES, CodeSlot, OperatorSlot

_INLINE = 1
"""An offset up to this means that the data is inside the flatbuffer and not after it."""


def read_code(table: Table) -> OperatorCode:
    # Old files have only the one-byte field, and new ones stop it at 127.
    code = max(table.scalar(CodeSlot.SMALL_CODE, "b"), table.scalar(CodeSlot.CODE, "i"))
    return OperatorCode(code, table.text(CodeSlot.CUSTOM_CODE), table.scalar(CodeSlot.VERSION, "i", 1))


def read_bytes(table: Table, slot: int, offset_slot: int, size_slot: int) -> Array:
    """Bytes that are either in a vector or, in large files, after the flatbuffer."""
    offset = table.scalar(offset_slot, "Q")
    if offset > _INLINE:
        return table.file.array(offset, table.scalar(size_slot, "Q"), "B")
    return table.array(slot, "B")


def read_node(
    table: Table, index: int, codes: Sequence[OperatorCode], tensors: Sequence[Tensor]
) -> tuple[Node, str | None]:
    """The node, and why it is opaque if npuviz would otherwise know it."""

    def ports(slot: int) -> tuple[Tensor, ...]:
        return tuple(item_at(tensors, number, "tensor") for number in table.numbers(slot))

    code = item_at(codes, table.scalar(OperatorSlot.CODE_INDEX, "I"), "operator code")
    inputs = tuple(
        None if number == ABSENT else item_at(tensors, number, "tensor")
        for number in table.numbers(OperatorSlot.INPUTS)
    )
    outputs, intermediates = ports(OperatorSlot.OUTPUTS), ports(OperatorSlot.INTERMEDIATES)
    options = _read_union(table, OperatorSlot.OPTIONS_TYPE, OperatorSlot.OPTIONS)
    name = OPERATOR_NAMES.get(code.code, f"BUILTIN_{code.code}")

    op: ops.Op = ops.Opaque(code.custom_name or name, True) if name == "CUSTOM" else ops.Opaque(name)
    problem = None
    if encoding := ENCODINGS.get(name):
        try:
            known = Node(
                _read_op(encoding, options, outputs, intermediates), encoding.from_file_order(inputs), outputs
            )
            _check_readable(known)
            check_node(known)
            op, inputs = known.op, known.inputs
        except DamagedFile:
            raise
        except NpuvizError as error:
            problem = str(error)

    origin = NodeOrigin(
        code=code,
        op=op,
        dtypes=dtypes_of(inputs, outputs),
        options=options,
        options_2=_read_union(table, OperatorSlot.OPTIONS_2_TYPE, OperatorSlot.OPTIONS_2),
        custom_options=read_bytes(
            table,
            OperatorSlot.CUSTOM_OPTIONS,
            OperatorSlot.LARGE_OPTIONS_OFFSET,
            OperatorSlot.LARGE_OPTIONS_SIZE,
        ),
        custom_format=table.scalar(OperatorSlot.CUSTOM_FORMAT, "b"),
        mutating_inputs=table.array(OperatorSlot.MUTATING_INPUTS, "B"),
        intermediates=intermediates,
    )
    return Node(op, inputs, outputs, (index,), origin=origin), problem


def dtypes_of(inputs: Sequence[Tensor | None], outputs: Sequence[Tensor]) -> tuple[str | None, ...]:
    return tuple(tensor and tensor.dtype for tensor in (*inputs, *outputs))


def _read_union(table: Table, type_slot: int, slot: int) -> tuple[int, Table] | None:
    kind = table.scalar(type_slot, "B")
    member = table.table(slot) if kind else None
    return (kind, member) if member else None


def _read_op(
    encoding: Encoding,
    options: tuple[int, Table] | None,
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
        if tensor is not None and tensor.origin.is_unreadable:
            raise NpuvizError(f"Tensor {tensor.name!r} is quantised in blocks or stored in another file.")
