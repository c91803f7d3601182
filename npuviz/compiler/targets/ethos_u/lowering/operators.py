"""Which lowering each operator takes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from npuviz.compiler.ops.lowered import PointwiseTabled, Tabled
from npuviz.compiler.ops.reads import has_constant_parameters
from npuviz.compiler.targets.ethos_u.lowering import activations, convolution, elementwise, matrix, reductions
from npuviz.compiler.targets.ethos_u.lowering.lstm import lstm
from npuviz.compiler.targets.ethos_u.lowering.moves import MOVERS
from npuviz.compiler.targets.ethos_u.lowering.primitives import HardwareOp, LookupTable, Unwritable
from npuviz.compiler.targets.ethos_u.lowering.resize import resize
from npuviz.compiler.targets.ethos_u.lowering.softmax import softmax
from npuviz.compiler.targets.ethos_u.lowering.tables import rising_values
from npuviz.compiler.targets.lowering.common import COMMON, Lowering, keep

TABLED = (ops.Elu, ops.Exp, ops.Gelu, ops.HardSwish, ops.Log, ops.Logistic, ops.Rsqrt, ops.Tanh)

_SHARED: dict[type, Lowering] = {
    **COMMON,
    ops.Softmax: softmax,
    ops.Mean: reductions.mean_or_sum,
    ops.Lstm: lstm,
    ops.SquaredDifference: elementwise.squared_difference,
}
U85: dict[type, Lowering] = {**_SHARED, ops.ArgMax: reductions.arg_max_on_u85}
"""It has a command for every other operator, so those stay as they are."""


def _with_table(node: Node) -> list[Node]:
    """The head's last operation writes the tail's output, through the table."""
    head = node.op.head
    inner = replace(head.output, name=node.output.name)
    nodes = list(hardware_nodes(replace(node, op=head.op, outputs=(inner,))))
    last = max(index for index, each in enumerate(nodes) if not each.op.only_reshapes)
    op = nodes[last].op
    if not isinstance(op, HardwareOp) or op.lookup:
        raise Unwritable(f"{head.type} cannot look up a table too.")
    lookup = LookupTable(256, partial(node.op.looked_up, rising_values(inner)))
    name = node.type if op.name == head.type else op.name
    op = replace(op, name=name, arithmetic=op.arithmetic._replace(table=0), lookup=lookup)
    nodes[last] = replace(nodes[last], op=op)
    return [each.substituted({inner: node.output}) for each in nodes]


U55: dict[type, Lowering] = {
    **dict.fromkeys((Tabled, PointwiseTabled), _with_table),
    **dict.fromkeys(MOVERS, keep),
    **_SHARED,
    **dict.fromkeys((ops.Conv2D, ops.DepthwiseConv2D), convolution.convolution),
    **dict.fromkeys((ops.AveragePool2D, ops.MaxPool2D), convolution.pool),
    **dict.fromkeys((ops.Add, ops.Sub), elementwise.add_or_subtract),
    **dict.fromkeys((ops.Minimum, ops.Maximum), elementwise.minimum_or_maximum),
    **dict.fromkeys((ops.Quantize, ops.Relu, ops.Relu6, ops.ReluN1To1, ops.Relu0To1), activations.requantise),
    **dict.fromkeys(TABLED, activations.look_up),
    **dict.fromkeys((ops.ReduceMax, ops.ReduceMin), reductions.extreme),
    **dict.fromkeys((ops.ResizeBilinear, ops.ResizeNearest), resize),
    ops.TransposeConv: convolution.transposed_convolution,
    ops.FullyConnected: matrix.fully_connected,
    ops.BatchMatMul: matrix.batch_matmul,
    ops.Mul: elementwise.multiply,
    ops.Abs: activations.absolute,
    ops.Neg: activations.negate,
    ops.LeakyRelu: activations.leaky_relu,
    ops.Prelu: activations.prelu,
    ops.Concatenation: activations.concatenation,
    ops.Sum: reductions.mean_or_sum,
    ops.ArgMax: reductions.arg_max,
}


def hardware_nodes(node: Node) -> Sequence[Node]:
    """For a U55 or U65. Raises `Unwritable`."""
    if node.op.only_reshapes:
        return [node]
    if type(node.op) not in U55:
        raise Unwritable(f"npuviz has no lowering for {node.type}.")
    is_movement = isinstance(node.op, ops.base.Movement)
    if is_movement and not has_constant_parameters(node):
        raise Unwritable("Its parameters are computed at run time.")
    if any(tensor.size == 0 for tensor in (*(() if is_movement else node.runtime_inputs), *node.outputs)):
        raise Unwritable("It has an empty tensor.")
    return U55[type(node.op)](node)
