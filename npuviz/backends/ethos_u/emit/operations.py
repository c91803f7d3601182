"""The operations that one compute command takes, before they have blocks, weights and tables."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from npuviz.backends.ethos_u.emit.addressing import Stored
from npuviz.backends.ethos_u.emit.copies import Path, copy_operations
from npuviz.compiler.ir import Array, Node
from npuviz.compiler.program.commands import Command, Operand
from npuviz.compiler.program.layout import HEIGHT, WIDTH
from npuviz.compiler.stripes import Region
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, FLATTENS_BELOW, LONGEST_SIDE
from npuviz.compiler.targets.ethos_u.lowering.moves import ConstantFill, Move, moves
from npuviz.compiler.targets.ethos_u.lowering.primitives import HardwareOp, Patch
from npuviz.compiler.targets.ethos_u.operation import (
    ELEMENTWISE,
    FeatureMap,
    Operation,
    OperationKind,
    Window,
)


class Translator:
    def __init__(self, locate: Callable[[Operand], Stored], store: Callable[[Array], Stored]) -> None:
        """`store` puts values among the constants."""
        self._locate = locate
        self._store = store
        self._moves = cache(moves)

    def operations(self, command: Command) -> list[Operation]:
        node = command.action.node
        assert node is not None
        written = command.writes[0]
        if not all(written.region):
            return []
        inputs = {
            port: self._locate(read) for port, read in zip(command.action.ports, command.reads, strict=False)
        }
        output = self._locate(written)
        if isinstance(node.op, HardwareOp):
            return list(_computing(node, written.region, inputs, output))
        if node.op.only_reshapes:
            return list(_reshaping(node, inputs[0], output))
        return [
            operation
            for move in self._moves(node)
            for operation in self._moving(move, node, written.region, inputs, output)
        ]

    def _moving(
        self, move: Move | ConstantFill, node: Node, stripe: Region, inputs: dict[int, Stored], output: Stored
    ) -> Iterator[Operation]:
        wanted = [_positions_within(span, limit) for span, limit in zip(move.output, stripe, strict=True)]
        if not all(wanted):
            return
        counts, skipped = [len(span) for span in wanted] or [1], [span.start for span in wanted] or [0]
        steps = [(axis, span.step) for axis, span in enumerate(move.output)]
        destination = Path(output, [span.start for span in move.output], steps or [(None, 1)])
        if isinstance(move, ConstantFill):
            # All elements are alike, so rows and pixels may overlap: a short run serves a large box.
            run = self._store(np.full(1 << sum(counts).bit_length(), move.value, output.dtype))
            source = Path(run, [0], [(0, 1)] * len(counts))
        else:
            source = Path(inputs[move.port], move.start, move.follows or [(None, 1)])
            source = source._replace(start=source.index_at(skipped))
        yield from copy_operations(counts, source, destination._replace(start=destination.index_at(skipped)))


def _positions_within(span: range, limit: range) -> range:
    """Of the indices in `span`, those that lie in `limit`."""
    first, stop = (-((span.start - edge) // span.step) for edge in (limit.start, limit.stop))
    return range(max(first, 0), min(stop, len(span)))


def _computing(node: Node, stripe: Region, inputs: dict[int, Stored], output: Stored) -> Iterator[Operation]:
    def feature_map(patch: Patch, stored: Stored) -> FeatureMap:
        return stored.feature_map(patch.region, patch.axes, patch.dtype, patch.offset)

    for arithmetic, ifm, ifm2, ofm in node.op.pieces(node, stripe):
        second = ifm2 and feature_map(ifm2, inputs[ifm2.port])
        if second and second.tiles:
            # Vela never lets the second input wrap, so nothing shows that silicon does it right.
            rows, wrap = ofm.region[HEIGHT], second.tiles.height
            for half in (rows[:wrap], rows[wrap:]):
                yield from _computing(node, (ofm.region[0], half, *ofm.region[WIDTH:]), inputs, output)
        else:
            first = feature_map(ifm, inputs[ifm.port])
            yield _flattened(Operation(arithmetic, first, feature_map(ofm, output), second))


def _reshaping(node: Node, source: Stored, output: Stored) -> Iterator[Operation]:
    """The planner could not let the two share their bytes. It keeps both whole, and in plain order."""
    flat = [
        Path(
            Stored(each.region, each.address([0] * rank), each.dtype, each.itemsize, (each.itemsize,), (0,)),
            [0],
            [(0, 1)],
        )
        for each, rank in ((source, node.input().rank), (output, node.output.rank))
    ]
    return copy_operations([node.output.size], *flat)


def _flattened(operation: Operation) -> Operation:
    """Elementwise work on few channels leaves most of the output unit idle, so regroup the elements."""
    height, width, depth = shape = operation.ofm.shape
    kind, window = operation.arithmetic[:2]
    only_rescales = kind is OperationKind.AVERAGE_POOL and window == Window()
    if not (kind in ELEMENTWISE or only_rescales) or depth >= FLATTENS_BELOW:
        return operation
    maps = [each for each in (operation.ofm, *operation.inputs) if each.shape != (1, 1, 1)]
    if not maps or not all(_has_unbroken_rows(each, shape) for each in maps):
        return operation
    run = width * depth
    if run % BRICK_DEPTH and all(not m.tiles and m.strides[0] == run * m.element_bytes for m in maps):
        height, run = 1, run * height
    regrouped = (height, 1, run) if run % BRICK_DEPTH else (height, run // BRICK_DEPTH, BRICK_DEPTH)
    if max(regrouped) > LONGEST_SIDE:
        return operation

    def flat(each: FeatureMap) -> FeatureMap:
        if each.shape == (1, 1, 1):
            return each
        tiles = each.tiles and each.tiles._replace(width=regrouped[1])
        strides = (each.strides[0], regrouped[2] * each.element_bytes, each.element_bytes)
        return each._replace(shape=regrouped, strides=strides, tiles=tiles)

    ifm2 = operation.ifm2 and flat(operation.ifm2)
    return operation._replace(ifm=flat(operation.ifm), ofm=flat(operation.ofm), ifm2=ifm2)


def _has_unbroken_rows(feature_map: FeatureMap, shape: Sequence[int]) -> bool:
    _, width, depth = feature_map.shape
    adjacent = width == 1 or feature_map.strides[1] == depth * feature_map.element_bytes
    one_column_of_tiles = not feature_map.tiles or feature_map.tiles.width >= width
    return feature_map.shape == shape and not feature_map.bricks and adjacent and one_column_of_tiles
