"""Memories that know which element of which tensor every byte holds."""

import bisect
import math
from collections.abc import Mapping

import numpy as np

from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.program.commands import Operand
from npuviz.compiler.program.layout import HEIGHT, Alias, padded
from npuviz.compiler.program.memories import Memories

_TAG = np.dtype(np.int64)
_UNWRITTEN = 0


class AccessFault(Exception):
    """The machine adds which command it was."""


class CheckedMemories(Memories):
    """Every element of every tensor has a number, its tag. A shadow memory holds each byte's."""

    def __init__(self, arrays: Mapping[str, Array], aliases: Mapping[Tensor, Alias]) -> None:
        super().__init__(arrays)
        shadows = {name: np.zeros(len(array), _TAG) for name, array in arrays.items()}
        self._shadow = Memories(shadows, _TAG.itemsize)
        self._aliases = aliases
        self._first_tags: dict[Tensor, int] = {}
        self._next_tag = _UNWRITTEN + 1

    def read(self, operand: Operand) -> Array:
        self._check_bounds(operand, "reads")
        found = np.frombuffer(self._shadow.read(operand).tobytes(), _TAG)
        wrong = found[found != self._tags(operand)]
        if len(wrong):
            cause = (
                "were never written" if wrong[0] == _UNWRITTEN else f"hold {self._owner(wrong[0], operand)}"
            )
            raise AccessFault(f"reads {operand}, but {len(wrong)} of those bytes {cause}")
        return super().read(operand)

    def write(self, operand: Operand, values: Array) -> None:
        self._check_bounds(operand, "writes")
        cell = np.dtype((np.void, operand.tensor.itemsize * _TAG.itemsize))
        self._shadow.write(operand, self._tags(operand).view(cell))
        super().write(operand, values)

    def copy(self, source: Operand, destination: Operand) -> None:
        """Tags move with their bytes, so a wrong byte is caught when it is used."""
        self._check_bounds(source, "reads")
        self._check_bounds(destination, "writes")
        self._shadow.copy(source, destination)
        super().write(destination, super().read(source))

    def _check_bounds(self, operand: Operand, verb: str) -> None:
        tensor, region, site, shift = operand
        end = site.address + math.prod(padded(site.shape, site.brick)) * tensor.itemsize
        available = len(self.arrays[site.memory])
        if site.address < 0 or end > available:
            raise AccessFault(
                f"{verb} {operand}, out of bounds: it ends at {end} in a memory of {available} bytes"
            )
        for axis, (span, by, size) in enumerate(zip(region, shift, site.shape, strict=True)):
            start = 0 if site.wraps and axis == HEIGHT else span.start + by
            if all(region) and not 0 <= start <= size - len(span):
                raise AccessFault(f"{verb} {operand}, out of bounds: its buffer holds {site.shape}")

    def _tags(self, operand: Operand) -> Array:
        """One for each byte, in row-major order. Views and reshapes share the tags of their storage."""
        root, frame, start = operand.tensor, operand.tensor.shape, (0,) * operand.tensor.rank
        if root in self._aliases:
            root, frame, start = self._aliases[root]
        if root not in self._first_tags:
            self._first_tags[root] = self._next_tag
            self._next_tag += root.size
        index = np.zeros((), _TAG)
        for span, offset, size in zip(operand.region, start, frame, strict=True):
            index = index[..., None] * size + np.arange(span.start + offset, span.stop + offset)
        return np.repeat(index + self._first_tags[root], operand.tensor.itemsize)

    def _owner(self, tag: int, operand: Operand) -> str:
        owner = list(self._first_tags)[bisect.bisect_right(list(self._first_tags.values()), tag) - 1]
        return "other elements of it" if owner.name == operand.tensor.name else f"{owner.name!r}"
