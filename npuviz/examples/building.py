"""Builds an example from its module, which has `SIZE`, `SIZE_MULTIPLE` and `network(builder, size)`."""

import importlib
import math
from collections.abc import Sequence
from types import ModuleType

from npuviz.compiler.builder.arguments import pair
from npuviz.compiler.builder.calibration import calibrate
from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.builder.sampling import Draft
from npuviz.compiler.ir import Graph
from npuviz.errors import NpuvizError
from npuviz.text.units import round_up


def build_example(name: str, size: int | Sequence[int] | None) -> Graph:
    module = importlib.import_module(f"npuviz.examples.{name}")
    sides = pair("size", module.SIZE if size is None else size)
    nearest = tuple(round_up(side, module.SIZE_MULTIPLE) for side in sides)
    if nearest != sides:
        raise NpuvizError(
            f"The example {name} needs sides that are multiples of {module.SIZE_MULTIPLE}, "
            f"not {sides[0]}x{sides[1]}. Try {nearest[0]}x{nearest[1]}."
        )
    usual = pair("size", module.SIZE)
    # A large input takes long to run, and its activations have the ranges of a usual one's.
    stand_in = _Drafter(name).draft(module, usual) if math.prod(sides) > math.prod(usual) else None
    return calibrate(_Drafter(name).draft(module, sides), stand_in)


class _Drafter(GraphBuilder):
    def draft(self, module: ModuleType, sides: tuple[int, int]) -> Draft:
        return self._draft(module.network(self, sides))
