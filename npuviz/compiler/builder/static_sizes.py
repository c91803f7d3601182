"""Sizes that a model works out with SHAPE operators, although its inputs' shapes already decide them."""

from collections.abc import Iterable
from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.builder.inference import can_be_inferred
from npuviz.compiler.ir import Graph, Node, Role, Tensor
from npuviz.compiler.ops.running import run_node
from npuviz.errors import NpuvizError

# Room for the zero state that a recurrent layer fills in, but not for a feature map.
_MOST_ELEMENTS = 4096


class StaticSizes:
    """Follows nodes in run order, taking the shapes of the graph's inputs as final."""

    def __init__(self, inputs: Iterable[Tensor]) -> None:
        self.settled = {tensor for tensor in inputs if tensor.dynamic_axes}
        """Tensors that the file calls dynamic, but whose shapes follow from the inputs'."""
        self.constants: dict[Tensor, Tensor] = {}
        """For each tensor that is computed from shapes alone, a constant with its values."""

    @classmethod
    def of(cls, graph: Graph) -> "StaticSizes":
        sizes = cls(graph.inputs)
        for node in graph.nodes:
            sizes.follow(node)
        return sizes

    def resolved(self, node: Node) -> Node:
        """The node with constants in place of the inputs that are known so far."""
        return node.reading(self.constants)

    def follow(self, node: Node) -> None:
        resolved = self.resolved(node)
        reads_sizes = isinstance(node.op, ops.ShapeOf) or (
            resolved is not node and not resolved.runtime_inputs
        )
        dynamic = [tensor for tensor in node.outputs if tensor.dynamic_axes]
        if (dynamic or reads_sizes) and self._has_final_shapes(resolved):
            self.settled.update(dynamic)
            if reads_sizes:
                self._evaluate(resolved)

    def with_fixed_axes(self) -> dict[Tensor, Tensor]:
        """Replacements for the settled tensors that no longer call any axis dynamic."""
        return {tensor: replace(tensor, dynamic_axes=()) for tensor in self.settled}

    def _has_final_shapes(self, node: Node) -> bool:
        is_final = (tensor in self.settled or not tensor.dynamic_axes for tensor in node.runtime_inputs)
        return can_be_inferred(node) and all(is_final)

    def _evaluate(self, node: Node) -> None:
        if node.op.state_ports or any(tensor.size > _MOST_ELEMENTS for tensor in node.outputs):
            return
        try:
            results = run_node(node, [tensor.data if tensor else None for tensor in node.inputs])
        except NpuvizError:
            return  # A simulation reports it, if the operator ever runs.
        for tensor, values in zip(node.outputs, results, strict=True):
            self.constants[tensor] = replace(tensor, role=Role.CONSTANT, data=values, dynamic_axes=())
