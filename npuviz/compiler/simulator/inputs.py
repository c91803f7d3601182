"""A model's inputs as users have them: arrays, .npy files, images and folders of those."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from npuviz.compiler.ir import Array, Graph, Tensor
from npuviz.compiler.ops.arithmetic import encoding
from npuviz.compiler.pixels import IMAGE_SUFFIXES, Canvas, PixelRange, is_image, open_image
from npuviz.errors import NpuvizError, choose

Inputs = Any
"""A value for each input, in a list or by name; for a model with one input, the value alone will do.

A value is an array, a Pillow image, or the path of a .npy file or of an image. Where several samples are
taken, they come as a folder, a list or another iterable, or as arrays with one more or a longer first axis.
"""


class Sample(NamedTuple):
    """The inputs of one run, in the model's order."""

    stored: list[Array]
    real: list[Array | None]
    """The values before they were quantised, for the inputs that were given as real values or pixels."""
    notes: tuple[str, ...] = ()
    """What was assumed on the way."""


def one_sample(
    graph: Graph, given: Inputs, quantise: bool, seed: int, pixel_range: PixelRange = None
) -> Sample:
    """Seeded noise if nothing is given. Arrays of real values or pixels need `quantise`."""
    if given is None:
        return Sample(seeded_noise(graph.inputs, seed), [None] * len(graph.inputs))
    values = [_opened(_only_file(value)) for value in _in_order(graph.inputs, given)]
    return _sample(graph, values, quantise, pixel_range)


def samples(graph: Graph, given: Inputs, pixel_range: PixelRange = None) -> tuple[Iterator[Sample], int]:
    """Each sample, read when its turn comes, and how many there are: 0 if an iterator does not say."""
    groups = _groups(graph.inputs, given)
    if isinstance(groups, Sized):
        groups = [_in_order(graph.inputs, group) for group in groups]
        total = sum(_count(graph.inputs[0], group[0]) for group in groups) if graph.inputs else 0
    else:
        groups, total = (_in_order(graph.inputs, group) for group in groups), 0
    rows = (row for group in groups for row in _rows(graph.inputs, group))
    return (_sample(graph, [*map(_opened, row)], True, pixel_range) for row in rows), total


def seeded_noise(tensors: Sequence[Tensor], seed: int) -> list[Array]:
    random = np.random.default_rng(seed)
    return [_drawn(tensor, random) for tensor in tensors]


def _drawn(tensor: Tensor, random: "np.random.Generator") -> Array:
    dtype = tensor.numpy_dtype
    if dtype.kind not in "iub":
        return random.uniform(-1, 1, tensor.shape).astype(dtype)
    # Wide integers are mostly indices and counts, for which only small values are valid.
    low, high = (
        (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind != "b" and dtype.itemsize <= 2 else (0, 1)
    )
    return random.integers(low, high, tensor.shape, endpoint=True).astype(dtype)


def _groups(tensors: Sequence[Tensor], given: Inputs) -> Iterable[Any]:
    """The parts of `given` that each have a value for every input."""
    if _is_value(given) or isinstance(given, Mapping) or not isinstance(given, Iterable):
        return [given]
    if not isinstance(given, list | tuple):
        return given
    if len(tensors) == 1:
        # A sample may be an array written as nested lists.
        return [each if _is_group(each) else [each] for each in given]
    return given if given and all(map(_is_group, given)) else [given]


def _is_group(given: object) -> bool:
    return isinstance(given, Mapping) or (isinstance(given, list | tuple) and any(map(_is_value, given)))


def _is_value(given: object) -> bool:
    return isinstance(given, str | os.PathLike) or hasattr(given, "__array__") or is_image(given)


def _in_order(tensors: Sequence[Tensor], given: Inputs) -> Sequence[Any]:
    names = [tensor.name for tensor in tensors]
    if isinstance(given, Mapping):
        by_name = {
            name if name in names else choose("input", name, names): values for name, values in given.items()
        }
        if missing := [name for name in names if name not in by_name]:
            raise NpuvizError(f"No values were given for the input {missing[0]!r}.")
        return [by_name[name] for name in names]
    values = given if isinstance(given, list | tuple) else [given]
    if len(values) != len(names):
        raise NpuvizError(f"The model takes {len(names)} input(s), {names}, but {len(values)} were given.")
    return values


def _rows(tensors: Sequence[Tensor], group: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    counts = [_count(tensor, value) for tensor, value in zip(tensors, group, strict=True)]
    if len(set(counts)) > 1:
        raise NpuvizError(f"Each input needs the same number of samples, but they have {counts}.")
    return zip(*map(_split, tensors, group), strict=True)


def _count(tensor: Tensor, value: Any) -> int:
    return sum(1 for _ in _split(tensor, value))


def _split(tensor: Tensor, value: Any) -> Iterator[Any]:
    """The samples in one value. Images are not yet opened."""
    for part in _files(value) if isinstance(value, str | os.PathLike) else [value]:
        if isinstance(part, Path) and part.suffix.lower() == ".npy":
            part = _opened(part)
        if not isinstance(part, np.ndarray) or part.shape == tensor.shape:
            yield part
        elif part.ndim == tensor.rank + 1 or (part.ndim == tensor.rank > 1 and tensor.shape[0] == 1):
            # One grey or colour picture is not a stack of rows.
            yield from [part] if part.ndim < 4 and part.shape[1:] not in _sample_shapes(tensor) else part
        else:
            yield part


def _sample_shapes(tensor: Tensor) -> tuple[tuple[int, ...], ...]:
    return (tensor.shape, tensor.shape[1:]) if tensor.shape[:1] == (1,) else (tensor.shape,)


def _files(path: str | os.PathLike[str]) -> list[Path]:
    path = Path(os.path.expanduser(path))
    if not os.path.isdir(path):
        return [path]
    found = [
        Path(folder, name)
        for folder, _, names in os.walk(path)
        for name in names
        if name.lower().endswith((".npy", *IMAGE_SUFFIXES)) and not name.startswith(".")
    ]
    found = [file for file in found if not any(part[0] == "." for part in file.relative_to(path).parts)]
    if not found:
        raise NpuvizError(f"The folder {path} holds no image and no .npy file.")
    return sorted(found)


def _only_file(value: Any) -> Any:
    if not isinstance(value, str | os.PathLike):
        return value
    first, *others = _files(value)
    if others:
        raise NpuvizError(f"The folder {value} holds {len(others) + 1} samples, and a run takes one.")
    return first


def _opened(value: Any) -> Any:
    if not isinstance(value, Path):
        return value
    if value.suffix.lower() != ".npy":
        return open_image(value)
    try:
        # Mapped, so that a large stack of samples takes no memory.
        return np.lib.format.open_memmap(value, mode="r")
    except OSError as error:
        raise NpuvizError(f"Cannot read {value}: {error.strerror}.") from None
    except Exception:  # NumPy parses the header as Python, with errors of many kinds.
        raise NpuvizError(f"{value} is not an array of numbers as numpy.save writes it.") from None


def _sample(graph: Graph, given: Sequence[Any], quantise: bool, pixel_range: PixelRange) -> Sample:
    stored: list[Array] = []
    real: list[Array | None] = []
    notes = []
    for tensor, value in zip(graph.inputs, given, strict=True):
        are_pixels = is_image(value) or (quantise and _are_pixels(tensor, value, pixel_range))
        if are_pixels:
            canvas = Canvas(graph, tensor, pixel_range)
            value = canvas.values(value)
            notes.append(canvas.note)
        values = _of_shape(tensor, value, quantise)
        stored.append(_stored(tensor, values, quantise or are_pixels, isinstance(value, np.ndarray)))
        real.append(values.astype(np.float32) if values.dtype.kind == "f" else None)
    return Sample(stored, real, tuple(dict.fromkeys(notes)))


def _are_pixels(tensor: Tensor, value: Any, pixel_range: PixelRange) -> bool:
    """Bytes are pixels, unless they are just what the input stores."""
    if not isinstance(value, np.ndarray) or value.dtype != np.uint8:
        return False
    if value.shape not in _sample_shapes(tensor):
        return Canvas.suits(tensor)
    return (tensor.dtype != "uint8" or pixel_range is not None) and Canvas.suits(tensor)


def _of_shape(tensor: Tensor, given: Any, batch_is_optional: bool) -> Array:
    try:
        values = np.asarray(given)
    except ValueError:
        raise NpuvizError(f"Input {tensor.name!r} takes an array, but its rows differ in length.") from None
    if values.shape not in (_sample_shapes(tensor) if batch_is_optional else [tensor.shape]):
        hint = (
            " Images, and uint8 pixels that are to be quantised, are resized." if Canvas.suits(tensor) else ""
        )
        raise NpuvizError(
            f"Input {tensor.name!r} has the shape {tensor.shape}, but {values.shape} was given.{hint}"
        )
    return values.reshape(tensor.shape)


def _stored(tensor: Tensor, values: Array, quantise: bool, has_type: bool) -> Array:
    dtype, is_real = tensor.numpy_dtype, values.dtype.kind == "f"
    if values.dtype == dtype or (is_real and dtype.kind == "f"):
        return values.astype(dtype)
    quantisable = is_real and tensor.quantisation is not None
    if quantisable and quantise:
        if np.isnan(values).any():
            raise NpuvizError(f"Input {tensor.name!r} holds NaN, which cannot be quantised.")
        return encoding.saturator(tensor)(encoding.quantise(values.astype(np.float32), tensor))
    # Python's integers have no width of their own.
    if not has_type and values.dtype.kind == "i" and np.array_equal(values.astype(dtype), values):
        return values.astype(dtype)
    if quantise:
        hint = f" Give {tensor.dtype}, or real values as float32." * (tensor.quantisation is not None)
    else:
        convertible = quantisable or (values.dtype == np.uint8 and Canvas.suits(tensor))
        hint = " Pass quantise=True to convert real values or pixels." * convertible
    raise NpuvizError(
        f"Input {tensor.name!r} has the type {tensor.dtype}, but {values.dtype} was given.{hint}"
    )
