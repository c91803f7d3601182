"""The file's operators as RKNN-Toolkit2 has them, where that differs from npuviz's nodes.

npuviz reads ONNX into NHWC nodes: a Softplus becomes seven, a Resize may become gathers, and a Transpose
often becomes none. The toolkit keeps those operators as they are, and merges some others. So the rules
judge a stand-in, whose ruling the real nodes share.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import constant
from npuviz.compiler.ir import Graph, Node, Shape, Tensor
from npuviz.compiler.ir.graph import Signature
from npuviz.compiler.targets.rknpu.patterns import is_absorbed, spelled_out_normalisations, turns_the_input
from npuviz.compiler.targets.rknpu.wiring import MOVEMENTS, Wiring
from npuviz.frozen import frozen

LAYER_NORM = "LAYER_NORM"
ADAPTERS = (ops.Transpose, ops.Reshape, ops.Quantize, ops.Dequantize)
"""What npuviz adds around an operator to suit its own layout or types."""

_NORMALISATIONS = ("layer", "instance", "group", "rms", "lp", "meanvariance")
_BY_TYPE_ALONE = {
    **{f"{kind}normalization": LAYER_NORM for kind in _NORMALISATIONS},
    "clip": "RELU6",
    "thresholdedrelu": "RELU",
    **{kind: kind.upper() for kind in ("mish", "selu", "softplus", "softsign", "tile")},
}
_TO_NHWC = (0, 2, 3, 1)


@frozen
class Named(ops.Op):
    """An operator of which the rules need only the type and the shapes."""

    name: str

    @property
    def type(self) -> str:
        return self.name


@frozen
class FileMovement(ops.Op):
    """A transpose or a reshape. Its tensors have the file's own shapes."""

    order: tuple[int, ...] | None
    """None for a reshape."""
    starts_model: bool
    ends_model: bool
    follows_transpose: bool
    precedes_softmax: bool

    @property
    def type(self) -> str:
        return "RESHAPE" if self.order is None else "TRANSPOSE"


@frozen
class PadOfTurnedInput(ops.Op):
    """The toolkit moves it before the transpose, where it pads both ends of the channels."""

    @property
    def type(self) -> str:
        return "PAD"


@frozen
class GroupedTransposeConv(ops.Op):
    """Or a dilated one."""

    TYPE = "GROUPED_TRANSPOSE_CONV"

    stride: tuple[int, ...]


def stand_ins(graph: Graph) -> dict[Node, Node]:
    """For the nodes that do not say all that the rules need."""
    wiring = Wiring(graph)
    found = {node: stand_in for node in graph.nodes if node.outputs and (stand_in := _stand_in(wiring, node))}
    for members in spelled_out_normalisations(graph):
        found |= dict.fromkeys(members, _named(LAYER_NORM, members[-1]))
    return found


def _named(name: str, node: Node) -> Node:
    return Node(Named(name), (node.output,), (node.output,))


def _stand_in(wiring: Wiring, node: Node) -> Node | None:
    index = node.sources[0]
    kind, signature = wiring.type(index), wiring.signatures.get(index)
    if not signature or not signature.inputs or (shape := signature.inputs[0]) is None:
        return None
    if kind == "pad" and turns_the_input(wiring, wiring.before(index)):
        return Node(PadOfTurnedInput(), node.inputs, node.outputs)
    pads_a_pool = kind == "averagepool" and node.type == "PAD"
    if pads_a_pool or (not isinstance(node.op, ops.Opaque) and is_absorbed(wiring, index)):
        return _named("RESHAPE", node)
    if kind in MOVEMENTS:
        return None if isinstance(node.op, ops.Opaque) else _move(wiring, node, shape)
    if not wiring.is_onnx or isinstance(node.op, ADAPTERS):
        return None
    data, output = (_shaped(node.output, _nhwc(each)) for each in (shape, signature.output))
    restated = _restated(kind, signature, node)
    return restated and Node(restated[0], (data, *restated[1]), (output,))


def _move(wiring: Wiring, node: Node, shape: Shape) -> Node | None:
    index, order = node.sources[0], None
    signature = wiring.signatures[index]
    if wiring.type(index) == "transpose":
        if "perm" not in signature.attributes and not wiring.is_onnx:
            return None
        order = tuple(axis % len(shape) for axis in signature.attributes.get("perm", range(len(shape))[::-1]))
    before, after = wiring.before(index), wiring.after(index)
    is_image = len(shape) == 4 and (shape[1:3] == (1, 1) or wiring.type(before) not in ("", *MOVEMENTS))
    output = signature.output
    if turns_the_input(wiring, index):
        shape, output = _nchw(shape), _nchw(output)
    elif order is None and not wiring.is_onnx and is_image:
        shape = _nchw(shape)
    # The toolkit puts a classifier's last reshape after its softmax.
    precedes_softmax = wiring.type(after) == "softmax" and wiring.is_last(after)
    ends_model = wiring.is_last(index) or precedes_softmax
    op = FileMovement(order, before is None, ends_model, wiring.type(before) == "transpose", precedes_softmax)
    return Node(op, (_shaped(node.output, shape),), (_shaped(node.output, output),))


def _restated(kind: str, signature: Signature, node: Node) -> tuple[ops.Op, list[Tensor]] | None:
    """An ONNX operator in NHWC, and its inputs after the first."""
    attributes, axes = signature.attributes, _nhwc(tuple(range(len(signature.inputs[0] or ()))))
    if kind == "gather" and isinstance(node.op, ops.Gather):
        return ops.Gather(axes.index(attributes.get("axis", 0) % len(axes))), [node.input(1)]
    if kind == "einsum":
        return Named("EINSUM"), []
    given = (port for port, shape in enumerate(signature.inputs) if port and shape is not None)
    if not set(given) <= set(signature.constant_ports):
        return None
    if kind in _BY_TYPE_ALONE:
        return Named(_BY_TYPE_ALONE[kind]), []
    if kind in ("resize", "upsample") and attributes.get("mode") != "cubic":
        resize = ops.ResizeBilinear if attributes.get("mode") == "linear" else ops.ResizeNearest
        return resize(align_corners=attributes.get("coordinate_transformation_mode") == "align_corners"), []
    if (
        kind == "pad"
        and not isinstance(node.op, ops.Opaque)
        and len(attributes.get("pads", ())) == 2 * len(axes)
    ):
        return _pad(attributes, axes)
    if (
        isinstance(node.op, ops.AveragePool2D)
        and kind == "averagepool"
        and attributes.get("count_include_pad")
    ):
        # What is left of its padding is the overhang of `ceil_mode`, which the NPU handles.
        return replace(node.op, padding="VALID"), []
    return _windowed(kind, attributes, len(axes)) if isinstance(node.op, ops.Opaque) else None


def _windowed(kind: str, attributes: Any, rank: int) -> tuple[ops.Op, list[Tensor]] | None:
    """The convolutions that npuviz has no kernel for."""
    if kind == "conv" and rank == 5:
        return Named("CONV_3D"), []
    if kind == "convtranspose" and rank < 5:
        return GroupedTransposeConv(attributes.get("strides", (1, 1))), []
    return None


def _pad(attributes: Any, axes: Shape) -> tuple[ops.Op, list[Tensor]]:
    widths = constant("paddings", np.reshape(attributes["pads"], (2, -1)).T[list(axes)])
    if attributes.get("mode", "constant") != "constant":
        return ops.MirrorPad(), [widths]
    if np.any(attributes.get("value", 0)):
        return ops.PadV2(), [widths, constant("fill", np.ones(1))]
    return ops.Pad(), [widths]


def _shaped(like: Tensor, shape: Shape) -> Tensor:
    return Tensor(like.name, shape, like.dtype, like.quantisation)


def _nchw(shape: Shape) -> Shape:
    return (shape[0], shape[3], *shape[1:3])


def _nhwc(shape: Shape) -> Shape:
    return tuple(shape[axis] for axis in _TO_NHWC) if len(shape) == 4 else shape
