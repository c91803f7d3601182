"""Seeded single-operator models, for every operator and every type that LiteRT runs it on."""

import math
from dataclasses import replace
from typing import NamedTuple

from npuviz import formats
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.errors import NpuvizError
from tests.compiler.ops.cases import arithmetic, layers, movement, recurrent
from tests.compiler.ops.cases.draw import DRAWERS, Draw

__all__ = ["FORMS", "Case", "arithmetic", "drawn_case", "layers", "movement", "recurrent"]

FORMS = {kind: types for kind, (_, types) in DRAWERS.items()}
_ATTEMPTS = 100


class Case(NamedTuple):
    graph: Graph
    inputs: list

    @property
    def node(self):
        return self.graph.nodes[0]

    @property
    def arguments(self):
        """One array for each port."""
        fed = dict(zip(self.graph.inputs, self.inputs, strict=True))
        return [tensor and fed.get(tensor, tensor.data) for tensor in self.node.inputs]

    def tflite(self):
        return formats.tflite_bytes(self.graph)

    def __str__(self):
        ports = [tensor and (tensor.dtype, tensor.shape) for tensor in self.node.inputs]
        return f"{self.graph.name}: {self.node.op} on {ports}"


def drawn_case(kind, dtype, seed):
    for attempt in range(_ATTEMPTS):
        draw = Draw(kind, dtype, (seed, attempt))
        try:
            op, inputs = DRAWERS[kind][0](draw)
            results = op.infer([_as_constant(tensor, draw) for tensor in inputs])
        except NpuvizError:
            continue  # Such as a window that is larger than its image.
        if all(math.prod(result.shape) for result in results):
            outputs = tuple(_output(port, result, draw) for port, result in enumerate(results))
            node = Node(op, tuple(inputs), outputs)
            graph = Graph(f"{kind.TYPE}_{dtype}_{seed}", (node,), tuple(draw.feeds), outputs)
            return Case(graph.renumbered(), list(draw.feeds.values()))
    raise AssertionError(f"Inference refused {_ATTEMPTS} cases of {kind.TYPE} in a row.")


def _as_constant(tensor, draw):
    """Inference needs the values of parameters, even those that the model takes as inputs."""
    return replace(tensor, data=draw.feeds[tensor]) if tensor in draw.feeds else tensor


def _output(port, result, draw):
    is_scaled = (port == 0 or draw.kind.carries_quantisation) and result.dtype not in ("bool", "float32")
    encoding = result.quantisation or (draw.output_encoding if is_scaled else None)
    return Tensor(f"output_{port}", result.shape, result.dtype, encoding)
