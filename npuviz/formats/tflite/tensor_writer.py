"""Writing tensors and the buffers that hold their values."""

import numpy as np

from npuviz.compiler.ir import Array, Tensor
from npuviz.errors import NpuvizError
from npuviz.formats.tflite.origins import TensorOrigin
from npuviz.formats.tflite.schema import (
    TYPE_CODES,
    BufferSlot,
    DimensionSlot,
    QuantisationSlot,
    SparsitySlot,
    TensorSlot,
)
from npuviz.formats.tflite.sparsity import INDEX_CODES, SparseDimension, Sparsity
from npuviz.formats.tflite.tables import Field, TableWriter

_INDEX_TYPES = {code: kind for kind, code in INDEX_CODES.items()}


class TensorWriter:
    def __init__(self, out: TableWriter, unique_names: bool) -> None:
        self._out, self._unique_names = out, unique_names
        self.buffers = [out.table({})]  # Buffer 0 is always the empty one.
        # Holding each array keeps its address from being reused by another.
        self._written: dict[tuple[int, int], tuple[int, Array]] = {}

    def buffer(self, data: Array) -> int:
        """The index of a buffer with these bytes. Tensors that shared one when read share one again."""
        if not len(data):
            return 0
        key = data.ctypes.data, len(data)
        if key not in self._written:
            self._written[key] = len(self.buffers), data
            self.buffers.append(self._out.table({BufferSlot.DATA: self._out.aligned_bytes(data)}))
        return self._written[key][0]

    def tensor(self, tensor: Tensor, unedited: bool) -> Field:
        """`unedited` says that the whole graph is as it was read, so that tensor indices still hold."""
        out, origin = self._out, tensor.origin if isinstance(tensor.origin, TensorOrigin) else None
        if origin and (origin.is_external or (origin.quantisation_details and not unedited)):
            raise NpuvizError(
                f"Cannot save tensor {tensor.name!r}: it is quantised in blocks or stored in another file. "
                "Use the original file."
            )
        name = origin.name if origin and unedited and not self._unique_names else tensor.name
        fields: dict[int, Field | None] = {
            TensorSlot.SHAPE: out.numbers(tensor.shape),
            TensorSlot.TYPE: ("b", _type_code(tensor, origin)),
            TensorSlot.NAME: out.text(name),
            TensorSlot.QUANTISATION: self._quantisation(tensor, origin),
            TensorSlot.IS_VARIABLE: ("?", origin.is_variable if origin else tensor.stateful),
            TensorSlot.HAS_RANK: ("?", origin.has_rank if origin else True),
        }
        if origin and len(origin.shape_signature) == tensor.rank > 0:
            sizes = [-1 if axis in tensor.dynamic_axes else size for axis, size in enumerate(tensor.shape)]
            fields[TensorSlot.SHAPE_SIGNATURE] = out.numbers(sizes)
        if origin and tensor.data is origin.data and tensor.data is not None:
            fields[TensorSlot.BUFFER] = "I", self.buffer(origin.stored)
            fields[TensorSlot.SPARSITY] = self._sparsity(origin.sparsity) if origin.sparsity else None
        elif tensor.is_constant:
            fields[TensorSlot.BUFFER] = "I", self.buffer(_encode(tensor))
        return out.table(fields)

    def _quantisation(self, tensor: Tensor, origin: TensorOrigin | None) -> Field:
        out, quantisation = self._out, tensor.quantisation
        fields: dict[int, Field | None] = {}
        if origin and origin.type_code == _type_code(tensor, origin):
            quantisation = quantisation or origin.quantisation
            low, high = (out.numbers_if_any(bound, "f") for bound in origin.real_range)
            fields |= {QuantisationSlot.MIN: low, QuantisationSlot.MAX: high}
        if origin and origin.quantisation_details:
            kind, details = origin.quantisation_details
            fields |= {
                QuantisationSlot.DETAILS_TYPE: ("B", kind),
                QuantisationSlot.DETAILS: out.copy(details),
            }
        if quantisation:
            fields[QuantisationSlot.SCALE] = out.numbers(quantisation.scales, "f")
            fields[QuantisationSlot.ZERO_POINT] = out.numbers(quantisation.zero_points, "q")
            fields[QuantisationSlot.AXIS] = "i", quantisation.axis
        return out.table(fields)

    def _sparsity(self, sparsity: Sparsity) -> Field:
        out = self._out
        return out.table(
            {
                SparsitySlot.TRAVERSAL_ORDER: out.numbers(sparsity.traversal_order),
                SparsitySlot.BLOCK_MAP: out.numbers_if_any(sparsity.block_map),
                SparsitySlot.DIMENSIONS: out.tables([self._level(level) for level in sparsity.levels]),
            }
        )

    def _level(self, level: SparseDimension) -> Field:
        fields: dict[int, Field] = {DimensionSlot.DENSE_SIZE: ("i", level.dense_size)}
        for type_slot, slot, vector in (
            (DimensionSlot.SEGMENTS_TYPE, DimensionSlot.SEGMENTS, level.segments),
            (DimensionSlot.INDICES_TYPE, DimensionSlot.INDICES, level.indices),
        ):
            if vector is not None:
                fields[DimensionSlot.FORMAT] = "b", 1
                fields[type_slot] = "B", _INDEX_TYPES[vector.dtype.char]
                fields[slot] = self._out.table({0: self._out.numbers(vector, vector.dtype.char)})
        return self._out.table(fields)


def _type_code(tensor: Tensor, origin: TensorOrigin | None) -> int:
    if tensor.dtype in TYPE_CODES:
        return TYPE_CODES[tensor.dtype]
    if origin is None:
        raise NpuvizError(f"TFLite has no type {tensor.dtype}, which tensor {tensor.name!r} has.")
    return origin.type_code


def _encode(tensor: Tensor) -> Array:
    data = np.ascontiguousarray(tensor.values, tensor.numpy_dtype).reshape(-1).view(np.uint8)
    if tensor.dtype != "int4":
        return data
    nibbles = np.append(data & 0xF, np.zeros(len(data) % 2, np.uint8))
    return nibbles[::2] | nibbles[1::2] << 4
