"""Removes what only ONNX's way of writing a model needs."""

from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Graph, Layout, Node, Tensor
from npuviz.compiler.passes.pairs import merge_pairs
from npuviz.formats.onnx.emitter import compacted
from npuviz.formats.onnx.values import NHWC, inverse, permuted


def without_unused(graph: Graph) -> Graph:
    needed, nodes = set(graph.outputs), []
    for node in reversed(graph.nodes):
        if not needed.isdisjoint(node.outputs):
            needed.update(node.runtime_inputs)
            nodes.append(node)
    return replace(graph, nodes=tuple(reversed(nodes)))


def with_biases(graph: Graph, names: Names) -> Graph:
    """MatMul has no bias, so exporters add it afterwards."""

    def merged(layer: Node, add: Node) -> Node | None:
        if not (layer.op.weight_ports and isinstance(add.op, ops.Add) and layer.optional_input(2) is None):
            return None
        bias, channels = add.input(1), layer.output.shape[-1]
        is_bias = bias.is_constant and bias.size == channels and bias.shape[-1:] == (channels,)
        if not is_bias or add.output.shape != layer.output.shape:
            return None
        name = names.fresh(f"{bias.name}/bias")
        bias = replace(bias, name=name, shape=(channels,), data=bias.values.ravel(), origin=None)
        return replace(layer, inputs=(*layer.inputs[:2], bias, *layer.inputs[3:]), outputs=add.outputs)

    return merge_pairs(graph, merged)[0]


def without_flattening_transposes(graph: Graph, names: Names) -> Graph:
    """An image that is put back in NCHW only to be flattened stays NHWC, and the weights move instead."""
    replaced: dict[Node, Node] = {}
    for layer in graph.nodes:
        if not (isinstance(layer.op, ops.FullyConnected) and layer.input(1).is_constant):
            continue
        flatten = _sole_producer(graph, layer.input(), ops.Reshape)
        transpose = flatten and _sole_producer(graph, flatten.input(), ops.Transpose)
        if not (flatten and transpose):
            continue
        weights, order = layer.input(1), tuple(transpose.input(1).values.tolist())
        if weights.shape[1] != transpose.output.size // transpose.output.shape[0] or order[0] != 0:
            continue
        columns = weights.values.reshape(-1, *transpose.output.shape[1:]).transpose(inverse(order))
        data = compacted(columns).reshape(weights.shape)
        moved = replace(weights, name=names.fresh(f"{weights.name}/arranged"), data=data)
        replaced[flatten] = replace(flatten, inputs=(transpose.input(), *flatten.inputs[1:]))
        replaced[layer] = replace(layer, inputs=(layer.input(), moved, *layer.inputs[2:]))
    return replace(graph, nodes=tuple(replaced.get(node, node) for node in graph.nodes))


def _sole_producer(graph: Graph, tensor: Tensor, kind: type[ops.Op]) -> Node | None:
    port = graph.producer(tensor)
    is_private = len(graph.consumers(tensor)) == 1 and tensor not in graph.outputs
    return port.node if port and is_private and isinstance(port.node.op, kind) else None


def with_input_layouts(graph: Graph) -> Graph:
    """Marks the inputs that are NCHW images, which the file does not say."""
    images = [tensor for tensor in graph.inputs if tensor.rank == 4 and _becomes_nhwc(graph, tensor)]
    return graph.substituted({tensor: replace(tensor, layout=Layout.NCHW) for tensor in images})


def _becomes_nhwc(graph: Graph, tensor: Tensor) -> bool:
    while tensor.rank == 4 and (readers := graph.consumers(tensor)):
        node = readers[0].node
        if isinstance(node.op, ops.Transpose):
            return tuple(node.input(1).values.tolist()) == NHWC
        if node.op.only_reshapes or isinstance(node.op, ops.Windowed):
            return node.op.only_reshapes and node.output.shape == permuted(tensor.shape, NHWC)
        tensor = node.output
    return False
