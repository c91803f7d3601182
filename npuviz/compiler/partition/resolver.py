"""The entries that firmware must add to TFLite Micro's `MicroMutableOpResolver`."""

import json

from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.ops import Opaque
from npuviz.compiler.targets.target import Target

# TFLite Micro's kernels. Each is added by its name in camel case, but for those respelt below.
_KERNELS = frozenset(
    """
    ABS ADD ADD_N ARG_MAX ARG_MIN ASSIGN_VARIABLE AVERAGE_POOL_2D BATCH_TO_SPACE_ND BROADCAST_ARGS
    BROADCAST_TO CALL_ONCE CAST CEIL CONCATENATION CONV_2D COS DEPTH_TO_SPACE DEPTHWISE_CONV_2D DEQUANTIZE
    DIV DYNAMIC_UPDATE_SLICE ELU EMBEDDING_LOOKUP EQUAL EXP EXPAND_DIMS FILL FLOOR FLOOR_DIV FLOOR_MOD
    FULLY_CONNECTED GATHER GATHER_ND GREATER GREATER_EQUAL HARD_SWISH IF L2_NORMALIZATION L2_POOL_2D
    LEAKY_RELU LESS LESS_EQUAL LOG LOG_SOFTMAX LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC MAX_POOL_2D
    MAXIMUM MEAN MINIMUM MIRROR_PAD MUL NEG NOT_EQUAL PACK PAD PRELU QUANTIZE READ_VARIABLE REDUCE_ALL
    REDUCE_MAX REDUCE_MIN RELU RELU6 RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2 ROUND RSQRT
    SELECT_V2 SHAPE SIN SLICE SOFTMAX SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQRT SQUARE
    SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE SUB SUM SVDF TANH TRANSPOSE TRANSPOSE_CONV UNPACK VAR_HANDLE
    WHILE ZEROS_LIKE
    """.split()  # noqa: SIM905
)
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


def resolver_entries(graph: Graph, target: Target) -> tuple[str, ...]:
    """The calls for a partitioned graph, in order of name; a comment stands for a kernel that is lacking."""
    own = [node for node in graph.nodes if node.device != "npu" or graph.precompiled]
    called = [node for subgraph in graph.subgraphs for node in subgraph.nodes]
    entries = {_entry(node) for node in (*own, *called)}
    if len(own) < len(graph.nodes) and target.runtime.npu_kernel:
        entries.add(f"Add{_CUSTOM_KERNELS[target.runtime.npu_kernel]}()")
    return tuple(sorted(entries, key=lambda entry: (entry.startswith("//"), entry)))


def _entry(node: Node) -> str:
    if isinstance(node.op, Opaque) and node.op.custom:
        if node.op.name in _CUSTOM_KERNELS:
            return f"Add{_CUSTOM_KERNELS[node.op.name]}()"
        # A JSON string is also a C string, so no name can break out of its quotes.
        return f"AddCustom({json.dumps(node.op.name)}, /* your registration */)"
    if node.type in _KERNELS or node.type in _RESPELT:
        return f"Add{_RESPELT.get(node.type) or node.type.title().replace('_', '')}()"
    return f"// TFLite Micro has no kernel for {json.dumps(node.type)}"
