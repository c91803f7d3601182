"""Tensors and their quantisation."""

import math
from dataclasses import field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

from npuviz.compiler.ir.layout import Layout
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen

Array = npt.NDArray[Any]
Shape = tuple[int, ...]

_NUMPY_TYPES = {
    name: np.dtype(name)
    for names in (
        ("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        ("float16", "float32", "float64", "complex64", "complex128"),
    )
    for name in names
}
# How the types that NumPy lacks are held. Any other, such as "string", is held as bytes.
_CARRIERS: dict[str, np.dtype] = {
    "int4": np.dtype("int8"),
    "bfloat16": np.dtype("uint16"),
    "resource": np.dtype("int32"),
}


class Role(StrEnum):
    VARIABLE = "variable"
    CONSTANT = "constant"
    DATA = "data"


@frozen
class Quantisation:
    """real = scale * (stored - zero_point), with one pair for the tensor or one per index along `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int = 0

    @classmethod
    def per_tensor(cls, scale: float, zero_point: int = 0) -> "Quantisation":
        # Files hold float32 scales; rounding here makes a built model and its saved copy compute alike.
        return cls((float(np.float32(scale)),), (int(zero_point),))

    @property
    def per_channel(self) -> bool:
        return len(self.scales) > 1

    @property
    def scale(self) -> float:
        return self.scales[0]

    @property
    def zero_point(self) -> int:
        return self.zero_points[0]


@frozen(eq=False)
class Tensor:
    """A value in a graph. Its name is unique there and never empty."""

    name: str
    shape: Shape
    dtype: str
    quantisation: Quantisation | None = None
    role: Role = Role.DATA
    layout: Layout = Layout.NHWC
    data: Array | None = field(default=None, repr=False)
    """A constant's values, or a stateful tensor's first values."""
    stateful: bool = False
    """Keeps its value from one run to the next, as an LSTM's cell does."""
    origin: Any = field(default=None, repr=False)
    """What the file format needs to write it back. Only `formats` looks inside."""
    dynamic_axes: tuple[int, ...] = ()
    """The axes whose size the file leaves open until run time; `shape` has the sizes assumed for them."""

    @property
    def is_constant(self) -> bool:
        return self.role is Role.CONSTANT

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    @property
    def rank(self) -> int:
        return len(self.shape)

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def numpy_dtype(self) -> np.dtype:
        if self.dtype in _NUMPY_TYPES:
            return _NUMPY_TYPES[self.dtype]
        return _CARRIERS.get(self.dtype, np.dtype("uint8"))

    @property
    def itemsize(self) -> int:
        return self.numpy_dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def values(self) -> Array:
        if self.data is None:
            raise NpuvizError(f"Tensor {self.name!r} must be a constant, but it is computed at run time.")
        return self.data

    def dimension(self, name: str) -> int:
        """The size of "batch", "height", "width" or "channels", wherever the layout puts it."""
        axis = self.layout.axis(name)
        if self.rank != 4:
            raise NpuvizError(f"Tensor {self.name!r} has rank {self.rank}; named dimensions need rank 4.")
        return self.shape[axis]
