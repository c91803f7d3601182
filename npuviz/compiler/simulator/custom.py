"""Operators that npuviz cannot compute: the user's own function runs them, or the run stops short."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops import Kernel, Opaque
from npuviz.compiler.stripes import Region
from npuviz.errors import NpuvizError, choose

Functions = Mapping[str, Callable[..., Any]]


def custom_kernels(nodes: Iterable[Node], functions: Functions) -> dict[Node, Kernel | None]:
    """For every opaque node; None where the user gave no function."""
    opaque = [node for node in nodes if isinstance(node.op, Opaque)]
    if functions and not opaque:
        raise NpuvizError(
            f"This model has no custom operator, so nothing would call {next(iter(functions))!r}."
        )
    names = dict.fromkeys(node.op.name for node in opaque)
    by_name = {choose("custom operator", name, names): function for name, function in functions.items()}
    return {
        node: _kernel(node, by_name[node.op.name]) if node.op.name in by_name else None for node in opaque
    }


def refusal(node: Node) -> NpuvizError:
    name = node.op.name
    doubt = "" if node.op.custom else ", or is damaged (the model's notes then say how)"
    return NpuvizError(
        f"Operator #{node.sources[0]}, {name!r}, has no kernel in npuviz{doubt}. Supply one with "
        f"custom={{{name!r}: function}}, or stop at its inputs with stop_at_custom=True."
    )


def unreachable(nodes: Iterable[Node], stops: Collection[Node]) -> tuple[set[Node], set[Tensor]]:
    """The nodes that cannot run without `stops`, and the tensors that they would write."""
    skipped: set[Node] = set()
    missing: set[Tensor] = set()
    for node in nodes:
        if node in stops or not missing.isdisjoint(node.inputs):
            skipped.add(node)
            missing.update(
                node.outputs, (node.input(p) for p in node.op.state_ports if node.optional_input(p))
            )
    return skipped, missing


def _kernel(node: Node, function: Callable[..., Any]) -> Kernel:
    def kernel(inputs: Sequence[Array | None], region: Region) -> list[Array]:
        returned = function(*(None if values is None else values.copy() for values in inputs))
        results = returned if isinstance(returned, list | tuple) else [] if returned is None else [returned]
        shapes, wanted = [np.shape(values) for values in results], [tensor.shape for tensor in node.outputs]
        if shapes != wanted:
            raise NpuvizError(
                f"The function for {node.op.name!r} must return arrays of {wanted}, not {shapes}."
            )
        return [np.asarray(values) for values in results]

    return kernel
