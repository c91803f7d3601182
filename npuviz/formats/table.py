"""The formats that npuviz knows, and what each can do. Readers and writers are imported when first used."""

import importlib.util
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from npuviz.compiler.ir import Graph
from npuviz.errors import NpuvizError
from npuviz.formats.input_shapes import InputShapes


class Format(NamedTuple):
    name: str
    title: str
    suffix: str
    start: bytes | None
    """A pattern for the first bytes of a file."""
    read: Callable[[bytes, str, InputShapes | None, Path | None], Graph] | None
    write: Callable[[Graph], bytes] | None
    is_tflite: bool = False
    """It can be written as TFLite, which is how an edit is saved and what Vela reads."""
    size: Callable[[Graph], int | None] = lambda graph: None
    attached_bytes: Callable[[Graph], int] = lambda graph: 0
    """Of the metadata and packed files, which a compiled file keeps."""


def _read_tflite(contents: bytes, name: str, input_shapes: InputShapes | None, path: Path | None) -> Graph:
    from npuviz.formats.tflite.reader import read_tflite

    return read_tflite(contents, name, input_shapes)


def _write_tflite(graph: Graph) -> bytes:
    from npuviz.formats.tflite.attachments import is_unedited
    from npuviz.formats.tflite.writer import write_tflite

    # What is flashed must be the very bytes that the compiler wrote.
    if graph.precompiled and is_unedited(graph):
        return bytes(graph.origin.file.contents)
    return write_tflite(graph)


def _tflite_size(graph: Graph) -> int | None:
    from npuviz.formats.tflite.attachments import is_unedited

    return len(graph.origin.file.contents) if is_unedited(graph) else None


def _tflite_attached_bytes(graph: Graph) -> int:
    from npuviz.formats.tflite.attachments import attached_bytes

    return attached_bytes(graph)


def _read_pte(contents: bytes, name: str, input_shapes: InputShapes | None, path: Path | None) -> Graph:
    from npuviz.formats.executorch.reader import read_pte

    if input_shapes:
        raise NpuvizError(f"{name!r} is already compiled, so input_shapes cannot change it.")
    return read_pte(contents, name)


def _write_pte(graph: Graph) -> bytes:
    """Nothing edits a compiled program, so it is saved as it was read."""
    return bytes(graph.origin)


def _read_onnx(contents: bytes, name: str, input_shapes: InputShapes | None, path: Path | None) -> Graph:
    if importlib.util.find_spec("onnx") is None:
        raise NpuvizError(f"{name!r} is an ONNX model, which needs an extra: pip install 'npuviz[onnx]'.")
    from npuviz.formats.onnx.reader import read_onnx

    return read_onnx(contents, name, input_shapes, path)


# ONNX has no magic number. It starts with its IR version and then, in order, one of its next fields.
_ONNX_START = rb"\x08[\x02-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]"
START_BYTES = 8

FORMATS = {
    each.name: each
    for each in (
        Format(
            "tflite",
            "TFLite",
            ".tflite",
            rb".{4}TFL3",
            _read_tflite,
            _write_tflite,
            True,
            _tflite_size,
            _tflite_attached_bytes,
        ),
        Format(
            "pte",
            "ExecuTorch",
            ".pte",
            rb".{4}ET\d\d",
            _read_pte,
            _write_pte,
            size=lambda graph: len(graph.origin),
        ),
        Format("onnx", "ONNX", ".onnx", _ONNX_START, _read_onnx, None),
        Format("built", "TFLite", ".tflite", None, None, _write_tflite, is_tflite=True),
    )
}


def sniff(contents: bytes) -> Format | None:
    head = contents[:START_BYTES]
    return next(
        (each for each in FORMATS.values() if each.start and re.match(each.start, head, re.DOTALL)), None
    )


def format_of(graph: Graph) -> Format:
    return FORMATS[graph.format]


def file_bytes(graph: Graph) -> int | None:
    """The size of a file that a runtime takes as it is, while the graph is as it was read."""
    return format_of(graph).size(graph)
