"""The flags and the command with which Vela compiles a model as npuviz did."""

import re
import shlex
from collections.abc import Sequence

from npuviz.analysis.commands import as_argument
from npuviz.analysis.obstacles import pinned_types, why_vela_does_not_apply
from npuviz.analysis.vela.configuration import usable_args
from npuviz.analysis.vela.process import (
    has_our_standard_systems,
    installed_version,
    named_vela,
    what_it_cannot_do,
)
from npuviz.errors import NpuvizError
from npuviz.results import Model, Result

_CACHE_SIZE = "--arena-cache-size"
_NOT_IN_FILE_NAMES = re.compile(r'[\\/:*?"<>|\x00-\x1f]')


def vela_args(result: Result, size: int | None = None) -> tuple[str, ...]:
    """The flags that Vela needs, beyond the target's own, to compile as `result` was compiled.

    The SRAM is `size`, else what Vela was given for `result.vela`, else the budget.
    """
    if result.target.vela_args is None:
        return ()
    if size is None and result.vela and _CACHE_SIZE in (ran := result.vela.args):
        size = int(ran[ran.index(_CACHE_SIZE) + 1])
    return vela_flags(result.optimise, size or result.budget_bytes, pinned_types(result))


def vela_command(result: Result, path: str | None = None) -> str | None:
    """The whole command for a POSIX shell, or None where there is none that would work.

    `path` is where the model lies; by default, under `file_name` in the working folder.
    """
    if why_vela_does_not_apply(result):
        return None
    version, path = installed_version(), path or file_name(result.model)
    try:
        args = (
            *usable_args(result.target, version is None or has_our_standard_systems(version)),
            *vela_args(result),
        )
    except (OSError, NpuvizError):  # The cache folder cannot be written.
        return None
    if what_it_cannot_do(version, args):
        return None
    return shlex.join([named_vela() or "vela", as_argument(path), *args])


def file_name(model: Model) -> str:
    """What commands call the model, and what a download of it is called."""
    name = _NOT_IN_FILE_NAMES.sub("_", model.name)
    return name if name.lower().endswith(".tflite") else f"{name}.tflite"


def vela_flags(optimise: str, budget: int | None, ignored: Sequence[str]) -> tuple[str, ...]:
    flags = ["--optimise", optimise.capitalize()]
    if budget is not None:
        flags += [_CACHE_SIZE, str(budget)]
    if ignored:
        flags += ["--ignore-ops", ",".join(ignored)]
    return tuple(flags)
