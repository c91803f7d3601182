"""What RKNN-Toolkit2 does to a model as it reads it, as far as that changes rulings and costs."""

import math
from collections.abc import Container
from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Graph, Node, Role, Tensor
from npuviz.compiler.passes.float_folding import fold_floats
from npuviz.compiler.passes.synthetic_quantisation import in_float16, is_quantised
from npuviz.compiler.targets.rknpu.wiring import MOVEMENTS, Wiring

_FLOAT16_NOTE = (
    "The model is float, so it is judged, costed and simulated as float16, as RKNN-Toolkit2 builds it "
    'without quantisation. To see it in int8, pass quantise="int8" (--quantise int8 on the command line).'
)
_NEWEST_OPSET = 19


def with_opset_note(graph: Graph) -> Graph:
    if (opset := getattr(graph.origin, "opset", 0)) <= _NEWEST_OPSET:
        return graph
    note = (
        f"The file has ONNX opset {opset}, which RKNN-Toolkit2 2.3.2 refuses. "
        f"Export it again with opset {_NEWEST_OPSET} or earlier."
    )
    return replace(graph, notes=(*graph.notes, note))


def floats_as_float16(graph: Graph) -> Graph:
    is_wide = any(tensor.dtype == "float32" for node in graph.nodes for tensor in node.outputs)
    if not is_wide or graph.precompiled or is_quantised(graph):
        return graph
    return replace(in_float16(fold_floats(graph)[0]), notes=(*graph.notes, _FLOAT16_NOTE))


def with_every_movement(graph: Graph) -> Graph:
    """Gives a node to each transpose or reshape of an ONNX file that needed none in npuviz's layout.

    The toolkit does run them, at times on the CPU. The new node only copies, before or after the node that
    the operator had been folded into.
    """
    wiring, names = Wiring(graph), Names(graph.tensors)
    have_nodes = {node.sources[0] for node in graph.nodes}
    nodes: list[Node] = []

    def copy(index: int, source: Tensor, result: Tensor) -> Node:
        return Node(ops.Reshape(source.shape), (source,), (result,), (index,))

    def twin(tensor: Tensor) -> Tensor:
        return replace(tensor, name=names.fresh(f"{tensor.name}/moved"), role=Role.VARIABLE, origin=None)

    for node in graph.nodes:
        after: list[Node] = []
        for index in node.sources[1:]:
            if index in have_nodes or wiring.type(index) not in MOVEMENTS or wiring.is_constant(index):
                continue
            size = math.prod(wiring.signatures[index].output)
            others = tuple(each for each in node.sources if each != index)
            read = next((tensor for tensor in node.runtime_inputs if size and tensor.size == size), None)
            fits_output = len(node.outputs) == 1 and node.output.size == size > 0
            if read and (index < node.sources[0] or not fits_output):
                nodes.append(copy(index, read, twin(read)))
                node = replace(node.reading({read: nodes[-1].output}), sources=others)
            elif fits_output:
                after.insert(0, copy(index, twin(node.output), node.output))
                node = replace(node, outputs=(after[0].input(),), sources=others)
        nodes += [node, *after]
    return replace(graph, nodes=tuple(nodes))


def with_constants_beside(graph: Graph, on_npu: Container[Node]) -> Graph:
    """An operator that is computed beforehand is shown with some node, and must not seem to use the CPU."""
    host = next((node for node in graph.nodes if node in on_npu), None)
    if host is None:
        return graph
    wiring, sources = Wiring(graph), {node: list(node.sources) for node in graph.nodes}
    for node in graph.nodes:
        if node in on_npu:
            host = node
        else:
            sources[host] += filter(wiring.is_constant, node.sources[1:])
            sources[node][1:] = [index for index in node.sources[1:] if not wiring.is_constant(index)]
    return replace(graph, nodes=tuple(replace(node, sources=tuple(sources[node])) for node in graph.nodes))
