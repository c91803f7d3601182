"""Saving a graph as TFLite."""

from os import PathLike
from pathlib import PurePath

from npuviz.compiler.ir import Graph
from npuviz.errors import NpuvizError
from npuviz.formats.files import write_atomically
from npuviz.formats.reading import format_of


def tflite_bytes(graph: Graph, *, unique_names: bool = False) -> bytes:
    """The file of a graph that was read from TFLite, edited or built.

    An unedited file keeps its empty and repeated tensor names, unless `unique_names` asks for npuviz's.
    """
    if format_of(graph) == "onnx":
        raise NpuvizError(
            f"{graph.name!r} was loaded from ONNX, and npuviz does not convert ONNX to TFLite. "
            "Use a converter such as onnx2tf, and load its result."
        )
    from npuviz.formats.tflite.writer import write_tflite  # A report never saves, and must start quickly.

    return write_tflite(graph, unique_names)


def save_tflite(graph: Graph, path: str | PathLike[str]) -> None:
    if not isinstance(path, str | PathLike):
        raise NpuvizError(f"A model is saved to a path, not to {type(path).__name__}.")
    contents = tflite_bytes(graph)
    if PurePath(path).suffix.lower() == ".onnx":
        raise NpuvizError(
            "npuviz saves TFLite and does not convert to ONNX. Give a name that ends in .tflite."
        )
    write_atomically(path, contents)
