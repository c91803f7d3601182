"""Operators, one family per file."""

from npuviz.compiler.ops.activation import (
    Gelu,
    HardSwish,
    LeakyRelu,
    Logistic,
    Prelu,
    Relu,
    Relu0To1,
    Relu6,
    ReluN1To1,
    Tanh,
)
from npuviz.compiler.ops.base import Activation, Inferred, Kernel, Op, Work
from npuviz.compiler.ops.conversion import Cast, Dequantize, Quantize
from npuviz.compiler.ops.convolution import Conv2D, DepthwiseConv2D, TransposeConv
from npuviz.compiler.ops.elementwise import (
    Add,
    Div,
    FloorDiv,
    Maximum,
    Minimum,
    Mul,
    Pow,
    SquaredDifference,
    Sub,
)
from npuviz.compiler.ops.gather import Gather, GatherNd
from npuviz.compiler.ops.joining import Concatenation, Pack
from npuviz.compiler.ops.lowered import Copy, Step
from npuviz.compiler.ops.matrix import BatchMatMul, FullyConnected
from npuviz.compiler.ops.normalisation import BatchNorm
from npuviz.compiler.ops.opaque import Opaque
from npuviz.compiler.ops.padding import MirrorPad, Pad, PadV2
from npuviz.compiler.ops.pointwise import Binary, Pointwise, Unary
from npuviz.compiler.ops.pooling import AveragePool2D, MaxPool2D
from npuviz.compiler.ops.rearrange import DepthToSpace, SpaceToDepth, Transpose
from npuviz.compiler.ops.recurrent import Lstm
from npuviz.compiler.ops.reduction import ArgMax, Mean, ReduceMax, ReduceMin, Reduction, Sum
from npuviz.compiler.ops.reshape import ExpandDims, Reshape, Squeeze
from npuviz.compiler.ops.resize import ResizeBilinear, ResizeNearest
from npuviz.compiler.ops.running import evaluate, initial_state, run_node, stripe_inputs
from npuviz.compiler.ops.slicing import Slice, Split, SplitV, Unpack
from npuviz.compiler.ops.softmax import Softmax
from npuviz.compiler.ops.strided_slice import StridedSlice
from npuviz.compiler.ops.unary import Abs, Exp, Log, Neg, Rsqrt, Sqrt, Square
from npuviz.compiler.ops.variables import AssignVariable, CallOnce, ReadVariable, VarHandle, bind_variables
from npuviz.compiler.ops.window import Padding, Pads, Windowed

__all__ = [
    "Abs",
    "Activation",
    "Add",
    "ArgMax",
    "AssignVariable",
    "AveragePool2D",
    "BatchMatMul",
    "BatchNorm",
    "Binary",
    "CallOnce",
    "Cast",
    "Concatenation",
    "Conv2D",
    "Copy",
    "DepthToSpace",
    "DepthwiseConv2D",
    "Dequantize",
    "Div",
    "Exp",
    "ExpandDims",
    "FloorDiv",
    "FullyConnected",
    "Gather",
    "GatherNd",
    "Gelu",
    "HardSwish",
    "Inferred",
    "Kernel",
    "LeakyRelu",
    "Log",
    "Logistic",
    "Lstm",
    "MaxPool2D",
    "Maximum",
    "Mean",
    "Minimum",
    "MirrorPad",
    "Mul",
    "Neg",
    "Op",
    "Opaque",
    "Pack",
    "Pad",
    "PadV2",
    "Padding",
    "Pads",
    "Pointwise",
    "Pow",
    "Prelu",
    "Quantize",
    "ReadVariable",
    "ReduceMax",
    "ReduceMin",
    "Reduction",
    "Relu",
    "Relu0To1",
    "Relu6",
    "ReluN1To1",
    "Reshape",
    "ResizeBilinear",
    "ResizeNearest",
    "Rsqrt",
    "Slice",
    "Softmax",
    "SpaceToDepth",
    "Split",
    "SplitV",
    "Sqrt",
    "Square",
    "SquaredDifference",
    "Squeeze",
    "Step",
    "StridedSlice",
    "Sub",
    "Sum",
    "Tanh",
    "Transpose",
    "TransposeConv",
    "Unary",
    "Unpack",
    "VarHandle",
    "Windowed",
    "Work",
    "bind_variables",
    "evaluate",
    "initial_state",
    "run_node",
    "stripe_inputs",
]
