"""Shapes and types, worked out forwards from the graph's inputs."""

from collections.abc import Sequence
from dataclasses import replace

from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.ops import Inferred, Op
from npuviz.errors import NpuvizError


def infer_graph(graph: Graph) -> Graph:
    """The graph with each output's shape and type derived from its operator's inputs.

    Names and known quantisations stay, and a tensor that is already right keeps its identity. Where
    nothing can be derived, as for a custom operator, the declared outputs stand while the inputs do.
    """
    changed: dict[Tensor, Tensor] = {}
    for declared in graph.nodes:
        node = declared.substituted(changed)
        if not node.outputs or (not can_be_inferred(node) and _shapes(node) == _shapes(declared)):
            continue
        found = infer_outputs(node.op, node.inputs, node.output.name)
        if len(found) != len(node.outputs):
            raise NpuvizError(
                f"{node.type} at {node.output.name!r} has {len(found)} outputs, not {len(node.outputs)}."
            )
        for tensor, (shape, dtype, fixed) in zip(node.outputs, found, strict=True):
            quantisation = (tensor.quantisation if dtype == tensor.dtype else None) or fixed
            if (shape, dtype, quantisation) != (tensor.shape, tensor.dtype, tensor.quantisation):
                changed[tensor] = replace(tensor, shape=shape, dtype=dtype, quantisation=quantisation)
    return graph.substituted(changed) if changed else graph


def infer_outputs(op: Op, inputs: Sequence[Tensor | None], name: str) -> Sequence[Inferred]:
    """`op.infer`, with errors that name the tensor being computed."""
    if len(inputs) < op.required_inputs or None in inputs[: op.required_inputs]:
        raise NpuvizError(f"Cannot infer {name!r}: {op.type} needs {op.required_inputs} inputs.")
    try:
        return op.infer(inputs)
    except NpuvizError as error:
        raise NpuvizError(f"Cannot infer {name!r}: {error}") from None


def can_be_inferred(node: Node) -> bool:
    """Not so for an unknown operator, a variable's value, or a shape that is computed at run time."""
    parameters = (node.optional_input(port) for port in node.op.parameter_ports)
    return (
        type(node.op).infer is not Op.infer
        and all(tensor is None or tensor.is_constant for tensor in parameters)
        and all(tensor.dtype != "resource" for tensor in node.runtime_inputs)
    )


def _shapes(node: Node) -> list[tuple[object, ...]]:
    return [(tensor.shape, tensor.dtype) for tensor in node.runtime_inputs]
