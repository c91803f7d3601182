"""A board as a target."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from npuviz.compiler.targets.accuracy import RECORDED, UNMEASURED_BOARD
from npuviz.compiler.targets.boards import BOARD_NAMES
from npuviz.compiler.targets.boards.board import Board, is_pinned
from npuviz.compiler.targets.boards.file import BoardFile, built_in_path, read_board
from npuviz.compiler.targets.ethos_u import target as ethos_u
from npuviz.compiler.targets.ethos_u.accelerators import ACCELERATORS
from npuviz.compiler.targets.ethos_u.ini import read_configuration
from npuviz.compiler.targets.ethos_u.standard import MODE, SYSTEM
from npuviz.compiler.targets.options import named, several, size
from npuviz.compiler.targets.runtime import LITERT
from npuviz.compiler.targets.target import Target
from npuviz.errors import NpuvizError, choose

_OPTIONS = ("arena", "flash", "dram", "vela", *ethos_u.OPTIONS)
_FILE_KEYS = (
    "name",
    "description",
    "npus",
    "accuracy",
    *(option for option in _OPTIONS if option != "config"),
)
_LEAVE_TIMES = {"arena", "flash", "dram", "vela", "npu"}
"""With any other option changed, the board's recorded accuracy no longer holds."""
_ALWAYS_SHOWN = ("npu", "system_config", "memory_mode", "host")


def make_target(name_or_path: str, /, **typed: object) -> Target:
    is_built_in = name_or_path in BOARD_NAMES
    path = built_in_path(name_or_path) if is_built_in else Path(name_or_path)
    file = read_board(path)
    by_system = {key: value for key, value in file.settings.items() if key.startswith("flash.")}
    plain = {key: value for key, value in file.settings.items() if key not in by_system}
    own = named(f"key of [Board] in {path.name}", plain, _FILE_KEYS)
    if "npu" not in own:
        raise NpuvizError(f"[Board] in {path} has no npu. Add it, or inherit from a board.")
    given = named(f"{own['name']} option", typed, _OPTIONS)
    changed = [key for key, value in given.items() if _differs(value, own.get(key))]
    settings = {**_defaults(own, given), **given}

    npu = choose("npu", settings["npu"], ACCELERATORS)
    options = {key: value for key, value in settings.items() if key in ethos_u.OPTIONS}
    target = ethos_u.configured_target(npu, options, file.configuration)
    if "flash" not in given:
        system = str(target.parameters["system_config"]).lower()
        settings["flash"] = by_system.get(f"flash.{system}", settings.get("flash"))
    board = _board(file.without(changed), own, settings, target, "arena" in given)
    parameters = {"npu": npu, **target.parameters}
    is_as_it_comes = set(changed) <= _LEAVE_TIMES and (is_built_in or "accuracy" in own)
    return replace(
        target,
        name=board.name,
        file=None if is_built_in else name_or_path,
        board=board,
        runtime=target.runtime if target.host.is_microcontroller else LITERT,
        accuracy=_accuracy(target, own, name_or_path if is_built_in else file.parent, is_as_it_comes),
        description=f"{board.description}: {target.description}",
        memory=replace(target.memory, default_budget=board.arena_bytes),
        parameters={
            key: parameters.get(key, given.get(key)) for key in dict.fromkeys((*_ALWAYS_SHOWN, *given))
        },
        choices=_choices(target, board, npu, file, own),
        notes=(*target.notes, *([] if npu in board.npus else [f"The real {board.name} has no {npu}."])),
    )


def _accuracy(target: Target, own: Mapping[str, object], built_in: str | None, is_as_it_comes: bool) -> str:
    if "fitted" in target.parameters:
        return target.accuracy
    if is_as_it_comes and "accuracy" in own:
        return str(own["accuracy"])
    if built_in is None:
        return target.accuracy
    label = RECORDED.get(built_in, UNMEASURED_BOARD).label
    return label if is_as_it_comes else f"{label} (for {built_in} without changes)"


def _differs(value: object, default: object) -> bool:
    return str(value).strip().casefold() != str(default).casefold()


def _defaults(own: Mapping[str, object], given: Mapping[str, object]) -> dict[str, object]:
    """The board's settings, less those that an option makes pointless."""
    dropped = set()
    if "host" in given and _differs(given["host"], own.get("host")):
        dropped |= {"host_mhz", "cpu_speed"}
    brought = read_configuration(given.get("config"))
    for option, prefix in (("system_config", SYSTEM), ("memory_mode", MODE)):
        names = brought.own_names(prefix)
        if names and all(_differs(name, own.get(option)) for name in names):
            dropped.add(option)
    return {key: value for key, value in own.items() if key not in dropped}


def _board(
    file: BoardFile,
    own: Mapping[str, object],
    settings: Mapping[str, object],
    target: Target,
    arena_given: bool,
) -> Board:
    arena, flash, dram = (
        None if settings.get(key) is None else size(key, settings[key]) for key in ("arena", "flash", "dram")
    )
    memory = target.memory
    if arena is None or (memory.spills and not arena_given):
        # The memory mode says how much of the SRAM is the NPU's cache.
        arena = min(filter(None, (arena, memory.default_budget)), default=None)
    npus = [*several("npus", own.get("npus", own["npu"])), own["npu"]]
    pinned = str(settings["vela"]).strip() if "vela" in settings else None
    assumed = {key: text for key, text in file.assumed.items() if key != "placement"}
    if pinned and not is_pinned(target.toolchain.removeprefix("Vela "), pinned):
        assumed["placement"] = (
            f"Operators are placed as by {target.toolchain}. The board pins {pinned}, "
            "which may leave others on the CPU"
        )
    return Board(
        name=str(own["name"]),
        description=str(own.get("description", own["name"])),
        npus=tuple(dict.fromkeys(choose("npu", each, ACCELERATORS) for each in npus)),
        arena_bytes=arena,
        flash_bytes=flash,
        dram_bytes=dram,
        weights="sram" if target.weights_in_sram else memory.constants.name,
        vela_version=pinned,
        sources=file.sources,
        assumed=assumed,
    )


def _choices(
    target: Target, board: Board, npu: str, file: BoardFile, own: Mapping[str, object]
) -> dict[str, tuple]:
    """Only what the real board offers. Options can still set the rest."""
    chosen = target.parameters["system_config"]
    systems = {*file.configuration.own_names(SYSTEM), own.get("system_config"), chosen}
    choices = {
        "npu": tuple(dict.fromkeys((*board.npus, npu))),
        "system_config": tuple(name for name in target.choices["system_config"] if name in systems),
        "memory_mode": target.choices["memory_mode"],
    }
    return {option: values for option, values in choices.items() if len(values) > 1}
