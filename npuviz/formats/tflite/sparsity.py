"""Pruned weights, which TFLite stores as nested levels that are each dense or compressed by rows."""

import math
from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array, Shape
from npuviz.formats.flatbuffer import FlatTable
from npuviz.formats.problems import DamagedFile
from npuviz.formats.tflite.schema import DimensionSlot, SparsitySlot

INDEX_CODES = {1: "i", 2: "H", 3: "B"}
"""The members of the schema's union of index vectors."""
# Pruning leaves far more than one weight in a thousand; a file that claims so would only exhaust memory.
_MAX_ELEMENTS_PER_FILE_BYTE = 1024


class SparseDimension(NamedTuple):
    dense_size: int
    segments: Array | None
    indices: Array | None


class Sparsity(NamedTuple):
    traversal_order: tuple[int, ...]
    block_map: tuple[int, ...]
    levels: tuple[SparseDimension, ...]


def read_sparsity(table: FlatTable, shape: Shape) -> Sparsity:
    table.file.spend(math.prod(shape) // _MAX_ELEMENTS_PER_FILE_BYTE)
    return Sparsity(
        table.numbers(SparsitySlot.TRAVERSAL_ORDER),
        table.numbers(SparsitySlot.BLOCK_MAP),
        tuple(_read_level(level) for level in table.tables(SparsitySlot.DIMENSIONS)),
    )


def _read_level(table: FlatTable) -> SparseDimension:
    def index_vector(type_slot: int, slot: int) -> Array:
        code, vector = INDEX_CODES.get(table.scalar(type_slot, "B")), table.table(slot)
        if code is None or vector is None:
            raise DamagedFile("a sparse tensor lacks its indices")
        return vector.array(0, code)

    dense_size = table.scalar(DimensionSlot.DENSE_SIZE, "i")
    if not table.scalar(DimensionSlot.FORMAT, "b"):
        return SparseDimension(dense_size, None, None)
    return SparseDimension(
        dense_size,
        index_vector(DimensionSlot.SEGMENTS_TYPE, DimensionSlot.SEGMENTS),
        index_vector(DimensionSlot.INDICES_TYPE, DimensionSlot.INDICES),
    )


def densified(values: Array, shape: Shape, sparsity: Sparsity) -> Array:
    """The whole tensor, with zeros where nothing is stored."""
    sizes, steps = _levels_in_memory(shape, sparsity)
    positions = np.zeros(1, np.int64)
    for dimension, level in zip(sparsity.traversal_order, sparsity.levels, strict=True):
        size, step = sizes[dimension], steps[dimension]
        if level.segments is None or level.indices is None:
            positions = (positions[:, None] + np.arange(size) * step).ravel()
            continue
        counts, indices = np.diff(level.segments.astype(np.int64)), level.indices.astype(np.int64)
        _require(len(counts) == len(positions) and counts.sum() == len(indices))
        _require(bool(((counts >= 0) & (counts <= size)).all() and ((indices >= 0) & (indices < size)).all()))
        positions = np.repeat(positions, counts.astype(np.intp)) + indices * step
    _require(len(positions) == len(values))
    dense = np.zeros(math.prod(shape), values.dtype)
    dense[positions] = values
    return dense.reshape(shape)


def _levels_in_memory(shape: Shape, sparsity: Sparsity) -> tuple[list[int], list[int]]:
    """The size of each dimension and then of each block, and how far one step along it moves."""
    order, rank = sparsity.traversal_order, len(shape)
    _require(
        sorted(order) == list(range(rank + len(sparsity.block_map))) and len(order) == len(sparsity.levels)
    )
    sizes, steps = list(shape), [math.prod(shape[axis + 1 :]) for axis in range(rank)]
    for block, axis in enumerate(sparsity.block_map):
        block_size = sparsity.levels[order.index(rank + block)].dense_size
        _require(0 <= axis < rank and block_size > 0 and sizes[axis] % block_size == 0)
        sizes.append(block_size)
        steps.append(steps[axis])
        sizes[axis] //= block_size
        steps[axis] *= block_size
    return sizes, steps


def _require(condition: bool) -> None:
    if not condition:
        raise DamagedFile("a sparse tensor's indices do not fit its shape")
