"""The list of targets."""

from itertools import groupby

from npuviz.compiler.targets import Target, board_names, get_target, target_names
from npuviz.text.units import format_bytes
from npuviz.views.text.terminal import columns, labelled


def targets() -> str:
    """Every target. Neighbours that differ only in name and description share one entry."""
    lines = ["Every target is simulated: npuviz runs nothing on a device."]
    for details, alike in groupby(map(get_target, target_names()), _details):
        lines += ["", *(line.lstrip() for line in columns([(t.name, t.description) for t in alike], "<<"))]
        lines += labelled(details)
    boards = (get_target(name) for name in board_names())
    lines += ["", "Boards, with their NPU and the SRAM and flash that their firmware leaves to a model:"]
    return "\n".join([*lines, *columns(map(_board, boards), "<<>><")])


def _board(target: Target) -> tuple[str, ...]:
    board = target.board
    assert board
    room = ("-" if size is None else format_bytes(size) for size in (board.arena_bytes, board.flash_bytes))
    return (target.name, target.npu or "", *room, board.description)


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
