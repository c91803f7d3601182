"""What users pass to the builder, checked and put in one form."""

import dataclasses
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import numpy.typing as npt

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Quantisation, Shape
from npuviz.compiler.ir.limits import MAX_RANK, MAX_TENSOR_BYTES
from npuviz.errors import NpuvizError, choose
from npuviz.text.units import format_bytes

PairLike = int | Sequence[int]
PaddingLike = str | int | Sequence[int]
QuantisationLike = Quantisation | tuple[float, int] | None

ACTIVATION_TYPES = ("int8", "uint8", "int16", "float32")
_TENSOR_TYPES = (*ACTIVATION_TYPES, "bool", "int32", "int64", "float16", "float64")
_OP_CLASSES: dict[str, type[ops.Op]] = {
    op.TYPE: op
    for op in vars(ops).values()
    if isinstance(op, type) and issubclass(op, ops.Op) and op.TYPE and op is not ops.Copy
}


def whole_number(what: str, value: Any, least: int | None = 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise NpuvizError(f"The {what} must be a whole number, not {value!r}.") from None
    if least is not None and number < least:
        raise NpuvizError(f"The {what} must be at least {least}, not {number}.")
    return number


def whole_numbers(what: str, values: Any, least: int | None = 1) -> tuple[int, ...]:
    several = np.iterable(values) and not isinstance(values, str)
    return tuple(whole_number(what, value, least) for value in (values if several else [values]))


def pair(what: str, value: PairLike, least: int = 1) -> tuple[int, int]:
    numbers = whole_numbers(what, value, least)
    if len(numbers) not in (1, 2):
        raise NpuvizError(f"The {what} must be one number or (height, width), not {value!r}.")
    return numbers[0], numbers[-1]


def as_padding(value: PaddingLike) -> ops.Padding:
    if isinstance(value, str):
        return cast(ops.Padding, choose("padding", value, ("SAME", "VALID")))
    sides = whole_numbers("padding", value, 0)
    if len(sides) == 4:
        return ops.Pads(*sides)
    rows, columns = pair("padding", sides, 0)
    return ops.Pads(rows, rows, columns, columns)


def as_dtype(value: npt.DTypeLike, choices: Sequence[str] = _TENSOR_TYPES) -> str:
    return choose("type", np.dtype(value).name if isinstance(value, type) else value, choices)


def as_shape(name: str, value: Sequence[int], itemsize: int = 1) -> Shape:
    shape = whole_numbers(f"size of each dimension of {name!r}", value)
    if len(shape) > MAX_RANK:
        raise NpuvizError(f"Tensor {name!r} has rank {len(shape)}; the limit is {MAX_RANK}.")
    if math.prod(shape) * itemsize > MAX_TENSOR_BYTES:
        raise NpuvizError(
            f"Tensor {name!r} of shape {shape} is over the limit of {format_bytes(MAX_TENSOR_BYTES)}."
        )
    return shape


def as_numbers(what: str, values: npt.ArrayLike) -> Array:
    """A copy, so that the graph does not change with the caller's array."""
    try:
        array = np.array(values)
    except ValueError:
        raise NpuvizError(f"The {what} must be a rectangular array of numbers.") from None
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise NpuvizError(f"The {what} must hold only finite numbers.")
    return array


def as_quantisation(value: QuantisationLike, dtype: str) -> Quantisation | None:
    if value is None:
        return None
    if np.dtype(dtype).kind not in "iu":
        raise NpuvizError(f"A {dtype} tensor has no quantisation. Leave it out, or use an integer type.")
    if not isinstance(value, Quantisation):
        numbers = as_numbers("quantisation", value)
        if numbers.shape != (2,) or numbers[1] % 1:
            raise NpuvizError(f"A quantisation is (scale, whole zero point), not {value!r}.")
        value = Quantisation.per_tensor(*numbers.tolist())
    limits = np.iinfo(dtype)
    if min(value.scales) <= 0 or not all(limits.min <= zero <= limits.max for zero in value.zero_points):
        raise NpuvizError(
            f"A quantisation for {dtype} needs a scale above 0 and a zero point from {limits.min} to "
            f"{limits.max}, not ({value.scale:g}, {value.zero_point})."
        )
    return value


def as_op(op: ops.Op | str, attributes: Mapping[str, Any]) -> ops.Op:
    """An operator from its TFLite name, such as "LEAKY_RELU", and its attributes."""
    kind = type(op) if isinstance(op, ops.Op) else _OP_CLASSES[choose("operator", op, _OP_CLASSES)]
    fields = [field.name for field in dataclasses.fields(kind)]
    if attributes and not fields:
        raise NpuvizError(f"{kind.TYPE} has no attributes, but got {', '.join(attributes)}.")
    given = {choose(f"attribute of {kind.TYPE}", name, fields): value for name, value in attributes.items()}
    given = {name: _attribute(name, value) for name, value in given.items()}
    return dataclasses.replace(op, **given) if isinstance(op, ops.Op) else kind(**given)


def _attribute(name: str, value: Any) -> Any:
    match name:
        case "stride" | "dilation" | "window":
            return pair(name, value)
        case "padding":
            return as_padding(value)
        case "activation":
            return choose(name, value, ("NONE", "RELU", "RELU6", "RELU_N1_TO_1", "TANH"))
        case "method":
            return choose(name, value, ("auto", "direct", "winograd"))
        case "dtype":
            return as_dtype(value)
        case "axis":
            return whole_number(name, value, None)
        case "block" | "count":
            return whole_number(name, value)
    return tuple(value) if isinstance(value, list) else value
