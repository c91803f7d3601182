"""TFLite and ONNX files to and from the IR. No other package knows a file format."""

from npuviz.formats.files import write_atomically
from npuviz.formats.input_shapes import InputShapes
from npuviz.formats.reading import format_of, read_model
from npuviz.formats.saving import save_tflite, tflite_bytes

__all__ = ["InputShapes", "format_of", "read_model", "save_tflite", "tflite_bytes", "write_atomically"]
