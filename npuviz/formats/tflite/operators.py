"""How each operator's options and ports appear in a file. Reading and writing share this one table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, NamedTuple

from npuviz.compiler import ops
from npuviz.compiler.ir import Node, Tensor
from npuviz.errors import NpuvizError
from npuviz.formats.flatbuffer import FlatTable
from npuviz.formats.tflite.schema import TYPE_CODES
from npuviz.frozen import frozen

TEXT, INTEGERS = "text", "integers"


class Option(NamedTuple):
    """A field of an options table. `slots` has two entries for a (height, width) pair."""

    slots: tuple[int, ...]
    code: str
    """A `struct` code, `TEXT` or `INTEGERS`."""
    default: Any = 0
    meanings: Mapping[int, Any] | None = None

    def read(self, table: FlatTable | None) -> Any:
        values = tuple(self._read_slot(table, slot) for slot in self.slots)
        return values if len(values) > 1 else values[0]

    def _read_slot(self, table: FlatTable | None, slot: int) -> Any:
        if self.code == TEXT:
            return table.text(slot) if table else ""
        if self.code == INTEGERS:
            return table.numbers(slot) if table and table.has(slot) else self.default
        value = table.scalar(slot, self.code, self.default) if table else self.default
        if self.meanings is None:
            return value
        if value not in self.meanings:
            raise NpuvizError(f"One of its options has the unknown value {value}.")
        return self.meanings[value]

    def stored(self, value: Any) -> list[tuple[int, Any]]:
        """Each slot with the value that it holds in a file."""
        if self.meanings is not None:
            value = next(code for code, meaning in self.meanings.items() if meaning == value)
        return list(zip(self.slots, value if len(self.slots) > 1 else [value], strict=True))


@frozen
class Encoding:
    op: type[ops.Op]
    table: str = "NONE"
    options: Mapping[str, Option] = field(default_factory=dict)
    """By the name of the operator's field."""
    ports: tuple[int, ...] | None = None
    """For each of the file's inputs, its port in the IR; None where the two agree."""
    derived: Mapping[Option, Callable[[Node], Any]] = field(default_factory=dict)
    """Options that only repeat what the node's tensors say."""

    def from_file_order(self, inputs: Sequence[Tensor | None]) -> tuple[Tensor | None, ...]:
        if self.ports is None:
            return tuple(inputs)
        if len(inputs) > len(self.ports):
            raise NpuvizError(f"It has {len(inputs)} inputs, and takes at most {len(self.ports)}.")
        by_port = dict(zip(self.ports, inputs, strict=False))
        return tuple(by_port.get(port) for port in range(len(self.ports)))

    def to_file_order(self, node: Node) -> tuple[Tensor | None, ...]:
        if self.ports is None:
            return node.inputs
        inputs = tuple(node.optional_input(port) for port in self.ports)
        return inputs[:-1] if inputs[-1] is None else inputs


def _integer(*slots: int, default: int = 0) -> Option:
    return Option(slots, "i", default)


def _flag(slot: int) -> Option:
    return Option((slot,), "?", False)


def _real(slot: int) -> Option:
    return Option((slot,), "f", 0.0)


def _choice(slot: int, *meanings: Any) -> Option:
    return Option((slot,), "b", 0, dict(enumerate(meanings)))


def _activation(slot: int) -> Option:
    return _choice(slot, "NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT")


_WINDOW = {"padding": _choice(0, "SAME", "VALID"), "stride": _integer(2, 1)}
_POOL = {**_WINDOW, "window": _integer(4, 3), "activation": _activation(5)}
_FUSED = {"activation": _activation(0)}
_ADDITIVE = {**_FUSED, "shift_int16": Option((1,), "?", True)}
_REDUCER = {"keep_dims": _flag(0)}
_OUTPUT_TYPE = {Option((0,), "b"): lambda node: TYPE_CODES[node.output.dtype]}
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
_WITHOUT_OPTIONS: tuple[type[ops.Op], ...] = (
    *(ops.Relu, ops.Relu6, ops.ReluN1To1, ops.Relu0To1, ops.Logistic, ops.Tanh, ops.HardSwish, ops.Prelu),
    *(ops.Abs, ops.Neg, ops.Exp, ops.Log, ops.Sqrt, ops.Rsqrt, ops.Square),
    *(ops.Maximum, ops.Minimum, ops.FloorDiv, ops.SquaredDifference, ops.Pow),
    *(ops.Quantize, ops.Dequantize, ops.Cast, ops.Pad, ops.PadV2, ops.Transpose, ops.Slice),
    *(ops.ExpandDims, ops.GatherNd, ops.ReadVariable, ops.AssignVariable),
    *(ops.Elu, ops.Floor, ops.Ceil, ops.Round, ops.Sign, ops.Sin, ops.Cos, ops.FloorMod, ops.AddN),
    *(ops.Equal, ops.NotEqual, ops.Less, ops.LessEqual, ops.Greater, ops.GreaterEqual),
    *(ops.LogicalAnd, ops.LogicalOr, ops.LogicalNot, ops.Select, ops.SelectV2, ops.LogSoftmax, ops.TopKV2),
    *(ops.Tile, ops.ReverseV2, ops.BroadcastTo, ops.Fill, ops.SpaceToBatchNd, ops.BatchToSpaceNd),
)

_ENCODINGS = (
    Encoding(
        ops.Conv2D,
        "Conv2DOptions",
        {**_WINDOW, "activation": _activation(3), "dilation": _integer(5, 4, default=1)},
    ),
    Encoding(
        ops.DepthwiseConv2D,
        "DepthwiseConv2DOptions",
        {**_WINDOW, "activation": _activation(4), "dilation": _integer(6, 5, default=1)},
        derived={_integer(3): lambda node: node.output.shape[-1] // node.input().shape[-1]},
    ),
    Encoding(
        ops.TransposeConv,
        "TransposeConvOptions",
        {**_WINDOW, "activation": _activation(3)},
        ports=(3, 1, 0, 2),
    ),
    Encoding(ops.MaxPool2D, "Pool2DOptions", _POOL),
    Encoding(ops.AveragePool2D, "Pool2DOptions", _POOL),
    Encoding(
        ops.FullyConnected,
        "FullyConnectedOptions",
        {
            **_FUSED,
            "shuffled_weights": _choice(1, False, True),
            "keep_dims": _flag(2),
            "asymmetric_inputs": _flag(3),
        },
    ),
    Encoding(
        ops.BatchMatMul,
        "BatchMatMulOptions",
        {"transpose_left": _flag(0), "transpose_right": _flag(1), "asymmetric_inputs": _flag(2)},
    ),
    Encoding(ops.Add, "AddOptions", _ADDITIVE),
    Encoding(ops.Sub, "SubOptions", _ADDITIVE),
    Encoding(ops.Mul, "MulOptions", _FUSED),
    Encoding(ops.Div, "DivOptions", _FUSED),
    Encoding(ops.LeakyRelu, "LeakyReluOptions", {"alpha": _real(0)}),
    Encoding(ops.Gelu, "GeluOptions", {"approximate": _flag(0)}),
    Encoding(ops.Softmax, "SoftmaxOptions", {"beta": _real(0)}),
    Encoding(ops.Mean, "ReducerOptions", _REDUCER),
    Encoding(ops.Sum, "ReducerOptions", _REDUCER),
    Encoding(ops.ReduceMax, "ReducerOptions", _REDUCER),
    Encoding(ops.ReduceMin, "ReducerOptions", _REDUCER),
    *(Encoding(op, "ReducerOptions", _REDUCER) for op in (ops.ReduceProd, ops.ReduceAny, ops.ReduceAll)),
    Encoding(ops.ArgMax, "ArgMaxOptions", derived=_OUTPUT_TYPE),
    Encoding(ops.ArgMin, "ArgMinOptions", derived=_OUTPUT_TYPE),
    Encoding(ops.ShapeOf, "ShapeOptions", derived=_OUTPUT_TYPE),
    Encoding(ops.L2Normalization, "L2NormOptions"),
    Encoding(
        ops.LocalResponseNormalization,
        "LocalResponseNormalizationOptions",
        {"radius": _integer(0), "bias": _real(1), "alpha": _real(2), "beta": _real(3)},
    ),
    Encoding(ops.Concatenation, "ConcatenationOptions", {"axis": _integer(0), "activation": _activation(1)}),
    Encoding(
        ops.Pack, "PackOptions", {"axis": _integer(1)}, derived={_integer(0): lambda node: len(node.inputs)}
    ),
    Encoding(
        ops.Unpack,
        "UnpackOptions",
        {"axis": _integer(1)},
        derived={_integer(0): lambda node: len(node.outputs)},
    ),
    Encoding(ops.Split, "SplitOptions", {"count": _integer(0)}, ports=(1, 0)),
    Encoding(ops.SplitV, "SplitVOptions", {"count": _integer(0)}),
    Encoding(
        ops.StridedSlice,
        "StridedSliceOptions",
        {**{mask: _integer(slot) for slot, mask in enumerate(_MASKS)}, "offset": _flag(5)},
    ),
    Encoding(ops.Gather, "GatherOptions", {"axis": _integer(0), "batch_dims": _integer(1)}),
    Encoding(ops.MirrorPad, "MirrorPadOptions", {"symmetric": _choice(0, False, True)}),
    Encoding(ops.Reshape, "ReshapeOptions", {"shape": Option((0,), INTEGERS, None)}),
    Encoding(ops.Squeeze, "SqueezeOptions", {"axes": Option((0,), INTEGERS, ())}),
    Encoding(ops.DepthToSpace, "DepthToSpaceOptions", {"block": _integer(0)}),
    Encoding(ops.SpaceToDepth, "SpaceToDepthOptions", {"block": _integer(0)}),
    Encoding(
        ops.ResizeBilinear,
        "ResizeBilinearOptions",
        {"align_corners": _flag(2), "half_pixel_centers": _flag(3)},
    ),
    Encoding(
        ops.ResizeNearest,
        "ResizeNearestNeighborOptions",
        {"align_corners": _flag(0), "half_pixel_centers": _flag(1)},
    ),
    Encoding(
        ops.Lstm,
        "UnidirectionalSequenceLSTMOptions",
        {
            **_FUSED,
            "cell_clip": _real(1),
            "projection_clip": _real(2),
            "time_major": _flag(3),
            "asymmetric_inputs": _flag(4),
        },
    ),
    Encoding(
        ops.Svdf,
        "SVDFOptions",
        {"rank": _integer(0), "activation": _activation(1), "asymmetric_inputs": _flag(2)},
    ),
    Encoding(
        ops.VarHandle,
        "VarHandleOptions",
        {"container": Option((0,), TEXT), "shared_name": Option((1,), TEXT)},
    ),
    Encoding(ops.CallOnce, "CallOnceOptions", {"subgraph": _integer(0)}),
    *(Encoding(op) for op in _WITHOUT_OPTIONS),
)
ENCODINGS = {encoding.op.TYPE: encoding for encoding in _ENCODINGS}
