"""Saving a graph in its own format, or as a C array of that."""

from os import PathLike
from pathlib import PurePath
from typing import TYPE_CHECKING

from npuviz.compiler.ir import Graph
from npuviz.errors import NpuvizError
from npuviz.formats.files import write_atomically
from npuviz.formats.table import FORMATS, format_of

if TYPE_CHECKING:
    from npuviz.formats.c_arrays.writer import Firmware

C_SUFFIXES = (".h", ".hpp", ".c", ".cc", ".cpp")
_ONLY_TENSORS = "The arena's size counts only the tensors. The runtime's own records come on top."


def model_bytes(graph: Graph) -> bytes:
    write = format_of(graph).write
    if write is None:
        raise _not_converted(graph)
    return write(graph)


def tflite_bytes(graph: Graph, *, unique_names: bool = False) -> bytes:
    """The file of a graph that was read from TFLite, edited or built.

    An unedited file keeps its empty and repeated tensor names, unless `unique_names` asks for npuviz's.
    """
    if not format_of(graph).is_tflite:
        raise _not_converted(graph)
    from npuviz.formats.tflite.writer import write_tflite  # A report never saves, and must start quickly.

    return write_tflite(graph, unique_names)


def save_model(graph: Graph, path: str | PathLike[str], firmware: "Firmware | None" = None) -> None:
    contents, own, suffix = model_bytes(graph), format_of(graph), PurePath(path).suffix.lower()
    if other := next((each for each in FORMATS.values() if each.suffix == suffix != own.suffix), None):
        raise NpuvizError(
            f"npuviz saves {own.title} and does not convert to {other.title}. "
            f"Give a name that ends in {own.suffix}."
        )
    if suffix in C_SUFFIXES:
        from npuviz.formats.c_arrays.writer import Firmware, c_source

        arena_bytes = graph.precompiled.arena_bytes if graph.precompiled else None
        firmware = firmware or Firmware(arena_bytes, caveats=[] if arena_bytes is None else [_ONLY_TENSORS])
        contents = c_source(contents, PurePath(path), firmware).encode()
    write_atomically(path, contents)


def _not_converted(graph: Graph) -> NpuvizError:
    title = format_of(graph).title
    way_on = (
        "Load the original model."
        if graph.precompiled
        else "Use a converter such as onnx2tf, and load its result."
    )
    return NpuvizError(
        f"{graph.name!r} was loaded from {title}, and npuviz does not convert {title} to TFLite. {way_on}"
    )
