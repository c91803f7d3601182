"""Models as Keras exports them with an open batch size: layers take their sizes from SHAPE operators."""

from dataclasses import replace

import numpy as np

import npuviz as nv
from npuviz.compiler import ops
from tests.single_operators import constant, integers, node


def _batch_and_fixed_sizes(layer):
    shape = node(ops.ShapeOf(), layer.input())
    batch = node(ops.StridedSlice(shrink_axis_mask=1), shape.output, integers(0), integers(1), integers(1))
    rest = [constant((), "int32", size) for size in layer.output.shape[1:]]
    return [shape, batch, node(ops.Pack(), batch.output, *rest)]


def _scaled_height_and_width(layer):
    shape = node(ops.ShapeOf(), layer.input())
    sides = node(ops.StridedSlice(), shape.output, integers(1), integers(3), integers(1))
    factors = np.array(layer.output.shape[1:3]) // layer.input().shape[1:3]
    return [shape, sides, node(ops.Mul(), sides.output, integers(*factors))]


_IDIOMS = {
    "RESHAPE": (1, _batch_and_fixed_sizes),
    "TRANSPOSE_CONV": (3, _batch_and_fixed_sizes),
    "RESIZE_BILINEAR": (1, _scaled_height_and_width),
    "RESIZE_NEAREST_NEIGHBOR": (1, _scaled_height_and_width),
}
KINDS = tuple(_IDIOMS)


def with_computed_sizes(model):
    """The same model, with three operators before each layer that has a size."""
    graph, nodes = nv.load(model.to_bytes()).graph, []
    for layer in graph.nodes:
        if layer.type in _IDIOMS:
            port, idiom = _IDIOMS[layer.type]
            nodes += idiom(layer)
            layer = replace(layer, inputs=(*layer.inputs[:port], nodes[-1].output))
        nodes.append(layer)
    return nv.load(nv.Model(replace(graph, nodes=tuple(nodes)).renumbered()).to_bytes())


def between_convolutions(kind):
    """A convolution, a layer of this type with computed sizes, and another convolution."""
    b = nv.GraphBuilder()
    x = b.conv2d(b.input((1, 16, 16, 3)), 8, 3)
    if kind == "RESHAPE":
        x = b.reshape(x, (1, 8, 32, 8))
    elif kind == "TRANSPOSE_CONV":
        x = b.transpose_conv2d(x, 8, 2, stride=2)
    else:
        x = b.apply(kind, x, [32, 32])
    return with_computed_sizes(b.build(b.conv2d(x, 4, 3)))
