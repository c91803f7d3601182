"""Targets by name: the built-in ones, and those that users register."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import NamedTuple

from npuviz.compiler.targets.boards import BOARD_NAMES
from npuviz.compiler.targets.cpu.hosts import PROCESSORS
from npuviz.compiler.targets.ethos_u.accelerators import ACCELERATORS
from npuviz.compiler.targets.rknpu.chips import CHIPS
from npuviz.compiler.targets.target import Target
from npuviz.errors import NpuvizError, choose

Factory = Callable[..., Target]

_FAMILIES = {
    "ethos_u": tuple(ACCELERATORS),
    "ethos_n": ("ethos-n78",),
    "rknpu": tuple(CHIPS),
    "cpu": tuple(PROCESSORS),
}
_OTHER_CHIPS = ("rk2118", "rv1103b", "rv1106b", "rk3399pro")
"""Real chips whose names are near a target's, which must not be suggested in their place."""
_DEFAULT_CPU = "cpu"
_PREFERRED_CPUS = ("neon", "cl")
_ETHOS_N_VARIANT = re.compile(r"ethos-n78_(\d+)tops_(\d+)ple_ratio", re.IGNORECASE)


class _Entry(NamedTuple):
    load: Callable[[], Factory]
    available: Callable[[], bool] = lambda: True


def _built_in(family: str, name: str) -> Factory:
    # Imported on demand, so that start-up pays for one family's rules and not for all.
    return partial(import_module(f"{__package__}.{family}.target").make_target, name)


_entries = {
    name: _Entry(partial(_built_in, family, name)) for family, names in _FAMILIES.items() for name in names
}
_BUILT_IN_NAMES = frozenset([*_entries, *BOARD_NAMES, _DEFAULT_CPU])


def target_names() -> list[str]:
    """The targets that can be used now."""
    return [name for name, entry in _entries.items() if entry.available()]


def board_names() -> list[str]:
    """The built-in boards. A board's name works wherever a target's does."""
    return list(BOARD_NAMES)


def get_target(name_or_target: str | os.PathLike[str] | Target, /, **options: object) -> Target:
    """A target or a board by name, or a board from its .ini file. "cpu" is the default CPU.

    A target with options is made again with those changed, and all others kept.
    """
    if isinstance(name_or_target, Target):
        target = name_or_target
        return _remade(target, options) if options else target
    if variant := _ETHOS_N_VARIANT.fullmatch(str(name_or_target).strip()):
        return get_target("ethos-n78", **{"tops": variant[1], "ple_ratio": variant[2], **options})
    if isinstance(name_or_target, os.PathLike) or str(name_or_target).strip().lower().endswith(".ini"):
        path = os.path.abspath(os.path.expanduser(os.fspath(name_or_target).strip()))
        return _built_in("boards", path)(**options)
    if (typed := str(name_or_target).strip().casefold()) in _OTHER_CHIPS and typed not in _entries:
        raise NpuvizError(
            f"npuviz has no target for the {typed.upper()}. `npuviz targets` lists those it has."
        )
    name = choose("target", name_or_target, [*_entries, _DEFAULT_CPU, *BOARD_NAMES])
    if name in BOARD_NAMES:
        return _built_in("boards", name)(**options)
    if name == _DEFAULT_CPU:
        name = _default_cpu_name()
    if not _entries[name].available():
        raise NpuvizError(f"The target {name!r} is not available. Choose from: {', '.join(target_names())}.")
    factory = _entries[name].load()
    return _made(factory, name, _known_options(name, factory, options))


def _remade(target: Target, changes: dict[str, object]) -> Target:
    if target.name not in _entries and target.board is None:
        raise NpuvizError(f"{target.name!r} has no options. Register a function that takes them.")
    changed = {_folded(option) for option in changes}
    kept = {option: value for option, value in target.parameters.items() if _folded(option) not in changed}
    return get_target(target.file or target.name, **kept, **changes)


def _folded(option: str) -> str:
    return option.strip().casefold().replace("-", "_")


def _made(factory: Factory, name: str | None, options: dict[str, object]) -> Target:
    """A user's target keeps its registered name and its options, by which it can be made again."""
    try:
        inspect.signature(factory).bind(**options)
    except TypeError as error:
        raise NpuvizError(f"Cannot make the target {name or factory!r}: {error}.") from None
    target = factory(**options)
    if not isinstance(target, Target):
        raise NpuvizError(f"The function for {name or factory!r} must return a target, not {target!r}.")
    if name is None or name in _BUILT_IN_NAMES:
        return target
    return replace(target, name=name, file=None, parameters={**options, **target.parameters})


def _known_options(name: str, factory: Factory, options: dict[str, object]) -> dict[str, object]:
    parameters = inspect.signature(factory).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return options
    if options and not parameters:
        raise NpuvizError(f"The target {name!r} takes no options, but was given {', '.join(options)}.")
    known = {choose(f"{name} option", key.replace("-", "_"), parameters): options[key] for key in options}
    return {key: value for key, value in known.items() if value is not None}


def register_target(
    target: Target | Factory, name: str | None = None, available: Callable[[], bool] = lambda: True
) -> None:
    """Make a target, or a function from options to a target, known by name.

    Registering a name again replaces it, so a notebook cell can be run twice.
    """
    if not (isinstance(target, Target) or callable(target)):
        raise NpuvizError(f"Cannot register {target!r}. Give a target, or a function that returns one.")
    factory: Factory = (lambda: target) if isinstance(target, Target) else target
    name = str(name or "").strip() or _made(factory, None, {}).name
    if name.casefold() in _BUILT_IN_NAMES:
        raise NpuvizError(f"{name!r} is a built-in target. Register yours under another name.")
    for same in [known for known in _entries if known.casefold() == name.casefold()]:
        del _entries[same]
    _entries[name] = _Entry(lambda: factory, available)


def _default_cpu_name() -> str:
    for name in _PREFERRED_CPUS:
        if _entries[name].available():
            return name
    raise NpuvizError(f"No CPU target is available: tried {' and '.join(_PREFERRED_CPUS)}.")


def option_choices(target: Target) -> dict[str, tuple]:
    """For drop-downs: each value can be set alone, with the other options left as they are."""
    return dict(target.choices)


def other_npus(target: Target) -> list[Target]:
    """The target with each other accelerator that could take its NPU's place, and nothing else changed.

    For a board, these are the ones that it comes with.
    """
    if target.board is None and target.name not in ACCELERATORS:
        return []
    names = target.board.npus if target.board else ACCELERATORS
    own = target.parameters.get("npu", target.name)
    return [get_target(target, npu=name) for name in names if name != own]
