"""Reads a user's Vela configuration files."""

import configparser
import os
from collections.abc import Iterable, Mapping
from dataclasses import field
from pathlib import Path

from npuviz.compiler.targets.ethos_u.standard import MODE, STANDARD, SYSTEM, Section
from npuviz.errors import NpuvizError, choose
from npuviz.frozen import frozen
from npuviz.text.units import MIB

ARM_CONFIG = "Arm/vela.ini"
"""Vela's name for the file that it ships."""

_MAX_CHARACTERS = MIB


@frozen
class Configuration:
    """The user's sections, laid over Arm's standard ones."""

    paths: tuple[str, ...] = ()
    own: Mapping[str, Section] = field(default_factory=dict)

    def names(self, prefix: str) -> list[str]:
        return _names([*STANDARD, *self.own], prefix)

    def own_names(self, prefix: str) -> list[str]:
        return _names(self.own, prefix)

    def lineage(self, section: str) -> list[str]:
        """The section, then those that it inherits from."""
        chain = [section]
        while parent := self._section(chain[-1]).get("inherit"):
            parent = choose(f"section for [{chain[-1]}] to inherit", parent, [*STANDARD, *self.own])
            if parent in chain:
                raise NpuvizError(f"[{parent}] inherits from itself. Remove an inherit line to end the loop.")
            chain.append(parent)
        return chain

    def resolved(self, section: str) -> Section:
        """With inherited values filled in."""
        ancestors = map(self._section, reversed(self.lineage(section)))
        return {key: value for values in ancestors for key, value in values.items() if key != "inherit"}

    def _section(self, name: str) -> Section:
        return self.own[name] if name in self.own else STANDARD[name]


def _names(sections: Iterable[str], prefix: str) -> list[str]:
    return [name[len(prefix) :] for name in dict.fromkeys(sections) if name.startswith(prefix)]


def read_configuration(config: object) -> Configuration:
    """`config` is None, a path, or several paths of which later ones add to earlier ones."""
    given = config if isinstance(config, list | tuple) else [] if config is None else [config]
    paths = []
    own: dict[str, Section] = {}
    for item in given:
        if not isinstance(item, str | os.PathLike):
            raise NpuvizError(f"config must be the path of a Vela .ini file, not {item!r}.")
        text = os.fspath(item).strip()
        if text.replace("\\", "/").casefold() == ARM_CONFIG.casefold():
            continue
        paths.append(os.path.abspath(os.path.expanduser(text)))
        for name, values in _sections(Path(paths[-1])).items():
            own[name] = {**own.get(name, {}), **values}
    return Configuration(tuple(paths), own)


def _sections(path: Path) -> dict[str, Section]:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    try:
        # Only comments can hold anything but ASCII, so their encoding does not matter.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MAX_CHARACTERS + 1)
        if len(text) > _MAX_CHARACTERS or "\0" in text:
            raise NpuvizError(f"{path} is not a Vela configuration. Give an .ini file, saved as UTF-8.")
        # Indented, a line would continue the value above it, and no value of Vela's spans lines.
        parser.read_file(map(str.strip, text.splitlines()), path.name)
    except (OSError, ValueError) as error:
        raise NpuvizError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    except configparser.Error as error:
        raise NpuvizError(
            f"{path} is not a Vela configuration: {' '.join(str(error).split())[:200]}"
        ) from None
    sections = {
        _section_name(name): {key: value.strip("\"'") for key, value in parser[name].items()}
        for name in parser.sections()
    }
    if not _names(sections, SYSTEM) and not _names(sections, MODE):
        raise NpuvizError(f"{path} has no [{SYSTEM}name] or [{MODE}name] section. Give a Vela configuration.")
    return sections


def _section_name(typed: str) -> str:
    kind, dot, name = (part.strip() for part in typed.partition("."))
    prefix = next(
        (known for known in (SYSTEM, MODE) if known.casefold() == f"{kind}.".casefold()), kind + dot
    )
    return prefix + name
