"""A model that arrives from the browser in chunks."""

from npuviz.errors import NpuvizError
from npuviz.formats import read_model
from npuviz.formats.files import check_file_size
from npuviz.results import Model


class Upload:
    def __init__(self) -> None:
        self._file: tuple[str, int] | None = None
        self._received = bytearray()

    def add(self, name: str, size: int, offset: int, chunk: bytes | memoryview) -> Model | None:
        """The model, once its last chunk is in."""
        check_file_size(name, size)
        if offset == 0:
            self._file, self._received = (name, size), bytearray()
        if (self._file, len(self._received)) != ((name, size), offset):
            raise NpuvizError(f"The upload of {name!r} was interrupted by another. Open it again.")
        self._received += chunk
        if len(self._received) < size:
            return None
        contents, self._received = bytes(self._received), bytearray()
        return Model(read_model(contents, name=name))
