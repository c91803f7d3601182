"""Cases for the operators that move values without changing them."""

import math

import numpy as np

from npuviz.compiler import ops
from tests.compiler.ops.cases.draw import EVERY, USUAL, draws

NOT_INT16 = ("int8", "uint8", "float32", "int32")


@draws((ops.Concatenation, EVERY))
def concatenation(draw):
    shape = draw.shape(1, 5)
    axis = draw.axis(len(shape))
    parts = []
    for number in range(draw.randint(1, 4)):
        sizes = list(shape)
        sizes[axis] = draw.randint(1, 5)
        parts.append(draw.data(sizes, number > 0 and draw.chance(0.2), rescaled=draw.dtype == "uint8"))
    return ops.Concatenation(axis), parts


@draws((ops.Pack, EVERY))
def pack(draw):
    shape = draw.shape(0, 3)
    return ops.Pack(draw.axis(len(shape) + 1)), [draw.data(shape) for _ in range(draw.randint(1, 3))]


@draws((ops.Unpack, ops.Split, ops.SplitV, (*USUAL, "int32")))
def cut(draw):
    shape, count = list(draw.shape()), draw.randint(1, 3)
    axis, sizes = draw.axis(len(shape)), list(draw.sizes(count, 4))
    if draw.kind is ops.Unpack:
        return ops.Unpack(axis), [draw.data(shape)]
    if draw.kind is ops.Split:
        shape[axis] *= count
        return ops.Split(count), [draw.data(shape), draw.parameter(axis)]
    shape[axis] = sum(sizes)
    if draw.chance():
        sizes[draw.randrange(count)] = -1
    return ops.SplitV(count), [draw.data(shape), draw.parameter(sizes), draw.parameter(axis)]


@draws((ops.Slice, EVERY))
def box(draw):
    shape = draw.shape(1, 5)
    begin = [draw.randrange(size) for size in shape]
    sizes = [draw.pick(-1, draw.randint(1, size - start)) for size, start in zip(shape, begin, strict=True)]
    return ops.Slice(), [draw.data(shape), draw.parameter(begin, late=True), draw.parameter(sizes)]


@draws((ops.StridedSlice, EVERY))
def strided_slice(draw):
    shape = draw.shape()
    count = draw.pick(len(shape), draw.randint(1, len(shape)))
    steps = [draw.pick(1, 1, 1, 2, 3, -1, -2) for _ in range(count)]
    begin = [draw.axis(size) for size in shape[:count]]
    end = [start + step * draw.randint(1, 6) for start, step in zip(begin, steps, strict=True)]
    masks = {name: draw.pick(0, draw.getrandbits(count)) for name in ("begin_mask", "end_mask")}
    special = draw.pick(None, None, "shrink_axis_mask", "new_axis_mask", "ellipsis_mask")
    if special:
        position = draw.randrange(count)
        masks[special], steps[position] = 1 << position, 1
    parameters = [draw.parameter(begin, late=True), draw.parameter(end), draw.parameter(steps)]
    return ops.StridedSlice(**masks), [draw.data(shape), *parameters]


@draws((ops.Pad, ops.PadV2, ops.MirrorPad, EVERY))
def pad(draw):
    data = draw.data(draw.shape())
    op = ops.MirrorPad(draw.chance()) if draw.kind is ops.MirrorPad else draw.kind()
    widths = [[draw.pick(0, draw.randrange(size)) for _ in range(2)] for size in data.shape]
    fill = [draw.data((1,), constant=draw.chance(0.8))] if draw.kind is ops.PadV2 else []
    return op, [data, draw.parameter(widths, late=True), *fill]


@draws((ops.Transpose, EVERY))
def transpose(draw):
    data = draw.data(draw.shape(1, 5))
    return ops.Transpose(), [data, draw.parameter(draw.sample(range(data.rank), data.rank), late=True)]


@draws((ops.Reshape, ops.Squeeze, ops.ExpandDims, EVERY))
def reshape(draw):
    data = draw.data((*draw.shape(0, 2), 1, *draw.shape(0, 2)))
    if draw.kind is ops.Squeeze:
        return ops.Squeeze(draw.pick((), (data.shape.index(1),))), [data]
    if draw.kind is ops.ExpandDims:
        return ops.ExpandDims(), [data, draw.parameter(draw.axis(data.rank + 1))]
    shape = (-1, *draw.sample(data.shape, draw.randint(0, data.rank)))
    return (ops.Reshape(shape), [data]) if draw.chance() else (ops.Reshape(), [data, draw.parameter(shape)])


@draws((ops.DepthToSpace, ops.SpaceToDepth, NOT_INT16))
def blocks(draw):
    block, (batches, height, width, channels) = draw.randint(1, 3), draw.sizes(4, 3)
    deep, wide = (height, width, channels * block**2), (height * block, width * block, channels)
    return draw.kind(block), [draw.data((batches, *(deep if draw.kind is ops.DepthToSpace else wide)))]


@draws((ops.SpaceToBatchNd, ops.BatchToSpaceNd, EVERY))
def batches(draw):
    block = draw.sizes(draw.pick(1, 2, 2), 3)
    counts, borders = (
        [draw.randint(3, 5) for _ in block],
        [[draw.randrange(2), draw.randrange(2)] for _ in block],
    )
    if draw.kind is ops.SpaceToBatchNd:
        sizes = np.multiply(counts, block) - np.sum(borders, axis=1)
        shape = (draw.randint(1, 2), *sizes.tolist(), 3)
    else:
        shape = (draw.randint(1, 2) * math.prod(block), *counts, 3)
    return draw.kind(), [draw.data(shape), draw.parameter(block), draw.parameter(borders)]


@draws((ops.Gather, EVERY))
def gather(draw):
    data = draw.data(draw.shape(), constant=draw.chance(0.2))
    axis = draw.randrange(data.rank)
    shared = draw.pick(0, draw.randint(0, axis))
    indices = draw.numbers.integers(0, data.shape[axis], (*data.shape[:shared], *draw.shape(0, 2)))
    indices = indices.astype(draw.pick("int32", "int64"))
    op = ops.Gather(draw.pick(axis, axis - data.rank), shared)
    return op, [data, draw.tensor(indices, constant=not data.is_constant and draw.chance())]


@draws((ops.GatherNd, EVERY))
def gather_nd(draw):
    data = draw.data(draw.shape())
    sizes = data.shape[: draw.randint(1, data.rank)]
    return ops.GatherNd(), [
        data,
        draw.tensor(draw.numbers.integers(0, sizes, (*draw.shape(0, 2), len(sizes)))),
    ]


@draws((ops.TopKV2, EVERY))
def top_k(draw):
    return ops.TopKV2(), [draw.data((*draw.shape(0, 2), 60)), draw.parameter(draw.randint(1, 60))]


@draws((ops.Tile, EVERY))
def tile(draw):
    data = draw.data(draw.shape())
    return ops.Tile(), [data, draw.parameter(draw.sizes(data.rank, 3), late=True)]


@draws((ops.ReverseV2, EVERY))
def reverse(draw):
    data = draw.data(draw.shape())
    return ops.ReverseV2(), [data, draw.parameter([draw.axis(data.rank)])]


@draws((ops.BroadcastTo, EVERY))
def broadcast_to(draw):
    shape = draw.shape()
    data = draw.data([draw.pick(size, 1) for size in shape[draw.randrange(len(shape)) :]])
    return ops.BroadcastTo(), [data, draw.parameter(shape)]


@draws((ops.Fill, ("int8", "int16", "float32", "int32")))
def fill(draw):
    return ops.Fill(), [draw.parameter(draw.shape()), draw.data(())]


@draws((ops.ShapeOf, USUAL))
def shape_of(draw):
    draw.output_encoding = None
    return ops.ShapeOf(draw.pick("int32", "int64")), [draw.data(draw.shape())]
