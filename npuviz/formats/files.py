"""Reading and writing whole files, with the system's errors put plainly."""

import contextlib
import os
import stat
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from npuviz.compiler.ir.limits import MAX_FILE_BYTES
from npuviz.errors import NpuvizError
from npuviz.text.units import GIB


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise NpuvizError(f"{name!r} has {size:,} bytes, and npuviz's limit is {MAX_FILE_BYTES // GIB} GiB.")


def read_file(path: Path) -> bytes:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise NpuvizError(_about_folder(path))
        if not stat.S_ISREG(status.st_mode):
            raise NpuvizError(f"{str(path)!r} is a pipe or a device. Save the model to a file and load that.")
        check_file_size(str(path), status.st_size)
        return path.read_bytes()
    except FileNotFoundError:
        raise NpuvizError(f"There is no file {str(path)!r}. Check the path.") from None
    except (OSError, ValueError) as error:
        raise NpuvizError(f"Cannot read {str(path)!r}: {_reason(error)}.") from None


def _about_folder(path: Path) -> str:
    if (path / "saved_model.pb").exists():
        return (
            f"{str(path)!r} is a TensorFlow SavedModel folder. "
            "Convert it with tf.lite.TFLiteConverter.from_saved_model and load the .tflite file."
        )
    return f"{str(path)!r} is a folder. Give the path of a .tflite, .onnx or .pte file."


def refuse_to_overwrite(path: str | PathLike[str], inputs: Iterable[str | PathLike[str]]) -> None:
    """Under any spelling of its path, and through links of both kinds."""
    if not isinstance(path, str | PathLike):
        raise NpuvizError(f"A file is saved to a path, not to {type(path).__name__}.")
    written = os.path.expanduser(path)
    for read in map(os.path.expanduser, inputs):
        try:
            is_same = os.path.samefile(written, read) and os.path.isfile(written)
        except OSError:
            is_same = os.path.realpath(written) == os.path.realpath(read)
        except ValueError:
            continue  # No file has such a name, as writing it will say.
        if is_same:
            raise NpuvizError(
                f"Writing {os.fspath(path)!r} would overwrite {read!r}, which is in use. Give another name."
            )


def write_atomically(path: str | PathLike[str], data: bytes) -> None:
    """Afterwards `path` holds all of `data`, or else what it held before."""
    try:
        _replace(Path(os.path.realpath(os.path.expanduser(path))), data)
    except (OSError, ValueError) as error:
        raise NpuvizError(f"Cannot write {os.fspath(path)!r}: {_reason(error)}.") from None


def _replace(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():
        # Renaming over a device such as /dev/null would destroy it. A folder raises its own error here.
        path.write_bytes(data)
        return
    partial = path.with_name(f".npuviz-{os.urandom(8).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            partial.chmod(stat.S_IMODE(path.stat().st_mode))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()
