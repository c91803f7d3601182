"""Files to and from the IR. No other package knows a file format."""

from npuviz.formats.files import refuse_to_overwrite, write_atomically
from npuviz.formats.input_shapes import InputShapes
from npuviz.formats.reading import read_model
from npuviz.formats.saving import model_bytes, save_model, tflite_bytes
from npuviz.formats.table import file_bytes, format_of

__all__ = [
    "InputShapes",
    "file_bytes",
    "format_of",
    "model_bytes",
    "read_model",
    "refuse_to_overwrite",
    "save_model",
    "tflite_bytes",
    "write_atomically",
]
