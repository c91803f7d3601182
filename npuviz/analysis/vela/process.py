"""Vela as a subprocess, so that a crash or a hang in it cannot take the notebook along."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache

from npuviz.errors import NpuvizError

NOT_INSTALLED = "Vela is not installed. Install it with: pip install 'npuviz[vela]'"
_LONGEST_COMPLAINT = 300

Program = tuple[str, ...]


class VelaError(NpuvizError):
    """Vela gave no figures. Callers report it and go on."""


def find_vela() -> Program | None:
    """The program that NPUVIZ_VELA names, else this environment's Vela, else the one on the PATH."""
    named = os.environ.get("NPUVIZ_VELA", "").strip()
    if not named and _is_importable():
        # -P keeps files in the working folder from standing in for Vela's imports.
        return (sys.executable, "-P", "-m", "ethosu.vela")
    path = shutil.which(os.path.expanduser(named) or "vela")
    return (path,) if path else None


def vela_available() -> bool:
    """Whether Vela is installed."""
    return find_vela() is not None


def _is_importable() -> bool:
    try:
        return importlib.util.find_spec("ethosu.vela") is not None
    except (ImportError, ValueError):
        return False


@cache
def version_of(program: Program) -> str | None:
    if program[0] == sys.executable:
        from importlib import metadata  # Far quicker than starting Vela to ask, but slow to import.

        return next((found.version for found in metadata.distributions(name="ethos-u-vela")), None)
    return execute(program, ["--version"], timeout=30).strip() or None


def execute(program: Program, arguments: Sequence[str], timeout: float) -> str:
    """What Vela printed."""
    try:
        finished = subprocess.run(
            [*program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            # Vela never uses the threads that NumPy would start for it.
            env={**os.environ, "PYTHONUTF8": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
    except subprocess.TimeoutExpired:
        raise VelaError(f"Vela did not finish within {timeout:g} s, and was stopped.") from None
    except OSError as error:
        raise VelaError(f"Vela could not be started: {error.strerror}.") from None
    if finished.returncode != 0:
        complaint = _complaint(finished.stderr or finished.stdout)
        raise VelaError(f"Vela failed with exit code {finished.returncode}: {complaint or 'no message'}")
    return finished.stdout


def _complaint(printed: str) -> str:
    """One line: from the last line that names an error to the end, without the traceback before it."""
    lines = printed.strip().splitlines()
    errors = [index for index, line in enumerate(lines) if "error" in line.lower() and line[0] != " "]
    words = " ".join(lines[errors[-1] if errors else -1 :]).split()
    return "".join(filter(str.isprintable, " ".join(words)))[:_LONGEST_COMPLAINT]
