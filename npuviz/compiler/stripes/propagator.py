"""Affine maps from an operator's output to one of its inputs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from npuviz.compiler.ir import Shape
from npuviz.compiler.stripes.config import Exact, StripeConfig, exact, whole_numbers
from npuviz.compiler.stripes.region import Region
from npuviz.errors import NpuvizError


class AxisMap(NamedTuple):
    """One row of a propagator, for an input axis that follows at most one output axis.

    Outputs `start` to `stop` read from `floor(scale * start) + shift` to `ceil(scale * stop + grow) + shift`.
    A window of 3 at stride 2, padded by 1, has scale 2, grow 3 - 2 and shift -1.
    """

    axis: int | None
    scale: Exact = 1
    grow: Exact = 0
    shift: int = 0

    @classmethod
    def all_of(cls, size: int) -> "AxisMap":
        """An axis that every stripe reads whole."""
        return cls(None, 0, size)

    def reach(self, span: range) -> range:
        """The indices read, padding included."""
        start = math.floor(self.scale * span.start) + self.shift
        return range(start, math.ceil(self.scale * span.stop + self.grow) + self.shift)

    def read(self, span: range, size: int) -> range:
        """The indices read from an axis of `size` elements."""
        reach = self.reach(span)
        start = min(max(reach.start, 0), size)
        return range(start, max(min(reach.stop, size), start))


@dataclass(frozen=True, init=False)
class Propagator:
    """An augmented matrix and an offset that turn an output's stripes into one input's.

    A 3-wide window at stride 2 has the transform [[2, 1], [0, 1]]: a stripe of 4 outputs reads
    2 * 4 + 1 = 9 inputs. Padding by one element gives it the offset [-1].
    """

    transform: tuple[tuple[Exact, ...], ...]
    offset: tuple[int, ...]

    def __init__(self, transform: Iterable[Iterable[float | Fraction]], offset: Iterable[int]) -> None:
        rows = tuple(tuple(map(exact, row)) for row in transform)
        shifts = whole_numbers("offset", offset)
        if not rows or not rows[0]:
            raise NpuvizError("A propagator's matrix needs at least one row and one column.")
        if len(set(map(len, rows))) > 1:
            raise NpuvizError("The rows of a propagator's matrix must all have the same length.")
        if len(shifts) != len(rows) - 1:
            raise NpuvizError(
                f"A matrix of {len(rows)} rows needs an offset of {len(rows) - 1} values, not {len(shifts)}."
            )
        self.__dict__.update(transform=rows, offset=shifts)

    @classmethod
    def from_axes(cls, output_rank: int, axes: Sequence[AxisMap]) -> "Propagator":
        """The propagator with one map per input axis. It skips the checks: every node needs several."""
        rows = [
            (*[axis.scale if column == axis.axis else 0 for column in range(output_rank)], axis.grow)
            for axis in axes
        ]
        propagator = cls.__new__(cls)
        propagator.__dict__.update(
            transform=(*rows, (0,) * output_rank + (1,)),
            offset=tuple([axis.shift for axis in axes]),
            axes=tuple(axes),
        )
        return propagator

    @cached_property
    def axes(self) -> tuple[AxisMap, ...]:
        """The matrix row by row."""
        maps = []
        for (*weights, constant), shift in zip(self.transform, self.offset, strict=False):
            followed = [axis for axis, weight in enumerate(weights) if weight]
            if len(followed) > 1:
                raise NpuvizError("Exact regions need each input axis to follow at most one output axis.")
            maps.append(AxisMap(followed[0] if followed else None, sum(weights), constant, shift))
        return tuple(maps)

    def region(self, output: Region, shape: Shape) -> Region:
        """What `output` reads of an input of `shape`. Unlike `propagate`, this scales positions too."""
        return tuple(
            [
                axis.read(range(0) if axis.axis is None else output[axis.axis], size)
                for axis, size in zip(self.axes, shape, strict=True)
            ]
        )

    def propagate(self, stripe_config: StripeConfig) -> StripeConfig:
        """The input's stripes, given the output's."""
        rank = len(self.transform[0]) - 1
        if len(stripe_config.shape) != rank:
            raise NpuvizError(
                f"This propagator takes stripes of {rank} axes, not {len(stripe_config.shape)}."
            )
        rows = self.transform[:-1]

        def weighted(values: Sequence[Exact]) -> list[Exact]:
            return [sum(weight * value for weight, value in zip(row, values, strict=True)) for row in rows]

        def followed(values: Sequence[int]) -> list[int]:
            return [sum(value for weight, value in zip(row, values, strict=False) if weight) for row in rows]

        return StripeConfig(
            shape=map(math.ceil, weighted((*stripe_config.shape, 1))),
            extent=map(math.ceil, weighted((*stripe_config.extent, 1))),
            strides=weighted((*stripe_config.strides, 0)),
            order=followed(stripe_config.order),
            stripes=[count or 1 for count in followed(stripe_config.stripes)],
            offset=[a + b for a, b in zip(followed(stripe_config.offset), self.offset, strict=True)],
        )
