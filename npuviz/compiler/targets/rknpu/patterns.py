"""Groups of operators that RKNN-Toolkit2 merges, so that their own limits do not apply."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.targets.rknpu.wiring import MOVEMENTS, Wiring

_LAYOUT_CHANGES = ((0, 3, 1, 2), (0, 2, 3, 1))
_SHUFFLES = ((0, 2, 1, 3, 4), (0, 1, 2, 4, 3))
_PRODUCTS = ("matmul", "batchmatmul", "gemm", "fullyconnected")
_SLICES = ("slice", "stridedslice")
_WITHIN_ATTENTION = MOVEMENTS | {"add", "mul", "div", "quantizelinear", "dequantizelinear"}
_LONGEST_CHAIN = 6


def is_absorbed(wiring: Wiring, index: int) -> bool:
    """It becomes part of a neighbour, or a convolution, which always runs on the NPU."""
    kind = wiring.type(index)
    if index not in wiring.signatures:
        return False
    if kind in MOVEMENTS:
        tests = (_changes_layout, _shuffles_channels, _splits_heads, _feeds_a_classifier)
        return any(test(wiring, index) for test in tests)
    return (kind in _SLICES and _is_focus(wiring, index)) or (
        kind == "pad" and _pads_a_convolution(wiring, index)
    )


def _order(wiring: Wiring, index: int | None) -> object:
    return None if index is None else wiring.signatures[index].attributes.get("perm")


def _changes_layout(wiring: Wiring, index: int) -> bool:
    """The toolkit turns TFLite's images to NCHW, which undoes these."""
    return (
        not wiring.is_onnx and _order(wiring, index) in _LAYOUT_CHANGES and not turns_the_input(wiring, index)
    )


def turns_the_input(wiring: Wiring, index: int | None) -> bool:
    """The transpose that starts a TFLite file made from PyTorch. The toolkit takes that input to be NHWC."""
    if wiring.is_onnx or index is None or _order(wiring, index) != _LAYOUT_CHANGES[1]:
        return False
    return wiring.before(index) is None


def _shuffles_channels(wiring: Wiring, index: int) -> bool:
    """ShuffleNet's transpose, and its two reshapes."""
    shuffle = _SHUFFLES[not wiring.is_onnx]
    return any(_order(wiring, each) == shuffle for each in (wiring.before(index), index, wiring.after(index)))


def _end(index: int, step: Callable[[int], int | None], passes: Callable[[int], bool]) -> int | None:
    end = step(index)
    for _ in range(_LONGEST_CHAIN):
        if end is None or not passes(end):
            break
        end = step(end)
    return end


def _splits_heads(wiring: Wiring, index: int) -> bool:
    """It lies between two matrix products, as the reshapes and transposes of attention do."""
    steps = (wiring.before, wiring.after)
    ends = (_end(index, step, lambda each: wiring.type(each) in _WITHIN_ATTENTION) for step in steps)
    return all(wiring.type(end) in _PRODUCTS for end in ends)


def _feeds_a_classifier(wiring: Wiring, index: int) -> bool:
    """A small image is flattened for a fully connected layer, which becomes a convolution over it."""
    signature = wiring.signatures[index]
    shape = signature.inputs[0] or ()
    if len(shape) != 4 or len(signature.output) != 2 or wiring.type(wiring.after(index)) not in _PRODUCTS:
        return False
    return max(shape[2:] if wiring.is_onnx else shape[1:3]) < 7


def _is_focus(wiring: Wiring, index: int) -> bool:
    """One of the strided slices that start YOLOv5 and YOLOX: four are joined, each of half the size."""
    join = _end(index, wiring.after, lambda each: wiring.type(each) in _SLICES)
    if join is None or not wiring.type(join).startswith("concat"):
        return False
    parts = wiring.signatures[join].producers
    return len(parts) == 4 and all(wiring.type(part) in _SLICES for part in parts)


def _pads_a_convolution(wiring: Wiring, index: int) -> bool:
    attributes = wiring.signatures[index].attributes
    adds_zeros = attributes.get("mode", "constant") == "constant" and not np.any(attributes.get("value", 0))
    return adds_zeros and wiring.type(wiring.after(index)) in ("conv", "conv2d", "depthwiseconv2d")


def spelled_out_normalisations(graph: Graph) -> Iterator[Sequence[Node]]:
    """The nodes of each c / sqrt(mean(c * c) + epsilon), where c is x, or x - mean(x)."""

    def maker(tensor: Tensor, *types: str) -> Node | None:
        port = graph.producer(tensor)
        while port and (port.node.op.only_reshapes or port.node.type == "QUANTIZE"):
            port = graph.producer(port.node.input())
        return port.node if port and port.node.type in types else None

    for root in graph.nodes:
        shift = maker(root.input(), "ADD") if root.type in ("SQRT", "RSQRT") and root.inputs else None
        if not shift or len(shift.runtime_inputs) != 1:
            continue
        variance = maker(shift.runtime_inputs[0], "MEAN")
        square = variance and maker(variance.input(), "MUL", "SQUARE", "SQUARED_DIFFERENCE")
        if not (variance and square) or (square.type == "MUL" and len(set(square.inputs)) > 1):
            continue
        centring = square if square.type == "SQUARED_DIFFERENCE" else maker(square.input(), "SUB")
        mean = centring and maker(centring.inputs[-1] or centring.output, "MEAN")
        scalings = [port.node for port in graph.consumers(root.output) if port.node.type in ("DIV", "MUL")]
        if scalings:
            yield [*([mean, centring] if mean and centring else []), square, variance, shift, root, *scalings]
