"""Reading tensors: their types, quantisation and values."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Array, Quantisation, Role, Shape, Tensor
from npuviz.formats.flatbuffer import FlatTable
from npuviz.formats.problems import DamagedFile, check_shape, item_at
from npuviz.formats.tflite.origins import TensorOrigin
from npuviz.formats.tflite.schema import TYPE_NAMES, QuantisationSlot, TensorSlot
from npuviz.formats.tflite.sparsity import Sparsity, densified, read_sparsity

NO_BYTES = np.zeros(0, np.uint8)
_UNSIZED_TYPES = ("string", "resource", "variant")


def read_tensors(
    tables: Sequence[FlatTable], buffers: Sequence[Array], computed: set[int], ends: set[int]
) -> list[Tensor]:
    """`computed` holds the indices that are never constants, and `ends` the inputs and outputs."""
    file_names = [table.text(TensorSlot.NAME) for table in tables]
    tensors = []
    for index, (table, name) in enumerate(zip(tables, _unique(file_names), strict=True)):
        buffer = table.scalar(TensorSlot.BUFFER, "I")
        stored = item_at(buffers, buffer, "buffer") if buffer or buffers else NO_BYTES
        role = Role.DATA if index in ends else Role.VARIABLE
        tensors.append(_read_tensor(table, name, role, stored, index in computed))
    return tensors


def _unique(file_names: Sequence[str]) -> list[str]:
    """The first bearer of a name keeps it, and no invented name takes one that the file uses."""
    names, seen, unique = Names(file_names), set(), []
    for index, name in enumerate(file_names):
        unique.append(name if name and name not in seen else names.fresh(name or f"tensor_{index}"))
        seen.add(name)
    return unique


def _read_tensor(table: FlatTable, name: str, role: Role, stored: Array, is_computed: bool) -> Tensor:
    type_code = table.scalar(TensorSlot.TYPE, "b")
    signature = table.numbers(TensorSlot.SHAPE_SIGNATURE)
    # Some converters put a dynamic size's -1 in the shape itself.
    shape = tuple(1 if size == -1 else size for size in table.numbers(TensorSlot.SHAPE))
    dynamic_axes = tuple(axis for axis, size in enumerate(signature) if size < 0)
    bare = Tensor(name, shape, TYPE_NAMES.get(type_code, f"type_{type_code}"), dynamic_axes=dynamic_axes)
    check_shape(name, shape, bare.itemsize)

    parameters = table.table(TensorSlot.QUANTISATION)
    quantisation = _read_quantisation(parameters, shape) if parameters else None
    details = (
        parameters.union(QuantisationSlot.DETAILS_TYPE, QuantisationSlot.DETAILS) if parameters else None
    )
    sparse = table.table(TensorSlot.SPARSITY)
    sparsity = read_sparsity(sparse, shape) if sparse else None
    is_variable = table.scalar(TensorSlot.IS_VARIABLE, "?", False)
    is_external = bool(table.scalar(TensorSlot.EXTERNAL, "I"))
    is_sized = type_code in TYPE_NAMES and bare.dtype not in _UNSIZED_TYPES

    data = None
    if not is_computed and (len(stored) or sparsity or is_external or not bare.size):
        data = _decode(bare, stored, sparsity) if is_sized and not is_external else _placeholder(bare)
        role = role if is_variable else Role.CONSTANT
    origin = TensorOrigin(
        name=table.text(TensorSlot.NAME),
        shape_signature=signature,
        has_rank=table.scalar(TensorSlot.HAS_RANK, "?", False),
        type_code=type_code,
        is_variable=is_variable,
        quantisation=quantisation,
        real_range=_read_range(parameters),
        is_external=is_external,
        quantisation_details=details,
        sparsity=sparsity,
        stored=stored,
        data=data,
    )
    usable = None if bare.is_float else quantisation
    return replace(bare, quantisation=usable, role=role, data=data, stateful=is_variable, origin=origin)


def _read_quantisation(table: FlatTable, shape: Shape) -> Quantisation | None:
    scales = table.numbers(QuantisationSlot.SCALE, "f")
    if not scales:
        return None
    zero_points = table.numbers(QuantisationSlot.ZERO_POINT, "q") or (0,)
    if len(zero_points) == 1:
        zero_points *= len(scales)
    # Early converters gave a depthwise bias its weights' axis, 3, though it has only one.
    axis = table.scalar(QuantisationSlot.AXIS, "i") if len(shape) > 1 else 0
    return Quantisation(scales, zero_points, axis)


def _read_range(table: FlatTable | None) -> tuple[Array, Array]:
    if table is None:
        return NO_BYTES, NO_BYTES
    return table.array(QuantisationSlot.MIN, "f"), table.array(QuantisationSlot.MAX, "f")


def _placeholder(tensor: Tensor) -> Array:
    """Stands for values that npuviz cannot decode. Whatever reads them is opaque, so they are never used."""
    return np.broadcast_to(np.zeros((), tensor.numpy_dtype), tensor.shape)


def _decode(tensor: Tensor, stored: Array, sparsity: Sparsity | None) -> Array:
    if sparsity:
        whole_items = len(stored) - len(stored) % tensor.itemsize
        return densified(stored[:whole_items].view(tensor.numpy_dtype), tensor.shape, sparsity)
    needed = math.ceil(tensor.size / 2) if tensor.dtype == "int4" else tensor.nbytes
    if len(stored) < needed:
        raise DamagedFile(
            f"tensor {tensor.name!r} of shape {list(tensor.shape)} needs {needed:,} bytes, "
            f"but its buffer has {len(stored):,}"
        )
    if tensor.dtype == "int4":
        pairs = stored[:needed].view(np.int8)
        return np.stack([pairs << 4 >> 4, pairs >> 4], axis=1).ravel()[: tensor.size].reshape(tensor.shape)
    return stored[:needed].view(tensor.numpy_dtype).reshape(tensor.shape)
