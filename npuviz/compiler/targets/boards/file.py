"""A board file: a Vela configuration with a [Board] section, whose keys are the board's options."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from npuviz.compiler.targets.boards import BOARD_NAMES
from npuviz.compiler.targets.ethos_u.cost import EthosUCost
from npuviz.compiler.targets.ethos_u.ini import Configuration, read_sections
from npuviz.compiler.targets.ethos_u.standard import Section
from npuviz.compiler.targets.target import Target
from npuviz.errors import NpuvizError, choose

VERSION = 1
SECTIONS = ("Board", "Sources", "Assumed")


class BoardFile(NamedTuple):
    settings: Section
    sources: Section
    assumed: Section
    configuration: Configuration
    parent: str | None = None
    """The built-in board that it inherits from."""

    def without(self, options: Iterable[str]) -> "BoardFile":
        """With nothing said about where these options' values come from."""
        dropped = {option.lower() for option in options}
        sources, assumed = (
            {key: text for key, text in remarks.items() if key not in dropped}
            for remarks in (self.sources, self.assumed)
        )
        return self._replace(sources=sources, assumed=assumed)


def built_in_path(name: str) -> Path:
    return Path(__file__).with_name("data") / f"{name}.ini"


def read_board(path: Path) -> BoardFile:
    """With the values of the built-in board that it inherits from filled in."""
    sections = read_sections(path, SECTIONS)
    if "Board" not in sections:
        raise NpuvizError(
            f"{path} has no [Board] section, so it is not a board. "
            "Give a Vela configuration as the config of an NPU, or add the section."
        )
    settings, sources, assumed = (sections.pop(name, {}) for name in SECTIONS)
    _check_version(path, settings.pop("version", None))
    settings = {"name": path.stem, **{key: value for key, value in settings.items() if value}}
    if "inherit" not in settings:
        return BoardFile(settings, sources, assumed, Configuration(own=sections))
    name = choose(f"board for {path.name} to inherit", settings.pop("inherit"), BOARD_NAMES)
    parent = read_board(built_in_path(name)).without(settings)
    inherited = {
        key: value
        for key, value in parent.settings.items()
        if key.partition(".")[0] not in {*settings, "accuracy"}
    }
    return BoardFile(
        {**inherited, **settings},
        {**parent.sources, **sources},
        {**parent.assumed, **assumed},
        parent.configuration.with_sections(sections),
        name,
    )


def _check_version(path: Path, version: str | None) -> None:
    if version is None:
        raise NpuvizError(f"[Board] in {path} has no version. Add the line version={VERSION}.")
    if version.removesuffix(".0") != str(VERSION):
        raise NpuvizError(
            f"{path} is a board file of version {version}, and this npuviz reads version {VERSION}. "
            "Upgrade npuviz."
        )


def board_text(target: Target, name: str) -> str:
    """An Ethos-U target as a board file that stands alone, so that it keeps its meaning in later releases."""
    assert isinstance(target.cost, EthosUCost)
    board = target.board
    settings = {
        "version": VERSION,
        "name": name,
        "description": board and board.description,
        "npu": target.npu,
        "host": target.host.name,
        "host_mhz": f"{target.host.clock_hz / 1e6:.10g}",
        "arena": board and board.arena_bytes,
        "flash": board and board.flash_bytes,
        "dram": board and board.dram_bytes,
        "weights": None if target.weights_in_sram else target.memory.constants.name,
        "vela": board and board.vela_version,
        "fitted": target.parameters.get("fitted"),
        **{key: f"{value:.10g}" for key, value in vars(target.cost.constants).items()},
    }
    remarks = (board.sources, board.assumed) if board else ({}, {})
    parts = [
        "\n".join([f"[{title}]", *(f"{key}={value}" for key, value in values.items() if value is not None)])
        for title, values in zip(SECTIONS, (settings, *remarks), strict=True)
        if values
    ]
    return "\n\n".join([*parts, target.vela_config or ""])
