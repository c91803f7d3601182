"""Joins the ES modules into one, because a widget and a saved page can each carry only one text.

The modules keep to named imports and to exported functions and constants, which is all that this reads.
"""

import re
from functools import cache
from pathlib import Path

_STATIC = Path(__file__).with_name("static").resolve()
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?function|const) (\w+)", re.MULTILINE)


@cache
def script(entry: str) -> str:
    """The module `entry`, after those that it imports, each in a scope of its own."""
    scopes: dict[str, str] = {}

    def linked(path: Path) -> str:
        return _IMPORT.sub(
            lambda match: f'const {match[1]} = modules["{include(path.parent / match[2])}"];',
            path.read_text(encoding="utf-8"),
        )

    def include(path: Path) -> str:
        name = path.resolve().relative_to(_STATIC).as_posix()
        if name not in scopes:
            source = linked(path)
            exported = ", ".join(match[2] for match in _EXPORT.finditer(source))
            body = _EXPORT.sub(r"\1 \2", source)
            scopes[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exported} }};\n}})();'
        return name

    main = linked(_STATIC / entry)
    return "\n".join(["const modules = {};", *scopes.values(), main])


@cache
def stylesheet() -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(_STATIC.glob("styles/*.css")))
