"""Which Vela runs, and what its version can do."""

import importlib.util
import os
import platform
import re
import shutil
import sys
from collections.abc import Sequence
from functools import cache

from npuviz.analysis.subprocesses import ToolError, Workspace

_NOT_INSTALLED = "Vela is not installed. Install it with: pip install 'npuviz[vela]'"
_NO_WHEEL = (
    "Vela is not installed, and the vela extra leaves it out because it has no wheel for {system}. {remedy}"
)
_FROM_SOURCE = "`pip install ethos-u-vela` compiles it, if you have CMake and a C++ compiler."
_OLDER_PYTHON = "Install npuviz under Python 3.13, or install Vela there and name its program in NPUVIZ_VELA."
# Vela never uses the threads that NumPy would start for it.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}

_FIRST_WITH_U85, _FIRST_WITH_PINS = (4, 0), (5, 1)
_RULES_FOLLOW = (5, 2)

VelaProgram = tuple[str, ...]


def named_vela() -> str:
    """What NPUVIZ_VELA says, if it is set."""
    return os.path.expanduser(os.environ.get("NPUVIZ_VELA", "").strip())


def find_vela() -> VelaProgram | None:
    """The program that NPUVIZ_VELA names, else this environment's Vela, else the one on the PATH."""
    if not named_vela() and _is_importable():
        # -P keeps files in the working folder from standing in for Vela's imports.
        return (sys.executable, "-P", "-m", "ethosu.vela")
    path = shutil.which(named_vela() or "vela")
    return (os.path.abspath(path),) if path else None


def vela_available() -> bool:
    """Whether Vela is installed."""
    return find_vela() is not None


def why_vela_is_missing() -> str:
    if named := named_vela():
        return f"Vela is not installed at {named}, which NPUVIZ_VELA names."
    if platform.machine() == "ARM64":
        return _NO_WHEEL.format(system="Windows on Arm", remedy=_FROM_SOURCE)
    if sys.platform == "darwin" and platform.machine() != "arm64":
        return _NO_WHEEL.format(system="an Intel Mac", remedy=_FROM_SOURCE)
    if sys.version_info >= (3, 14):
        return _NO_WHEEL.format(system="Python 3.14 or later", remedy=_OLDER_PYTHON)
    return _NOT_INSTALLED


def _is_importable() -> bool:
    try:
        return importlib.util.find_spec("ethosu.vela") is not None
    except (ImportError, ValueError):
        return False


@cache
def version_of(program: VelaProgram) -> str | None:
    if program[0] == sys.executable:
        from importlib import metadata  # Far quicker than starting Vela to ask, but slow to import.

        return next((found.version for found in metadata.distributions(name="ethos-u-vela")), None)
    return execute(program, ["--version"], timeout=30).strip().rpartition("\n")[2] or None


def execute(program: VelaProgram, arguments: Sequence[str], timeout: float) -> str:
    """What Vela printed. Paths among the arguments must be absolute."""
    with Workspace("Vela") as workspace:
        return workspace.run([*program, *arguments], timeout, ENVIRONMENT)


def has_our_standard_systems(version: str | None) -> bool:
    """Arm's vela.ini changes between releases: 3.11's has no Dedicated_Sram_384KB, for one."""
    return _release(version) == _RULES_FOLLOW


def what_it_cannot_do(version: str | None, args: Sequence[str]) -> str | None:
    release = _release(version)
    if release and release < _FIRST_WITH_U85 and any(word.startswith("ethos-u85") for word in args):
        return f"Vela {version} does not compile for the Ethos-U85. That needs Vela 4.0 or later."
    if release and release < _FIRST_WITH_PINS and "--ignore-ops" in args:
        types = args[args.index("--ignore-ops") + 1]
        return f"Vela {version} cannot keep {types} on the CPU: --ignore-ops needs Vela 5.1 or later."
    return None


def takes_pins() -> bool:
    """Whether the Vela that would run, if there is one, can keep operators on the CPU."""
    release = _release(installed_version())
    return release is None or release >= _FIRST_WITH_PINS


def installed_version() -> str | None:
    """None if Vela is absent, or does not say."""
    try:
        return version_of(program) if (program := find_vela()) else None
    except ToolError:
        return None


def _release(version: str | None) -> tuple[int, int] | None:
    found = re.match(r"(\d{1,4})\.(\d{1,4})", version or "")
    return (int(found[1]), int(found[2])) if found else None
