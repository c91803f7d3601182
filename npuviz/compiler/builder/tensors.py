"""The builder's named tensors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import numpy.typing as npt

from npuviz.compiler.builder.arguments import (
    ACTIVATION_TYPES,
    QuantisationLike,
    as_dtype,
    as_numbers,
    as_quantisation,
    as_shape,
)
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Array, Layout, Role, Tensor
from npuviz.errors import NpuvizError, choose


class NamedTensors:
    """Data comes from outside, constants have values, and variables are what operators compute.

    A variable's name may be used again: that adds a version, and look-up gives the newest.
    """

    def __init__(self, dtype: npt.DTypeLike) -> None:
        self._dtype = as_dtype(dtype, ACTIVATION_TYPES)
        self._versions: dict[str, list[Tensor]] = {}
        self._names = Names()
        self._tensors: dict[Tensor, None] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._versions

    def __getitem__(self, name: str) -> Tensor:
        return self.versions(name)[-1]

    def versions(self, name: str) -> tuple[Tensor, ...]:
        """Every tensor that was given this name, oldest first."""
        if name not in self._versions:
            raise NpuvizError(f"No tensor is named {name!r}. Names are exact; add the tensor first.")
        return tuple(self._versions[name])

    def tensor(
        self,
        name: str,
        shape: Sequence[int],
        dtype: npt.DTypeLike | None = None,
        *,
        role: str = "variable",
        layout: str = "NHWC",
        quantisation: QuantisationLike = None,
        values: npt.ArrayLike | None = None,
    ) -> Tensor:
        """Declares a tensor. A constant needs `values`, which are the stored ones."""
        tensor = Tensor(
            self._checked_name(name),
            (),
            as_dtype(self._dtype if dtype is None else dtype),
            role=Role(choose("role", role, [member.value for member in Role])),
            layout=Layout(choose("layout", layout, [member.value for member in Layout])),
        )
        if tensor.is_constant != (values is not None):
            raise NpuvizError(f"Tensor {name!r} must have values if it is a constant, and none otherwise.")
        tensor = replace(
            tensor,
            shape=as_shape(name, shape, tensor.itemsize),
            quantisation=as_quantisation(quantisation, tensor.dtype),
        )
        return self._register(tensor if values is None else replace(tensor, data=_stored(tensor, values)))

    def constant(
        self, values: npt.ArrayLike, *, name: str | None = None, quantisation: QuantisationLike = None
    ) -> Tensor:
        """Floats become float32, and Python's integers int32. An integer array keeps its type."""
        array = as_numbers("constant", values)
        dtype = array.dtype.name
        if array.dtype.kind == "f":
            dtype = "float32"
        elif array.dtype.kind == "i" and not isinstance(values, np.ndarray | np.generic):
            dtype = "int32"
        name = self._name_or(name, "constant")
        return self.tensor(name, array.shape, dtype, role="constant", quantisation=quantisation, values=array)

    def _name_or(self, name: str | None, stem: str) -> str:
        return self._names.free(stem) if name is None else self._checked_name(name)

    def _checked_name(self, name: str) -> str:
        if not (isinstance(name, str) and name):
            raise NpuvizError(f"A tensor's name must be some text, not {name!r}.")
        return name

    def _register(self, tensor: Tensor) -> Tensor:
        """Adds `tensor` under its name. A later version's own name gets a suffix, to stay unique."""
        versions = self._versions.setdefault(tensor.name, [])
        if versions and not (tensor.role is versions[-1].role is Role.VARIABLE):
            raise NpuvizError(
                f"The name {tensor.name!r} is taken by a {versions[-1].role} tensor. "
                "Only a variable can follow a variable of the same name; choose another name."
            )
        tensor = replace(tensor, name=self._names.fresh(tensor.name))
        versions.append(tensor)
        self._versions.setdefault(tensor.name, [tensor])
        self._tensors[tensor] = None
        return tensor

    def _resolve(self, tensor: Tensor | str) -> Tensor:
        if isinstance(tensor, str):
            return self[tensor]
        if not isinstance(tensor, Tensor):
            raise NpuvizError(f"Expected a tensor or a tensor's name, not {type(tensor).__name__}.")
        if tensor not in self._tensors:
            raise NpuvizError(
                f"Tensor {tensor.name!r} is from another graph. Use one that this builder made."
            )
        return tensor


def _stored(tensor: Tensor, values: npt.ArrayLike) -> Array:
    given = as_numbers(f"constant {tensor.name!r}", values)
    if given.size != tensor.size:
        raise NpuvizError(f"Constant {tensor.name!r} of shape {tensor.shape} got {given.size} values.")
    with np.errstate(all="ignore"):
        stored = given.astype(tensor.dtype)
    if not (np.isfinite(stored).all() if tensor.is_float else np.array_equal(stored, given)):
        raise NpuvizError(f"The values of {tensor.name!r} do not fit {tensor.dtype}. Use another type.")
    return stored.reshape(tensor.shape)
