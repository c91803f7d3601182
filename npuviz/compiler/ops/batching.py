"""Operators that trade space for batches. Older converters wrap dilated convolutions in them."""

import math
from collections.abc import Sequence

import numpy as np

from npuviz.compiler.ir import Array, Node, Shape
from npuviz.compiler.ops.arithmetic.encoding import zero_point_of
from npuviz.compiler.ops.base import Inferred, Kernel, Movement
from npuviz.compiler.ops.checks import Inputs, check_positive, integers, operand, unsuitable, widths
from npuviz.compiler.ops.parameters import with_late_parameters
from npuviz.compiler.stripes import Region


class _Batching(Movement):
    """Ports: input [N, spatial axes, C], a block size and two border widths for each spatial axis."""

    required_inputs = 3
    parameter_ports = (1, 2)

    def _geometry(self, inputs: Inputs) -> tuple[Shape, list[tuple[int, int]]]:
        data = operand(self, inputs)
        if data.rank not in (3, 4):
            raise unsuitable(self, data, "an input of rank 3 or 4")
        blocks = integers(self, inputs, 1, count=data.rank - 2)
        check_positive(self, "block", blocks)
        return blocks, widths(self, inputs, 2, len(blocks))


def _phases(blocks: Shape) -> list[tuple[slice, ...]]:
    """For each group of batches in turn, the elements of the spatial tensor that it holds."""
    return [
        (slice(None), *(slice(start, None, block) for start, block in zip(starts, blocks, strict=True)))
        for starts in np.ndindex(blocks)
    ]


class SpaceToBatchNd(_Batching):
    """The borders are added first."""

    TYPE = "SPACE_TO_BATCH_ND"

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data, (blocks, borders) = operand(self, inputs), self._geometry(inputs)
        batches, *sizes, channels = data.shape
        counts = [
            divmod(size + sum(pair), block) for size, pair, block in zip(sizes, borders, blocks, strict=True)
        ]
        if any(rest for _, rest in counts):
            raise unsuitable(self, data, f"padded sizes that are multiples of {list(blocks)}")
        return [
            Inferred((batches * math.prod(blocks), *(count for count, _ in counts), channels), data.dtype)
        ]

    @with_late_parameters
    def kernel(self, node: Node) -> Kernel:
        blocks, borders = self._geometry(node.inputs)

        def fold(inputs: Sequence[Array], region: Region) -> list[Array]:
            padded = np.pad(inputs[0], [(0, 0), *borders, (0, 0)], constant_values=zero_point_of(node.output))
            return [np.concatenate([padded[phase] for phase in _phases(blocks)])]

        return fold


class BatchToSpaceNd(_Batching):
    """The borders are cut off last."""

    TYPE = "BATCH_TO_SPACE_ND"

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data, (blocks, borders) = operand(self, inputs), self._geometry(inputs)
        batches, *counts, channels = data.shape
        sizes = [
            count * block - sum(pair) for count, pair, block in zip(counts, borders, blocks, strict=True)
        ]
        if batches % math.prod(blocks) or min(sizes) < 0:
            raise unsuitable(self, data, f"a multiple of {math.prod(blocks)} batches, larger than the crops")
        return [Inferred((batches // math.prod(blocks), *sizes, channels), data.dtype)]

    @with_late_parameters
    def kernel(self, node: Node) -> Kernel:
        blocks, borders = self._geometry(node.inputs)
        batches, *sizes, channels = node.output.shape
        uncropped = [size + sum(pair) for size, pair in zip(sizes, borders, strict=True)]
        crop = [slice(before, before + size) for size, (before, _) in zip(sizes, borders, strict=True)]

        def spread(inputs: Sequence[Array], region: Region) -> list[Array]:
            spatial = np.empty((batches, *uncropped, channels), inputs[0].dtype)
            for phase, group in zip(_phases(blocks), np.split(inputs[0], math.prod(blocks)), strict=True):
                spatial[phase] = group
            return [spatial[:, *crop]]

        return spread
