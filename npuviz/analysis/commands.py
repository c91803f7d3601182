"""A target as users would write it, and the command that builds a result."""

import shlex
from collections.abc import Sequence
from itertools import chain, count
from pathlib import PurePath

from npuviz.compiler.targets import Target, get_target
from npuviz.errors import NpuvizError
from npuviz.results import Result


def changed_options(target: Target) -> dict[str, object] | None:
    """The options that differ from the defaults; None for a target that cannot be had by name."""
    try:
        defaults = get_target(target.file or target.name).parameters
    except NpuvizError:
        return None
    return {key: value for key, value in target.parameters.items() if defaults.get(key) != value}


def target_label(target: Target) -> str:
    """Its name, and the options that set it apart."""
    options = ", ".join(f"{key}={value}" for key, value in (changed_options(target) or {}).items())
    return f"{target.name} ({options})" if options else target.name


def target_code(target: Target) -> str:
    """A Python expression, given `nv`."""
    if (options := changed_options(target)) is None:
        return "target"
    name, keywords = (
        target.file or target.name,
        "".join(f", {key}={value!r}" for key, value in options.items()),
    )
    return f"nv.target({name!r}{keywords})" if keywords else repr(name)


def build_command(result: Result, path: str, output: str | None = None) -> str | None:
    """For a POSIX shell, with the model at `path`. None where npuviz does not build the result's file."""
    request, options = result.request, changed_options(result.target)
    if result.verdict.delivered_by != "npuviz" or options is None:
        return None
    configs = options.pop("config", ())
    flags = [
        ("--target", result.target.file or result.target.name),
        *(("--config", each) for each in (configs if isinstance(configs, tuple) else [configs])),
        *(("--option", f"{key}={value}") for key, value in options.items()),
        ("--sram", request.sram),
        ("--flash", request.flash),
        ("--optimise", "size" if request.goal == "size" else None),
        ("--cpu", ",".join(map(str, request.cpu))),
        ("--skip-pass", ",".join(request.skip_passes)),
        ("--output", output or built_names([path])[0]),
    ]
    words = [word for flag, value in flags if value for word in (flag, as_argument(str(value)))]
    return shlex.join(["npuviz", "build", as_argument(path), *words])


def built_names(paths: Sequence[str]) -> list[str]:
    """A name for each model's built file, which is neither another's nor that of one of the models."""
    taken, names = {PurePath(path).name for path in paths}, []
    for path in paths:
        suffixes = chain(["_npu"], (f"_npu_{number}" for number in count(2)))
        candidates = (f"{PurePath(path).stem}{suffix}.tflite" for suffix in suffixes)
        names.append(next(name for name in candidates if name not in taken))
        taken.add(names[-1])
    return names


def as_argument(path: str) -> str:
    """So that a file's name is not taken for a flag."""
    return f"./{path}" if path.startswith("-") else path
