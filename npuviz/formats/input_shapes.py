"""The shapes that a user gives for a model's inputs."""

import operator
import re
import shlex
from collections.abc import Mapping, Sequence

from npuviz.compiler.ir import Shape
from npuviz.errors import NpuvizError, choose
from npuviz.formats.problems import check_shape

InputShapes = Mapping[str, Sequence[int] | str]
"""By input name, in the file's own layout. A shape is sizes, or text such as "1,3,24,32" or "1x3x24x32"."""


class MissingShape(NpuvizError):
    """An input's sizes are dynamic, and the user has not given them."""

    def __init__(self, name: str, declared: Sequence[int | str] | None) -> None:
        super().__init__(asking_for_shape(name, declared))
        self.name, self.declared = name, declared

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.name, self.declared)


def shapes_by_input(given: InputShapes | None, names: Sequence[str]) -> dict[str, Shape]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        example = {names[0] if names else "input": (1, 3, 240, 320)}
        raise NpuvizError(f"input_shapes maps each input's name to its shape, as in {example}.")
    return {
        name if name in names else choose("input", name, names): _parse(name, shape)
        for name, shape in given.items()
    }


def _parse(name: str, typed: Sequence[int] | str) -> Shape:
    try:
        if isinstance(typed, str):
            shape = tuple(map(int, re.split(r"\s*[,xX]\s*|\s+", typed.strip("()[], \t\r\n"))))
        else:
            shape = tuple(map(operator.index, typed))
    except (TypeError, ValueError):
        shape = (0,)
    if min(shape, default=1) < 1:
        raise NpuvizError(f"The shape of input {name!r} must be whole numbers from 1 up, not {typed!r}.")
    check_shape(name, shape, 1)
    return shape


def check_rank(name: str, shape: Shape, declared: Sequence[object]) -> None:
    if len(shape) != len(declared):
        raise NpuvizError(
            f"Input {name!r} has the {len(declared)} dimensions {_listed(declared)}, "
            f"but input_shapes gives it {_listed(shape)}."
        )


def asking_for_shape(name: str, declared: Sequence[int | str] | None) -> str:
    """The sentences that ask for an input's dynamic sizes, which `declared` has as names."""
    if declared is None:
        state, sizes = "no shape", ["1", "..."]
    else:
        state = f"the dynamic shape {_listed(declared)}"
        sizes = [
            "1" if axis == 0 and isinstance(size, str) else str(size) for axis, size in enumerate(declared)
        ]
    return (
        f"Input {name!r} has {state}. Give its sizes with input_shapes={{{name!r}: ({', '.join(sizes)})}}, "
        f"or --input-shape {shlex.quote(name + '=' + ','.join(sizes))}."
    )


def _listed(sizes: Sequence[object]) -> str:
    return f"[{', '.join(map(str, sizes))}]"
