"""Builds an example from its module, which has `SIZE`, `SIZE_MULTIPLE` and `network(builder, size)`."""

import importlib
from collections.abc import Sequence

from npuviz.compiler.builder import GraphBuilder
from npuviz.compiler.builder.arguments import pair
from npuviz.compiler.ir import Graph
from npuviz.errors import NpuvizError
from npuviz.units import round_up


def build_example(name: str, size: int | Sequence[int] | None) -> Graph:
    module = importlib.import_module(f"npuviz.examples.{name}")
    sides = pair("size", module.SIZE if size is None else size)
    nearest = tuple(round_up(side, module.SIZE_MULTIPLE) for side in sides)
    if nearest != sides:
        raise NpuvizError(
            f"The example {name} needs sides that are multiples of {module.SIZE_MULTIPLE}, "
            f"not {sides[0]}x{sides[1]}. Try {nearest[0]}x{nearest[1]}."
        )
    builder = GraphBuilder(name)
    return builder.graph(module.network(builder, sides))
