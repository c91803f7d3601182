"""Ties the toolkit's layers to the file's operators.

The toolkit names a layer after an ONNX node or after a tensor, and appends to that name as it rewrites:
`/head/Conv`, `/head/Conv#2`, `logits_prequant_rs`. So the longest of the file's names that starts a layer's
name gives its operator. The few layers with new names, such as `Resize__842`, go by type and shape.
"""

import re
from collections.abc import Sequence

from npuviz.analysis.rknn.log import RknnLayer
from npuviz.compiler.ir import Graph, Shape
from npuviz.compiler.targets.operator_types import folded
from npuviz.compiler.targets.rknpu.wiring import MOVEMENTS, Wiring
from npuviz.results.records import RknnOperator

# What the toolkit adds around an operator to suit its layout or its type.
_ADAPTER = re.compile(r"(reshape|transpose)+|(ex)?dataconvert", re.IGNORECASE)
# What follows the name of its input in a layer that the toolkit has taken out of an operator.
_NAMED_AFTER_INPUT = re.compile(r"_pad|_slice|_gather|.*_norm$")
_SYNONYMS = {"fullyconnected": "conv", "depthwiseconv2d": "conv", "logistic": "sigmoid", "gemm": "conv"}


def layers_by_operator(
    graph: Graph, layers: Sequence[RknnLayer]
) -> tuple[dict[int, list[RknnLayer]], list[RknnLayer]]:
    """Each operator's layers, and those that belong to none."""
    names = _FileNames(graph)
    found: dict[int, list[RknnLayer]] = {}
    renamed = []
    for layer in layers:
        if (index := names.operator_of(layer)) is None:
            renamed.append(layer)
        else:
            found.setdefault(index, []).append(layer)
    _return_movements(graph, found)
    free: dict[Shape, list[int]] = {}
    for index, shape in _output_shapes(graph).items():
        if all(map(_is_adapter, found.get(index, ()))):
            free.setdefault(_sizes(shape), []).append(index)
    unmatched, has_names = [], any(layer.name for layer in layers)
    for layer in renamed:
        # Among named layers, one without a name is the toolkit's own, which converts an input.
        candidates = free.get(_sizes(layer.output), []) if layer.name or not has_names else []
        index = next((each for each in candidates if _is_alike(layer.type, graph.operators[each].type)), None)
        if index is None:
            unmatched.append(layer)
        else:
            candidates.remove(index)
            found.setdefault(index, []).append(layer)
    return found, unmatched


def _return_movements(graph: Graph, found: dict[int, list[RknnLayer]]) -> None:
    """A reshape or transpose of the file may be named after the operator that reads it."""
    wiring = Wiring(graph)
    for index, layers in list(found.items()):
        before = wiring.before(index) if index in wiring.signatures else None
        if before is None or before in found or wiring.type(before) not in MOVEMENTS or len(layers) < 2:
            continue
        is_same_size = _sizes(layers[0].output) == _sizes(wiring.signatures[before].output)
        if is_same_size and folded(layers[0].type) == wiring.type(before):
            found[before] = [layers.pop(0)]


def own_layers(kind: str, layers: Sequence[RknnLayer]) -> list[RknnLayer]:
    """Those that do the work of an operator of this type, and so decide where it runs."""
    if folded(kind) not in MOVEMENTS:
        return [layer for layer in layers if not _is_adapter(layer)]
    return [layer for layer in layers if folded(kind) == folded(layer.type)] or list(layers)


def summed(index: int, kind: str, layers: Sequence[RknnLayer]) -> RknnOperator:
    devices = {layer.device for layer in own_layers(kind, layers)}
    seconds = [layer.seconds for layer in layers if layer.seconds is not None]
    traffic = [layer.traffic_bytes for layer in layers if layer.traffic_bytes is not None]
    return RknnOperator(
        index=index,
        placement=next((device for device in ("cpu", "gpu", "npu") if device in devices), None),
        layers=tuple(layer.type for layer in layers),
        cpu_layers=tuple(layer.type for layer in layers if layer.device != "npu"),
        # The toolkit prints 0 for the layers that it has no estimate for.
        cycles=sum(layer.cycles for layer in layers) or None,
        seconds=sum(seconds) if seconds else None,
        traffic_bytes=sum(traffic) if traffic else None,
    )


class _FileNames:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._producers = {each.output: index for index, each in enumerate(graph.operators) if each.output}
        self._nodes = {each.name: index for index, each in enumerate(graph.signatures) if each.name}
        self._names = {*self._producers, *self._nodes, *(tensor.name for tensor in graph.inputs)}

    def operator_of(self, layer: RknnLayer) -> int | None:
        ends = [found.start() for found in re.finditer(r"[_#:-]|$", layer.name)]
        name = next((layer.name[:end] for end in reversed(ends) if layer.name[:end] in self._names), None)
        if name is None:
            return None
        index = self._nodes.get(name, self._producers.get(name))
        prepares = name not in self._nodes and _NAMED_AFTER_INPUT.match(layer.name, len(name))
        return self._reader_of(name, index) if index is None or prepares else index

    def _reader_of(self, name: str, otherwise: int | None) -> int | None:
        tensor = self._graph.tensors.get(name)
        readers = self._graph.consumers(tensor) if tensor else ()
        return next((index for reader in readers for index in reader.node.sources), otherwise)


def _is_adapter(layer: RknnLayer) -> bool:
    return bool(_ADAPTER.fullmatch(layer.type))


def _is_alike(layer_type: str, operator_type: str) -> bool:
    """ConvRelu is like CONV_2D, and exSoftmax13 like Softmax."""
    ours, theirs = folded(operator_type), folded(layer_type).removeprefix("ex")
    return _SYNONYMS.get(ours, ours)[:4] == theirs[:4] or theirs.startswith(ours)


def _output_shapes(graph: Graph) -> dict[int, Shape]:
    if graph.signatures:
        return {index: signature.output for index, signature in enumerate(graph.signatures)}
    return {node.sources[0]: node.output.shape for node in graph.nodes if node.outputs}


def _sizes(shape: Shape) -> Shape:
    """What a change of layout leaves as it is."""
    return tuple(sorted(size for size in shape if size != 1))
