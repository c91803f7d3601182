"""The version that an operator must declare. A runtime refuses one that is newer than its kernel."""

from npuviz.compiler import ops
from npuviz.compiler.ir import Node

# The version in which each operator gained int8, and then int16.
_INTEGER_VERSIONS: dict[tuple[int, int], tuple[type[ops.Op], ...]] = {
    (1, 2): (ops.LeakyRelu, ops.Quantize),
    (2, 2): (ops.ArgMax, ops.Exp, ops.Gelu, ops.Log, ops.SpaceToDepth, ops.DepthToSpace, ops.Sum),
    (2, 3): (
        *(ops.Abs, ops.AveragePool2D, ops.MaxPool2D, ops.BatchMatMul, ops.Concatenation, ops.Dequantize),
        *(ops.Logistic, ops.Tanh, ops.Softmax, ops.Mean, ops.ReduceMax, ops.ReduceMin, ops.Rsqrt),
        *(ops.Pack, ops.Pad, ops.PadV2, ops.MirrorPad, ops.Relu, ops.Relu6, ops.SplitV),
    ),
    (2, 4): (
        *(ops.Add, ops.Mul, ops.Maximum, ops.Minimum, ops.Gather, ops.Slice, ops.Split, ops.Unpack),
        *(ops.ResizeBilinear, ops.ResizeNearest),
    ),
    (2, 5): (ops.Sub, ops.Transpose, ops.StridedSlice, ops.TransposeConv),
    (3, 4): (ops.Conv2D,),
    (3, 5): (ops.DepthwiseConv2D,),
    (4, 7): (ops.FullyConnected,),
}
_BY_OPERATOR = {op: versions for versions, group in _INTEGER_VERSIONS.items() for op in group}


def operator_version(node: Node) -> int:
    int8, int16 = _BY_OPERATOR.get(type(node.op), (1, 1))
    data = node.optional_input(0)
    for_type = {"int8": int8, "int16": int16}.get(data.dtype, 1) if data else 1
    return max(for_type, _for_features(node))


def _for_features(node: Node) -> int:
    match node.op:
        case ops.Conv2D() if node.op.groups(node) > 1:
            return 6
        case ops.BroadcastTo():
            return 2
        case ops.DepthwiseConv2D() if node.op.dilation != (1, 1):
            return 2
        case ops.FullyConnected() if node.optional_input(2) is None:
            return 6
        case ops.FullyConnected(keep_dims=True):
            return 5
        case ops.TransposeConv() if node.op.activation != "NONE":
            return 4
        case ops.TransposeConv() if node.optional_input(2):
            return 3
        case ops.ResizeBilinear(half_pixel_centers=True):
            return 3
        case ops.ResizeNearest() if node.op.half_pixel_centers or node.op.align_corners:
            return 3
    return 1
