"""Joins the ES modules into one, because a widget and a saved page can each carry only one text.

The modules keep to named imports and to exported functions and constants. Any other syntax for modules is
refused here, since it would otherwise fail in the browser, far from its cause.
"""

import re
from functools import cache
from pathlib import Path

_STATIC = Path(__file__).with_name("static").resolve()
_IMPORT = re.compile(r'^import \{([\w\s,]*?)\} from "(\.[^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?function(?= \w+\()|const(?= \w+ =)) (\w+)", re.MULTILINE)
_DEFAULT_EXPORT = re.compile(r"^export default\b", re.MULTILINE)
_UNHANDLED = re.compile(r"^[ \t]*(?:import|export)\b(?!:)|\bimport\s*[(.]|</script", re.MULTILINE)
# A module that is imported becomes the body of a plain function, which cannot wait.
_TOP_LEVEL_AWAIT = re.compile(r"^(?![\s/]|.*\basync\b).*\bawait\b", re.MULTILINE)


@cache
def script(entry: str, folder: Path = _STATIC) -> str:
    """The module `entry`, after those that it imports, each in a scope of its own."""
    scopes: dict[str, str] = {}
    exports: dict[str, list[str]] = {}

    def linked(name: str, importers: tuple[str, ...]) -> str:
        source = (folder / name).read_text(encoding="utf-8")
        _check_syntax(name, source, is_entry=not importers)

        def link(match: re.Match[str]) -> str:
            imported = (folder / name).parent.joinpath(match[2]).resolve().relative_to(folder).as_posix()
            include(imported, (*importers, name))
            for wanted in filter(None, map(str.strip, match[1].split(","))):
                if wanted not in exports[imported]:
                    raise SyntaxError(f"{name} imports {wanted!r}, which {imported} does not export.")
            return f'const {{{match[1]}}} = modules["{imported}"];'

        return _IMPORT.sub(link, source)

    def include(name: str, importers: tuple[str, ...]) -> None:
        if name in importers:
            raise SyntaxError(f"Modules import each other: {' > '.join((*importers, name))}.")
        if name not in scopes:
            source = linked(name, importers)
            exports[name] = [match[2] for match in _EXPORT.finditer(source)]
            body, exported = _EXPORT.sub(r"\1 \2", source), ", ".join(exports[name])
            scopes[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exported} }};\n}})();'

    main = linked(entry, ())
    return "\n".join(["const modules = {};", *scopes.values(), main])


def _check_syntax(name: str, source: str, is_entry: bool) -> None:
    rest = source
    for handled in (_IMPORT, _EXPORT, *([_DEFAULT_EXPORT] if is_entry else [])):
        rest = handled.sub(lambda match: "async" * ("async" in match[0]) + "\n" * match[0].count("\n"), rest)
    if found := _UNHANDLED.search(rest) or (None if is_entry else _TOP_LEVEL_AWAIT.search(rest)):
        number = rest.count("\n", 0, found.start())
        line = source.splitlines()[number].strip()
        raise SyntaxError(f"The bundler does not handle line {number + 1} of {name}: {line}")


@cache
def stylesheet() -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(_STATIC.glob("styles/*.css")))
