"""The order of a tensor's dimensions."""

from enum import StrEnum

from npuviz.errors import NpuvizError, choose

_DIMENSION_LETTERS = {"batch": "N", "height": "H", "width": "W", "channels": "C"}


class Layout(StrEnum):
    NHWC = "NHWC"
    NCHW = "NCHW"
    UNKNOWN = "UNKNOWN"

    def axis(self, dimension: str) -> int:
        """The NumPy axis of "batch", "height", "width" or "channels", or of N, H, W or C."""
        if self is Layout.UNKNOWN:
            raise NpuvizError(f"Cannot find the dimension {dimension!r} in an unknown layout.")
        name = choose("dimension", dimension, [*_DIMENSION_LETTERS, *_DIMENSION_LETTERS.values()])
        return self.value.index(_DIMENSION_LETTERS.get(name, name))
