"""Which operators take an Ethos-U more than one command."""

from collections.abc import Sequence
from functools import partial

from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from npuviz.compiler.targets.ethos_u.lowering.lstm import lstm
from npuviz.compiler.targets.ethos_u.lowering.pointwise import leaky_relu, prelu, squared_difference
from npuviz.compiler.targets.ethos_u.lowering.reductions import arg_max, mean
from npuviz.compiler.targets.ethos_u.lowering.resize import resize
from npuviz.compiler.targets.ethos_u.lowering.softmax import softmax
from npuviz.compiler.targets.lowering.common import COMMON, Lowering, lower_by_type

_U85: dict[type, Lowering] = {
    **COMMON,
    ops.Softmax: softmax,
    ops.Mean: mean,
    ops.ArgMax: partial(arg_max, has_command=True),
    ops.Lstm: lstm,
    ops.SquaredDifference: squared_difference,
}
# The U85 has a command for each of these.
_U55: dict[type, Lowering] = {
    **_U85,
    ops.ArgMax: partial(arg_max, has_command=False),
    ops.ResizeBilinear: resize,
    ops.ResizeNearest: resize,
    ops.Prelu: prelu,
    ops.LeakyRelu: leaky_relu,
}


def lower_for_u55(node: Node) -> Sequence[Node]:
    """The U65 has the same commands."""
    return lower_by_type(_U55, node)


def lower_for_u85(node: Node) -> Sequence[Node]:
    return lower_by_type(_U85, node)
