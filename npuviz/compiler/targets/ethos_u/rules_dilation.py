"""A dilated convolution as TensorFlow spells it out: SPACE_TO_BATCH_ND, convolution, BATCH_TO_SPACE_ND."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.targets import measures
from npuviz.compiler.targets.operator_types import RESHAPES
from npuviz.compiler.targets.rules import RuleSet
from npuviz.compiler.targets.ruling import Ruling

_MERGED = Ruling(
    warnings=(
        "Vela merges it into one dilated convolution with its neighbours. npuviz plans them apart, and "
        "cannot time SPACE_TO_BATCH_ND or BATCH_TO_SPACE_ND.",
    )
)


class DilatingRuleSet(RuleSet):
    """Accepts the three operators together when it accepts the dilated convolution that they amount to."""

    def judge_graph(self, graph: Graph) -> dict[Node, Ruling]:
        rulings = super().judge_graph(graph)
        for scatter, convolution, gather in _spelt_out_dilations(graph):
            merged = _merged(scatter, convolution, gather)
            if merged and self.judge(merged).supported:
                rulings.update(dict.fromkeys((scatter, convolution, gather), _MERGED))
        return rulings


def _spelt_out_dilations(graph: Graph) -> Iterator[tuple[Node, Node, Node]]:
    def only_reader(node: Node) -> Node | None:
        readers = graph.consumers(node.output) if len(node.outputs) == 1 else ()
        return readers[0].node if len(readers) == 1 and readers[0].port == 0 else None

    for scatter in graph.nodes:
        if scatter.type == "SPACE_TO_BATCH_ND":
            convolution = _past_a_reshape(scatter, only_reader)
            if convolution and isinstance(convolution.op, ops.Conv2D | ops.DepthwiseConv2D):
                gather = _past_a_reshape(convolution, only_reader)
                if gather and gather.type == "BATCH_TO_SPACE_ND" and gather.outputs:
                    yield scatter, convolution, gather


def _past_a_reshape(node: Node, following: Callable[[Node], Node | None]) -> Node | None:
    """A one-dimensional convolution has an axis of length 1 added before it and removed after it."""
    after = following(node)
    if after is None or after.type not in RESHAPES or not after.outputs:
        return after
    sides = [[side for side in tensor.shape if side != 1] for tensor in (node.output, after.output)]
    return following(after) if sides[0] == sides[1] else None


def _merged(scatter: Node, convolution: Node, gather: Node) -> Node | None:
    block = measures.integers(scatter, 1)
    # Vela looks for the pattern after it has made a fused activation an operator, which then breaks it.
    if not block or convolution.op.activation != "NONE":
        return None
    data, output = (replace(end, shape=measures.nhwc(end.shape)) for end in (scatter.input(), gather.output))
    op = replace(convolution.op, dilation=(block[0], block[-1]), padding="SAME")
    return Node(op, (data, *convolution.inputs[1:]), (output,))
