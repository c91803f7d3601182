"""Copies of inner tensors, taken stripe by stripe as commands write them."""

from collections.abc import Collection, Mapping

import numpy as np

from npuviz.compiler.cascade.storage import Placement, Storage
from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.simulator.commands import Operand
from npuviz.compiler.stripes import Region, region_shape, whole


class Recorder:
    def __init__(self, placements: Mapping[Tensor, Placement], tensors: Collection[Tensor]) -> None:
        self._placements = placements
        storages = {placements[tensor].storage for tensor in tensors if not tensor.is_constant}
        self._copies: dict[Storage, Array] = {s: np.zeros(s.root.size, s.root.numpy_dtype) for s in storages}

    def record(self, operand: Operand, values: Array) -> None:
        if self._copies and self._placements[operand.tensor].storage in self._copies:
            self._box(operand.tensor, operand.region)[...] = np.reshape(values, region_shape(operand.region))

    def values(self, tensor: Tensor) -> Array:
        return (tensor.values if tensor.is_constant else self._box(tensor, whole(tensor.shape))).copy()

    def _box(self, tensor: Tensor, region: Region) -> Array:
        storage, frame, start = self._placements[tensor]
        box = [slice(span.start + by, span.stop + by) for span, by in zip(region, start, strict=True)]
        return self._copies[storage].reshape(frame)[(*box, ...)]
