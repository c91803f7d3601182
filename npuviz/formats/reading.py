"""Opening a model, whatever its format."""

import os
from dataclasses import replace
from os import PathLike
from pathlib import Path

from npuviz.compiler.ir import Graph
from npuviz.errors import NpuvizError
from npuviz.formats.files import check_file_size, read_file
from npuviz.formats.input_shapes import InputShapes
from npuviz.formats.problems import DamagedFile
from npuviz.formats.sniffing import refuse_other_formats, unknown_format
from npuviz.formats.table import Format, sniff


def read_model(
    source: str | PathLike[str] | bytes,
    input_shapes: InputShapes | None = None,
    name: str | None = None,
) -> Graph:
    """The graph in a model's file, or in a C array of one, given by its path or its contents."""
    if isinstance(source, bytes | bytearray | memoryview):
        name = name or "model"
        check_file_size(name, len(source))
        contents, path = bytes(source), None
    elif isinstance(source, str | PathLike):
        path = Path(os.path.expanduser(source))
        contents, name = read_file(path), name or path.name
    else:
        raise NpuvizError(f"A model is loaded from a path or from bytes, not from {type(source).__name__}.")

    try:
        contents, file_format = _unwrapped(contents, name)
        assert file_format.read is not None
        return replace(file_format.read(contents, name, input_shapes, path), format=file_format.name)
    except DamagedFile as error:
        raise NpuvizError(
            f"{name!r} is truncated or corrupt: {error}. Download or export it again."
        ) from None


def _unwrapped(contents: bytes, name: str) -> tuple[bytes, Format]:
    """The model's own bytes, which are the file's unless that is C source."""
    if file_format := sniff(contents):
        return contents, file_format
    refuse_other_formats(contents, name)
    from npuviz.formats.c_arrays.reader import find_model

    if found := find_model(contents, name):
        return found
    raise unknown_format(name)
