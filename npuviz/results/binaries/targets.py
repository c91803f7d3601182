"""The target of a compiled file: its own NPU, in a system that suits the memories that it expects."""

from collections.abc import Iterator
from dataclasses import replace

from npuviz.compiler.ir import Precompiled
from npuviz.compiler.targets import get_target
from npuviz.compiler.targets.target import Target
from npuviz.errors import NpuvizError
from npuviz.results.model import Model

_ONE_MEMORY, _TWO_MEMORIES = "Shared_Sram", "Dedicated_Sram"


def target_for(model: Model, target: Target | str | None) -> Target:
    """What was assumed is among the target's notes."""
    compiled = model.precompiled
    if compiled is None or compiled.npu is None:
        if target is None:
            raise NpuvizError(_asking_for_target(model))
        return get_target(target)
    if target is None:
        return _assumed(compiled.npu, compiled)
    given = get_target(target)
    if given.npu != compiled.npu or _suits(given, compiled):
        return given
    # A board or the user's own configuration says where the arena really is.
    is_standard = given.name == given.npu and "config" not in given.parameters
    changed = next(_suitable(given, compiled), None) if is_standard else None
    if changed:
        return _noting(changed, f"{_expectation(compiled)}, so these figures are for {_system(changed)}.")
    place = "its arena in DRAM" if given.memory.spills else "both in SRAM"
    return _noting(given, f"{_expectation(compiled)}. {given.name} has {place}, and is judged so.")


def _asking_for_target(model: Model) -> str:
    if model.precompiled and model.precompiled.operators:
        reason = (
            " ".join(model.notes[1:2]) or "It is compiled for an Edge TPU, which npuviz has no target for."
        )
        return f"{model.name!r} is not compiled for an Ethos-U. {reason}"
    return (
        f"Give a target for {model.name!r}, such as ethos-u55-128: only a compiled file names its own. "
        "`npuviz targets` lists them."
    )


def _assumed(npu: str, compiled: Precompiled) -> Target:
    if (recorded := _attempt(npu, **compiled.options)) and compiled.options and _suits(recorded, compiled):
        return _noting(recorded, f"No target was given. The file names {npu} and {_system(recorded)}.")
    target = next(_suitable(get_target(npu), compiled))
    return _noting(
        target,
        f"No target was given. The file names {npu}, but not the clock or the speed of the memories: "
        f"times assume {_system(target)}. Give a board or a target for your own.",
    )


def _suitable(target: Target, compiled: Precompiled) -> Iterator[Target]:
    """With as little changed as can be. The file fixes how much SRAM it needs, so its mode has no budget."""
    mode = _ONE_MEMORY if compiled.fast_bytes is None else _TWO_MEMORIES
    attempts = (_attempt(target, memory_mode=mode, **more) for more in ({}, {"system_config": None}))
    return filter(None, attempts)


def _attempt(target: Target | str, **options: object) -> Target | None:
    try:
        return get_target(target, **options)
    except NpuvizError:
        return None


def _suits(target: Target, compiled: Precompiled) -> bool:
    return target.memory.spills == (compiled.fast_bytes is not None)


def _expectation(compiled: Precompiled) -> str:
    if compiled.fast_bytes is None:
        return "The file was compiled to have its arena in SRAM"
    return "The file was compiled to have its arena in DRAM and a fast scratch memory in SRAM"


def _system(target: Target) -> str:
    return f"{target.parameters['system_config']} with {target.parameters['memory_mode']}"


def _noting(target: Target, note: str) -> Target:
    return target if note in target.notes else replace(target, notes=(*target.notes, note))
