"""Copies of inner tensors, taken stripe by stripe as commands write them."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.program.commands import Operand
from npuviz.compiler.program.layout import Alias
from npuviz.compiler.stripes import Region, region_shape, whole


class Recorder:
    def __init__(self, aliases: Mapping[Tensor, Alias], tensors: Collection[Tensor]) -> None:
        self._aliases = aliases
        owners = {self._owner(tensor) for tensor in tensors if not tensor.is_constant}
        self._copies = {owner: np.zeros(owner.size, owner.numpy_dtype) for owner in owners}

    def record(self, operand: Operand, values: Array) -> None:
        if self._copies and self._owner(operand.tensor) in self._copies:
            self._box(operand.tensor, operand.region)[...] = np.reshape(values, region_shape(operand.region))

    def values(self, tensor: Tensor) -> Array:
        return (tensor.values if tensor.is_constant else self._box(tensor, whole(tensor.shape))).copy()

    def _owner(self, tensor: Tensor) -> Tensor:
        """Views and reshapes share a copy, but a value read from a variable outlasts the next assignment."""
        root = self._aliases[tensor].root
        return tensor if root.stateful else root

    def _box(self, tensor: Tensor, region: Region) -> Array:
        _, frame, start = self._aliases[tensor]
        box: list[Any] = [
            slice(span.start + by, span.stop + by) for span, by in zip(region, start, strict=True)
        ]
        return self._copies[self._owner(tensor)].reshape(frame)[(*box, ...)]
