"""What can be wrong with a model's file, and the limits that both readers check before allocating."""

import math
from collections.abc import Sequence
from typing import TypeVar

from npuviz.compiler.ir import Shape
from npuviz.compiler.ir.limits import MAX_OPERATORS, MAX_RANK, MAX_TENSOR_BYTES
from npuviz.errors import NpuvizError
from npuviz.text.units import GIB

Item = TypeVar("Item")


class DamagedFile(NpuvizError):
    """The file contradicts itself. The message is a clause, which `read_model` makes into a sentence."""


def item_at(items: Sequence[Item], index: int, kind: str) -> Item:
    if not 0 <= index < len(items):
        raise DamagedFile(f"it refers to {kind} {index}, but has {len(items)}")
    return items[index]


def check_operator_count(count: int) -> None:
    if count > MAX_OPERATORS:
        raise NpuvizError(
            f"The model has {count:,} operators, and npuviz's limit is {MAX_OPERATORS:,}. "
            "Export a part of it."
        )


def check_shape(name: str, shape: Shape, itemsize: int) -> None:
    if len(shape) > MAX_RANK:
        raise NpuvizError(f"Tensor {name!r} has rank {len(shape)}, and npuviz's limit is rank {MAX_RANK}.")
    if shape and min(shape) < 0:
        raise DamagedFile(f"tensor {name!r} has the negative shape {list(shape)}")
    # A zero must not excuse absurd sizes beside it.
    if math.prod(size or 1 for size in shape) * itemsize > MAX_TENSOR_BYTES:
        raise NpuvizError(
            f"Tensor {name!r} has shape {list(shape)}, which is past npuviz's limit of "
            f"{MAX_TENSOR_BYTES // GIB} GiB. Export the model with smaller sizes."
        )
