"""Files that are not models get one line that says what they are and what to do."""

import gzip
import io
import os
import pickle
import zipfile

import pytest

import npuviz as nv
from tests.formats.onnx.networks import unet
from tests.formats.tflite.files import small_file


def archive(member):
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as file:
        file.writestr(member, "contents")
    return contents.getvalue()


STRANGERS = {
    "empty.tflite": (b"", "is empty"),
    "pointer.tflite": (b"version https://git-lfs.github.com/spec/v1\r\noid sha256:0\r\n", "git lfs pull"),
    "keras.tflite": (b"\x89HDF\r\n\x1a\n" + bytes(64), "Keras HDF5.*from_keras_model"),
    "weights.pt": (archive("weights/data.pkl"), "PyTorch checkpoint.*torch.onnx.export"),
    "old.pth": (pickle.dumps({"weight": 1}, protocol=2), "pickle"),
    "frozen.pb": (b"\x0a\x20\x0a\x05input\x12\x0bPlaceholder", "TensorFlow.*TFLiteConverter"),
    "other.PB": (b"\x0a\x03abc", "by its name it is a TensorFlow"),
    "models.zip": (archive("model.tflite"), "zip archive. Unpack it"),
    "model.tar.gz": (gzip.compress(b"model"), "compressed"),
    "page.onnx": (b"\n<!DOCTYPE html><html>", "web page.*raw file"),
    "notes.txt": (b"not a model", "not a TFLite or ONNX model"),
}


@pytest.mark.parametrize("name", STRANGERS)
def test_a_file_that_is_not_a_model_is_named(name, tmp_path):
    contents, message = STRANGERS[name]
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(nv.NpuvizError, match=f"^'{name}' .*{message}"):
        nv.load(tmp_path / name)


@pytest.mark.parametrize("make", [small_file, lambda: unet().SerializeToString()], ids=["tflite", "onnx"])
def test_the_contents_decide_the_format_and_truncation_is_noticed(make, tmp_path):
    contents, path = make(), tmp_path / "model.pb"
    path.write_bytes(contents)
    assert len(nv.load(path).operators) == len(nv.load(bytearray(contents)).operators) > 0
    for length in range(1, len(contents) - 64, len(contents) // 50):
        with pytest.raises(nv.NpuvizError, match="truncated or corrupt"):
            nv.load(contents[:length])


def test_what_is_not_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "exported").mkdir()
    (tmp_path / "exported/saved_model.pb").touch()
    messages = {
        "missing": "no file",
        "pipe": "a pipe",
        "": "is a folder",
        "exported": "SavedModel",
        "\0": "Cannot read",
    }
    for name, message in messages.items():
        with pytest.raises(nv.NpuvizError, match=message):
            nv.load(tmp_path / name)
    with pytest.raises(nv.NpuvizError, match="not from int"):
        nv.load(3)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.tflite").open("wb") as file:
        file.truncate(2**31 + 1)
    with pytest.raises(nv.NpuvizError, match="limit is 2 GiB"):
        nv.load(tmp_path / "huge.tflite")
