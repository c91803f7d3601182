"""The user's own float model, matched with the quantised one layer by layer.

Exports rename tensors, fold batch normalisation and change layouts, so names and operators say little.
Values say more: given the reference's inputs to a layer, the twin's output differs from the reference's
only by that layer's rounded weights. So the counterpart is the nearest tensor of the same size.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from npuviz.analysis.edits.rewiring import sole_reader
from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Graph, Node, Shape, Tensor
from npuviz.compiler.ops.arithmetic.encoding import is_quantised
from npuviz.compiler.simulator.custom import unreachable
from npuviz.errors import NpuvizError
from npuviz.text.labels import shape_label

_CHANNELS_LAST, _CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)
_VALUES_COMPARED = 4096
# As shares of the reference's energy. Only rounded weights can take a layer far from its counterpart.
_FARTHEST_WITH_WEIGHTS, _FARTHEST_WITHOUT = 0.25, 0.003
_FOLDED_INTO_LAYERS = (ops.BatchNorm, ops.Relu, ops.Relu6, ops.ReluN1To1, ops.Add, ops.Mul)


class Counterpart(NamedTuple):
    tensor: Tensor
    axes: tuple[int, ...] | None
    """The order that puts its axes as the quantised model has them."""

    def read(self, values: dict[Tensor, Array], shape: Shape) -> Array:
        return (
            values[self.tensor].transpose(self.axes).reshape(shape)
            if self.axes
            else values[self.tensor].reshape(shape)
        )


class Reference:
    def __init__(self, graph: Graph, quantised: Graph) -> None:
        if graph.precompiled or any(map(is_quantised, graph.tensors.values())):
            raise NpuvizError(f"The reference must be a float model, and {graph.name} is quantised.")
        if len(graph.inputs) != len(quantised.inputs):
            raise NpuvizError(
                f"The reference {graph.name} takes {len(graph.inputs)} input(s), "
                f"and {quantised.name} takes {len(quantised.inputs)}."
            )
        self.name = graph.name
        self._graph = _computable_part(graph)
        self._feeds = list(_feeds(graph, quantised))
        self._values: dict[Tensor, Array] = {}
        self._by_size: dict[int, list[Tensor]] = defaultdict(list)
        for tensor in (tensor for node in self._graph.nodes for tensor in node.outputs if tensor.is_float):
            self._by_size[tensor.size].append(tensor)
        self.counterparts: dict[Tensor, Counterpart | None] = {}
        """For the quantised model's tensors, as found on the first sample."""

    def run(self, inputs: Sequence[Array]) -> None:
        """`inputs` are the real values of the quantised model's inputs."""
        self._values = {}
        fed = [
            inputs[position].transpose(axes or range(inputs[position].ndim)).reshape(tensor.shape)
            for tensor, (position, axes) in zip(self._graph.inputs, self._feeds, strict=True)
        ]
        with np.errstate(all="ignore"):
            typed = [each.astype(t.numpy_dtype) for each, t in zip(fed, self._graph.inputs, strict=True)]
            self._values = ops.evaluate(self._graph, typed)

    def values_for(self, node: Node, tensor: Tensor, expected: Array) -> Array | None:
        """The reference's values for an output of which the twin computed `expected`, if it has one."""
        if tensor not in self.counterparts:
            self.counterparts[tensor] = self._nearest(node, tensor, expected)
        found = self.counterparts[tensor]
        return found and found.read(self._values, tensor.shape).astype(np.float32, copy=False)

    def _nearest(self, node: Node, tensor: Tensor, expected: Array) -> Counterpart | None:
        # At random, since a fixed step could meet only one channel.
        places = np.random.default_rng(0).integers(tensor.size, size=_VALUES_COMPARED)
        wanted = expected.flat[places].astype(np.float64)
        distances: dict[Counterpart, float] = {}
        for candidate in self._by_size[tensor.size]:
            for axes in _orders(candidate.shape, tensor.shape):
                values = self._values[candidate]
                seen = (values.transpose(axes) if axes else values).flat[places].astype(np.float64)
                # The reference may have fused a ReLU that is an operator of its own here.
                is_rectified = seen.min() == 0 and (wanted < 0).mean() > 0.01
                if (energy := seen @ seen) > 0 and not is_rectified:
                    distances[Counterpart(candidate, axes)] = float(np.square(seen - wanted).sum() / energy)
        farthest = _FARTHEST_WITH_WEIGHTS if node.op.weight_ports else _FARTHEST_WITHOUT
        near = [each for each in distances if distances[each] <= farthest]
        if not near and node.op.weight_ports:
            # Weights that quantisation has ruined leave only the order of the layers to go by.
            stages = self._next_layer_like(node)
            near = [each for each in distances if each.tensor in stages]
        return min(near, key=distances.__getitem__, default=None)

    def _next_layer_like(self, node: Node) -> list[Tensor]:
        """The output of the first such layer that is still free, and of what may have been folded into it."""
        taken = {found.tensor for found in self.counterparts.values() if found}
        for other in self._graph.nodes:
            if other.type == node.type and other.input(1).shape == node.input(1).shape:
                stages = [other.output]
                while (reader := sole_reader(self._graph, stages[-1])) and len(reader.runtime_inputs) == 1:
                    if not isinstance(reader.op, _FOLDED_INTO_LAYERS):
                        break
                    stages.append(reader.output)
                if taken.isdisjoint(stages):
                    return stages
        return []


def _orders(source: Shape, sink: Shape) -> list[tuple[int, ...] | None]:
    """The ways to read a tensor as one of the same size: as it lies, or with its channels moved."""
    moves = (_CHANNELS_LAST, _CHANNELS_FIRST) if len(source) == 4 else ((0, 2, 1),) * (len(source) == 3)
    return [None, *(axes for axes in moves if tuple(source[axis] for axis in axes) == sink)]


def _feeds(reference: Graph, quantised: Graph) -> Iterator[tuple[int, tuple[int, ...] | None]]:
    """For each input of the reference, the quantised input that feeds it, and the order of its axes."""
    free = list(quantised.inputs)
    for tensor in reference.inputs:
        ways = [
            (source, None if source.shape == tensor.shape else _orders(source.shape, tensor.shape)[-1])
            for source in sorted(free, key=lambda source: tensor.name not in source.name)
            if sorted(side for side in source.shape if side > 1) == sorted(s for s in tensor.shape if s > 1)
        ]
        if not ways:
            shapes = ", ".join(shape_label(each.shape) for each in quantised.inputs)
            raise NpuvizError(
                f"The reference {reference.name} takes {shape_label(tensor.shape)}, "
                f"and {quantised.name} takes {shapes}. Export both at one size."
            )
        free.remove(ways[0][0])
        yield quantised.inputs.index(ways[0][0]), ways[0][1]


def _computable_part(graph: Graph) -> Graph:
    skipped, _ = unreachable(graph.nodes, {node for node in graph.nodes if isinstance(node.op, ops.Opaque)})
    nodes: tuple[Node, ...] = tuple(node for node in graph.nodes if node not in skipped)
    return Graph(graph.name, nodes, graph.inputs, (), subgraphs=graph.subgraphs)
