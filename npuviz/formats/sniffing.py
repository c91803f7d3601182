"""Telling from its first bytes what a file is that npuviz cannot read, and what to do about it."""

import re
from pathlib import PurePath

from npuviz.errors import NpuvizError

_HEAD_BYTES = 4096
_FROM_KERAS = "Convert it with tf.lite.TFLiteConverter.from_keras_model and load the .tflite file."
_FROM_PYTORCH = "Export the model with torch.onnx.export and load the .onnx file."
_FROM_TENSORFLOW = "Convert it with tf.lite.TFLiteConverter and load the .tflite file."
_UNPACK = "Unpack it and load the .tflite or .onnx file inside."
_KERAS, _PYTORCH, _TENSORFLOW = "a Keras model", "a PyTorch checkpoint", "a TensorFlow GraphDef or SavedModel"

# The first pattern that matches the start of the file names it.
_SIGNS = (
    (rb"\Z", "empty", "Download or export the model again."),
    (
        rb"(\xef\xbb\xbf)?version https://git-lfs",
        "a Git LFS pointer, not the model itself",
        "Run `git lfs pull` in its repository.",
    ),
    (rb"\x89HDF", "a Keras HDF5 (.h5) model", _FROM_KERAS),
    (rb"PK\x03\x04.*(data\.pkl|constants\.pkl)", _PYTORCH, _FROM_PYTORCH),
    (rb"PK\x03\x04.*keras_version", _KERAS, _FROM_KERAS),
    (rb"PK(\x03\x04|\x05\x06)", "a zip archive", _UNPACK),
    (rb"\x80[\x02-\x05]", "a Python pickle, such as a PyTorch checkpoint", _FROM_PYTORCH),
    (rb"\x1f\x8b|BZh\d|\xfd7zXZ|7z\xbc\xaf|.{257}ustar", "a compressed or tar archive", _UNPACK),
    (
        rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head)",
        "a web page, not a model",
        "Download the raw file rather than the page that shows it.",
    ),
    (rb"RKNN", "a model compiled by Rockchip's toolkit", "Load the .onnx or .tflite file that it came from."),
    (rb".{4}ORTM", "an ONNX Runtime (.ort) model", "Load the .onnx file that it came from."),
    (rb".{4}BP\d\d", "an ExecuTorch bundled program", "Load the .pte file that it was made from."),
    (rb"COP[12]", "an Ethos-U command stream without its weights", "Load the .tflite or .pte file."),
    (rb"(\xff\xfe|\xfe\xff)", "text in UTF-16", "If it holds a C array, save it as UTF-8."),
    (rb'.{4}\0{4}\{"', "a safetensors file, which holds weights but no graph", _FROM_PYTORCH),
    (rb"\x08\x01\x12.{1,5}\x0a|\x0a.{1,5}\x0a.*\x12\x0bPlaceholder", _TENSORFLOW, _FROM_TENSORFLOW),
)
_BY_EXTENSION = {
    **dict.fromkeys((".h5", ".hdf5", ".keras"), (_KERAS, _FROM_KERAS)),
    **dict.fromkeys((".pt", ".pth", ".pt2"), (_PYTORCH, _FROM_PYTORCH)),
    **dict.fromkeys((".pb", ".pbtxt"), (_TENSORFLOW, _FROM_TENSORFLOW)),
    ".zip": ("a zip archive", _UNPACK),
}


def refuse_other_formats(contents: bytes, name: str) -> None:
    """Raises an error that names the format, if the contents have the mark of one."""
    for pattern, kind, advice in _SIGNS:
        if re.match(pattern, contents[:_HEAD_BYTES], re.DOTALL):
            raise NpuvizError(f"{name!r} is {kind}. {advice}")


def unknown_format(name: str) -> NpuvizError:
    """For contents that say nothing. The file's name may still sharpen the message."""
    if guess := _BY_EXTENSION.get(PurePath(name).suffix.lower()):
        return NpuvizError(
            f"{name!r} is not a TFLite or ONNX model; by its name it is {guess[0]}. {guess[1]}"
        )
    return NpuvizError(
        f"{name!r} is not a TFLite or ONNX model, an ExecuTorch program, or a C array of one. "
        "If it should be, it is truncated or corrupt: download or export it again."
    )
