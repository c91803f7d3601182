"""Kept apart, so that catching this error does not import `onnx`."""

from npuviz.errors import NpuvizError


class MissingWeights(NpuvizError):
    """The model keeps its weights in another file, at `location` beside it, and that file is not there."""

    def __init__(self, message: str, location: str = "") -> None:
        super().__init__(message)
        self.location = location
