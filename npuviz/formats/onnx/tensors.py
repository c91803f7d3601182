"""The constants in an ONNX file or beside it. Their declared sizes are checked before they are read."""

import math
import os
from pathlib import Path

import numpy as np
import onnx

from npuviz.compiler.ir import Array, Role, Tensor
from npuviz.errors import NpuvizError
from npuviz.formats.files import check_file_size
from npuviz.formats.onnx.missing import MissingWeights
from npuviz.formats.problems import DamagedFile, check_shape

_RENAMED_TYPES = {"FLOAT": "float32", "DOUBLE": "float64"}
NARROW_TYPES = {"int4": "int8", "uint4": "uint8", "int2": "int8", "uint2": "uint8"}
"""With the type that holds each."""


def text(field: str | bytes) -> str:
    """Protobuf gives bytes for a string that is not UTF-8."""
    return field if isinstance(field, str) else field.decode(errors="replace")


def type_name(code: int) -> str:
    if code not in onnx.TensorProto.DataType.values() or code == onnx.TensorProto.UNDEFINED:
        raise DamagedFile(f"it has a tensor of the unknown type {code}")
    name = onnx.TensorProto.DataType.Name(code)
    return _RENAMED_TYPES.get(name, name.lower())


def type_code(dtype: str) -> int:
    names = {ours: theirs for theirs, ours in _RENAMED_TYPES.items()}
    return onnx.TensorProto.DataType.Value(names.get(dtype, dtype.upper()))


class ConstantReader:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self.external_bytes = 0
        self.external_files: dict[str, None] = {}

    def read(self, proto: onnx.TensorProto, name: str) -> Tensor:
        bare = Tensor(name, tuple(proto.dims), type_name(proto.data_type))
        check_shape(name, bare.shape, bare.itemsize)
        if bare.numpy_dtype.name != bare.dtype and bare.dtype not in NARROW_TYPES:
            # Strings and rare floats. Whatever reads them is opaque, so the values are never used.
            data = np.broadcast_to(np.zeros((), bare.numpy_dtype), bare.shape)
        else:
            data = _decoded(self._with_data(proto, name), bare)
        return Tensor(name, bare.shape, bare.dtype, role=Role.CONSTANT, data=data)

    def read_sparse(self, proto: onnx.SparseTensorProto, name: str) -> Tensor:
        values, indices = self.read(proto.values, name), self.read(proto.indices, name).values
        shape = tuple(proto.dims)
        check_shape(name, shape, values.itemsize)
        dense = np.zeros(shape, values.numpy_dtype)
        try:
            dense.flat[np.ravel_multi_index(indices.T, shape) if indices.ndim == 2 else indices] = (
                values.values
            )
        except (IndexError, TypeError, ValueError):
            raise DamagedFile(f"the indices of the sparse tensor {name!r} do not fit it") from None
        return Tensor(name, shape, values.dtype, role=Role.CONSTANT, data=dense)

    def _with_data(self, proto: onnx.TensorProto, name: str) -> onnx.TensorProto:
        if proto.data_location != onnx.TensorProto.EXTERNAL:
            return proto
        entries = {text(entry.key): text(entry.value) for entry in proto.external_data}
        path = self._external_path(entries.get("location", ""), name)
        self.external_files[str(path)] = None
        try:
            available = path.stat().st_size
            offset = int(entries.get("offset", 0))
            length = int(entries.get("length", available - offset))
            if not 0 <= offset <= offset + length <= available:
                raise DamagedFile(f"tensor {name!r} lies beyond the end of {path.name!r}")
            self.external_bytes += length
            check_file_size(path.name, self.external_bytes)
            with path.open("rb") as file:
                file.seek(offset)
                return onnx.TensorProto(
                    dims=proto.dims, data_type=proto.data_type, raw_data=file.read(length)
                )
        except ValueError:
            raise DamagedFile(f"the offset or length of tensor {name!r} is not a number") from None
        except OSError as error:
            raise NpuvizError(f"Cannot read the weights in {str(path)!r}: {error.strerror}.") from None

    def _external_path(self, location: str, name: str) -> Path:
        if self._path is None:
            raise MissingWeights(
                f"The model keeps its weights in another file, {location!r}. "
                "Load it by its path, with that file beside it.",
                location,
            )
        if not location or "\0" in location:
            raise DamagedFile(f"tensor {name!r} does not name the file that holds it")
        path = Path(os.path.realpath(self._path.parent / location))
        # A download cache links the model and its weights alike into one folder of its own.
        folders = os.path.realpath(self._path.parent), os.path.dirname(os.path.realpath(self._path))
        if not any(map(path.is_relative_to, folders)):
            raise NpuvizError(
                f"The model takes weights from {location!r}, which is outside its folder. "
                "npuviz reads only inside it: save the model again with its weights beside it."
            )
        if not os.path.isfile(path):
            raise MissingWeights(
                f"The model keeps its weights in {location!r}, which is missing. "
                f"Put that file beside {self._path.name!r}.",
                location,
            )
        return path


def _decoded(proto: onnx.TensorProto, bare: Tensor) -> Array:
    # No type packs more than four values into a byte, so this much can be known before decoding.
    if math.prod(bare.shape) <= 4 * proto.ByteSize():
        try:
            return onnx.numpy_helper.to_array(proto).astype(
                NARROW_TYPES.get(bare.dtype, bare.dtype), copy=False
            )
        except (ValueError, TypeError, OverflowError):
            pass
    raise DamagedFile(f"the values of tensor {bare.name!r} do not fill its shape {list(bare.shape)}")
