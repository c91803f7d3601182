"""Files that arrive from the browser in chunks, and the model that they make up."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from npuviz.errors import NpuvizError
from npuviz.formats.files import check_file_size
from npuviz.formats.input_shapes import MissingShape
from npuviz.formats.onnx.missing import MissingWeights
from npuviz.results import Model, load
from npuviz.views.explorer.common import Data

_MODEL_SUFFIXES = (".tflite", ".onnx", ".pte", ".c", ".cc", ".cpp", ".h", ".hpp")


class Uploads:
    """They are kept on disk, since an ONNX model finds its weights in the files beside it."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._opened: tempfile.TemporaryDirectory[str] | None = None
        self._arriving: tuple[str, int, int] | None = None
        self._model_name: str | None = None
        self._shapes: dict[str, str] = {}

    def add(self, name: str, size: int, offset: int, chunk: bytes | memoryview) -> None:
        check_file_size(name, size)
        if offset and self._arriving != (name, size, offset):
            raise NpuvizError(f"The upload of {name!r} was interrupted by another. Open it again.")
        try:
            with self.path(name).open("ab" if offset else "wb") as file:
                file.write(chunk)
        except OSError as error:
            raise NpuvizError(f"Cannot store {name!r} in the temporary folder: {error.strerror}.") from None
        self._arriving = (name, size, offset + len(chunk))

    def path(self, name: str) -> Path:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="npuviz-upload-")
        return Path(self._folder.name, Path(name).name)

    def model(self, names: Sequence[str], shapes: Mapping[str, str]) -> Model | Data:
        """The model among the files `names`, or else what it still lacks, as a question for the user.

        Files that are not named like a model, and `shapes`, answer the last question.
        """
        models = [name for name in names if name.lower().endswith(_MODEL_SUFFIXES)]
        if len(models) > 1:
            raise NpuvizError(f"Open one model at a time, not both {models[0]!r} and {models[1]!r}.")
        if models or self._model_name is None:
            self._model_name, self._shapes = next(iter(models or names), None), {}
        if self._model_name is None:
            raise NpuvizError("The upload is gone. Open the model again.")
        name, shapes = self._model_name, {**self._shapes, **shapes}
        try:
            model = self._loaded(name, shapes)
        except MissingShape as missing:
            self._shapes = dict(shapes)
            return _shape_question(name, missing)
        except MissingWeights as missing:
            self._shapes = dict(shapes)
            return {"message": f"{name} keeps its weights in {missing.location}. Drop that file here too."}
        except NpuvizError:
            # A shape that was mistyped can be typed again.
            self._model_name = name if shapes else None
            raise
        # A vendor's compiler may read the model's files again, so they stay until the next is opened.
        if self._opened:
            self._opened.cleanup()
        self._opened, self._folder, self._model_name = self._folder, None, None
        # Printed commands name the user's file, and not this copy of it.
        return replace(model, paths=(name,))

    def _loaded(self, name: str, shapes: Mapping[str, str]) -> Model:
        """A browser does not say what folder a file was in, so weights move to where the model wants them."""
        while True:
            try:
                return load(self.path(name), shapes or None)
            except MissingWeights as missing:
                # The reader has already refused a location outside the model's folder.
                arrived, wanted = self.path(missing.location), self.path(name).parent / missing.location
                if not arrived.is_file():
                    raise
                wanted.parent.mkdir(parents=True, exist_ok=True)
                arrived.rename(wanted)


def _shape_question(name: str, missing: MissingShape) -> Data:
    sizes = [
        1 if axis == 0 and isinstance(size, str) else size for axis, size in enumerate(missing.declared or ())
    ]
    state = (
        f"has the dynamic shape [{', '.join(map(str, missing.declared))}]"
        if missing.declared
        else "has no shape"
    )
    return {
        "message": f"The input {missing.name!r} of {name} {state}. Give every size as a number.",
        "input": missing.name,
        "suggestion": ", ".join(map(str, sizes)),
    }
