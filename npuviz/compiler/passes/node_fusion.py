"""Fuses padding, batch norm and activations into the operator beside them."""

from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.passes.batch_norm import fold_batch_norm
from npuviz.compiler.passes.pairs import merge_pairs
from npuviz.compiler.passes.records import Outcome
from npuviz.compiler.passes.storage import same_encoding
from npuviz.compiler.passes.table_fusion import table_fusion
from npuviz.compiler.passes.validator import Validator

_CLAMPS = (ops.Relu, ops.Relu6, ops.ReluN1To1)


def node_fusion(graph: Graph, validator: Validator) -> Outcome:
    names = Names(graph.tensors)

    def fuse(producer: Node, reader: Node) -> Node | None:
        fused = (
            _fuse_pad(producer, reader)
            or _fuse_activation(producer, reader)
            or fold_batch_norm(producer, reader, names)
        )
        return fused if fused and validator.accepts(fused) else None

    graph, merged = merge_pairs(graph, fuse)
    graph, tabled = table_fusion(graph, validator)
    return graph, [*merged, *tabled]


def _fuse_pad(pad: Node, convolution: Node) -> Node | None:
    if not (isinstance(convolution.op, ops.Conv2D | ops.DepthwiseConv2D) and _pads_with_zeros(pad)):
        return None
    batch, rows, columns, channels = pad.input(1).values.tolist()
    added = (*rows, *columns)
    if any(batch + channels) or min(added) < 0:
        return None
    own = convolution.op.pads(convolution)
    pads = ops.Pads(*(before + extra for before, extra in zip(own, added, strict=True)))
    return replace(
        convolution,
        op=replace(convolution.op, padding=pads),
        inputs=(pad.input(), *convolution.inputs[1:]),
        sources=convolution.sources + pad.sources,
    )


def _pads_with_zeros(node: Node) -> bool:
    if not isinstance(node.op, ops.Pad | ops.PadV2):
        return False
    data, paddings, fill = node.input(), node.input(1), node.optional_input(2)
    if not (paddings.is_constant and paddings.shape == (4, 2) and same_encoding(data, node.output)):
        return False
    zero = data.quantisation.zero_point if data.quantisation else 0
    return fill is None or (fill.is_constant and bool((fill.values == zero).all()))


def _fuse_activation(producer: Node, clamp: Node) -> Node | None:
    if not (isinstance(clamp.op, _CLAMPS) and getattr(producer.op, "activation", None) == "NONE"):
        return None
    # LiteRT refuses an activation on a concatenation, and an LSTM's acts inside its cell.
    if isinstance(producer.op, ops.Concatenation | ops.Lstm):
        return None
    # With another quantisation the pair would round twice, and the fused node once.
    if not same_encoding(producer.output, clamp.output):
        return None
    return replace(
        producer,
        op=replace(producer.op, activation=clamp.type),
        outputs=clamp.outputs,
        sources=producer.sources + clamp.sources,
    )
