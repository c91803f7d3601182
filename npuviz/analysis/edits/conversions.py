"""Stripping the type conversions at a model's inputs and outputs."""

from collections.abc import Sequence
from dataclasses import replace

from npuviz.analysis.edits.rewiring import editable_graph, edited_model, name_text, sole_reader, tensor_text
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.ops import Cast, Dequantize, Quantize
from npuviz.errors import NpuvizError
from npuviz.results.model import Model, ModelSource

CONVERSIONS = (Cast, Dequantize, Quantize)


def strip_io(model: ModelSource) -> Model:
    """The model with integer inputs and outputs, in the same order, in place of float or cast ones."""
    graph = editable_graph(model)
    inputs, outputs, notes = list(graph.inputs), list(graph.outputs), []
    for position, old in enumerate(graph.inputs):
        if chain := _conversions_after(graph, old):
            inputs[position] = new = chain[-1].output
            notes.append(
                f"The application must now feed {tensor_text(new)} in place of {name_text(old)} "
                f"({old.dtype}): {_arithmetic(chain)}."
            )
    for position, old in enumerate(graph.outputs):
        if chain := _conversions_before(graph, old, taken=[*inputs, *outputs]):
            outputs[position] = new = chain[0].input()
            notes.append(
                f"The application must now read {tensor_text(new)} in place of {name_text(old)} "
                f"({old.dtype}): {_arithmetic(chain)}."
            )
    if not notes:
        raise NpuvizError(f"{graph.name} has no conversion to or from integers at an input or an output.")
    return edited_model(replace(graph, inputs=tuple(inputs), outputs=tuple(outputs)), notes)


def _conversions_after(graph: Graph, start: Tensor) -> list[Node]:
    chain, tensor = [], start
    while (node := sole_reader(graph, tensor)) and isinstance(node.op, CONVERSIONS):
        if node.output in graph.outputs:
            break
        chain.append(node)
        tensor = node.output
    while chain and not _can_replace(chain[-1].output, start):
        chain.pop()
    return chain


def _conversions_before(graph: Graph, end: Tensor, taken: Sequence[Tensor]) -> list[Node]:
    chain, tensor = [], end
    while (port := graph.producer(tensor)) and isinstance(port.node.op, CONVERSIONS):
        tensor = port.node.input()
        if tensor in taken or tensor.is_constant:
            break
        chain.append(port.node)
    while chain and not _can_replace(chain[-1].input(), end):
        chain.pop()
    return chain[::-1]


def _can_replace(inner: Tensor, outer: Tensor) -> bool:
    return not inner.is_float and inner.itemsize <= outer.itemsize


def _arithmetic(chain: Sequence[Node]) -> str:
    return ", then ".join(step for node in chain for step in _steps(node))


def _steps(node: Node) -> list[str]:
    source, sink = node.input(), node.output
    steps = []
    if not isinstance(node.op, Cast):
        if source.quantisation and not source.is_float:
            scale, zero_point = source.quantisation.scale, source.quantisation.zero_point
            steps.append(f"x = (q {-zero_point:+d}) * {scale:.9g}")
        if sink.quantisation and not sink.is_float:
            scale, zero_point = sink.quantisation.scale, sink.quantisation.zero_point
            steps.append(f"q = round(x / {scale:.9g}) {zero_point:+d}, clipped to {sink.dtype}")
    spaced = [step.replace(" +", " + ").replace(" -", " - ") for step in steps]
    return spaced or [f"cast to {sink.dtype}"]
