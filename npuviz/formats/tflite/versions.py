"""The version that an operator must declare. A runtime refuses one that is newer than its kernel."""

from npuviz.compiler import ops
from npuviz.compiler.ir import Node

# The version that TensorFlow's converter declares for int8 data, and for int16. Any other operator has 1.
_INTEGER_VERSIONS: dict[tuple[int, int], tuple[type[ops.Op], ...]] = {
    (1, 2): (ops.LeakyRelu, ops.Quantize),
    (1, 3): (ops.GatherNd,),
    (2, 1): (
        *(ops.Add, ops.Sub, ops.SquaredDifference, ops.Greater, ops.LessEqual, ops.Gelu, ops.LogSoftmax),
        *(ops.ArgMax, ops.ArgMin, ops.Sum, ops.L2Normalization, ops.TransposeConv),
        *(ops.SpaceToDepth, ops.DepthToSpace, ops.SplitV, ops.StridedSlice),
    ),
    (2, 2): (ops.Exp, ops.Log, ops.Sqrt, ops.FloorMod, ops.ReduceProd),
    (2, 3): (
        *(ops.Abs, ops.AveragePool2D, ops.MaxPool2D, ops.BatchMatMul, ops.Concatenation, ops.Dequantize),
        *(ops.Logistic, ops.Tanh, ops.Softmax, ops.Mean, ops.ReduceMax, ops.ReduceMin, ops.Rsqrt),
        *(ops.Pack, ops.Pad, ops.PadV2, ops.MirrorPad, ops.Relu, ops.Relu6),
        *(ops.Less, ops.GreaterEqual, ops.TopKV2),
    ),
    (2, 4): (
        *(ops.Mul, ops.Maximum, ops.Minimum, ops.NotEqual, ops.Gather, ops.Slice, ops.Split, ops.Unpack),
        *(ops.ResizeBilinear, ops.ResizeNearest, ops.SpaceToBatchNd, ops.BatchToSpaceNd),
    ),
    (2, 5): (ops.Equal, ops.Transpose),
    (3, 1): (ops.Cast, ops.ReverseV2, ops.Svdf, ops.Tile),
    (3, 3): (ops.BroadcastTo, ops.Fill, ops.FloorDiv),
    (3, 4): (ops.Conv2D,),
    (3, 5): (ops.DepthwiseConv2D,),
    (4, 7): (ops.FullyConnected,),
}
_BY_OPERATOR = {op: versions for versions, group in _INTEGER_VERSIONS.items() for op in group}


def operator_version(node: Node) -> int:
    int8, int16 = _BY_OPERATOR.get(type(node.op), (1, 1))
    data = node.output if isinstance(node.op, ops.Quantize | ops.Fill) else node.optional_input(0)
    for_type = {"int8": int8, "int16": int16}.get(data.dtype, 1) if data else 1
    return max(for_type, _for_features(node))


def _for_features(node: Node) -> int:
    match node.op:
        case ops.Add(shift_int16=False) if node.output.dtype == "int16":
            return 3
        case ops.Sub(shift_int16=False) if node.output.dtype == "int16":
            return 5
        case ops.Cast(dtype="int8"):
            return 3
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
        case ops.StridedSlice(offset=True):
            return 8
        case ops.StridedSlice() if node.op.ellipsis_mask or node.op.new_axis_mask:
            return 6
    return 1
