"""Shapes and types, worked out forwards, one operator at a time."""

from collections.abc import Sequence

from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.ops import Inferred, Op
from npuviz.errors import NpuvizError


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
