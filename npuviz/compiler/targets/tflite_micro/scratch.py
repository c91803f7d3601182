"""The working memory that a CPU kernel takes from the arena while it runs."""

import math
from collections.abc import Sequence

from npuviz.compiler.ir import Node
from npuviz.compiler.ops import Opaque
from npuviz.compiler.targets.tflite_micro.kernels import custom_name
from npuviz.text.units import round_up

ALIGNMENT = 16

_WORD = 4
_USUAL_DETECTIONS = 100
# CMSIS-NN's depthwise convolution with Helium copies four windows of this many channels at a time.
_DEPTHWISE_CHANNELS = 124
_SHALLOW_CHANNELS = 16


def scratch_bytes(node: Node) -> int:
    """For the reference kernel. The interpreter places it in a gap between tensors, or after them."""
    return sum(round_up(size, ALIGNMENT) for size in scratch_buffers(node))


def scratch_buffers(node: Node) -> Sequence[int]:
    data, weights = node.optional_input(0), node.optional_input(1)
    if data is None or not node.outputs:
        return ()
    match custom_name(node) or node.type:
        case "TRANSPOSE_CONV" if not data.is_float:
            return (node.output.size * _WORD * data.itemsize,)
        case "CONV_2D" | "DEPTHWISE_CONV_2D" | "FULLY_CONNECTED" if weights and weights.dtype == "int4":
            return (weights.size,)
        case "MEAN" | "SUM" if weights and not data.is_float:
            return (node.output.size * _WORD, data.rank * _WORD, weights.size * _WORD)
        case "MEAN" | "SUM" | "REDUCE_ALL" | "REDUCE_MAX" | "REDUCE_MIN" if weights:
            return (data.rank * _WORD, weights.size * _WORD)
        case "MIRROR_PAD":
            return (data.rank * _WORD,) * 2
        case "ADD_N":
            return (len(node.inputs) * _WORD,)
        case "SVDF" if weights:
            filters = math.prod((*data.shape[:1], *weights.shape[:1])) * _WORD
            return (filters,) if data.is_float else (filters, node.output.size * _WORD)
        case "UNIDIRECTIONAL_SEQUENCE_LSTM" if cell := node.optional_input(19):
            return (cell.nbytes,) * 4
        case "ethos-u":
            # A table of 64-bit addresses and one of sizes.
            ports = len(node.inputs) + len(node.outputs)
            return (ports * 2 * _WORD, ports * _WORD)
    return ()


def custom_scratch_bytes(node: Node) -> int:
    """For a custom operator that TFLite Micro has a kernel for. Firmware often brings a leaner one."""
    scores = node.optional_input(1)
    if custom_name(node) != "TFLite_Detection_PostProcess" or scores is None or scores.rank != 3:
        return 0
    _, boxes, classes = scores.shape
    detections = _most_detections(node.op.options)
    words_per_box = (4, classes, 1, 1, 1, *[detections] * 3, max(classes, detections), min(boxes, detections))
    sizes = (boxes, *(boxes * words * _WORD for words in words_per_box))
    return sum(round_up(size, ALIGNMENT) for size in sizes)


def _most_detections(options: bytes) -> int:
    from flatbuffers import flexbuffers  # Few models need it, and a report must start quickly.

    try:
        return max(flexbuffers.GetRoot(options).AsMap["max_detections"].AsInt, 0)
    except Exception:  # The library raises errors of many types for damaged options.
        return _USUAL_DETECTIONS


def optimised_scratch_bytes(node: Node) -> int:
    """At most what CMSIS-NN's kernel takes with Helium. Most firmware links these in place of the others."""
    data, weights = node.optional_input(0), node.optional_input(1)
    if isinstance(node.op, Opaque) or data is None or weights is None or data.is_float or weights.rank != 4:
        return 0
    _, height, width, depth = weights.shape
    columns = 4 * round_up(height * width * depth * data.itemsize, ALIGNMENT)
    match node.type:
        case "CONV_2D" if height * width > 1 or data.itemsize > 1:
            return columns
        case "DEPTHWISE_CONV_2D" if data.itemsize > 1:
            return columns + ALIGNMENT
        case "DEPTHWISE_CONV_2D" if data.shape[-1:] == (depth,):
            return 4 * _DEPTHWISE_CHANNELS * height * width
        case "DEPTHWISE_CONV_2D" if data.shape[-1:] == (1,):
            return 4 * round_up(height * width, ALIGNMENT) + weights.size
        case "TRANSPOSE_CONV" if max(node.op.stride) <= 2 and depth > _SHALLOW_CHANNELS:
            return columns + weights.size  # It runs as a convolution, with the weights reversed.
        case "TRANSPOSE_CONV" if node.output.rank == 4:
            rows, row = max(height, *node.op.stride), node.output.shape[2] + max(width, *node.op.stride)
            return rows * row * node.output.shape[3] * _WORD
    return 0
