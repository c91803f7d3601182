"""Which operators TFLite Micro has a kernel for, and what each kernel accepts.

It follows the release of October 2026. The tests try the operators and types in the real interpreter.
"""

import json
from collections.abc import Iterator

from npuviz.compiler.ir import Node
from npuviz.compiler.ops import Concatenation, Lstm, Opaque, StridedSlice

_FLOAT = ("float32",)
_INT8 = (*_FLOAT, "int8")
_INT16 = (*_INT8, "int16")
_INT32 = (*_INT16, "int32")
_INT64 = (*_INT32, "int64")
_ORDERED = (*_INT8, "int32", "int64")
_ANY = ()

# The types that each kernel takes for its data.
_TYPES: dict[str, tuple[str, ...]] = {
    kind: types
    for kinds, types in {
        "CEIL COS EXP FLOOR FLOOR_DIV FLOOR_MOD L2_POOL_2D LOG NEG ROUND SIN SQRT SQUARE": _FLOAT,
        "ADD_N ARG_MAX ARG_MIN BATCH_TO_SPACE_ND CUMSUM DEPTH_TO_SPACE ELU EMBEDDING_LOOKUP GATHER": _INT8,
        "GATHER_ND HARD_SWISH L2_NORMALIZATION LOG_SOFTMAX MIRROR_PAD REDUCE_MAX REDUCE_MIN": _INT8,
        "RESIZE_BILINEAR SPACE_TO_BATCH_ND SPACE_TO_DEPTH SVDF": _INT8,
        "ABS AVERAGE_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D EXPAND_DIMS FULLY_CONNECTED": _INT16,
        "LEAKY_RELU LOGISTIC MAX_POOL_2D MEAN PRELU RELU RELU6 RESIZE_NEAREST_NEIGHBOR RSQRT": _INT16,
        "SELECT_V2 SOFTMAX SUM TANH TRANSPOSE TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM": _INT16,
        "ADD DYNAMIC_UPDATE_SLICE MUL PAD PADV2 SPLIT SPLIT_V SQUARED_DIFFERENCE SUB UNPACK": _INT32,
        "MAXIMUM MINIMUM PACK": _INT64,
        "DIV FILL": (*_INT8, "int32"),
        "SLICE STRIDED_SLICE": (*_INT32, "bool"),
        "CONCATENATION": (*_INT64, "bool"),
        "REVERSE_V2": (*_INT64, "uint8", "bool"),
        "GREATER_EQUAL LESS LESS_EQUAL ZEROS_LIKE": _ORDERED,
        "GREATER": (*_ORDERED, "int16"),
        "EQUAL NOT_EQUAL": (*_ORDERED, "bool"),
        "LOGICAL_AND LOGICAL_NOT LOGICAL_OR REDUCE_ALL": ("bool",),
        "CAST": (*_INT32, "uint32", "bool"),
        "DEQUANTIZE": ("int8", "int16", "uint8"),
        "QUANTIZE": (*_INT32, "uint8"),
        "ASSIGN_VARIABLE BROADCAST_ARGS BROADCAST_TO CALL_ONCE IF READ_VARIABLE RESHAPE SHAPE": _ANY,
        "SQUEEZE VAR_HANDLE WHILE": _ANY,
    }.items()
    for kind in kinds.split()
}
_DATA_PORTS = {"EMBEDDING_LOOKUP": 1, "FILL": 1, "SELECT_V2": 1}
_INDEX_PORTS = {"GATHER": 1, "GATHER_ND": 1, "ARG_MAX": 1, "ARG_MIN": 1}
_INDEX_OUTPUTS = ("ARG_MAX", "ARG_MIN", "SHAPE")
_WEIGHTED = (
    *("BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "SVDF", "TRANSPOSE_CONV"),
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
)
_QUANTISES_TO = {
    "float32": ("int8", "int16"),
    "int32": ("int8", "int16"),
    "int16": ("int8", "int16", "int32"),
    "int8": ("int8", "uint8", "int16", "int32"),
    "uint8": ("int8",),
}
# Every shape is fixed when the model is loaded, so what decides one must be a constant.
_CONSTANT_PORTS = {
    **dict.fromkeys(("BROADCAST_TO", "EXPAND_DIMS", "PAD", "PADV2", "SPLIT", "TRANSPOSE"), (1,)),
    **dict.fromkeys(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), (1,)),
    "FILL": (0,),
    "SPLIT_V": (2,),
    "STRIDED_SLICE": (1, 2, 3),
}
_MOST_AXES = {
    "PRELU": 4,
    "CONCATENATION": 6,
    "PAD": 5,
    "PADV2": 5,
    "SLICE": 5,
    "STRIDED_SLICE": 4,
    "TRANSPOSE": 5,
}
_MOST_JOINED = 10
_LSTM_PORTS = {*range(9), *range(12, 16), 18, 19}

# A kernel is added to the resolver by its name in camel case, but for these.
_RESPELT = {
    "BATCH_MATMUL": "BatchMatMul",
    "CUMSUM": "CumSum",
    "PADV2": "PadV2",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
}
_SIGNAL_KERNELS = (
    *("Delay", "Energy", "FftAutoScale", "Framer", "Irfft", "OverlapAdd", "PCAN", "Rfft", "Stacker"),
    *("FilterBank", "FilterBankLog", "FilterBankSpectralSubtraction", "FilterBankSquareRoot", "Window"),
)
_CUSTOM_KERNELS = {
    "ethos-u": "EthosU",
    "CIRCULAR_BUFFER": "CircularBuffer",
    "TFLite_Detection_PostProcess": "DetectionPostprocess",
    "TFLM_DECODE": "Decode",
    **{f"Signal{name}": name for name in _SIGNAL_KERNELS},
}


def custom_name(node: Node) -> str | None:
    return node.op.name if isinstance(node.op, Opaque) and node.op.custom else None


def needs_own_kernel(node: Node) -> bool:
    """A custom operator that the firmware's author must supply."""
    name = custom_name(node)
    return name is not None and name not in _CUSTOM_KERNELS


def resolver_entry(node: Node) -> str:
    """The call to `MicroMutableOpResolver`, or a comment where no kernel would run the node."""
    # A JSON string is also a C string, so no name can break out of its quotes.
    if (name := custom_name(node)) is not None:
        if name in _CUSTOM_KERNELS:
            return f"Add{_CUSTOM_KERNELS[name]}()"
        return f"AddCustom({json.dumps(name)}, /* your registration */)"
    if node.type not in _TYPES:
        return f"// TFLite Micro has no kernel for {json.dumps(node.type)}"
    if refused := next(_refused(node), None):
        return f"// TFLite Micro has no kernel for {json.dumps(node.type)} with {refused}"
    return f"Add{_RESPELT.get(node.type) or node.type.title().replace('_', '')}()"


def missing_kernel(node: Node) -> str | None:
    """What there is no kernel for, such as "CONV_2D with uint8 data". None if the node runs."""
    if (name := custom_name(node)) is not None:
        return f"the TensorFlow operator {name!r}" if name.startswith("Flex") else None
    if node.type not in _TYPES:
        return node.type
    return next((f"{node.type} with {refused}" for refused in _refused(node)), None)


def _refused(node: Node) -> Iterator[str]:
    kind, data = node.type, node.optional_input(_DATA_PORTS.get(node.type, 0))
    if data is None or not node.outputs:
        return
    output = node.output.dtype
    if _TYPES[kind] and data.dtype not in _TYPES[kind]:
        yield f"{data.dtype} data"
    weights = node.optional_input(2 if isinstance(node.op, Lstm) else 1)
    if kind in _WEIGHTED and weights and data.is_float != weights.is_float:
        yield "hybrid quantisation"
    is_per_channel = weights and weights.quantisation and weights.quantisation.per_channel
    if kind == "FULLY_CONNECTED" and weights and weights.dtype == "int4" and is_per_channel:
        yield "int4 weights that have a scale for each channel"
    if kind == "SVDF" and node.optional_input(3) is None:
        yield "no bias"
    if kind == "QUANTIZE" and output not in _QUANTISES_TO.get(data.dtype, ()):
        yield f"{data.dtype} data and {output} results"
    if (kind == "CAST" and output not in _TYPES[kind]) or (kind in _INDEX_OUTPUTS and output != "int32"):
        yield f"{output} results"
    indices = node.optional_input(_INDEX_PORTS[kind]) if kind in _INDEX_PORTS else None
    if indices and indices.dtype != "int32":
        yield f"{indices.dtype} indices"
    parameters = filter(None, map(node.optional_input, _CONSTANT_PORTS.get(kind, ())))
    if not all(tensor.is_constant for tensor in parameters):
        yield "parameters that are computed at run time"
    if data.rank > _MOST_AXES.get(kind, data.rank):
        yield f"more than {_MOST_AXES[kind]} dimensions"
    if isinstance(node.op, Concatenation):
        yield from _refused_concatenation(node)
    if isinstance(node.op, StridedSlice) and not _slices_each_axis(node):
        yield "new axes, an ellipsis, or axes that it does not name"
    if isinstance(node.op, Lstm):
        present = {port for port, tensor in enumerate(node.inputs) if tensor}
        if present != _LSTM_PORTS:
            yield "coupled gates, peepholes, a projection or layer normalisation"


def _slices_each_axis(node: Node[StridedSlice]) -> bool:
    """The kernel ignores an ellipsis, which is harmless only where the masks say the same."""
    op = node.op
    misread = op.new_axis_mask or op.ellipsis_mask & ~(op.begin_mask & op.end_mask)
    return not misread and node.input(1).size == node.input().rank


def _refused_concatenation(node: Node[Concatenation]) -> Iterator[str]:
    if len(node.inputs) > _MOST_JOINED:
        yield f"more than {_MOST_JOINED} inputs"
    if node.op.activation != "NONE":
        yield "a fused activation"
    if node.output.dtype == "int8" and any(
        tensor and tensor.quantisation != node.output.quantisation for tensor in node.inputs
    ):
        yield "inputs whose scale or zero point differs from the output's"
