"""Checks the arrays that a user gives for a model's inputs."""

from collections.abc import Mapping, Sequence

import numpy as np
import numpy.typing as npt

from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.ops.arithmetic import encoding
from npuviz.errors import NpuvizError, choose

Inputs = Sequence[npt.ArrayLike] | Mapping[str, npt.ArrayLike] | Array | None


def checked_inputs(tensors: Sequence[Tensor], given: Inputs, quantise: bool, seed: int) -> list[Array]:
    if given is None:
        random = np.random.default_rng(seed)
        return [_drawn(tensor, random) for tensor in tensors]
    arrays = _in_order(tensors, given)
    return [_checked(tensor, values, quantise) for tensor, values in zip(tensors, arrays, strict=True)]


def _drawn(tensor: Tensor, random: "np.random.Generator") -> Array:
    dtype = tensor.numpy_dtype
    if dtype.kind not in "iub":
        return random.uniform(-1, 1, tensor.shape).astype(dtype)
    # Wide integers are mostly indices and counts, for which only small values are valid.
    low, high = (
        (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind != "b" and dtype.itemsize <= 2 else (0, 1)
    )
    return random.integers(low, high, tensor.shape, endpoint=True).astype(dtype)


def _in_order(tensors: Sequence[Tensor], given: Inputs) -> Sequence[npt.ArrayLike]:
    names = [tensor.name for tensor in tensors]
    if isinstance(given, Mapping):
        by_name = {
            name if name in names else choose("input", name, names): values for name, values in given.items()
        }
        if missing := [name for name in names if name not in by_name]:
            raise NpuvizError(f"No values were given for the input {missing[0]!r}.")
        return [by_name[name] for name in names]
    arrays = given if isinstance(given, list | tuple) else [np.asarray(given)]
    if len(arrays) != len(names):
        raise NpuvizError(f"The model takes {len(names)} input(s), {names}, but {len(arrays)} were given.")
    return arrays


def _checked(tensor: Tensor, given: npt.ArrayLike, quantise: bool) -> Array:
    try:
        values = np.asarray(given)
    except ValueError:
        raise NpuvizError(f"Input {tensor.name!r} takes an array, but its rows differ in length.") from None
    if values.shape != tensor.shape:
        raise NpuvizError(
            f"Input {tensor.name!r} has the shape {tensor.shape}, but {values.shape} was given."
        )
    dtype, is_real = tensor.numpy_dtype, values.dtype.kind == "f"
    if values.dtype == dtype or (is_real and dtype.kind == "f"):
        return values.astype(dtype)
    quantisable = is_real and tensor.quantisation is not None
    if quantisable and quantise:
        return _quantised(tensor, values)
    # Python's integers have no width of their own.
    if (
        not isinstance(given, np.ndarray)
        and values.dtype.kind == "i"
        and np.array_equal(values.astype(dtype), values)
    ):
        return values.astype(dtype)
    hint = " Pass quantise=True to convert real values." if quantisable else ""
    raise NpuvizError(
        f"Input {tensor.name!r} has the type {tensor.dtype}, but {values.dtype} was given.{hint}"
    )


def _quantised(tensor: Tensor, real: Array) -> Array:
    if np.isnan(real).any():
        raise NpuvizError(f"Input {tensor.name!r} holds NaN, which cannot be quantised.")
    return encoding.saturator(tensor)(encoding.quantise(real.astype(np.float32), tensor))
