"""How a tensor is cut into stripes."""

import itertools
import math
import numbers
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from npuviz.compiler.ir import Shape
from npuviz.errors import NpuvizError

Exact = int | Fraction
_LARGEST_DENOMINATOR = 4096


def exact(value: float | Fraction) -> Exact:
    """The simple fraction that a float stands for, so that 1/7 x 21 is 3 and not just above it."""
    if isinstance(value, int | Fraction):
        return value
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise NpuvizError(f"Expected a finite number, but got {value!r}.")
    simple = Fraction(float(value)).limit_denominator(_LARGEST_DENOMINATOR)
    fraction = simple if math.isclose(simple, value, rel_tol=1e-6) else Fraction(float(value))
    return fraction.numerator if fraction.denominator == 1 else fraction


def whole_numbers(name: str, values: Iterable[float]) -> tuple[int, ...]:
    given = tuple(map(exact, values))
    if any(value.denominator != 1 for value in given):
        raise NpuvizError(f"{name} takes whole numbers, but got {[float(value) for value in given]}.")
    return tuple(map(int, given))


@dataclass(frozen=True, init=False)
class StripeConfig:
    """Stripes of one tensor, with a value per axis in each field.

    A 12x12 tensor in 4x4 tiles, row by row, has shape (4, 4), extent (12, 12), strides (4, 4),
    order (1, 2), stripes (3, 3) and offset (0, 0). Stripe i starts at `offset + floor(stride * i)`.
    In `order`, 1 is the outermost loop and 0 an axis that is not looped over.
    """

    shape: Shape
    extent: Shape
    strides: tuple[Exact, ...]
    order: tuple[int, ...]
    stripes: tuple[int, ...]
    offset: tuple[int, ...]

    def __init__(
        self,
        shape: Iterable[int],
        extent: Iterable[int],
        strides: Iterable[float | Fraction],
        order: Iterable[int],
        stripes: Iterable[int],
        offset: Iterable[int],
    ) -> None:
        counts = {"shape": shape, "extent": extent, "order": order, "stripes": stripes, "offset": offset}
        fields: dict[str, tuple] = {name: whole_numbers(name, values) for name, values in counts.items()}
        fields["strides"] = tuple(map(exact, strides))
        if len({len(values) for values in fields.values()}) > 1:
            lengths = ", ".join(f"{name} has {len(values)}" for name, values in fields.items())
            raise NpuvizError(f"A StripeConfig needs one value per axis in every field, but {lengths}.")
        for name, values in fields.items():
            object.__setattr__(self, name, values)

    def count_stripes(self, sliding_window: bool = False) -> dict[Shape, int]:
        """How many stripes there are of each shape, once clipped to the extent.

        With `sliding_window`, a stripe counts only the elements that no earlier stripe covered.
        """
        per_axis = [self._count_lengths(axis, sliding_window).items() for axis in range(len(self.shape))]
        return {
            tuple(length for length, _ in combination): math.prod(count for _, count in combination)
            for combination in itertools.product(*per_axis)
        }

    def _count_lengths(self, axis: int, sliding_window: bool) -> Counter[int]:
        lengths: Counter[int] = Counter()
        covered = 0
        for index in range(self.stripes[axis]):
            start = self.offset[axis] + math.floor(self.strides[axis] * index)
            stop = min(start + self.shape[axis], self.extent[axis])
            length = stop - max(start, covered)
            if length > 0:
                lengths[length] += 1
                covered = stop if sliding_window else 0
        return lengths
