"""TFLite and ONNX files to and from the IR. No other package knows a file format."""

from npuviz.formats.files import write_atomically
from npuviz.formats.reading import format_of, read_model

__all__ = ["format_of", "read_model", "write_atomically"]
