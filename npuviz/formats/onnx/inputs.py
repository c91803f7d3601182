"""The model's inputs, with every size that the file leaves open decided."""

from collections.abc import Sequence
from typing import NamedTuple

import onnx

from npuviz.compiler.ir import Tensor
from npuviz.errors import NpuvizError
from npuviz.formats.input_shapes import InputShapes, MissingShape, check_rank, shapes_by_input
from npuviz.formats.onnx.tensors import text, type_name
from npuviz.formats.problems import DamagedFile, check_shape

_UNNAMED = "?"


class SizedInputs(NamedTuple):
    tensors: tuple[Tensor, ...]
    symbols: dict[str, int]
    """The size of each named dimension."""
    resized: bool
    """The user changed a size that the file fixes, so the file's other shapes no longer hold."""


def declared_sizes(declared: onnx.TypeProto) -> list[int | str] | None:
    """With a name for each dynamic size. None if not even the rank is known."""
    if not declared.tensor_type.HasField("shape"):
        return None
    return [
        size.dim_value if size.dim_value > 0 else text(size.dim_param) or _UNNAMED
        for size in declared.tensor_type.shape.dim
    ]


def read_inputs(graph: onnx.GraphProto, input_shapes: InputShapes | None) -> SizedInputs:
    # Up to IR version 3, and from some exporters since, the weights are listed as inputs too.
    constants = {entry.name for entry in graph.initializer}
    entries = [entry for entry in graph.input if entry.name not in constants]
    declared = {text(entry.name): declared_sizes(entry.type) for entry in entries}
    if len(declared) < len(entries) or "" in declared:
        raise DamagedFile("its inputs do not each have a name of their own")
    given = shapes_by_input(input_shapes, list(declared))

    symbols: dict[str, int] = {}
    resized = False
    for name, shape in given.items():
        if (sizes := declared[name]) is not None:
            check_rank(name, shape, sizes)
            pairs = list(zip(sizes, shape, strict=True))
            symbols.update((old, new) for old, new in pairs if isinstance(old, str) and old != _UNNAMED)
            resized |= any(isinstance(old, int) and old != new for old, new in pairs)
    for sizes in declared.values():
        if sizes and isinstance(sizes[0], str) and sizes[0] != _UNNAMED:
            symbols.setdefault(sizes[0], 1)

    tensors = []
    for entry, (name, sizes) in zip(entries, declared.items(), strict=True):
        if not entry.type.HasField("tensor_type"):
            raise NpuvizError(f"Input {name!r} is not a tensor. Export the model with tensors for inputs.")
        shape = given[name] if name in given else _decided(name, sizes, symbols)
        tensors.append(Tensor(name, shape, type_name(entry.type.tensor_type.elem_type)))
        check_shape(name, shape, tensors[-1].itemsize)
    return SizedInputs(tuple(tensors), symbols, resized)


def _decided(name: str, sizes: Sequence[int | str] | None, symbols: dict[str, int]) -> tuple[int, ...]:
    if sizes is None:
        raise MissingShape(name, sizes)
    shape = [size if isinstance(size, int) else symbols.get(size, 0) for size in sizes]
    if 0 in shape[1:]:
        raise MissingShape(name, sizes)
    return tuple(size or 1 for size in shape)
