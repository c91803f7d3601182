"""What a graph remembers of its ONNX file, so that a vendor's compiler can be given the same file."""

import os
from contextlib import suppress
from pathlib import Path

from npuviz.errors import NpuvizError
from npuviz.frozen import frozen


@frozen(repr=False)
class OnnxOrigin:
    opset: int
    source: Path | bytes
    """The path where there is one, since the file may be large and have its weights beside it."""
    modified: int | None = None

    @classmethod
    def of(cls, opset: int, contents: bytes, path: Path | None) -> "OnnxOrigin":
        if path and (modified := _modified(path)) is not None:
            return cls(opset, path.absolute(), modified)
        return cls(opset, contents)

    def file(self, spare: Path) -> Path:
        """The path of the file, which is written to `spare` if it has none."""
        if isinstance(self.source, bytes):
            spare.write_bytes(self.source)
            return spare
        if _modified(self.source) != self.modified:
            raise NpuvizError(
                f"{self.source.name!r} has changed or moved since it was loaded. Load it again."
            )
        return self.source


def _modified(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_mtime_ns if os.path.isfile(path) else None
    return None
