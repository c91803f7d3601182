"""Well-known networks, built in code with seeded weights."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from npuviz.errors import choose

if TYPE_CHECKING:
    from npuviz.compiler.ir import Graph

# Each has a module of its name, which is imported only when it is asked for.
_NAMES = ("mobilenet_v1", "mobilenet_v2", "resnet8", "ds_cnn", "unet", "detector")


def example_names() -> list[str]:
    return list(_NAMES)


def example_graph(name: str, size: int | Sequence[int] | None = None) -> "Graph":
    """`size` is the input's side, or its (height, width)."""
    from npuviz.examples.building import build_example

    return build_example(choose("example", name, _NAMES), size)
