"""Reads a user's Vela configuration files."""

import configparser
import difflib
import os
from collections.abc import Iterable, Mapping
from dataclasses import field
from pathlib import Path

from npuviz.compiler.targets.ethos_u.standard import ESSENTIAL_KEYS, KEYS, MODE, STANDARD, SYSTEM, Section
from npuviz.errors import NpuvizError, choose
from npuviz.frozen import frozen
from npuviz.text.units import MIB

ARM_CONFIG = "Arm/vela.ini"
"""Vela's name for the file that it ships."""

_MAX_CHARACTERS = MIB
_LIKENESS_OF_A_TYPO = 0.8


@frozen
class Configuration:
    """The user's sections, laid over Arm's standard ones."""

    paths: tuple[str, ...] = ()
    own: Mapping[str, Section] = field(default_factory=dict)

    def with_sections(self, sections: Mapping[str, Section]) -> "Configuration":
        added = {name: {**self.own.get(name, {}), **values} for name, values in sections.items()}
        return Configuration(self.paths, {**self.own, **added})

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

    def needs_standard(self, section: str) -> bool:
        """Whether Arm's file gives any of its values."""
        return any(name not in self.own or self._amends(name) for name in self.lineage(section))

    def ignored_keys(self, section: str) -> list[str]:
        """A note for each key that Vela would pass over. One that looks like a typing error is refused."""
        notes = []
        for name in self.lineage(section):
            known = {key.lower(): key for key in KEYS[_prefix(section)]}
            for key in self.own.get(name, {}).keys() - known.keys():
                nearest = difflib.get_close_matches(key, known, n=1, cutoff=0)[0]
                if difflib.SequenceMatcher(None, key, nearest).ratio() >= _LIKENESS_OF_A_TYPO:
                    raise NpuvizError(f"Unknown key {key!r} in [{name}]. Did you mean {known[nearest]!r}?")
                notes.append(
                    f"The key {key!r} means nothing in [{name}], and is ignored. "
                    f"The nearest known key is {known[nearest]!r}."
                )
        return sorted(notes)

    def _amends(self, name: str) -> bool:
        """A section with a standard name that could not stand alone changes only the keys that it has."""
        values = self.own[name]
        stands_alone = "inherit" in values or values.keys() >= set(ESSENTIAL_KEYS[_prefix(name)])
        return name in STANDARD and not stands_alone

    def _section(self, name: str) -> Section:
        if name not in self.own:
            return STANDARD[name]
        return {**STANDARD[name], **self.own[name]} if self._amends(name) else self.own[name]


def _prefix(section: str) -> str:
    return SYSTEM if section.startswith(SYSTEM) else MODE


def _names(sections: Iterable[str], prefix: str) -> list[str]:
    return [name[len(prefix) :] for name in dict.fromkeys(sections) if name.startswith(prefix)]


def read_configuration(config: object) -> Configuration:
    """`config` is None, a path, or several paths of which later ones add to earlier ones."""
    given = config if isinstance(config, list | tuple) else [] if config is None else [config]
    configuration, paths = Configuration(), []
    for item in given:
        if not isinstance(item, str | os.PathLike):
            raise NpuvizError(f"config must be the path of a Vela .ini file, not {item!r}.")
        text = os.fspath(item).strip()
        if text.replace("\\", "/").casefold() == ARM_CONFIG.casefold():
            continue
        paths.append(path := os.path.abspath(os.path.expanduser(text)))
        sections = read_sections(Path(path))
        if not sections:
            raise NpuvizError(
                f"{path} has no [{SYSTEM}name] or [{MODE}name] section. Give a Vela configuration."
            )
        configuration = configuration.with_sections(sections)
    return Configuration(tuple(paths), configuration.own)


def read_sections(path: Path, others: tuple[str, ...] = ()) -> dict[str, Section]:
    """Vela's sections, and those named in `others`. Keys are in lower case."""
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
    sections: dict[str, Section] = {}
    for typed in parser.sections():
        if name := _section_name(typed, others, path):
            values = {key: value.strip("\"'") for key, value in parser[typed].items()}
            sections[name] = {**sections.get(name, {}), **values}
    return sections


def _section_name(typed: str, others: tuple[str, ...], path: Path) -> str | None:
    """None for a section that is another program's."""
    kind, dot, name = (part.strip() for part in typed.partition("."))
    known = {each.casefold(): each for each in ((SYSTEM, MODE) if dot else others)}
    folded = (kind + dot).casefold()
    if folded in known:
        whole = known[folded] + name
        return next((each for each in STANDARD if each.casefold() == whole.casefold()), whole)
    if nearest := difflib.get_close_matches(folded, known, n=1, cutoff=_LIKENESS_OF_A_TYPO):
        raise NpuvizError(f"Unknown section [{typed}] in {path}. Did you mean [{known[nearest[0]]}{name}]?")
    return None
