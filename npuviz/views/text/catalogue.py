"""The list of targets."""

from itertools import groupby

from npuviz.compiler.targets import Target, get_target, target_names
from npuviz.views.text.terminal import columns, labelled


def targets() -> str:
    """Every target. Neighbours that differ only in name and description share one entry."""
    lines = ["Every target is simulated: npuviz runs nothing on a device."]
    for details, alike in groupby(map(get_target, target_names()), _details):
        lines += ["", *(line.lstrip() for line in columns([(t.name, t.description) for t in alike], "<<"))]
        lines += labelled(details)
    return "\n".join(lines)


def _details(target: Target) -> list[tuple[str, str]]:
    options = ", ".join(_option(name, value) for name, value in target.parameters.items())
    return [
        ("Options", options or "none"),
        ("Follows", f"{target.toolchain or 'no toolchain'} (simulated)"),
        ("Time", target.accuracy),
    ]


def _option(name: str, value: object) -> str:
    if value is None or value == ():
        return name
    return f"{name}={','.join(map(str, value)) if isinstance(value, tuple | list) else value}"
