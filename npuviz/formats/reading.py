"""Opening a model, whatever its format."""

import importlib.util
import os
from os import PathLike
from pathlib import Path

from npuviz.compiler.ir import Graph
from npuviz.errors import NpuvizError
from npuviz.formats.files import check_file_size, read_file
from npuviz.formats.input_shapes import InputShapes
from npuviz.formats.problems import DamagedFile
from npuviz.formats.sniffing import sniff
from npuviz.formats.tflite.origins import GraphOrigin
from npuviz.formats.tflite.reader import read_tflite


def read_model(
    source: str | PathLike[str] | bytes,
    input_shapes: InputShapes | None = None,
    name: str | None = None,
) -> Graph:
    """The graph in a TFLite or ONNX file, given by its path or its contents."""
    if isinstance(source, bytes | bytearray | memoryview):
        name = name or "model"
        check_file_size(name, len(source))
        contents, path = bytes(source), None
    elif isinstance(source, str | PathLike):
        path = Path(os.path.expanduser(source))
        contents, name = read_file(path), name or path.name
    else:
        raise NpuvizError(f"A model is loaded from a path or from bytes, not from {type(source).__name__}.")

    kind = sniff(contents, name)
    try:
        if kind == "onnx":
            return _read_onnx(contents, name, input_shapes, path)
        return read_tflite(contents, name, input_shapes)
    except DamagedFile as error:
        raise NpuvizError(
            f"{name!r} is truncated or corrupt: {error}. Download or export it again."
        ) from None


def _read_onnx(contents: bytes, name: str, input_shapes: InputShapes | None, path: Path | None) -> Graph:
    if importlib.util.find_spec("onnx") is None:
        raise NpuvizError(f"{name!r} is an ONNX model, which needs an extra: pip install 'npuviz[onnx]'.")
    from npuviz.formats.onnx.reader import read_onnx

    return read_onnx(contents, name, input_shapes, path)


def format_of(graph: Graph) -> str:
    """Where the graph came from: "tflite", "onnx" or "built"."""
    if graph.origin is None:
        return "built"
    return "tflite" if isinstance(graph.origin, GraphOrigin) else "onnx"
