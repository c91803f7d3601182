"""Vendors' compilers as subprocesses, so that a crash or a hang in one cannot take the notebook along.

    with Workspace("Vela") as workspace:
        (workspace.folder / "model.tflite").write_bytes(data)
        printed = workspace.run(["vela", "model.tflite"], timeout=120)

However this process ends, the compiler, its children and the folder go with it.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Real
from pathlib import Path
from threading import Event

from npuviz.errors import NpuvizError

_LONGEST_COMPLAINT = 300
_SECONDS_BETWEEN_CHECKS = 0.1

# A signal can end Python before any `finally` runs, and only the main thread may handle one. So a small
# process leads the compiler's process group, and clears up when the pipe from this process closes.
_GUARD = """
import os, shutil, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.stdin.read()
os.killpg(0, signal.SIGTERM)
shutil.rmtree(sys.argv[1], ignore_errors=True)
os.killpg(0, signal.SIGKILL)
"""


class ToolError(NpuvizError):
    """A vendor's compiler gave no figures. Callers report it and go on."""


def time_limit(tool: str, seconds: object) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or not float(seconds) > 0:
        raise NpuvizError(f"{tool}'s time limit must be a positive number of seconds, not {seconds!r}.")
    return float(seconds)


class Workspace:
    """A temporary folder to run `tool` in. Another thread can stop the run by setting `cancelled`.

    An `OSError` inside the `with` block, such as a full disk, becomes a `ToolError`.
    """

    def __init__(self, tool: str, cancelled: Event | None = None) -> None:
        self._tool, self._cancelled = tool, cancelled or Event()
        self._guard: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "Workspace":
        try:
            self.folder = Path(tempfile.mkdtemp(prefix=f"npuviz-{self._tool.lower()}-"))
        except OSError as error:
            raise self._unwritable(error) from None
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        if self._guard:
            self._stop_all()
        if isinstance(error, OSError):
            raise self._unwritable(error) from None

    def run(self, command: Sequence[str], timeout: float, environment: Mapping[str, str] = {}) -> str:
        """What the command printed. It starts in `folder`, with `environment` added to ours."""
        try:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                env={**os.environ, "PYTHONUTF8": "1", **environment},
                process_group=self._guarded_group(),
            )
        except OSError as error:
            raise ToolError(f"{self._tool} could not be started: {error.strerror}.") from None
        with process:
            try:
                printed, complaints = self._collect(process, timeout)
            except BaseException:
                self._stop_all()
                process.kill()
                raise
        if code := process.returncode:
            how = f"failed with exit code {code}" if code > 0 else f"crashed ({signal.strsignal(-code)})"
            raise ToolError(f"{self._tool} {how}: {_complaint(complaints, printed) or 'no message'}")
        return printed

    def _collect(self, process: "subprocess.Popen[str]", timeout: float) -> tuple[str, str]:
        deadline = time.monotonic() + timeout
        while not self._cancelled.is_set():
            if (left := deadline - time.monotonic()) <= 0:
                raise ToolError(f"{self._tool} did not finish within {timeout:g} s, and was stopped.")
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=min(left, _SECONDS_BETWEEN_CHECKS))
        raise ToolError(f"{self._tool} was stopped.")

    def _guarded_group(self) -> int | None:
        if self._guard is None and os.name == "posix":
            guard = [sys.executable, "-I", "-S", "-c", _GUARD, str(self.folder)]
            self._guard = subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0)
        return self._guard.pid if self._guard else None

    def _stop_all(self) -> None:
        if self._guard:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
            self._guard = None

    def _unwritable(self, error: OSError) -> ToolError:
        return ToolError(f"{self._tool}'s temporary files could not be written: {error.strerror}.")


def _complaint(*streams: str) -> str:
    """One line: from the last line that names an error to the end, without the traceback before it."""
    texts = [stream.strip().splitlines() for stream in streams if stream.strip()]
    for lines in texts:
        if errors := [at for at, line in enumerate(lines) if "error" in line.lower() and line[0] != " "]:
            chosen = lines[errors[-1] :]
            break
    else:
        chosen = texts[0][-1:] if texts else []
    return "".join(filter(str.isprintable, " ".join(" ".join(chosen).split())))[:_LONGEST_COMPLAINT]
