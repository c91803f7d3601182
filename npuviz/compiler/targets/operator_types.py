"""Operator type names as people write them, and what to do about a type that an NPU lacks."""

import functools
import re
from collections.abc import Iterable

from npuviz.compiler import ops
from npuviz.errors import NpuvizError

FORWARD_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
CONVOLUTIONS = (*FORWARD_CONVOLUTIONS, "TRANSPOSE_CONV")
WEIGHTED = (*CONVOLUTIONS, "FULLY_CONNECTED")
POOLS = ("AVERAGE_POOL_2D", "MAX_POOL_2D")
RESIZES = ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
RELUS = ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1")
SLICES = ("SLICE", "STRIDED_SLICE")
SPLITS = ("SPLIT", "SPLIT_V")
VARIABLES = ("VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE")

_AT_AN_END = "move it to the start or the end of the model, where it does not split the NPU's work."
_STATIC = "Make it a constant with nv.fold_shapes, or export the model with fixed shapes."
_HINTS = {
    "ARG_MAX": "Cut the model before it, and find the largest score in the application.",
    "BATCH_NORM": "Fold it into the convolution before it; converters do so when they quantise.",
    "CALL_ONCE": "Nothing is needed: it runs once, to give the variables their first values.",
    "CAST": "Convert the data in the application, or keep it in one quantised type.",
    "CUSTOM": "Rewrite it with standard operators, or " + _AT_AN_END,
    "DEPTH_TO_SPACE": "Upsample with a TRANSPOSE_CONV of stride 2, or with a resize and a convolution.",
    "DEQUANTIZE": "Give the model integer outputs with nv.strip_io or the converter's inference_output_type.",
    "DIV": "Multiply by the reciprocal of a constant divisor; otherwise divide in the application.",
    "FLOOR_DIV": "Do index arithmetic in the application, after the model.",
    "GATHER": "With fixed indices use slices; otherwise look the values up in the application.",
    "GATHER_ND": "With fixed indices use slices; otherwise look the values up in the application.",
    "GELU": "Retrain with RELU or RELU6.",
    "HARD_SWISH": "Retrain with RELU6, or write it as x * RELU6(x + 3) / 6.",
    "L2_NORMALIZATION": "End the model before it, and normalise in the application.",
    "LOG_SOFTMAX": "If it ends the model, drop it: it does not change which score is the largest.",
    "PACK": "Use RESHAPE and CONCATENATION.",
    "UNPACK": "Use SPLIT and RESHAPE.",
    "PADV2": "Use PAD, which fills with zeros.",
    "MIRROR_PAD": "Retrain with zero padding.",
    "MAXIMUM": "Against a constant, use RELU or RELU6.",
    "MINIMUM": "Against a constant, use RELU6 or RELU_N1_TO_1.",
    "POW": "For a small whole power, use MUL.",
    "PRELU": "Retrain with LEAKY_RELU or RELU.",
    "SHAPE": _STATIC,
    "FILL": _STATIC,
    "RANGE": _STATIC,
    "SOFTMAX": "If it ends the model, drop it: it does not change which score is the largest.",
    "SPACE_TO_BATCH_ND": "Export the dilated convolution as one operator with a dilation.",
    "BATCH_TO_SPACE_ND": "Export the dilated convolution as one operator with a dilation.",
    "SPACE_TO_DEPTH": "Use a convolution whose kernel and stride equal the block size.",
    "SQRT": "Compare squared values instead, or use x * RSQRT(x) where the NPU has RSQRT.",
    "SQUARE": "Use MUL with the same tensor on both sides.",
    "SUB": "Use ADD, with the sign folded into the constant or the weights before it.",
    "WHILE": "Unroll the loop when you export the model.",
    **dict.fromkeys(VARIABLES, "Pass the state in as a model input and out as a model output."),
}


def replacement_hint(operator: str) -> str:
    return _HINTS.get(operator, "Rewrite it with operators that the NPU runs, or " + _AT_AN_END)


def folded(name: str) -> str:
    """A type name without what people vary: "Conv2D", "conv 2d" and "CONV_2D" are the same."""
    return re.sub(r"[\s_-]+", "", name).casefold()


@functools.cache
def known_types() -> dict[str, str]:
    """The types that npuviz can compute, by their folded names."""
    members = (getattr(ops, name) for name in ops.__all__)
    classes = [member for member in members if isinstance(member, type) and issubclass(member, ops.Op)]
    return {folded(op.TYPE): op.TYPE for op in classes if op.TYPE}


def as_types(names: str | Iterable[str]) -> tuple[str, ...]:
    """One name or several, in TFLite's spelling."""
    types = []
    for name in [names] if isinstance(names, str) else names:
        if not isinstance(name, str):
            raise NpuvizError(f"An operator type is a name such as 'CONV_2D', not {name!r}.")
        types.append(known_types().get(folded(name), name.strip().upper()))
    return tuple(dict.fromkeys(types))


def without(types: Iterable[str], *excluded: str) -> tuple[str, ...]:
    return tuple(name for name in types if name not in excluded)
