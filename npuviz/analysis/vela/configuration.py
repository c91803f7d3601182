"""The .ini file that a printed command names.

npuviz reads more than Vela does: a byte order mark, comments after values, sizes with units. And a board
has no file at all. So a command names the user's own file only if Vela would find the same values in it,
and otherwise a clean copy in the user's cache folder.
"""

import configparser
import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from npuviz.compiler.targets import Target
from npuviz.compiler.targets.ethos_u.ini import ARM_CONFIG
from npuviz.compiler.targets.ethos_u.standard import STANDARD, SYSTEM
from npuviz.formats import write_atomically

_PLAIN_LINE = re.compile(r"(\[[\w.-]+\]|\w+ *= *[\w.+-]+ *|[;#].*|)", re.ASCII)


def with_configuration(args: Sequence[str], path: Path) -> tuple[str, ...]:
    """Vela's arguments with one file in place of those that they name."""
    # The clean copy may call the system by another name, from which Vela takes the right bus width.
    system = _parsed(path.read_text(encoding="utf-8")).sections()[0].removeprefix(SYSTEM)
    others = [
        system if before == "--system-config" else word
        for before, word in pairwise(["", *args])
        if "--config" not in (before, word)
    ]
    return (*others, "--config", str(path))


def usable_args(target: Target, has_standard_systems: bool) -> tuple[str, ...]:
    """The target's flags, with a configuration from which Vela reads what npuviz did."""
    args, clean = target.vela_args or (), target.vela_config
    files = [word for before, word in pairwise(args) if before == "--config"]
    if clean is None or (files == [ARM_CONFIG] and has_standard_systems and _is_standard(clean)):
        return args
    if len(files) == 1 and _is_plain_and_says(Path(files[0]), clean):
        return args
    return with_configuration(args, _cached_copy(clean))


def _is_standard(clean: str) -> bool:
    wanted = _parsed(clean)
    return all(
        _same(value, STANDARD.get(section, {}).get(key.lower()))
        for section in wanted.sections()
        for key, value in wanted[section].items()
    )


def _is_plain_and_says(path: Path, clean: str) -> bool:
    with suppress(OSError, ValueError, KeyError, RecursionError, configparser.Error):
        if not path.is_absolute() or path.suffix != ".ini" or not path.is_file():
            return False
        text = path.read_text(encoding="ascii")
        if all(map(_PLAIN_LINE.fullmatch, text.splitlines())):
            theirs, wanted = _parsed(text), _parsed(clean)
            return all(
                _same(value, _inherited(theirs, section, key))
                for section in wanted.sections()
                for key, value in wanted[section].items()
            )
    return False


def _parsed(text: str) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None)
    parser.optionxform = str  # type: ignore[assignment, method-assign]  # Vela's newer core minds the case.
    parser.read_string(text)
    return parser


def _inherited(parser: configparser.ConfigParser, section: str, key: str) -> str:
    values = parser[section]
    return values[key] if key in values else _inherited(parser, values["inherit"], key)


def _same(clean: str, written: str | None) -> bool:
    with suppress(TypeError, ValueError):
        return float(clean) == float(written or "")
    return clean == written


def _cached_copy(clean: str) -> Path:
    """Named after its contents, so that a command printed earlier keeps its meaning."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = Path(cache, "npuviz", f"vela-{hashlib.sha256(clean.encode()).hexdigest()[:12]}.ini").absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, clean.encode())
    return path
