"""What the command line prints, and its exit codes."""

import contextlib
import os
import sys
from typing import TextIO

from npuviz.errors import NpuvizError

FITS, DOES_NOT_FIT, BAD_INPUT, INTERRUPTED, PIPE_CLOSED, TERMINATED = 0, 1, 2, 130, 141, 143


def show(text: str) -> None:
    """Output that cannot be written is an error of its own, never a verdict."""
    if sys.stdout is None:
        raise NpuvizError("Cannot write the output: standard output is closed.")
    encoding = sys.stdout.encoding or "utf-8"
    try:
        _write(sys.stdout, text.rstrip("\n").encode(encoding, "backslashreplace").decode(encoding))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NpuvizError(f"Cannot write the output: {(error.strerror or str(error)).lower()}.") from None


def complain(message: str) -> None:
    """One line on standard error. If even that fails, the exit code still tells."""
    with contextlib.suppress(OSError):
        _write(sys.stderr, " ".join(["npuviz:", *message.splitlines()]))


def _write(stream: TextIO, line: str) -> None:
    try:
        print(line, file=stream, flush=True)
    except OSError:
        # Python flushes once more as it exits, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise
