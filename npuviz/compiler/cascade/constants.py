"""Where weights and other constants lie. It is the same for every schedule."""

from collections.abc import Iterable, Mapping

from npuviz.compiler.cascade.parts import Part
from npuviz.compiler.cascade.weights import WeightStream
from npuviz.compiler.ir import Tensor
from npuviz.frozen import frozen
from npuviz.text.units import round_up


@frozen
class Constants:
    addresses: Mapping[Tensor | WeightStream, int]
    sizes: Mapping[Tensor | WeightStream, int]
    readers: Mapping[Tensor | WeightStream, list[Part]]
    size: int


def place_constants(parts: Iterable[Part], alignment: int) -> Constants:
    readers: dict[Tensor | WeightStream, list[Part]] = {}
    for part in parts:
        for read in part.reads:
            if read.tensor.is_constant:
                readers.setdefault(read.tensor, []).append(part)
        if part.weights:
            readers.setdefault(part.weights, []).append(part)
    addresses, sizes, end = {}, {}, 0
    for constant in readers:
        addresses[constant] = end
        sizes[constant] = round_up(
            constant.nbytes if isinstance(constant, Tensor) else constant.size, alignment
        )
        end += sizes[constant]
    return Constants(addresses, sizes, readers, end)
